//! A neighbourhood of single moves in which those that are expected to cost least come round most often.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::forecast::Forecast;
use super::walk::Step;
use crate::tracker::shared::Shared;

/// The doublings of its wait that a move incurs for each typical loss: just after a gain, and long after one, when
/// expectations are more likely to be in the way.
const FAITH: f64 = 2.0;
const LEAST_FAITH: f64 = 1.0;
/// So that even a move that once failed comes round again.
const MOST_DOUBLINGS: f64 = 8.0;
/// The first wait is so much shorter that nearly every move has a turn before any has a second.
const FIRST_WAIT: f64 = 0.1;
/// Added at random to each wait, so that the order does not repeat.
const JITTER: f64 = 0.25;
/// The share of neutral moves left out of a bundle that has room for all. In lockstep they make only two patterns.
const PASSED_OVER: f64 = 0.25;

/// Time is counted in the waits of a move that costs nothing.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Turn {
    last: Option<f64>,
    due: f64,
    /// Its last trial broke a limit, whatever it did to the value.
    blocked: bool,
    /// Trials since it was last followed.
    refusals: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Guided {
    turns: Vec<Turn>,
    /// By the bits of the time at which they are due, which order as the times do.
    queue: BTreeSet<(u64, usize)>,
    now: f64,
    /// Rounds since the last gain.
    pub stagnation: f64,
    pub forecast: Option<Forecast>,
}

impl Guided {
    pub fn new(row: &[u64], shared: &mut Shared) -> Self {
        let (turns, forecast) = (vec![Turn::default(); shared.singles.count()], Forecast::new(shared));
        let mut guided = Self { turns, queue: BTreeSet::new(), now: 0.0, stagnation: 0.0, forecast };
        (0..guided.turns.len()).for_each(|single| guided.book(single, row, shared));
        guided
    }

    pub fn refusals(&self, single: usize) -> f64 {
        self.turns[single].refusals.into()
    }

    fn expected(&self, single: usize, row: &[u64], shared: &Shared) -> Option<f64> {
        let Shared { effects, singles, space, .. } = shared;
        match &self.forecast {
            Some(forecast) => Some(forecast.effect(single, row, shared)),
            None => effects.latest.effect(single, space.level(row, singles.variable(single)), singles, space),
        }
    }

    fn book(&mut self, single: usize, row: &[u64], shared: &mut Shared) {
        let Turn { last, due: before, blocked, .. } = self.turns[single];
        let loss = shared.terrain.single_loss.get().unwrap_or(f64::INFINITY);
        let cost = if blocked { 1.0 } else { -self.expected(single, row, shared).unwrap_or(0.0) / loss };
        let faith = LEAST_FAITH + (FAITH - LEAST_FAITH) / (1.0 + self.stagnation.powi(2));
        let doublings = if cost.is_nan() { 0.0 } else { (faith * cost).clamp(-1.0, MOST_DOUBLINGS) };
        let wait = libm::exp2(doublings) + JITTER * shared.random.unit();
        self.turns[single].due = last.map_or(FIRST_WAIT * wait, |last| last + wait);
        self.queue.remove(&(before.to_bits(), single));
        self.queue.insert((self.turns[single].due.to_bits(), single));
    }

    fn take_turn(&mut self, single: usize, row: &[u64], shared: &mut Shared) {
        self.turns[single].last = Some(self.now);
        self.book(single, row, shared);
    }

    pub fn draw(&mut self, row: &[u64], shared: &mut Shared) -> usize {
        let &(due, single) = self.queue.first().expect("a space has a variable");
        self.now = self.now.max(f64::from_bits(due));
        self.take_turn(single, row, shared);
        single
    }

    /// If the next move has been found to change nothing, up to `count` such moves from those that are due soonest.
    pub fn draw_neutral(&mut self, count: usize, row: &[u64], shared: &mut Shared) -> Vec<usize> {
        let neutral =
            |&single: &usize| self.turns[single].last.is_some() && self.expected(single, row, shared) == Some(0.0);
        let mut soonest = self.queue.iter().map(|&(_, single)| single);
        if !soonest.next().is_some_and(|single| neutral(&single)) {
            return Vec::new();
        }
        let mut drawn: Vec<usize> = soonest.take(2 * (count - 1)).filter(neutral).take(count - 1).collect();
        if drawn.len() + 1 < count {
            drawn.retain(|_| shared.random.unit() >= PASSED_OVER);
        }
        drawn.push(self.draw(row, shared));
        drawn.iter().for_each(|&single| self.take_turn(single, row, shared));
        shared.random.shuffle(&mut drawn);
        drawn
    }

    /// `row` is where the step led, and `here` where the walk is now.
    pub fn learn(&mut self, step: &Step, row: &[u64], here: &[u64], shared: &mut Shared) {
        if let Some(single) = step.trial.single {
            let turn = &mut self.turns[single];
            turn.blocked = step.to.violation > step.trial.from.violation;
            turn.refusals = if step.followed { 0 } else { turn.refusals.saturating_add(1) };
            self.forecast.iter_mut().for_each(|forecast| forecast.correct(single, step, row, shared));
            self.take_turn(single, here, shared);
        }
        if step.followed {
            self.moved(step.trial.changes.iter().map(|&(variable, _)| variable).collect(), here, shared);
        }
    }

    /// These variables have changed.
    pub fn moved(&mut self, mut variables: Vec<usize>, here: &[u64], shared: &mut Shared) {
        if let Some(forecast) = &self.forecast {
            (0..variables.len()).for_each(|index| variables.extend(forecast.partners(variables[index])));
        }
        for variable in variables {
            shared.singles.of(variable).for_each(|single| self.book(single, here, shared));
        }
    }
}
