//! The groups of the models learned so far that may be needed again.

use serde::{Deserialize, Serialize};

use crate::strategy::Groups;

/// Both partitions are empty until a model is learned.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PastModels {
    pub last: Groups,
    /// The latest of the models since the last change that link the most bits. Until one links any, the earlier one.
    pub informative: Groups,
    most_linked: usize,
}

impl PastModels {
    pub fn record(&mut self, groups: Groups) {
        let linked = groups.iter().map(Vec::len).filter(|&size| size > 1).sum();
        if linked >= self.most_linked.max(1) || self.informative.is_empty() {
            (self.informative, self.most_linked) = (groups.clone(), linked);
        }
        self.last = groups;
    }

    pub fn changed(&mut self) {
        self.most_linked = 0;
    }
}
