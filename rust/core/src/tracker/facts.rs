//! What proposers publish for one another. Each fact has one writer, and its default holds if that one is left out.

use serde::{Deserialize, Serialize};

use super::linkage::groups::Bits;
use super::surrogate::exact::Snapshot;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    /// Peak relocation is at work, and will soon move the best solution far.
    pub relocating: bool,
    /// The first descent of the epoch has not ended.
    pub descending: bool,
    /// A walk on a plateau is under way, and whether it has gained lately.
    pub walking: bool,
    pub walk_gaining: bool,
    /// How often linkage detection finds a new group.
    pub linkage_yield: f64,
    pub limit: Limit,
    pub model: ModelStatus,
    /// What the exact model knew when the last epoch ended.
    pub past_model: Option<PastModel>,
}

impl Facts {
    /// Whether the best solution has caught up with the last change, so that slower searches are worth their cost.
    pub fn repaired(&self) -> bool {
        !self.relocating && (!self.descending || self.walking)
    }
}

/// What is known of a limit that keeps the value from growing with every bit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Limit {
    #[default]
    Unknown,
    /// There is one, but it makes no knapsack.
    Binding,
    Knapsack,
}

/// Of the exact model.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct ModelStatus {
    /// The objective may be a sum of small terms.
    pub awake: bool,
    /// It is awake, and has not yet taken longer than a sum should.
    pub promising: bool,
    /// It is awake and has predicted well, in this epoch or a recent one.
    pub proven: bool,
    /// It predicts well now.
    pub trusted: bool,
    /// It has so many terms that it is slow to measure again.
    pub dense: bool,
    /// It has too many terms still to find, and waits for the run to grow longer.
    pub deferred: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PastModel {
    pub polynomial: Snapshot,
    /// It was proven, not only on part of a dense model, and changes are known to cost it more than its single moves.
    pub worth_searching: bool,
    /// It was proven, and every term of it was measured in that epoch.
    pub complete: bool,
    /// If it was proven, its small components; each that was measured in that epoch has its value at every pattern.
    pub tables: Option<Vec<(Bits, Option<Vec<f64>>)>>,
}
