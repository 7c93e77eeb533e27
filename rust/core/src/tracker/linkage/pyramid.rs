//! Optimal mixing in a pyramid of populations, after Goldman and Punch's P3. It needs only ranks.
//!
//! A random point climbs to a local optimum, then takes from each level, cluster by cluster, whatever does not
//! make it worse. Each time it improves, it joins the next level.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use crate::bits::{self, Rows};
use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::linkage::groups::Bits;
use crate::tracker::linkage::tree::{LinkageTree, MOST_LEAVES};
use crate::tracker::local::descent::Descent;
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::Claim;
use crate::tracker::shared::Shared;

const MOST_LANES: usize = 16;
const MOST_LEVELS: usize = 24;
const LEVEL_CAPACITY: usize = 1024;
const MOST_DONORS: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Level {
    rows: Rows,
    tree: LinkageTree,
    added_since_tree: usize,
}

impl Level {
    fn add(&mut self, row: &[u64], shared: &mut Shared) {
        if self.rows.len() < LEVEL_CAPACITY {
            self.rows.push(row);
        } else {
            self.rows.row_mut(shared.random.below(LEVEL_CAPACITY)).copy_from_slice(row);
        }
        self.added_since_tree += 1;
        if self.rows.len() > 1 && 8 * self.added_since_tree >= self.rows.len() {
            let first = shared.random_bit();
            let mut window: Vec<usize> = (0..shared.bits.min(MOST_LEAVES)).map(|i| (first + i) % shared.bits).collect();
            shared.random.shuffle(&mut window);
            (self.tree, self.added_since_tree) = (LinkageTree::new(&self.rows, &window), 0);
        }
    }

    /// Where in the cluster some member differs from `row`.
    fn donation(&self, cluster: &[usize], row: &[u64], shared: &mut Shared) -> Option<Bits> {
        let (first, count) = (shared.random.below(self.rows.len()), self.rows.len());
        let donors = (0..count.min(MOST_DONORS)).map(|index| self.rows.row((first + index) % count));
        let differences =
            |donor| cluster.iter().copied().filter(|&bit| bits::get(donor, bit) != bits::get(row, bit)).collect();
        donors.map(differences).find(|flips: &Bits| !flips.is_empty())
    }
}

/// One solution on its way up.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Lane {
    descent: Descent,
    /// The level and the cluster to mix next, once it has climbed.
    mixing: Option<(usize, usize)>,
    /// Its outcome when it reached this level.
    entered: Outcome,
    waiting: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Pyramid {
    levels: Vec<Level>,
    lanes: Vec<Lane>,
    started: u64,
}

impl Pyramid {
    /// Now and then the best solution goes up instead of a random one, so that it both gives and takes.
    fn start(&mut self, shared: &mut Shared) -> Lane {
        self.started += 1;
        let descent = if self.started % 8 == 4 {
            Descent::new(shared.best.clone(), Vec::new())
        } else {
            let singles = shared.random_bits(shared.bits).into_iter().map(|bit| smallvec![bit]);
            let mut descent = Descent::new(Solution::new(&shared.random_row(), Outcome::FAILED), singles.collect());
            descent.try_first(Bits::new());
            descent
        };
        Lane { descent, mixing: None, entered: Outcome::FAILED, waiting: false }
    }

    fn add(&mut self, level: usize, row: &[u64], shared: &mut Shared) {
        if level >= MOST_LEVELS || self.levels.iter().any(|level| level.rows.iter().any(|other| other.iter().eq(row))) {
            return;
        }
        if level == self.levels.len() {
            self.levels.push(Level { rows: Rows::new(shared.bits), tree: LinkageTree::default(), added_since_tree: 0 });
        }
        self.levels[level].add(row, shared);
    }

    /// The lane's next request, or nothing once it has passed the top.
    fn advance(&mut self, slot: usize, shared: &mut Shared) -> Option<Request> {
        loop {
            let lane = &mut self.lanes[slot];
            let reached = match &mut lane.mixing {
                None if !lane.descent.settled() => return lane.descent.next(slot as u64),
                None => 0,
                Some((height, index)) => {
                    let level = self.levels.get(*height)?;
                    while let Some(cluster) = level.tree.cluster(*index) {
                        *index += 1;
                        if let Some(flips) = level.donation(cluster, &lane.descent.centre.row, shared) {
                            return Some(lane.descent.make(flips, slot as u64));
                        }
                    }
                    *height + 1
                }
            };
            let Solution { row, outcome } = lane.descent.centre.clone();
            lane.mixing = Some((reached, 0));
            if outcome > std::mem::replace(&mut lane.entered, outcome) {
                self.add(reached, &row, shared);
            }
        }
    }
}

impl Proposer for Pyramid {
    fn claim(&self, shared: &Shared) -> Claim {
        if !shared.facts.repaired() {
            return Claim::IDLE;
        }
        // A population needs a long epoch to pay.
        Claim::routine(if shared.explained() { 0.1 } else { (shared.age() / 100.0).clamp(0.1, 2.0) })
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        let slot = self.lanes.iter().position(|lane| !lane.waiting).unwrap_or(self.lanes.len());
        if slot == MOST_LANES {
            return None;
        }
        if slot == self.lanes.len() {
            let lane = self.start(shared);
            self.lanes.push(lane);
        }
        loop {
            if let Some(request) = self.advance(slot, shared) {
                self.lanes[slot].waiting = true;
                return Some(request);
            }
            self.lanes[slot] = self.start(shared);
        }
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, _: &mut Shared) {
        let lane = &mut self.lanes[ticket as usize];
        lane.waiting = false;
        lane.descent.take(ticket, row, outcome);
    }

    /// The levels hold no values, and what they show of the linkage may outlast a change; the top goes, since it
    /// has converged on the old optimum.
    fn changed(&mut self, _: &mut Shared) {
        self.lanes.clear();
        self.levels.truncate(1);
    }
}
