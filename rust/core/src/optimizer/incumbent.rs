//! The recommendation: the best solution now.

use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;
use crate::strategy::Solution;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Incumbent {
    margin: f64,
    held: Option<Solution>,
    /// The held point has not been evaluated since the last change.
    stale: bool,
    /// The best offered while the held point is stale.
    waiting: Option<Solution>,
}

impl Incumbent {
    pub fn new(margin: f64) -> Self {
        Self { margin, held: None, stale: false, waiting: None }
    }

    /// Its outcome is a failure while it is stale.
    pub fn held(&self) -> Option<&Solution> {
        self.held.as_ref()
    }

    pub fn is(&self, row: &[u64]) -> bool {
        self.held.as_ref().is_some_and(|held| held.row.iter().eq(row))
    }

    pub fn stale(&self) -> bool {
        self.stale
    }

    /// Takes the point if it is better by the margin. Less violation needs no margin.
    #[inline]
    pub fn offer(&mut self, row: &[u64], outcome: Outcome) {
        let (slot, margin) = if self.stale { (&mut self.waiting, 0.0) } else { (&mut self.held, self.margin) };
        let held = slot.as_ref().map_or(Outcome::FAILED, |held| held.outcome);
        if outcome > held
            && (outcome.violation < held.violation || outcome.value >= held.value + margin || held.failed())
        {
            *slot = Some(Solution::new(row, outcome));
        }
    }

    /// Under noise: takes a point on the word of better statistics than a comparison of two outcomes.
    pub fn defer_to(&mut self, favourite: &Solution) {
        if self.margin == 0.0 || self.is(&favourite.row) {
            self.held = Some(favourite.clone());
            self.revalue(favourite.outcome);
        } else {
            self.offer(&favourite.row, favourite.outcome);
        }
    }

    /// Sets the outcome of the held point.
    pub fn revalue(&mut self, outcome: Outcome) {
        self.stale = false;
        if let Some(held) = &mut self.held {
            held.outcome = outcome;
        }
        if let Some(waiting) = self.waiting.take() {
            self.offer(&waiting.row, waiting.outcome);
        }
    }

    pub fn outdate(&mut self) {
        self.waiting = None;
        self.revalue(Outcome::FAILED);
        self.stale = self.held.is_some();
    }
}
