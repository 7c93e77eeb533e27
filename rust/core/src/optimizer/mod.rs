//! The driver around a strategy: it counts evaluations, keeps the best solution now and watches for changes.

pub mod checkpoint;
mod incumbent;
mod ledger;
mod monitor;
mod noise;
pub mod readings;
pub mod run;
mod sentinels;
pub mod session;
pub mod snapshot;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use self::incumbent::Incumbent;
pub use self::ledger::Batch;
use self::ledger::Ledger;
use self::monitor::{Monitor, Purpose, Verdict};
use self::readings::Readings;
use crate::algorithm::{Algorithm, Engine};
use crate::ensure;
use crate::error::{Interrupt, Result};
use crate::outcome::{Direction, Outcome};
use crate::space::Space;
use crate::strategy::{Finding, Proposals, Start, Strategy};

/// Tags of the optimiser's own evaluations.
const PROBE: u64 = 1 << 63;
const REVALUATION: u64 = PROBE + 1;
/// How many of the latest changes are listed, so that memory stays bounded.
const CHANGES_LISTED: usize = 10_000;
/// The most evaluations between looks for a change, unless a larger batch is wanted.
const WATCHFUL_BATCH: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    pub start: Start,
    pub direction: Direction,
    pub algorithm: Algorithm,
    pub detect: bool,
    /// `None` leaves it to be found out.
    pub noisy: Option<bool>,
    pub margin: f64,
    /// The user gave no seed, so results may be told in whatever order they come.
    #[serde(default)]
    pub unseeded: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Counters {
    pub evaluations: u64,
    pub failures: u64,
    /// Changes so far, notified or noticed.
    pub epoch: u64,
    /// The value of `evaluations` at each of the latest changes.
    pub changes: VecDeque<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Optimizer {
    settings: Settings,
    counters: Counters,
    incumbent: Incumbent,
    revaluation_asked: bool,
    monitor: Monitor,
    ledger: Ledger,
    engine: Engine,
}

impl Optimizer {
    pub fn new(mut settings: Settings) -> Result<Self> {
        if settings.start.space.is_empty() {
            settings.start.space = Space::binary(settings.start.bits);
        }
        let Settings { start, margin, .. } = &settings;
        ensure!(start.bits > 0, "the space must have at least 1 bit");
        ensure!(start.points.bits() == start.bits, "x0 must have {} bits, not {}", start.bits, start.points.bits());
        ensure!(margin.is_finite() && *margin >= 0.0, "margin must be finite and at least 0, not {margin}");
        let purpose = match settings.algorithm {
            _ if settings.detect => Purpose::Changes,
            // The tracker repeats no point by itself, so only probes can show it noise.
            Algorithm::Tracker { .. } => Purpose::Noise,
            Algorithm::Ecga(_) => Purpose::Neither,
        };
        Ok(Self {
            counters: Counters::default(),
            incumbent: Incumbent::new(*margin),
            revaluation_asked: false,
            monitor: Monitor::new(purpose, settings.noisy),
            ledger: Ledger::default(),
            engine: Engine::new(&settings.algorithm, start)?,
            settings,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    pub fn strategy(&self) -> &dyn Strategy {
        &*self.engine
    }

    /// The recommended point, its value in the user's direction, and its violation. Both are NaN from a change
    /// until the point has been evaluated again.
    pub fn best(&self) -> Option<(&[u64], f64, f64)> {
        self.incumbent.held().map(|held| {
            let violation = if held.outcome.failed() { f64::NAN } else { held.outcome.violation };
            (&held.row[..], self.settings.direction.orient(held.outcome.value), violation)
        })
    }

    /// Whether only probes are left to ask. Meant to be checked after each `tell`.
    pub fn exhausted(&self) -> bool {
        self.engine.exhausted() && !self.monitor.pressed()
    }

    /// Says how many evaluations there will have been when the present run ends, if that is known.
    pub fn set_horizon(&mut self, horizon: Option<u64>) {
        self.engine.situation_mut().horizon = horizon;
    }

    pub fn outstanding(&self) -> &VecDeque<Batch> {
        self.ledger.outstanding()
    }

    /// How many candidates to ask for next when the caller has no preference.
    pub fn natural_batch(&self, vectorized: bool) -> usize {
        if self.incumbent.stale() && !self.revaluation_asked || self.monitor.pressed() {
            return 1;
        }
        self.ledger.returned_rows().unwrap_or_else(|| {
            let size = self.engine.natural_batch(vectorized).max(1);
            let size = if self.settings.detect && !vectorized { size.min(WATCHFUL_BATCH) } else { size };
            if size > 1 { size + self.monitor.due(size) } else { size }
        })
    }

    /// Up to `limit` candidates. There are none only while others are outstanding, and then no batch is opened.
    pub fn ask(&mut self, limit: usize, interrupt: Interrupt) -> Result<Option<&Batch>> {
        let mut proposals = self.ledger.blank(self.settings.start.bits);
        if let Err(error) = self.fill(limit, &mut proposals, interrupt) {
            self.ledger.hand_back(proposals, 0);
            return Err(error);
        }
        Ok((!proposals.tags.is_empty()).then(|| self.ledger.open(self.counters.epoch, proposals)))
    }

    fn fill(&mut self, limit: usize, proposals: &mut Proposals, interrupt: Interrupt) -> Result<()> {
        if let Some(held) = self.incumbent.held().filter(|_| limit > 0 && self.incumbent.stale())
            && !std::mem::replace(&mut self.revaluation_asked, true)
        {
            proposals.push(&held.row, REVALUATION);
        }
        self.ledger.reissue(limit, proposals);
        let (before, room) = (proposals.tags.len(), limit - proposals.tags.len());
        if room == 0 {
            return Ok(());
        }
        let can_probe = self.incumbent.held().is_some() && !self.incumbent.stale();
        let mut probes = if can_probe { self.monitor.due(room) } else { 0 };
        if probes < room {
            self.engine.propose(room - probes, proposals, interrupt)?;
        }
        let proposed = proposals.tags.len() - before;
        if proposals.tags.is_empty() && self.outstanding().iter().all(|batch| batch.epoch != self.counters.epoch) {
            probes = if self.engine.exhausted() { room } else { probes.max(1) };
        } else if proposed < room - probes {
            probes = probes.min(self.monitor.due(proposed + 1));
        }
        // Probes go last, so that they see a change in the middle of the batch.
        for _ in 0..probes {
            let row = self.monitor.probe(self.incumbent.held(), self.settings.start.bits);
            proposals.push(&row, PROBE);
        }
        self.monitor.spend(proposed + probes, probes);
        Ok(())
    }

    /// Takes a batch's readings. If `interrupt` cancels the work that
    /// follows, the batch still counts as told.
    pub fn tell(&mut self, id: u64, readings: &Readings, interrupt: Interrupt) -> Result<()> {
        let values = &readings.values;
        let rows = self.ledger.get(id)?.proposals.tags.len();
        ensure!(values.len() == rows, "values must have one entry for each of {rows} rows, not {}", values.len());
        self.tell_first(id, readings)?;
        self.engine.digest(interrupt)
    }

    /// Takes the outcomes of a batch's first rows. The other rows will be asked again.
    pub fn tell_first(&mut self, id: u64, readings: &Readings) -> Result<()> {
        let Readings { values, violations, .. } = readings;
        let (told, rows) = (values.len(), self.ledger.get(id)?.proposals.tags.len());
        ensure!(told <= rows, "values must have at most {rows} entries, not {told}");
        let Batch { epoch, proposals, .. } = self.ledger.close(id)?;
        let direction = self.settings.direction;
        let outcome = |index: usize| Outcome::new(direction.orient(values[index]), violations[index]);
        let situation = self.engine.situation_mut();
        for (index, row) in proposals.rows.iter().take(told).enumerate() {
            situation.history.record(row, outcome(index), readings.constraints(index), &situation.context, epoch);
        }
        self.counters.evaluations += told as u64;
        self.counters.failures += (0..told).filter(|&index| outcome(index).failed()).count() as u64;

        // Probes are judged first: if one finds a change, it is unknown which side of it the other rows lie on.
        let evaluated = || proposals.rows.iter().zip(&proposals.tags).take(told).enumerate();
        for (index, (row, _)) in evaluated().filter(|(_, (_, tag))| **tag == PROBE) {
            if epoch == self.counters.epoch {
                self.judge(row, outcome(index));
            }
        }
        if epoch != self.counters.epoch {
            self.ledger.recycle(proposals);
            return Ok(());
        }
        let race = self.engine.favourite().is_none();
        for (index, (row, &tag)) in evaluated() {
            match tag {
                PROBE => {}
                REVALUATION => self.revalue(row, outcome(index)),
                _ => {
                    self.monitor.observe(row, outcome(index), &mut self.incumbent, race);
                    self.engine.receive(tag, row, outcome(index));
                }
            }
        }
        self.confer();
        self.ledger.hand_back(proposals, told);
        Ok(())
    }

    pub fn notify_change(&mut self) {
        let Counters { evaluations, epoch, changes, .. } = &mut self.counters;
        *epoch += 1;
        if changes.back() != Some(evaluations) {
            changes.drain(..(changes.len() + 1).saturating_sub(CHANGES_LISTED));
            changes.push_back(*evaluations);
        }
        self.revaluation_asked = false;
        self.incumbent.outdate();
        self.monitor.forget();
        self.ledger.drop_returned();
        self.engine.situation_mut().epoch = self.counters.epoch;
        self.engine.changed();
    }

    fn judge(&mut self, row: &[u64], outcome: Outcome) {
        match self.monitor.judge(row, outcome, &mut self.incumbent) {
            Verdict::Steady => self.engine.hear(Finding::Steady),
            Verdict::Changed => {
                self.notify_change();
                self.engine.hear(Finding::Noise(self.monitor.noise()));
                self.revalue(row, outcome);
            }
            Verdict::Undecided => {}
        }
    }

    /// Takes an evaluation that the optimiser made just after a change.
    fn revalue(&mut self, row: &[u64], outcome: Outcome) {
        if self.incumbent.is(row) {
            self.incumbent.revalue(outcome);
        }
        self.monitor.observe(row, outcome, &mut self.incumbent, false);
        self.engine.hear(Finding::Evaluated(row, outcome));
    }

    /// Exchanges with the strategy what each has learned from a batch.
    fn confer(&mut self) {
        self.engine.hear(Finding::Noise(self.monitor.noise()));
        while let Some(solution) = self.engine.doubt() {
            self.monitor.doubt(solution);
        }
        if let Some(favourite) = self.engine.favourite().filter(|_| !self.incumbent.stale()) {
            self.incumbent.defer_to(favourite);
        }
    }
}
