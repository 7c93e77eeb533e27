//! Probes: repeated evaluations that tell a change from noise, and both from neither.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::incumbent::Incumbent;
use super::noise::{Challenger, Gauge};
use super::sentinels::Sentinels;
use crate::bits::{self, Row};
use crate::estimate::Estimate;
use crate::outcome::Outcome;
use crate::strategy::Solution;

/// Evaluations that earn one probe, which keeps probes within 5% while nothing changes.
const PRICE: i64 = 20;
/// Evaluations between routine probes. The difference from the price is saved up for doubts.
const INTERVAL: u64 = 25;
const MOST_SAVED: i64 = 8 * PRICE;
const MOST_DOUBTS: usize = 16;
const MOST_IN_A_BATCH: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// Probe throughout.
    Changes,
    /// Probe a few times, ever more rarely, until noise is seen.
    Noise,
    /// Probe only once the strategy's own repeats have shown noise.
    Neither,
}

pub enum Verdict {
    Steady,
    Changed,
    Undecided,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Monitor {
    purpose: Purpose,
    /// The user's word on noise.
    noisy: Option<bool>,
    credit: i64,
    asked: u64,
    next_routine: u64,
    turn: u64,
    sentinels: Sentinels,
    doubts: VecDeque<Solution>,
    /// Probes that are out, with what they should return.
    expected: Vec<Solution>,
    /// A disagreement, to be repeated: the same outcome again is a change, and a third one is noise.
    disputed: Option<Solution>,
    /// Probes in a row that agreed, and how many of them end a belief in noise.
    agreements: u64,
    agreements_to_calm: u64,
    gauge: Option<Gauge>,
    challenger: Option<Challenger>,
}

impl Monitor {
    pub fn new(purpose: Purpose, noisy: Option<bool>) -> Self {
        Self {
            purpose,
            noisy,
            credit: 0,
            asked: 0,
            next_routine: PRICE as u64,
            turn: 0,
            sentinels: Sentinels::default(),
            doubts: VecDeque::new(),
            expected: Vec::new(),
            disputed: None,
            agreements: 0,
            agreements_to_calm: 8,
            gauge: None,
            challenger: None,
        }
    }

    /// The standard deviation of the noise, if there is any.
    pub fn noise(&self) -> Option<f64> {
        self.gauge.as_ref().map(Gauge::deviation)
    }

    /// Whether a probe should not wait for a batch of other evaluations.
    pub fn pressed(&self) -> bool {
        let unsettled = self.gauge.as_ref().is_some_and(|gauge| gauge.surprised() || !gauge.calibrated());
        (self.disputed.is_some() || unsettled) && self.expected.is_empty()
    }

    /// How many probes belong in a batch of `size`.
    pub fn due(&self, size: usize) -> usize {
        if self.pressed() {
            return 1;
        }
        let idle = self.purpose == Purpose::Neither || self.purpose == Purpose::Noise && self.noisy.is_some();
        if idle && self.gauge.is_none() {
            return 0;
        }
        let routine = (self.asked + size as u64 + INTERVAL).saturating_sub(self.next_routine) / INTERVAL;
        let affordable = (self.credit + size as i64).max(0) / PRICE;
        (routine as usize + self.doubts.len()).min(affordable as usize).min(MOST_IN_A_BATCH).min(size)
    }

    /// Accounts for a batch of `size`, of which `probes` came from [`Self::probe`].
    pub fn spend(&mut self, size: usize, probes: usize) {
        self.asked += size as u64;
        self.credit = (self.credit + size as i64 - PRICE * probes as i64).clamp(-MOST_SAVED, MOST_SAVED);
        if probes > 0 {
            let watching = self.purpose == Purpose::Changes || self.gauge.is_some();
            self.next_routine = self.asked + if watching { INTERVAL } else { 3 * self.asked };
        }
    }

    /// The next point to probe: one in doubt, or else the incumbent and another in turn.
    pub fn probe(&mut self, incumbent: Option<&Solution>, bits: usize) -> Row {
        self.turn += 1;
        let others_turn = self.turn.is_multiple_of(2);
        let chosen = if let Some(gauge) = &self.gauge {
            let challenger = self.challenger.as_ref().filter(|_| others_turn && !self.pressed());
            Solution::new(challenger.map_or(&gauge.row, |challenger| &challenger.row), Outcome::FAILED)
        } else {
            let urgent = self.disputed.clone().or_else(|| self.doubts.pop_front());
            let routine = || others_turn.then(|| self.sentinels.next()).flatten().or(incumbent).cloned();
            urgent.or_else(routine).unwrap_or_else(|| Solution::new(&bits::zeros(bits), Outcome::FAILED))
        };
        self.expected.push(chosen.clone());
        chosen.row
    }

    pub fn doubt(&mut self, solution: Solution) {
        if self.purpose == Purpose::Changes && self.doubts.len() < MOST_DOUBTS {
            self.doubts.push_back(solution);
        }
    }

    /// Looks at an evaluation that the strategy asked for. With `race`, a lucky draw becomes a challenger.
    #[inline]
    pub fn observe(&mut self, row: &[u64], outcome: Outcome, incumbent: &mut Incumbent, race: bool) {
        if self.gauge.is_none() && self.noisy == Some(true) && !outcome.failed() {
            self.gauge = Some(Gauge::new(row));
        }
        let held = incumbent.held().map_or(Outcome::FAILED, |held| held.outcome);
        if self.gauge.is_some() && !held.failed() {
            if race && outcome > held && !incumbent.is(row) {
                self.challenge(row, outcome);
            }
            return;
        }
        if self.purpose == Purpose::Changes {
            self.sentinels.sample(row, outcome);
        } else if self.noisy.is_none() && incumbent.is(row) && !outcome.failed() && !held.failed() {
            if !self.sentinels.agree(held, outcome) {
                self.disputed = Some(Solution::new(row, outcome));
            }
            return;
        }
        incumbent.offer(row, outcome);
    }

    fn challenge(&mut self, row: &[u64], draw: Outcome) {
        if self.challenger.as_ref().is_none_or(|other| other.level.count == 0.0 && draw > other.draw) {
            self.challenger = Some(Challenger { row: Row::from_slice(row), draw, level: Estimate::default() });
        }
    }

    /// Takes the outcome of a probe.
    pub fn judge(&mut self, row: &[u64], outcome: Outcome, incumbent: &mut Incumbent) -> Verdict {
        let Some(position) = self.expected.iter().position(|expected| expected.row[..] == *row) else {
            return Verdict::Undecided;
        };
        let expected = self.expected.remove(position).outcome;
        self.doubts.retain(|_| self.gauge.is_none());
        let verdict = if outcome.failed() {
            // A point that keeps failing must not hold up the search.
            self.disputed = None;
            self.abandon(row, incumbent);
            Verdict::Undecided
        } else if self.gauge.is_some() {
            self.judge_noisy(row, outcome, incumbent)
        } else if expected.failed() {
            incumbent.offer(row, outcome);
            Verdict::Undecided
        } else {
            self.judge_exact(row, expected, outcome)
        };
        if matches!(verdict, Verdict::Changed) && self.purpose != Purpose::Changes {
            self.forget();
            if incumbent.is(row) {
                incumbent.revalue(outcome);
            }
            return Verdict::Undecided;
        }
        verdict
    }

    fn abandon(&mut self, row: &[u64], incumbent: &Incumbent) {
        self.challenger.take_if(|challenger| challenger.row[..] == *row);
        if let (Some(gauge), Some(held)) = (&mut self.gauge, incumbent.held())
            && !incumbent.is(&gauge.row)
        {
            gauge.move_to(&held.row);
        }
    }

    fn judge_exact(&mut self, row: &[u64], expected: Outcome, outcome: Outcome) -> Verdict {
        let repeated = self.disputed.take_if(|disputed| disputed.row[..] == *row && disputed.outcome == expected);
        match (self.sentinels.agree(expected, outcome), repeated.is_some()) {
            (true, true) => Verdict::Changed,
            (true, false) => {
                self.agreements += 1;
                Verdict::Steady
            }
            (false, true) => {
                let mut gauge = Gauge::new(row);
                gauge.sample(expected);
                gauge.sample(outcome);
                (self.gauge, self.agreements) = (Some(gauge), 0);
                self.agreements_to_calm *= 2;
                Verdict::Undecided
            }
            (false, false) if self.agreements > 0 || self.noisy == Some(false) => Verdict::Changed,
            (false, false) => {
                self.disputed.get_or_insert_with(|| Solution::new(row, outcome));
                Verdict::Undecided
            }
        }
    }

    fn judge_noisy(&mut self, row: &[u64], outcome: Outcome, incumbent: &mut Incumbent) -> Verdict {
        let Some(gauge) = &mut self.gauge else { return Verdict::Undecided };
        if gauge.row[..] == *row {
            let repeats = self.sentinels.agree(gauge.last(), outcome);
            self.agreements = if repeats { self.agreements + 1 } else { 0 };
            if gauge.sample(outcome) {
                return Verdict::Changed;
            }
            if self.noisy.is_none() && self.agreements >= self.agreements_to_calm {
                // The drift has stopped. What was measured during it is out of date.
                self.gauge = None;
                return Verdict::Changed;
            }
            if incumbent.is(row) {
                incumbent.revalue(gauge.outcome());
            }
        } else if let Some(challenger) = self.challenger.as_mut().filter(|challenger| challenger.row[..] == *row)
            && incumbent.is(&gauge.row)
            && let Some(won) = challenger.race(outcome, gauge)
        {
            if won {
                incumbent.offer(row, Outcome::new(challenger.level.mean, outcome.violation));
            }
            self.challenger = None;
        }
        // A point is followed for a few samples before the incumbent takes its place, or no jump could be seen.
        if let Some(held) = incumbent.held()
            && held.row != gauge.row
            && !gauge.surprised()
            && (gauge.level().count >= 4.0 || self.challenger.is_some())
        {
            gauge.move_to(&held.row);
        }
        if gauge.surprised() { Verdict::Undecided } else { Verdict::Steady }
    }

    /// Drops all that was measured in the environment that has ended.
    pub fn forget(&mut self) {
        (self.sentinels, self.disputed, self.challenger, self.agreements) = (Sentinels::default(), None, None, 0);
        self.doubts.clear();
        self.expected.clear();
        if let Some(gauge) = &mut self.gauge {
            gauge.move_to(&gauge.row.clone());
        }
    }
}
