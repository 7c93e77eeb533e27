//! Under noise, decides which point is best: a draw that beats the favourite's mean is only a challenge.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::estimate::Estimate;
use crate::outcome::Outcome;
use crate::tracker::linkage::groups::{Bits, difference, flipped};
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::{Claim, URGENT};
use crate::tracker::shared::Shared;

const MEMORY: f64 = 32.0;
const MOST_CHALLENGES: usize = 16;
/// Evaluations between routine samples of the favourite.
const INTERVAL: u64 = 12;
/// Leads, in standard errors, that win on the first draw and on fresh samples.
const OUTRIGHT: f64 = 4.0;
const WINNING: f64 = 2.0;
/// So many samples in a row may lie on one side of their mean without drift.
const CHANCE_STREAK: i32 = 6;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Challenge {
    /// Relative to the favourite, so that several winners add up.
    flips: Bits,
    /// Of fresh samples only: the draw that made the challenge was chosen for being high.
    level: Estimate,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Referee {
    /// Of the favourite.
    level: Estimate,
    outlier: Option<Estimate>,
    /// Samples in a row on one side of the level, with that side's sign.
    streak: i32,
    sampled_at: u64,
    challenges: VecDeque<Challenge>,
    turn: usize,
}

impl Referee {
    fn busy(&self, shared: &Shared) -> bool {
        !self.challenges.is_empty() || self.favourite_due(shared)
    }

    fn favourite_due(&self, shared: &Shared) -> bool {
        let wanted = self.challenges.front().map_or(0.0, |challenge| challenge.level.count);
        let unsure = self.level.count <= wanted.max(1.0) || self.outlier.is_some();
        shared.clock >= self.sampled_at + if unsure { 2 } else { INTERVAL }
    }

    /// From 1 down to `1 / MEMORY`. A long streak shows drift, which outdates old samples and passes for noise.
    fn steadiness(&self) -> f64 {
        1.0 / f64::from(1 << (self.streak.abs() - CHANCE_STREAK).clamp(0, 5))
    }

    /// Takes a value of the favourite.
    fn sample(&mut self, value: f64, noise: f64) {
        let draw = Estimate::of(value);
        let far = (draw.mean - self.level.mean).abs() > 3.0 * noise * draw.error_against(self.level);
        let side = if draw.mean > self.level.mean { 1 } else { -1 };
        self.streak = if self.streak * side > 0 { (self.streak + side).clamp(-16, 16) } else { side };
        // One such draw is chance; two in a row, or one against a single sample, say that the level has moved.
        match self.outlier.take() {
            Some(outlier) if far => self.level = outlier,
            _ if far && self.level.count < 2.0 => self.level = Estimate::default(),
            _ => self.outlier = far.then_some(draw),
        }
        self.level.add(value, MEMORY * self.steadiness());
    }

    /// Looks at every evaluation, whichever source asked for it.
    fn judge(&mut self, row: &[u64], outcome: Outcome, noise: f64, shared: &mut Shared) {
        let favourite = shared.best.outcome;
        if outcome.failed() {
            return;
        }
        if shared.best.row[..] == *row {
            self.sample(outcome.value, noise);
            shared.best.outcome = Outcome::new(self.level.mean, outcome.violation);
            return;
        }
        let position = self.challenges.iter().position(|other| flipped(&shared.best.row, &other.flips)[..] == *row);
        if position.is_none() && outcome <= favourite {
            return;
        }
        let mut level = position.map_or_else(Estimate::default, |position| self.challenges[position].level);
        level.add(outcome.value, MEMORY);
        let lead = if outcome.violation == favourite.violation && favourite.value.is_finite() && self.level.count > 0.0
        {
            (level.mean - self.level.mean) / (noise * self.steadiness().sqrt() * level.error_against(self.level))
        } else if outcome > favourite {
            f64::INFINITY
        } else {
            f64::NEG_INFINITY
        };
        let won = lead > if position.is_some() { WINNING } else { OUTRIGHT } || level.count >= MEMORY && lead > 0.0;
        match position {
            Some(position) if won || lead.is_nan() || lead <= -0.5 || level.count >= MEMORY => {
                self.challenges.remove(position);
            }
            Some(position) => self.challenges[position].level = level,
            None if !won && self.challenges.len() < MOST_CHALLENGES => {
                let flips = difference(&shared.best.row, row);
                self.challenges.push_back(Challenge { flips, level: Estimate::default() });
            }
            None => {}
        }
        if won {
            shared.promote(row, Outcome::new(level.mean, outcome.violation));
            (self.level, self.outlier) = (level, None);
            self.challenges.iter_mut().for_each(|challenge| challenge.level = Estimate::default());
        }
    }
}

impl Proposer for Referee {
    fn claim(&self, shared: &Shared) -> Claim {
        let urgency = if shared.facts.repaired() { URGENT / 5.0 } else { URGENT };
        if shared.noise.is_some() && self.busy(shared) { Claim::urgent(urgency, f64::INFINITY) } else { Claim::IDLE }
    }

    fn observe(&mut self, row: &[u64], outcome: Outcome, _: bool, shared: &mut Shared) {
        if let Some(noise) = shared.noise {
            self.judge(row, outcome, noise, shared);
        }
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        if self.favourite_due(shared) {
            self.sampled_at = shared.clock;
            return Some((shared.best.row.clone(), 0));
        }
        self.turn += 1;
        let challenge = &self.challenges[self.turn.checked_rem(self.challenges.len())?];
        Some((flipped(&shared.best.row, &challenge.flips), 0))
    }

    fn take(&mut self, _: u64, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        if outcome.failed() {
            self.challenges.retain(|challenge| flipped(&shared.best.row, &challenge.flips)[..] != *row);
        }
    }

    fn changed(&mut self, _: &mut Shared) {
        *self = Self::default();
    }
}
