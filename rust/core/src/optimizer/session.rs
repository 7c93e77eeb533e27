//! The optimiser in a user's hands, where batches get lost, come back late or come back in part.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::readings::Readings;
use super::{Batch, Optimizer, Settings};
use crate::ensure;
use crate::error::{Interrupt, Result};
use crate::strategy::Proposals;

/// A batch holds at most this many rows, and this many bits in all.
const MAX_BATCH_ROWS: usize = 1 << 21;
const MAX_BATCH_BITS: usize = 1 << 29;
const MAX_SUPERSEDED: usize = 4096;
/// Batches from before a restart are taken for lost once this many later ones have been told, and two more for each.
const PATIENCE: usize = 32;

/// Names a batch. The digest of its rows tells it from another optimiser's batch of the same id.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ticket {
    pub id: u64,
    pub digest: u64,
}

impl Ticket {
    pub fn of(batch: &Batch) -> Self {
        Self { id: batch.id, digest: FxBuildHasher.hash_one(batch.proposals.rows.words()) }
    }
}

/// An infeasible recommendation's value, summed violation and largest single violation.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Breach {
    value: f64,
    sum: f64,
    largest: f64,
}

#[derive(Debug, Clone)]
pub struct Session {
    pub optimizer: Optimizer,
    pub(super) breach: Option<Breach>,
    /// The sizes, by id, of batches whose rows were asked again. Each may still be told once, and is then counted.
    pub(super) superseded: BTreeMap<u64, usize>,
    /// Batches that were outstanding when this was loaded.
    orphans: Vec<u64>,
    patience: usize,
}

impl Session {
    pub fn new(settings: Settings) -> Result<Self> {
        Optimizer::new(settings).map(Self::around)
    }

    pub(super) fn around(optimizer: Optimizer) -> Self {
        let orphans: Vec<u64> = optimizer.outstanding().iter().map(|batch| batch.id).collect();
        Self { patience: PATIENCE + 2 * orphans.len(), orphans, optimizer, breach: None, superseded: BTreeMap::new() }
    }

    /// The recommended point, its value and its largest violation.
    pub fn best(&self) -> Option<(&[u64], f64, f64)> {
        self.optimizer.best().map(|(row, value, sum)| {
            (row, value, self.breach.filter(|breach| breach.sum == sum).map_or(sum, |breach| breach.largest))
        })
    }

    /// Up to `limit` candidates; none only while others are outstanding.
    pub fn ask(&mut self, limit: usize, interrupt: Interrupt) -> Result<Option<&Batch>> {
        let limit = limit.min(MAX_BATCH_ROWS).min(MAX_BATCH_BITS / self.optimizer.settings.start.bits);
        if self.patience == 0 {
            self.give_up_orphans();
        }
        let opened = self.optimizer.ask(limit, interrupt)?.is_some()
            || self.give_up_orphans() && self.optimizer.ask(limit, interrupt)?.is_some();
        Ok(self.optimizer.outstanding().back().filter(|_| opened))
    }

    fn give_up_orphans(&mut self) -> bool {
        std::mem::take(&mut self.orphans).into_iter().filter(|&id| self.supersede(id)).count() > 0
    }

    /// Has the rows of every outstanding batch asked again.
    pub fn supersede_all(&mut self) {
        while let Some(batch) = self.optimizer.outstanding().front() {
            self.supersede(batch.id);
        }
    }

    fn supersede(&mut self, id: u64) -> bool {
        let Ok(batch) = self.optimizer.ledger.get(id) else { return false };
        self.superseded.insert(id, batch.proposals.tags.len());
        if self.superseded.len() > MAX_SUPERSEDED {
            self.superseded.pop_first();
        }
        self.optimizer.tell_first(id, &Readings::default()).is_ok()
    }

    /// The number of rows in a batch that may be told.
    pub fn size(&self, ticket: Ticket) -> Result<usize> {
        if let Some(&size) = self.superseded.get(&ticket.id) {
            return Ok(size);
        }
        let batch = self.optimizer.ledger.get(ticket.id)?;
        ensure!(Ticket::of(batch) == ticket, "batch {} was not asked of this optimizer", ticket.id);
        Ok(batch.proposals.tags.len())
    }

    /// Takes the readings of a batch's first rows; any others will be asked again. If `interrupt` cancels the work
    /// that follows, the readings are kept.
    pub fn tell(&mut self, id: u64, readings: &Readings, interrupt: Interrupt) -> Result<()> {
        let Readings { values, violations, .. } = readings;
        if self.superseded.remove(&id).is_some() {
            let failed =
                values.iter().zip(violations).filter(|(value, violation)| value.is_nan() || violation.is_nan());
            self.optimizer.counters.evaluations += values.len() as u64;
            self.optimizer.counters.failures += failed.count() as u64;
            return Ok(());
        }
        let whole = self.optimizer.ledger.get(id)?.proposals.tags.len() == values.len();
        let told =
            if whole { self.optimizer.tell(id, readings, interrupt) } else { self.optimizer.tell_first(id, readings) };
        self.patience = self.patience.saturating_sub(1);
        self.note_breach(readings);
        told
    }

    /// Puts a batch's finished rows first, so that they can be told without the others. Returns its new id.
    pub fn bring_forward(&mut self, id: u64, finished: &[bool]) -> u64 {
        let Ok(Batch { epoch, proposals, .. }) = self.optimizer.ledger.close(id) else { return id };
        let mut order: Vec<usize> = (0..proposals.tags.len()).collect();
        order.sort_by_key(|&index| finished.get(index) != Some(&true));
        let mut sorted = Proposals::new(proposals.rows.bits());
        order.into_iter().for_each(|index| sorted.push(proposals.rows.row(index), proposals.tags[index]));
        self.optimizer.ledger.open(epoch, sorted).id
    }

    fn note_breach(&mut self, readings: &Readings) {
        let Some((_, value, sum)) = self.optimizer.best().filter(|&(_, _, sum)| sum > 0.0) else { return };
        if self.breach.is_none_or(|breach| (breach.value, breach.sum) != (value, sum)) {
            let alike = (0..readings.largest.len()).filter(|&row| readings.violations[row] == sum);
            if let Some(row) = alike.min_by_key(|&row| readings.values[row] != value) {
                self.breach = Some(Breach { value, sum, largest: readings.largest[row] });
            }
        }
    }
}
