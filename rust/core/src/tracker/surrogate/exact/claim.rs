//! How much the exact model wants evaluations, and what it tells the other proposers.

use super::{PATIENCE, Surrogate};
use crate::tracker::facts::{ModelStatus, PastModel};
use crate::tracker::memory::peak_relocation::LARGEST_TABLE;
use crate::tracker::scheduler::{Claim, URGENT, fading};
use crate::tracker::shared::Shared;

/// Evaluations per variable after a change in which a model that is slow in coming gives way to the repair.
const REPAIR: f64 = 6.0;
/// The routine weight with which a model keeps checking itself.
const UPKEEP: f64 = 0.125;

impl Surrogate {
    pub(super) fn wanted(&self, shared: &Shared) -> Claim {
        let (facts, patience) = (&shared.facts, PATIENCE * shared.bits as f64);
        if !self.awake(shared) || facts.relocating || facts.walk_gaining || !(self.proven || facts.repaired()) {
            return Claim::IDLE;
        }
        if self.has_moves() {
            return Claim::urgent(URGENT, patience);
        }
        // It is backed while it learns, and less the longer that takes. It gives way where a limit may rule it out.
        let deferred = shared.limited() || shared.age() < REPAIR && self.debt() > PATIENCE / 4.0;
        let keenness = if deferred && !self.proven { 1.0 } else { URGENT };
        let backing = if self.trusted() { 0.0 } else { keenness * fading(self.debt() / PATIENCE) };
        Claim::urgent(backing, 2.0 * patience).plus_routine(UPKEEP)
    }

    pub(super) fn status(&self, shared: &Shared) -> ModelStatus {
        let awake = self.awake(shared);
        let (promising, proven) = (awake && self.debt() < PATIENCE, awake && self.proven);
        ModelStatus { awake, promising, proven, trusted: self.trusted(), dense: self.dense() }
    }

    pub(super) fn past(&self) -> PastModel {
        let tables = self.proven.then(|| self.tables(LARGEST_TABLE));
        PastModel { polynomial: self.model.snapshot(), complete: self.complete(), tables }
    }
}
