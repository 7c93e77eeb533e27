//! Individuals, with what is known of their outcomes.

use serde::{Deserialize, Serialize};

use crate::bits::Rows;
use crate::outcome::Outcome;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Population {
    pub rows: Rows,
    pub outcomes: Vec<Outcome>,
    /// Whether each outcome was received since the last change.
    pub current: Vec<bool>,
}

impl Population {
    pub fn unevaluated(rows: Rows) -> Self {
        Self { outcomes: vec![Outcome::FAILED; rows.len()], current: vec![false; rows.len()], rows }
    }

    pub fn len(&self) -> usize {
        self.outcomes.len()
    }

    /// Puts a copy of a member of `from` in `slot`.
    pub fn replace(&mut self, slot: usize, from: &Self, member: usize) {
        self.rows.row_mut(slot).copy_from_slice(from.rows.row(member));
        self.outcomes[slot] = from.outcomes[member];
        self.current[slot] = from.current[member];
    }

    /// Removes and returns the members from `count` on.
    pub fn split_off(&mut self, count: usize) -> Self {
        let mut rows = Rows::new(self.rows.bits());
        rows.push(&self.rows.words()[count * self.rows.width()..]);
        self.rows.truncate(count);
        Self { rows, outcomes: self.outcomes.split_off(count), current: self.current.split_off(count) }
    }

    /// The members that lack a current outcome.
    pub fn stale(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&member| !self.current[member])
    }

    pub fn ranks(&self) -> Vec<Rank> {
        self.outcomes.iter().map(|&outcome| rank(outcome)).collect()
    }
}

/// An integer above zero that orders as its outcome does, and is compared without a branch.
pub type Rank = u128;

#[inline]
pub fn rank(outcome: Outcome) -> Rank {
    // Adding zero turns -0 into +0.
    let (value, violation) = ((outcome.value + 0.0).to_bits(), (outcome.violation + 0.0).to_bits());
    let value = if outcome.failed() { 0 } else { value ^ ((value as i64 >> 63) as u64 | 1 << 63) };
    u128::from(!violation) << 64 | u128::from(value)
}
