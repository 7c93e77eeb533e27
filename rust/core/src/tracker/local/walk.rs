//! A point that moves. Any number of its moves may be out at once.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use super::moves::{self, Changes, Move};
use crate::bits::Row;
use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::proposers::Request;
use crate::tracker::shared::Shared;

#[derive(Debug, Clone, Copy)]
pub enum Acceptance {
    Never,
    Better,
    /// Ties are followed too, so that plateaus are crossed.
    NoWorse,
    /// So is a loss of less than this, at the same violation.
    Within(f64),
}

/// A move that has been made.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trial {
    /// The number of a single move.
    pub single: Option<usize>,
    pub changes: Changes,
    /// The levels that those variables had, and the outcome of that point.
    pub undo: Changes,
    pub from: Outcome,
    travelled: u64,
}

/// A move that has come back.
pub struct Step {
    pub trial: Trial,
    pub to: Outcome,
    pub followed: bool,
}

impl Step {
    pub fn gained(&self) -> bool {
        self.to > self.trial.from
    }

    /// On the value alone, which shows even where a limit is broken. A failure is the greatest loss.
    pub fn effect(&self) -> f64 {
        if self.to.failed() { f64::NEG_INFINITY } else { self.to.value - self.trial.from.value }
    }

    /// Whether the effect tells the whole difference.
    pub fn comparable(&self) -> bool {
        self.to.violation == self.trial.from.violation && self.effect().is_finite()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Walk {
    pub centre: Solution,
    /// Grows with each variable that changes. The counts of two walks lie far apart.
    pub travelled: u64,
    /// Moves that go before those of the neighbourhood.
    first: VecDeque<Move>,
    /// Moves that improved on a centre since left behind. They may well add up, so they are tried as one.
    overtaken: Changes,
    out: FxHashMap<u64, Trial>,
}

impl Walk {
    pub fn new(centre: Solution, shared: &mut Shared) -> Self {
        let (first, overtaken, out) = Default::default();
        Self { centre, travelled: shared.ticket() << 24, first, overtaken, out }
    }

    /// Starts at a point whose outcome is unknown, and requests that.
    pub fn unmeasured(row: Row, shared: &mut Shared) -> (Self, Request) {
        let mut walk = Self::new(Solution::new(&row, Outcome::FAILED), shared);
        let ticket = walk.send(None, Changes::new(), shared);
        (walk, (row, ticket))
    }

    pub fn waiting(&self) -> bool {
        !self.out.is_empty()
    }

    pub fn try_first(&mut self, next: Move) {
        // Looking back a little keeps out nearly all repeats, at a fixed cost.
        if !self.first.iter().rev().take(32).any(|other| *other == next) {
            self.first.push_back(next);
        }
    }

    /// The next move that goes before those of the neighbourhood.
    pub fn pending(&mut self) -> Option<Move> {
        if self.overtaken.is_empty() {
            self.first.pop_front()
        } else {
            Some(Move::Assign(std::mem::take(&mut self.overtaken)))
        }
    }

    /// Nothing if the move leaves the point as it is. `stride` is for a single move of an ordered variable.
    pub fn make(&mut self, next: Move, stride: f64, shared: &mut Shared) -> Option<Request> {
        let (Shared { space, singles, random, .. }, here) = (&mut *shared, &self.centre.row);
        let (single, changes) = match next {
            Move::Single(single) => (
                Some(single),
                smallvec![(singles.variable(single), singles.target(single, here, stride, space, random))],
            ),
            Move::Vary(variables) => (None, moves::varied(&variables, here, space, random)),
            Move::Assign(changes) => (None, changes),
        };
        let row = moves::applied(here, &changes, space);
        (row != *here).then(|| (row, self.send(single, changes, shared)))
    }

    fn send(&mut self, single: Option<usize>, changes: Changes, shared: &mut Shared) -> u64 {
        let undo = moves::copied(changes.iter().map(|&(variable, _)| variable), &self.centre.row, &shared.space);
        let ticket = shared.ticket();
        self.out.insert(ticket, Trial { single, changes, undo, from: self.centre.outcome, travelled: self.travelled });
        ticket
    }

    pub fn take(&mut self, ticket: u64, row: &[u64], to: Outcome, acceptance: Acceptance) -> Option<Step> {
        let mut step = Step { trial: self.out.remove(&ticket)?, to, followed: false };
        let behind = step.trial.travelled != self.travelled;
        step.followed = match acceptance {
            Acceptance::Never => return Some(step),
            _ if behind => step.gained() && self.centre.outcome <= step.trial.from,
            Acceptance::Better => to > self.centre.outcome,
            Acceptance::NoWorse => to >= self.centre.outcome,
            Acceptance::Within(loss) => to >= self.centre.outcome || step.comparable() && -step.effect() < loss,
        };
        if step.followed {
            self.centre.row.copy_from_slice(row);
            self.centre.outcome = to;
            self.travelled += step.trial.changes.len() as u64;
        } else if behind && step.gained() {
            self.overtaken.extend_from_slice(&step.trial.changes);
        }
        Some(step)
    }

    /// Goes to the best solution, and returns the variables that differ there.
    pub fn return_to_best(&mut self, shared: &Shared) -> Vec<usize> {
        let moved: Vec<usize> = shared.space.differences(&self.centre.row, &shared.best.row).collect();
        self.centre.clone_from(&shared.best);
        self.travelled += moved.len() as u64;
        moved
    }
}
