//! Tests whether the objective can be a sum of small terms before evaluations are sunk into learning them.
//!
//! Three bits drawn at random hardly ever share a term. Under a transform or a penalty they seem to.

use serde::{Deserialize, Serialize};

use crate::bits;
use crate::tracker::context::Context;
use crate::tracker::links::Bits;

const PASSES: usize = 4;
const FAILURES: usize = 2;
/// Interactions this small beside the effects may be rounding that the values' digits did not show.
const ROUNDING: f64 = 1e-4;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Vetting {
    bits: Bits,
    asked: usize,
    told: usize,
    /// Of flipping each subset of `bits`.
    effects: [f64; 8],
    passes: usize,
    failures: usize,
}

impl Vetting {
    pub fn passed(&self) -> bool {
        self.passes >= PASSES
    }

    pub fn failed(&self) -> bool {
        self.failures >= FAILURES
    }

    pub fn interrupt(&mut self) {
        *self = Self { passes: self.passes, failures: self.failures, ..Self::default() };
    }

    /// The bits of the anchor to flip, and the subset that they are.
    pub fn next(&mut self, context: &mut Context) -> Option<(Bits, usize)> {
        if self.bits.is_empty() {
            self.bits = context.random_bits(3);
        }
        (self.asked + 1 < 1 << self.bits.len()).then(|| {
            self.asked += 1;
            (bits::ones(&[self.asked as u64]).map(|place| self.bits[place]).collect(), self.asked)
        })
    }

    pub fn take(&mut self, subset: usize, effect: f64, context: &mut Context) {
        self.effects[subset] = effect;
        self.told += 1;
        if self.told + 1 < 1 << self.bits.len() {
            return;
        }
        let [_, a, b, ab, c, ac, bc, abc] = self.effects;
        let triple = (abc - ab - ac - bc + a + b + c).abs();
        let least_pair = (ab - a - b).abs().min((ac - a - c).abs()).min((bc - b - c).abs());
        if triple <= context.scale.tolerance(8) {
            self.passes += 1;
        } else if triple < ROUNDING * (a.abs() + b.abs() + c.abs()) && least_pair < 4.0 * triple {
            // A smooth transform would couple pairs far more strongly than triples.
            context.scale.coarsen(triple);
            self.passes += 1;
        } else {
            self.failures += 1;
        }
        self.interrupt();
    }
}
