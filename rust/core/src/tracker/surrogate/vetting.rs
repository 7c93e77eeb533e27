//! Tests whether the objective can be a sum of small terms before evaluations are sunk into learning them.
//!
//! Three bits drawn at random hardly ever share a term. Under a transform or a penalty they seem to. Then distant
//! points are tried as well, in case the transform is one that can be undone.

use serde::{Deserialize, Serialize};

use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::tracker::context::Context;
use crate::tracker::links::{Bits, flipped};
use crate::tracker::warp::{Face, Warp};

const PASSES: usize = 4;
/// Rounding cancels out of about half the cubes, so values that may have been rounded get this many in all.
const ROUNDING_PASSES: usize = 12;
const FAILURES: usize = 2;
/// Of each kind, near and far.
const FACES: usize = 6;
/// Interactions this small beside the effects may be rounding that the values' digits did not show.
const FINE_ROUNDING: f64 = 1e-4;
/// The same, where the values lie on a grid, as when they are given to a few decimals.
const COARSE_ROUNDING: f64 = 1e-2;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    #[default]
    Open,
    Sum,
    NoSum,
}

/// A point and every combination of three flips of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Cube {
    corner: Row,
    bits: Bits,
    asked: usize,
    told: usize,
    merits: [f64; 8],
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Vetting {
    pub verdict: Verdict,
    cube: Option<Cube>,
    passes: usize,
    failures: usize,
    /// Faces of the cubes: first at the anchor, then far from it.
    near: Vec<Face>,
    far: Vec<Face>,
}

impl Vetting {
    pub fn interrupt(&mut self) {
        self.cube = None;
    }

    /// A point, and which corner of its cube it is.
    pub fn next(&mut self, anchor: &Row, context: &mut Context) -> Option<(Row, usize)> {
        let cube = self.cube.get_or_insert_with(|| {
            let corner = if self.failures < FAILURES { anchor.clone() } else { context.random_row() };
            Cube { corner, bits: context.random_bits(3), asked: 0, told: 0, merits: [0.0; 8] }
        });
        let corner = Some(cube.asked).filter(|&corner| corner < 1 << cube.bits.len())?;
        cube.asked += 1;
        let flips: Bits = bits::ones(&[corner as u64]).map(|place| cube.bits[place]).collect();
        Some((flipped(&cube.corner, &flips), corner))
    }

    pub fn take(&mut self, corner: usize, outcome: Outcome, context: &mut Context) {
        let Some(cube) = &mut self.cube else { return };
        cube.merits[corner] = context.scale.merit(outcome);
        cube.told += 1;
        let Some(Cube { merits, bits, .. }) = self.cube.take_if(|cube| cube.told == 1 << cube.bits.len()) else {
            return;
        };
        let faces = [(1, 2), (2, 4), (4, 1)].map(|(a, b)| [0, a, b, a | b].map(|corner| merits[corner]));
        if self.failures == FAILURES {
            self.far.extend(faces);
        } else if bits.len() < 3 || adds_up(merits, context) || self.passes >= PASSES {
            // The cubes past `PASSES` only look for rounding, and cannot fail.
            self.passes += 1;
        } else {
            self.failures += 1;
            self.near.extend(faces);
        }
        if self.passes >= if context.scale.may_hide_rounding() { ROUNDING_PASSES } else { PASSES } {
            self.verdict = Verdict::Sum;
        } else if self.far.len() >= FACES {
            let warp = Warp::fit(&self.near, &self.far);
            self.verdict = if warp.is_some() { Verdict::Sum } else { Verdict::NoSum };
            context.scale.straighten(warp);
        }
    }
}

fn adds_up(merits: [f64; 8], context: &mut Context) -> bool {
    let [_, a, b, ab, c, ac, bc, abc] = merits.map(|merit| merit - merits[0]);
    let triple = (abc - ab - ac - bc + a + b + c).abs();
    if triple <= context.scale.tolerance(8) {
        return true;
    }
    let effects = a.abs() + b.abs() + c.abs();
    // A smooth transform would couple pairs far more strongly than triples.
    let least_pair = (ab - a - b).abs().min((ac - a - c).abs()).min((bc - b - c).abs());
    let fine = (triple < FINE_ROUNDING * effects && least_pair < 4.0 * triple).then_some(triple);
    // Eight values rounded to a grid can be off by four of its steps in all.
    let on_grid = |step: &f64| [a, b, c, abc].iter().all(|merit| (merit / step - (merit / step).round()).abs() < 1e-3);
    let step = (1..=4).map(|steps| triple / f64::from(steps)).find(on_grid);
    let rounding = step.filter(|step| *step < COARSE_ROUNDING * effects && least_pair < 3.0 * step).or(fine);
    rounding.inspect(|&rounding| context.scale.coarsen(rounding)).is_some()
}
