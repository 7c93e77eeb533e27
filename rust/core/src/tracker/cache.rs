//! The outcomes of this epoch's evaluations, by fingerprint, so that no point is paid for twice.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;
use crate::space::Space;

/// Spaces up to this many points are remembered whole, and so can be exhausted.
const SMALL_SPACE: usize = 1 << 20;
/// In a larger space, at least this many of the latest points are remembered, and at most twice as many.
const CAPACITY: usize = 7 << 14;

/// A 63-bit hash, which doubles as the tag of a proposal.
#[inline]
pub fn fingerprint(row: &[u64]) -> u64 {
    let mix = |hash: u64, odd: u64| (hash ^ (hash >> 32)).wrapping_mul(odd);
    let absorb = |hash, word: &u64| mix(mix(hash ^ word, 0x9e37_79b9_7f4a_7c15), 0xd6e8_feb8_6659_fd93);
    mix(row.iter().fold(1, absorb), 0xbf58_476d_1ce4_e5b9) >> 1
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cache {
    /// The number of points, in a small space.
    space: Option<usize>,
    newer: FxHashMap<u64, Outcome>,
    older: FxHashMap<u64, Outcome>,
}

impl Cache {
    pub fn new(space: &Space) -> Self {
        Self { space: space.count(SMALL_SPACE), newer: FxHashMap::default(), older: FxHashMap::default() }
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<Outcome> {
        self.newer.get(&key).or_else(|| self.older.get(&key)).copied()
    }

    pub fn outcome_of(&self, row: &[u64]) -> Option<Outcome> {
        self.get(fingerprint(row))
    }

    pub fn insert(&mut self, key: u64, outcome: Outcome) {
        if self.space.is_none() && self.newer.len() == CAPACITY {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.insert(key, outcome);
    }

    pub fn space(&self) -> Option<usize> {
        self.space
    }

    pub fn holds_all(&self) -> bool {
        self.space == Some(self.newer.len())
    }

    pub fn clear(&mut self) {
        self.newer.clear();
        self.older.clear();
    }
}
