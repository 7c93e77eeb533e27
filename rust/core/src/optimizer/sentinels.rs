//! Earlier evaluations of a deterministic objective, kept to be repeated.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::outcome::{Outcome, precision};
use crate::strategy::Solution;

const CAPACITY: usize = 128;
/// Sums taken in another order, as batches of another size may be, differ by up to this many roundings.
const ROUNDINGS: f64 = 32.0;

/// A thinned sample of the epoch's evaluations, because a change may leave the incumbent's value alone.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sentinels {
    kept: VecDeque<Solution>,
    seen: usize,
    next_kept: usize,
    turn: usize,
}

impl Sentinels {
    #[inline]
    pub fn sample(&mut self, row: &[u64], outcome: Outcome) {
        self.seen += 1;
        if self.seen >= self.next_kept && !outcome.failed() {
            self.next_kept = self.seen + (self.seen / 32).min(CAPACITY);
            self.keep(Solution::new(row, outcome));
        }
    }

    pub fn keep(&mut self, solution: Solution) {
        if self.kept.len() == CAPACITY {
            self.kept.pop_front();
        }
        self.kept.push_back(solution);
    }

    /// The next to probe. The stride is a large prime, so that successive probes are of different ages.
    pub fn next(&mut self) -> Option<&Solution> {
        self.turn += 1;
        self.kept.get((self.turn % CAPACITY * 7919).checked_rem(self.kept.len())?)
    }

    /// Whether two evaluations of one point differ by no more than rounding.
    pub fn agree(&self, a: Outcome, b: Outcome) -> bool {
        self.close(a, b, |outcome| outcome.value) && self.close(a, b, |outcome| outcome.violation)
    }

    fn close(&self, a: Outcome, b: Outcome, part: fn(Outcome) -> f64) -> bool {
        let (a, b) = (part(a), part(b));
        if a == b || !(a - b).is_finite() {
            return a == b;
        }
        // A value near zero may be the difference of larger terms, whose size other values show.
        let mut sizes: Vec<f64> = self.kept.iter().map(|kept| part(kept.outcome).abs()).collect();
        sizes.retain(|size| size.is_finite());
        sizes.sort_by(f64::total_cmp);
        let size = sizes.get(sizes.len() / 4).map_or(0.0, |&typical| typical).max(a.abs()).max(b.abs());
        (a - b).abs() <= ROUNDINGS * precision(a).min(precision(b)) * size
    }
}
