//! A neighbourhood for first-improvement descent: listed moves in turn, until a whole round has gained nothing.
//!
//! Ordered variables go coarse to fine, by the pattern search of Hooke and Jeeves.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::moves::{self, Changes, Kind, Move};
use super::walk::{Step, Walk};
use crate::bits::Row;
use crate::tracker::proposers::Request;
use crate::tracker::shared::Shared;

/// Strides, as shares of a variable's range: the widest, and one at which a basin has shown what it is worth.
pub const WIDEST: f64 = 0.25;
pub const COARSE: f64 = 1.0 / 256.0;
/// Failing both ways halves a stride; one success and one failure leave it nearly as it was.
const SHRINK: f64 = 0.7;
const GROW: f64 = 1.5;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rounds {
    moves: Vec<Move>,
    made: usize,
    /// Moves to make before the round since the last gain is complete.
    left: usize,
    /// Of the ordered variables that have been tried; the others have `reach`.
    strides: FxHashMap<usize, f64>,
    reach: f64,
    finest: f64,
    /// The centre when the last round ended.
    origin: Row,
}

impl Rounds {
    /// Strides start at `reach`. The descent is not over until they are down to `COARSE`.
    pub fn new(moves: Vec<Move>, reach: f64) -> Self {
        let (strides, origin) = Default::default();
        Self { left: moves.len(), moves, made: 0, strides, reach, finest: COARSE, origin }
    }

    /// Every single move of the variables, in their order.
    pub fn of_variables(variables: &[usize], shared: &Shared) -> Self {
        Self::new(
            variables.iter().flat_map(|&variable| shared.singles.of(variable)).map(Move::Single).collect(),
            WIDEST,
        )
    }

    /// Goes on with other moves, and down to single levels.
    pub fn refine(&mut self, moves: Vec<Move>) {
        (self.made, self.left, self.finest, self.moves) = (moves.len(), moves.len(), 0.0, moves);
    }

    pub fn all_tried(&self) -> bool {
        self.made >= self.moves.len()
    }

    pub fn another_round(&mut self) {
        self.left = self.moves.len();
    }

    /// Nothing if the walk has come to rest, or will have unless a move that is out gains.
    pub fn next(&mut self, walk: &mut Walk, shared: &mut Shared) -> Option<Request> {
        loop {
            let next = match walk.pending() {
                Some(next) => next,
                None => {
                    self.left = self.left.checked_sub(1)?;
                    self.made += 1;
                    if self.made.is_multiple_of(self.moves.len()) && !self.strides.is_empty() {
                        walk.try_first(Move::Assign(self.pattern(&walk.centre.row, shared)));
                    }
                    self.moves[(self.made - 1) % self.moves.len()].clone()
                }
            };
            let stride = match next {
                // Noise would shrink every stride to nothing.
                _ if shared.noise.is_some() => moves::random_stride(&mut shared.random),
                Move::Single(single) => *self.strides.get(&shared.singles.variable(single)).unwrap_or(&self.reach),
                _ => 0.0,
            };
            if let Some(request) = walk.make(next, stride, shared) {
                return Some(request);
            }
        }
    }

    /// Repeats the way that the ordered variables have come in the last round, which follows a valley.
    fn pattern(&mut self, here: &[u64], shared: &Shared) -> Changes {
        let (space, origin) = (&shared.space, std::mem::replace(&mut self.origin, Row::from_slice(here)));
        let moved = space.differences(&origin, here).filter(|variable| self.strides.contains_key(variable));
        let onward = |variable| {
            let domain = space.domain(variable);
            let [from, to] = [&origin[..], here].map(|row| domain.position(space.level(row, variable)));
            (variable, domain.level_at(2.0 * to - from))
        };
        let changes: Changes = if origin.is_empty() { Changes::new() } else { moved.map(onward).collect() };
        if changes.len() > 1 { changes } else { Changes::new() }
    }

    pub fn learn(&mut self, step: &Step, shared: &Shared) {
        if step.followed && step.gained() {
            self.another_round();
        }
        let (Some(_), &[(variable, level)]) = (step.trial.single, &step.trial.changes[..]) else { return };
        let domain = shared.space.domain(variable);
        if Kind::of(domain) == Kind::Ordered && shared.noise.is_none() {
            let gone = (domain.position(level) - domain.position(step.trial.undo[0].1)).abs();
            let stride = self.strides.entry(variable).or_insert(self.reach);
            if step.gained() {
                *stride = (GROW * stride.max(gone)).min(WIDEST);
            } else if level.abs_diff(step.trial.undo[0].1) > 1 && *stride > self.finest.max(f64::EPSILON) {
                *stride *= SHRINK;
                self.another_round();
            }
        }
    }
}
