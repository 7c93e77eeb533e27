//! Tests whether the objective can be a sum of small terms before evaluations are sunk into learning them.
//!
//! Three bits drawn at random hardly ever share a term. Under a transform or a penalty they seem to. Then distant
//! points are tried as well, in case the transform is one that can be undone.

use serde::{Deserialize, Serialize};

use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::tracker::linkage::groups::{Bits, flipped};
use crate::tracker::shared::Shared;
use crate::tracker::transform::{Face, Transform};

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
pub struct AdditivityTest {
    pub verdict: Verdict,
    cube: Option<Cube>,
    passes: usize,
    failures: usize,
    /// Faces of the cubes: first at the anchor, then far from it.
    near: Vec<Face>,
    far: Vec<Face>,
}

impl AdditivityTest {
    pub fn interrupt(&mut self) {
        self.cube = None;
    }

    /// A point, and which corner of its cube it is.
    pub fn next(&mut self, anchor: &Row, shared: &mut Shared) -> Option<(Row, usize)> {
        let cube = self.cube.get_or_insert_with(|| {
            let corner = if self.failures < FAILURES { anchor.clone() } else { shared.random_row() };
            Cube { corner, bits: shared.random_bits(3), asked: 0, told: 0, merits: [0.0; 8] }
        });
        let corner = Some(cube.asked).filter(|&corner| corner < 1 << cube.bits.len())?;
        cube.asked += 1;
        let flips: Bits = bits::ones(&[corner as u64]).map(|place| cube.bits[place]).collect();
        Some((flipped(&cube.corner, &flips), corner))
    }

    pub fn take(&mut self, corner: usize, outcome: Outcome, shared: &mut Shared) {
        let Some(cube) = &mut self.cube else { return };
        cube.merits[corner] = shared.scale.merit(outcome);
        cube.told += 1;
        let Some(Cube { merits, bits, .. }) = self.cube.take_if(|cube| cube.told == 1 << cube.bits.len()) else {
            return;
        };
        let faces = [(1, 2), (2, 4), (4, 1)].map(|(a, b)| [0, a, b, a | b].map(|corner| merits[corner]));
        if self.failures == FAILURES {
            self.far.extend(faces);
        } else if bits.len() < 3 || adds_up(merits, shared) || self.passes >= PASSES {
            // The cubes past `PASSES` only look for rounding, and cannot fail.
            self.passes += 1;
        } else {
            self.failures += 1;
            self.near.extend(faces);
        }
        if self.passes >= if shared.scale.may_hide_rounding() { ROUNDING_PASSES } else { PASSES } {
            self.verdict = Verdict::Sum;
        } else if self.far.len() >= FACES {
            let transform = Transform::fit(&self.near, &self.far);
            self.verdict = if transform.is_some() { Verdict::Sum } else { Verdict::NoSum };
            shared.scale.set_transform(transform);
        }
    }
}

fn adds_up(merits: [f64; 8], shared: &mut Shared) -> bool {
    let [_, a, b, ab, c, ac, bc, abc] = merits.map(|merit| merit - merits[0]);
    let triple = (abc - ab - ac - bc + a + b + c).abs();
    if triple <= shared.scale.tolerance(8) {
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
    rounding.inspect(|&rounding| shared.scale.coarsen(rounding)).is_some()
}
