//! What was observed: the latest evaluations, in the order in which they were told.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::bits::Row;
use crate::outcome::Outcome;

/// The history holds at most this many observations, and this many bits of their points.
const MOST_OBSERVATIONS: usize = 4096;
const MOST_BITS: usize = 1 << 27;

/// What each constraint returned; feasible is at most zero.
pub type Constraints = SmallVec<[f64; 2]>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observation {
    pub row: Row,
    pub outcome: Outcome,
    pub constraints: Constraints,
    /// A point of the context's space; empty without one.
    pub context: Row,
    /// The number of changes before it was asked for.
    pub epoch: u64,
}

/// An observation's time is the number of observations before it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct History {
    kept: VecDeque<Observation>,
    capacity: usize,
    now: u64,
}

impl History {
    pub fn new(bits: usize) -> Self {
        Self { kept: VecDeque::new(), capacity: MOST_OBSERVATIONS.min(MOST_BITS / bits.max(1)), now: 0 }
    }

    /// The time of the next observation.
    pub fn now(&self) -> u64 {
        self.now
    }

    #[inline]
    pub fn push(&mut self, observation: Observation) {
        if self.kept.len() == self.capacity {
            self.kept.pop_front();
        }
        self.kept.push_back(observation);
        self.now += 1;
    }

    /// Those from `time` on that are still kept, oldest first, each with its time.
    pub fn since(&self, time: u64) -> impl Iterator<Item = (u64, &Observation)> {
        let oldest = self.now - self.kept.len() as u64;
        let from = time.clamp(oldest, self.now);
        (from..).zip(self.kept.range((from - oldest) as usize..))
    }
}
