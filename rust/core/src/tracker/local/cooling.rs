//! The schedule of annealing: cold for as long as that gains, then coolings that grow longer and hotter.

use serde::{Deserialize, Serialize};

/// Rounds of single moves in the first cooling, and the factor from each to the next.
const SHORTEST: f64 = 4.0;
const GROWTH: f64 = 2.0;
/// After so many coolings the lengths start over, so that a long run is not spent on one.
const CYCLE: u32 = 10;

/// Temperatures, as shares of the typical loss.
struct Range {
    /// Below it hardly a loss is accepted.
    lowest: f64,
    /// What each cooling's start adds to that of the one before, up to where little of the best solution survives.
    reheating: f64,
    highest: f64,
}

const SPARSE: Range = Range { lowest: 0.1, reheating: 0.1, highest: 0.5 };
/// Where most variables interact, a solution melts only as a whole, and at a higher temperature.
const DENSE: Range = Range { lowest: 0.15, reheating: 0.4, highest: 0.9 };

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cooling {
    /// The number of single moves, which make a round.
    round: u64,
    begun: u32,
    moves: u64,
    /// The moves at which the present cooling began and ends, and at which the best solution last improved.
    start: u64,
    end: u64,
    gained_at: u64,
}

impl Cooling {
    pub fn new(round: usize) -> Self {
        Self { round: round as u64, begun: 0, moves: 0, start: 0, end: round as u64, gained_at: 0 }
    }

    pub fn gained(&mut self) {
        (self.gained_at, self.end) = (self.moves, self.end.max(self.moves + self.round));
    }

    /// Moves since the last gain.
    pub fn stagnation(&self) -> f64 {
        (self.moves - self.gained_at) as f64
    }

    /// Counts a move, and returns whether it begins another cooling.
    pub fn advance(&mut self) -> bool {
        self.moves += 1;
        let over = self.moves >= self.end;
        if over {
            let rounds = SHORTEST * GROWTH.powi((self.begun % CYCLE) as i32);
            (self.begun, self.start, self.end) = (self.begun + 1, self.moves, self.moves + rounds as u64 * self.round);
        }
        over
    }

    pub fn cold(&self) -> bool {
        self.begun == 0
    }

    /// As a share of the typical loss.
    pub fn temperature(&self, dense: bool) -> f64 {
        let Some(finished) = self.begun.checked_sub(1) else { return 0.0 };
        let Range { lowest, reheating, highest } = if dense { DENSE } else { SPARSE };
        let first = (lowest + reheating * f64::from(finished % CYCLE + 1)).min(highest);
        lowest + (first - lowest) * (self.end - self.moves) as f64 / (self.end - self.start) as f64
    }
}
