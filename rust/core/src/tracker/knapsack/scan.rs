//! The outcomes of a point and of all its single flips.

use serde::{Deserialize, Serialize};

use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::linkage::groups::{Bits, flipped};
use crate::tracker::shared::Shared;

/// The share by which a prediction may miss where a penalty outweighs a value that is not linear.
const ROUGHLY: f64 = 0.25;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scan {
    pub centre: Solution,
    pub flips: Vec<Outcome>,
    order: Bits,
    asked: usize,
    pub told: usize,
}

impl Scan {
    pub fn new(row: &[u64], shared: &mut Shared) -> Self {
        let (centre, flips) = (Solution::new(row, Outcome::FAILED), vec![Outcome::FAILED; shared.bits]);
        Self { centre, flips, order: shared.random_bits(shared.bits), asked: 0, told: 0 }
    }

    /// A point, and the bit that is flipped in it. The centre comes first, under the bit past the last.
    pub fn next(&mut self) -> Option<(Row, usize)> {
        let bit = self.asked.checked_sub(1).map_or(Some(self.flips.len()), |index| self.order.get(index).copied())?;
        self.asked += 1;
        Some((if bit < self.flips.len() { flipped(&self.centre.row, &[bit]) } else { self.centre.row.clone() }, bit))
    }

    pub fn take(&mut self, bit: usize, outcome: Outcome) {
        *self.flips.get_mut(bit).unwrap_or(&mut self.centre.outcome) = outcome;
        self.told += 1;
    }

    pub fn gaining(&self) -> Bits {
        (0..self.flips.len()).filter(|&bit| self.flips[bit] > self.centre.outcome).collect()
    }

    /// Whether extrapolation explains most of the way to a point, in the violation if that differs, or else the value.
    pub fn extends_to(&self, Solution { row, outcome }: &Solution) -> bool {
        let breach = outcome.violation != self.centre.outcome.violation;
        let part = if breach { |outcome: Outcome| outcome.violation } else { |outcome: Outcome| outcome.value };
        (self.predict(row, part) - part(*outcome)).abs() <= ROUGHLY * (part(self.centre.outcome) - part(*outcome)).abs()
    }

    /// Extrapolates one part of the outcome linearly.
    pub fn predict(&self, row: &[u64], part: fn(Outcome) -> f64) -> f64 {
        let base = part(self.centre.outcome);
        base + bits::ones(&bits::xor(row, &self.centre.row)).map(|bit| part(self.flips[bit]) - base).sum::<f64>()
    }
}
