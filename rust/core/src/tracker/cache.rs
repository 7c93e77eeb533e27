//! The outcomes of this epoch's evaluations, by fingerprint, so that no point is paid for twice.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::bits::Row;
use crate::outcome::Outcome;
use crate::space::Space;

/// Spaces up to this many points are remembered whole, and so can be exhausted.
const SMALL_SPACE: usize = 1 << 20;
/// In a larger space, at least this many of the latest points are remembered, and at most twice as many.
const CAPACITY: usize = 7 << 14;
/// A failure holds until the next success, which ends an outage. Each further one holds this many times as long.
const BACKOFF: u64 = 64;

/// A 63-bit hash, which doubles as the tag of a proposal.
#[inline]
pub fn fingerprint(row: &[u64]) -> u64 {
    let mix = |hash: u64, odd: u64| (hash ^ (hash >> 32)).wrapping_mul(odd);
    let absorb = |hash, word: &u64| mix(mix(hash ^ word, 0x9e37_79b9_7f4a_7c15), 0xd6e8_feb8_6659_fd93);
    mix(row.iter().fold(1, absorb), 0xbf58_476d_1ce4_e5b9) >> 1
}

/// Times are counted in successes, so that an outage takes none.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Failure {
    /// How often the point has failed with a success in between, and when it last did.
    strikes: u32,
    at: u64,
    until: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cache {
    /// The number of points, in a small space.
    space: Option<usize>,
    newer: FxHashMap<u64, Outcome>,
    older: FxHashMap<u64, Outcome>,
    successes: u64,
    failures: FxHashMap<u64, Failure>,
    /// In a small space, the points that have failed only once. The first is always such; others may have since been settled.
    unsettled: VecDeque<Row>,
    yielded_at: u64,
}

impl Cache {
    pub fn new(space: &Space) -> Self {
        Self {
            space: space.count(SMALL_SPACE),
            newer: FxHashMap::default(),
            older: FxHashMap::default(),
            successes: 0,
            failures: FxHashMap::default(),
            unsettled: VecDeque::new(),
            yielded_at: 0,
        }
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<Outcome> {
        let expired = || self.failures.get(&key).is_none_or(|failure| self.successes >= failure.until);
        self.newer.get(&key).or_else(|| self.older.get(&key)).copied().filter(|outcome| !outcome.failed() || !expired())
    }

    pub fn outcome_of(&self, row: &[u64]) -> Option<Outcome> {
        self.get(fingerprint(row))
    }

    pub fn insert(&mut self, row: &[u64], outcome: Outcome) {
        let key = fingerprint(row);
        if self.space.is_none() && self.newer.len() == CAPACITY {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
            self.failures.retain(|key, _| self.older.contains_key(key));
        }
        self.newer.insert(key, outcome);
        if outcome.failed() {
            self.strike(key, row);
        } else {
            self.note_success();
            if !self.failures.is_empty() {
                self.failures.remove(&key);
            }
        }
        while let Some(row) = self.unsettled.front()
            && self.failures.get(&fingerprint(row)).is_none_or(|failure| failure.strikes > 1)
        {
            self.unsettled.pop_front();
        }
    }

    fn strike(&mut self, key: u64, row: &[u64]) {
        let failure = self.failures.entry(key).or_default();
        if failure.strikes == 0 && self.space.is_some() {
            self.unsettled.push_back(Row::from_slice(row));
        }
        failure.strikes += u32::from(failure.strikes == 0 || failure.at < self.successes);
        failure.at = self.successes;
        failure.until = self.successes.saturating_add(BACKOFF.saturating_pow(failure.strikes - 1));
    }

    /// Some evaluation has succeeded, so any outage is over.
    #[inline]
    pub fn note_success(&mut self) {
        self.successes += 1;
    }

    /// The next point whose failure may have been an outage. It is no longer answered for.
    ///
    /// Only a success in between makes a second failure count, so it first yields once, to a probe of the recommendation.
    pub fn reopen(&mut self) -> Option<Row> {
        let failure = self.failures.get(&fingerprint(self.unsettled.front()?));
        if failure.is_some_and(|failure| failure.at == self.successes) && self.yielded_at < self.successes {
            self.yielded_at = self.successes;
            return None;
        }
        let row = self.unsettled.pop_front()?;
        self.unsettled.push_back(row.clone());
        self.failures.entry(fingerprint(&row)).and_modify(|failure| failure.until = 0);
        Some(row)
    }

    pub fn space(&self) -> Option<usize> {
        self.space
    }

    pub fn holds_all(&self) -> bool {
        self.space == Some(self.newer.len()) && self.unsettled.is_empty()
    }

    pub fn clear(&mut self) {
        self.newer.clear();
        self.older.clear();
        self.failures.clear();
        self.unsettled.clear();
    }
}
