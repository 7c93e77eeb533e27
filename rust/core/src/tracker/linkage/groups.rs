//! Linkage that needs no model of the values: groups of variables, and moves that have paid.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::bits::{self, Row};
use crate::random::Random;
use crate::strategy::Groups;

/// Bit positions, ascending unless said otherwise.
pub type Bits = SmallVec<[usize; 5]>;

pub type Variables = SmallVec<[usize; 5]>;

/// The most variables in a learned group or term.
pub const LARGEST_GROUP: usize = 12;

pub fn flipped(row: &[u64], positions: &[usize]) -> Row {
    let mut row = bits::copy(row);
    positions.iter().for_each(|&bit| bits::flip(&mut row, bit));
    row
}

pub fn difference(a: &[u64], b: &[u64]) -> Bits {
    bits::ones(&bits::xor(a, b)).collect()
}

/// A set's signature is the exclusive or of those of its members, so it can be kept up as they come and go.
pub fn signature(member: impl Hash) -> u64 {
    let hash = FxBuildHasher.hash_one(member);
    (hash ^ hash >> 32).wrapping_mul(hash | 1)
}

/// The partition of `0..bits` in which each of the sets lies within one group.
pub fn components<'a>(bits: usize, sets: impl IntoIterator<Item = &'a [usize]>) -> Groups {
    let mut parent: Vec<usize> = (0..bits).collect();
    let root = |parent: &mut [usize], mut bit: usize| {
        while parent[bit] != bit {
            (bit, parent[bit]) = (parent[bit], parent[parent[bit]]);
        }
        bit
    };
    for pair in sets.into_iter().flat_map(|set| set.windows(2)) {
        let (a, b) = (root(&mut parent, pair[0]), root(&mut parent, pair[1]));
        parent[a.max(b)] = a.min(b);
    }
    let mut groups = vec![Vec::new(); bits];
    (0..bits).for_each(|bit| groups[root(&mut parent, bit)].push(bit));
    groups.retain(|group| !group.is_empty());
    groups
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Links {
    /// For each variable, the latest group found to hold it, or nothing.
    learned: Vec<Variables>,
    /// For each variable, the latest of its partners in the groups before that.
    earlier: Vec<Variables>,
    /// Most recent first.
    paid: VecDeque<Variables>,
    signature: u64,
}

impl Links {
    pub fn new(variables: usize) -> Self {
        let none = vec![Variables::new(); variables];
        Self { learned: none.clone(), earlier: none, paid: VecDeque::new(), signature: 0 }
    }

    /// Differs whenever the learned groups do.
    pub fn signature(&self) -> u64 {
        self.signature
    }

    pub fn group_of(&self, variable: usize) -> &[usize] {
        &self.learned[variable]
    }

    pub fn learn(&mut self, group: &[usize]) {
        if (2..=LARGEST_GROUP).contains(&group.len()) {
            for &variable in group {
                self.forget(variable);
                self.learned[variable] = Variables::from_slice(group);
                self.signature ^= signature((variable, group));
            }
        }
    }

    pub fn forget(&mut self, variable: usize) {
        let (group, earlier) = (std::mem::take(&mut self.learned[variable]), &mut self.earlier[variable]);
        self.signature ^= if group.is_empty() { 0 } else { signature((variable, &group[..])) };
        earlier.retain(|other| !group.contains(other));
        earlier.insert_from_slice(0, &group);
        earlier.truncate(LARGEST_GROUP);
    }

    /// The learned groups, each once.
    pub fn groups(&self) -> impl Iterator<Item = &[usize]> {
        let first_holder = |group: &Variables| group.iter().copied().find(|&variable| self.learned[variable] == *group);
        self.learned
            .iter()
            .enumerate()
            .filter(move |(variable, group)| first_holder(group) == Some(*variable))
            .map(|(_, g)| &g[..])
    }

    /// About `size` variables that groups connect to `seed`, nearest first; fewer if there are no more.
    pub fn neighbourhood(&self, seed: usize, size: usize, random: &mut Random) -> Variables {
        let (mut region, mut visited) = (Variables::from_slice(&[seed]), 0);
        while region.len() < size && visited < region.len() {
            let (variable, known) = (region[visited], region.len());
            for &other in self.learned[variable].iter().chain(&self.earlier[variable]) {
                if !region.contains(&other) {
                    region.push(other);
                }
            }
            random.shuffle(&mut region[known..]);
            visited += 1;
        }
        region
    }

    pub fn reward(&mut self, moved: Variables) {
        if (2..=LARGEST_GROUP).contains(&moved.len()) {
            self.paid.retain(|other| *other != moved);
            self.paid.push_front(moved);
            self.paid.truncate((self.learned.len() / 3).clamp(4, 256));
        }
    }

    /// Moves of several variables that are worth a try: those that paid, then whole groups.
    pub fn shortcuts(&self) -> impl Iterator<Item = &[usize]> {
        self.paid.iter().map(|moved| &moved[..]).chain(self.groups())
    }
}
