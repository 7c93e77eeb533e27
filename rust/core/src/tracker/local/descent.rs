//! First-improvement local search over a list of moves, any number of which may be out at once.

use std::cmp::Ordering;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::linkage::groups::{Bits, flipped};
use crate::tracker::proposers::Request;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Descent {
    pub centre: Solution,
    moves: Vec<Bits>,
    /// Moves made in turn.
    made: usize,
    /// Moves to make before the round since the last improvement is complete.
    left: usize,
    /// Moves that go out of turn.
    first: VecDeque<Bits>,
    /// Moves that improved on a centre since left behind. They may well add up, so they are tried as one.
    overtaken: Bits,
    /// Moves that are out, each with its ticket and the outcome of the centre that it was made from.
    out: Vec<(u64, Bits, Outcome)>,
}

/// A move that has come back.
pub struct Step {
    pub flips: Bits,
    pub from: Outcome,
    pub improved: bool,
}

impl Descent {
    pub fn new(centre: Solution, moves: Vec<Bits>) -> Self {
        Self {
            centre,
            left: moves.len(),
            moves,
            made: 0,
            first: VecDeque::new(),
            overtaken: Bits::new(),
            out: Vec::new(),
        }
    }

    /// Whether a whole round of moves has brought no improvement.
    pub fn settled(&self) -> bool {
        self.left == 0 && self.first.is_empty() && self.overtaken.is_empty() && self.out.is_empty()
    }

    /// Whether every move has had a turn, and none is to go out of turn.
    pub fn between_rounds(&self) -> bool {
        self.made >= self.moves.len() && self.first.is_empty()
    }

    pub fn another_round(&mut self) {
        self.left = self.moves.len();
    }

    pub fn replan(&mut self, moves: Vec<Bits>) {
        (self.made, self.left, self.moves) = (moves.len(), moves.len(), moves);
    }

    pub fn try_first(&mut self, flips: Bits) {
        if !self.first.contains(&flips) {
            self.first.push_back(flips);
        }
    }

    pub fn next(&mut self, ticket: u64) -> Option<Request> {
        let together = Some(std::mem::take(&mut self.overtaken)).filter(|flips| !flips.is_empty());
        let flips = together.or_else(|| self.first.pop_front()).or_else(|| {
            self.left = self.left.checked_sub(1)?;
            self.made += 1;
            Some(Bits::from_slice(&self.moves[(self.made - 1) % self.moves.len()]))
        })?;
        Some(self.make(flips, ticket))
    }

    pub fn make(&mut self, flips: Bits, ticket: u64) -> Request {
        let row = flipped(&self.centre.row, &flips);
        self.out.push((ticket, flips, self.centre.outcome));
        (row, ticket)
    }

    /// Closes a move without following it.
    pub fn close(&mut self, ticket: u64) -> Option<Step> {
        let (_, flips, from) = self.out.swap_remove(self.out.iter().position(|out| out.0 == ticket)?);
        Some(Step { flips, from, improved: false })
    }

    /// Follows a move unless it is worse, so that plateaus are crossed.
    pub fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome) -> Option<Step> {
        let mut step = self.close(ticket)?;
        let order = outcome.cmp(&self.centre.outcome);
        let overtaken = step.from < self.centre.outcome;
        if overtaken && outcome > step.from {
            self.overtaken.retain(|bit| !step.flips.contains(bit));
            self.overtaken.extend_from_slice(&step.flips);
        } else if order != Ordering::Less && !overtaken {
            self.centre = Solution::new(row, outcome);
            step.improved = order == Ordering::Greater;
        }
        if step.improved {
            self.another_round();
        }
        Some(step)
    }
}
