//! Repeats evaluations to tell a change from noise and both from neither, and keeps the recommendation true.
//!
//! While the objective is exact, the best outcome is recommended, and [`exactness`] checks that earlier outcomes
//! still hold. Once it is noisy, a [`race`] decides, unless the strategy has a favourite of its own.

mod calibration;
mod circumstances;
mod contender;
mod evidence;
mod exactness;
mod failures;
mod incumbent;
mod jump;
mod leaps;
mod noise;
mod probes;
mod race;
mod recommendation;
mod sample;
mod schedule;
mod sentinels;
mod steps;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use self::calibration::Calibration;
use self::exactness::Exactness;
use self::failures::Failures;
use self::incumbent::Incumbent;
use self::leaps::Leaps;
use self::probes::Probe;
use self::race::Race;
use self::recommendation::Confidence;
pub use self::recommendation::Recommendation;
pub use self::sample::Evaluation;
use self::sample::Sample;
use self::schedule::Schedule;
use self::sentinels::Sentinels;
use crate::error::Interrupt;
use crate::outcome::Outcome;
use crate::space::Space;
use crate::strategy::{Assessment, Finding, Strategy};

/// A strategy's change is one that probes have already shown, if they did so at most this long before it.
const SAME_CHANGE: u64 = 8;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Settings {
    pub detect: bool,
    /// The user's word on noise.
    pub noisy: Option<bool>,
    pub margin: f64,
    /// The strategy evaluates points again by itself, so that noise shows without probes.
    pub repeats: bool,
    /// How many points the user gave to start from. They go before the first probe.
    pub starts: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Monitor {
    settings: Settings,
    /// Evaluations seen, and how many there had been at the last change.
    now: u64,
    changed_at: Option<u64>,
    incumbent: Incumbent,
    confidence: Confidence,
    revaluation_asked: bool,
    schedule: Schedule,
    /// Probes to ask out of turn, and those that are out.
    doubts: VecDeque<Probe>,
    out: VecDeque<Probe>,
    turn: u64,
    routine_at: u64,
    sentinels: Sentinels,
    leaps: Leaps,
    exactness: Exactness,
    failures: Failures,
    /// There is one exactly while the objective counts as noisy.
    race: Option<Race>,
    favourite: Option<Assessment>,
    calibration: Calibration,
    /// The evaluations that have shown a change, until its epoch begins with them.
    overture: Vec<Sample>,
}

impl Monitor {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            now: 0,
            changed_at: None,
            incumbent: Incumbent::new(settings.margin),
            confidence: Confidence::default(),
            revaluation_asked: false,
            schedule: Schedule::default(),
            doubts: VecDeque::new(),
            out: VecDeque::new(),
            turn: 0,
            routine_at: 0,
            sentinels: Sentinels::default(),
            leaps: Leaps::default(),
            exactness: Exactness::new(settings.noisy == Some(false)),
            failures: Failures::default(),
            race: None,
            favourite: None,
            calibration: Calibration::default(),
            overture: Vec::new(),
        }
    }

    /// Has a value confirmed as soon as the recommendation seems to reach it.
    pub fn aim(&mut self, target: Option<f64>) {
        self.incumbent.target = target;
    }

    /// Replaces the recommendation. Without an outcome it is stale, and is evaluated first.
    pub fn recommend(&mut self, row: &[u64], outcome: Option<Outcome>) {
        (self.confidence, self.revaluation_asked) = (Confidence::default(), false);
        match outcome {
            Some(outcome) => self.incumbent.hold(Evaluation { row, outcome, constraints: &[] }),
            None => self.incumbent.hold_stale(row, Outcome::FAILED),
        }
    }

    /// Drops all that was measured, and keeps what is known of the noise. The recommendation becomes stale.
    pub fn outdate(&mut self) {
        self.changed_at = Some(self.now);
        (self.sentinels, self.favourite, self.revaluation_asked) = (Sentinels::default(), None, false);
        self.confidence = Confidence::default();
        self.incumbent.outdate();
        self.doubts.clear();
        self.out.clear();
        self.leaps.forget();
        self.exactness.forget();
        self.failures.forget();
        self.race.iter_mut().for_each(Race::forget);
    }

    /// Whether the evaluations so far have shown a change. If so, call [`Self::outdate`] and [`Self::resume`].
    #[inline]
    pub fn found_change(&self) -> bool {
        !self.overture.is_empty()
    }

    /// Begins an epoch with the evaluations that showed it.
    pub fn resume(&mut self, strategy: &mut dyn Strategy) {
        std::mem::take(&mut self.overture).iter().for_each(|sample| self.revalue(sample.view(), strategy));
    }

    /// Exchanges with the strategy what each has learned from a batch. Returns whether it noticed a change.
    pub fn confer(&mut self, strategy: &mut dyn Strategy, space: &Space, interrupt: Interrupt) -> bool {
        strategy.situation_mut().tolerance = self.exactness.tolerance();
        strategy.hear(Finding::Noise(self.noise()));
        while let Some(solution) = strategy.doubt() {
            if self.settings.detect && self.race.is_none() {
                self.doubt(Sample::new(&solution.row, solution.outcome), None);
            }
        }
        // Whether an exact objective has changed is for probes alone to say.
        let jump = strategy.noticed_change().filter(|_| self.noisy());
        let jump = jump.filter(|&time| !circumstances::explained_otherwise(&strategy.situation().history, time));
        let age = jump.map(|time| strategy.situation().history.now().saturating_sub(time));
        let noticed = age.is_some_and(|age| self.changed_at.is_none_or(|at| self.now - at > age + SAME_CHANGE));
        if noticed && let Some(race) = &mut self.race {
            self.changed_at = Some(self.now);
            race.forget();
        }
        self.conclude(strategy, space, interrupt);
        noticed
    }

    /// The standard deviation of the value, outliers apart; `None` while the objective is exact.
    fn noise(&self) -> Option<f64> {
        self.race.as_ref().map(|race| race.conditions.of_value().deviation())
    }

    /// Whether it asks for nothing until the strategy's own repeats disagree.
    #[inline]
    fn idle(&self) -> bool {
        self.settings.repeats && !self.settings.detect && self.race.is_none()
    }
}
