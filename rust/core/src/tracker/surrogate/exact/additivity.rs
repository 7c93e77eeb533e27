//! Tests whether the objective can be a sum of small terms before evaluations are sunk into learning them.
//!
//! Three variables drawn at random hardly ever share a term. Under a transform or a penalty they seem to. Then distant
//! points are tried as well, in case the transform is one that can be undone.

use serde::{Deserialize, Serialize};

use super::polynomial::Polynomial;
use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::tracker::linkage::groups::Bits;
use crate::tracker::shared::Shared;
use crate::tracker::transform::{Face, Transform};

/// Cubes that must add up, and that may not: a sum's triples share a term a few times in a hundred at most.
const PASSES: usize = 4;
const FAILURES: usize = 2;
/// So many tiny interactions raise the suspicion of rounding, and twice as many raise it again.
const TINY_TERMS: usize = 4;
/// Rounding cancels out of most cubes, so each such suspicion gets this many.
const ROUNDING_CUBES: usize = 12;
/// Cubes with a corner that has no value, after which too little of the space is left for a model.
const VOID_CUBES: usize = 8;
/// Draws in search of three variables that the model does not know to share a term.
const DRAWS: usize = 8;
/// Of each kind, near and far: two cubes' worth, since a linked pair spoils a face.
const FACES: usize = 6;
/// Interactions this small beside the effects may be rounding that the values' digits did not show.
const FINE_ROUNDING: f64 = 1e-4;
/// The same, where the values lie on a grid, as when they are given to a few decimals.
const COARSE_ROUNDING: f64 = 1e-2;
/// How near a whole number of steps a value on a grid is, after the subtractions.
const ON_GRID: f64 = 1e-3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    #[default]
    Open,
    Sum,
    NoSum,
}

/// A point with every combination of three more indicators.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Cube {
    corner: Bits,
    edges: Bits,
    asked: usize,
    outcomes: Vec<(usize, Outcome)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AdditivityTest {
    pub verdict: Verdict,
    cube: Option<Cube>,
    passes: usize,
    failures: usize,
    voids: usize,
    tiny_terms: usize,
    /// Cubes still to try that only look for rounding, and cannot fail.
    rounding_cubes: usize,
    /// Faces of the cubes that passed in which the two indicators interact.
    linked: usize,
    /// Faces of the cubes that failed: first at the anchor, then far from it.
    near: Vec<Face>,
    far: Vec<Face>,
}

impl AdditivityTest {
    pub fn interrupt(&mut self) {
        self.cube = None;
    }

    /// The share of all pairs of indicators that interact. One such pair among so few may be luck.
    pub fn density(&self) -> f64 {
        self.linked.saturating_sub(1) as f64 / (3 * self.passes.max(1)) as f64
    }

    /// Takes the weight of a new interaction. Tiny ones may be rounding that has not been noticed.
    pub fn note_term(&mut self, weight: f64, shared: &Shared) {
        if weight.abs() < COARSE_ROUNDING * shared.scale.step() && shared.scale.may_hide_rounding() {
            self.tiny_terms += 1;
            if self.tiny_terms >= TINY_TERMS && self.tiny_terms.is_power_of_two() && self.verdict == Verdict::Sum {
                (self.verdict, self.rounding_cubes) = (Verdict::Open, ROUNDING_CUBES);
            }
        }
    }

    /// A row, and which corner of its cube it is.
    pub fn next(&mut self, model: &Polynomial, shared: &mut Shared) -> Option<(Row, usize)> {
        let basis = model.basis();
        let cube = self.cube.get_or_insert_with(|| {
            let distance = if self.failures < FAILURES { 0 } else { basis.modelled().len() / 2 };
            let (mut edges, mut corner) = (Bits::new(), Bits::new());
            for _ in 0..DRAWS {
                corner = basis.sample(3 + distance, &mut shared.random);
                edges = corner.drain(..corner.len().min(3)).collect();
                edges.sort_unstable();
                if model.find(&edges).is_none() {
                    break;
                }
            }
            Cube { corner, edges, asked: 0, outcomes: Vec::new() }
        });
        let corner = Some(cube.asked).filter(|&corner| corner < 1 << cube.edges.len())?;
        cube.asked += 1;
        let edges = [corner as u64];
        Some((basis.row(bits::ones(&edges).map(|place| cube.edges[place]).chain(cube.corner.clone())), corner))
    }

    /// Returns whether weights that were measured are void, as the transform or the tolerance is another.
    pub fn take(&mut self, corner: usize, outcome: Outcome, shared: &mut Shared) -> bool {
        let Some(cube) = &mut self.cube else { return false };
        cube.outcomes.push((corner, outcome));
        let Some(Cube { outcomes, .. }) = self.cube.take_if(|cube| cube.outcomes.len() == 1 << cube.edges.len()) else {
            return false;
        };
        let (mut values, mut merits) = ([0.0; 8], [0.0; 8]);
        for &(corner, outcome) in &outcomes {
            (values[corner], merits[corner]) = (shared.scale.penalised(outcome), shared.scale.merit(outcome));
        }
        let faces = |cube: [f64; 8]| [(1, 2), (2, 4), (4, 1)].map(|(a, b)| [0, a, b, a | b].map(|corner| cube[corner]));
        let voids = outcomes.iter().filter(|&&(_, outcome)| shared.scale.is_void(outcome)).count();
        if self.rounding_cubes > 0 {
            let rounded = voids == 0 && adds_up(merits, shared) && !shared.scale.may_hide_rounding();
            self.rounding_cubes = if rounded { 0 } else { self.rounding_cubes - 1 };
            self.verdict = if self.rounding_cubes == 0 { Verdict::Sum } else { Verdict::Open };
            return rounded;
        }
        if voids > 0 {
            // Where all but the anchor fail, the cause is more likely an outage.
            self.voids += usize::from(voids + 1 < outcomes.len());
        } else if self.failures == FAILURES {
            self.far.extend(faces(values));
        } else if outcomes.len() < 8 || adds_up(merits, shared) {
            let linked = |[neither, a, b, both]: &Face| (neither + both - a - b).abs() > shared.scale.tolerance(4);
            self.linked += faces(merits).into_iter().filter(linked).count();
            self.passes += 1;
        } else {
            self.failures += 1;
            self.near.extend(faces(values));
        }
        if self.passes >= PASSES {
            self.verdict = Verdict::Sum;
        } else if self.voids >= VOID_CUBES {
            self.verdict = Verdict::NoSum;
        } else if self.far.len() >= FACES {
            let transform = Transform::fit(&self.near, &self.far);
            self.verdict = if transform.is_some() { Verdict::Sum } else { Verdict::NoSum };
            shared.scale.set_transform(transform);
            return true;
        }
        false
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
    // Eight values rounded to a grid can be off by four of its steps in all, and four values by two.
    let whole = |steps: f64| (steps - steps.round()).abs() < ON_GRID;
    let on_grid = |step: &f64| [a, b, c, abc].iter().all(|merit| whole(merit / step));
    let step = (1..=4).map(|steps| triple / f64::from(steps)).find(on_grid);
    let rounding = step.filter(|step| *step < COARSE_ROUNDING * effects && least_pair < 3.0 * step).or(fine);
    rounding.inspect(|&rounding| shared.scale.coarsen(rounding)).is_some()
}
