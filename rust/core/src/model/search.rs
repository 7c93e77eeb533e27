//! The greedy search: merge the two groups that shorten the description most, until no two do.
//!
//! Each pair's gain is cached, so a merge only renews the pairs of the new group. Most of those need no counting:
//! adding bits never lowers a joint entropy, which bounds the gain by what was known of its larger half.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Model;
use super::cost::Costs;
use super::group::{FourBits, Group};
use super::sample::Sample;
use crate::error::{Interrupt, Result};
use crate::kernel::Kernel;
use crate::parallel;
use crate::strategy::Groups;

/// Merges on from `start`, a partition in the order of its groups' lowest members. The result is in that order too.
pub fn greedy(sample: &Sample, start: Groups, interrupt: Interrupt) -> Result<Model> {
    let costs = Costs::of(sample.size() as usize);
    let mut groups: Vec<_> = start.iter().map(|_| Group::default()).collect();
    let nanoseconds = sample.bits() * (200 + 50 * sample.blocks());
    parallel::try_for_each(nanoseconds, groups.iter_mut().zip(start).collect(), interrupt, |(group, members)| {
        *group = Group::new(&members, sample, &costs);
    })?;
    // A constant group tells nothing about any other.
    let (constant, groups): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| group.entropy == 0);
    let mut search = Search::new(Scorer { sample, costs: &costs }, groups, interrupt)?;
    parallel::repeat(4 * search.nodes.len().pow(2) * search.scorer.nanoseconds(), interrupt, || search.step())?;
    let merged = search.live.iter().map(|&index| &search.nodes[index].group);
    let mut partition: Vec<_> = merged.chain(&constant).collect();
    partition.sort_unstable_by_key(|group| group.members[0]);
    let counts = |group: &&Group| group.histogram(sample).into_iter().map(f64::from).collect();
    Ok(Model {
        groups: partition.iter().map(|group| group.members.to_vec()).collect(),
        weights: partition.iter().map(counts).collect(),
    })
}

#[derive(Clone, Copy)]
struct Scorer<'a> {
    sample: &'a Sample,
    costs: &'a Costs,
}

impl Scorer<'_> {
    /// Roughly how long it takes to count one joint value.
    fn nanoseconds(self) -> usize {
        2 + self.sample.blocks() * self.sample.kernel.popcount_cycles() / 2
    }

    /// Turns the joint entropy of two groups into the gain of merging them, and the gain back.
    #[inline(always)]
    fn convert(self, a: &Group, b: &Group, length: i64) -> i64 {
        a.entropy + b.entropy - self.costs.penalty(a.members.len(), b.members.len()) - length
    }

    /// The gain if it is positive, and otherwise an upper bound that is not. The joint entropy is at least `floor`.
    #[inline(always)]
    fn gain(self, a: &Group, b: &Group, floor: i64, kernel: Kernel) -> i64 {
        let bound = self.convert(a, b, floor.max(a.entropy).max(b.entropy));
        if bound <= 0 { bound } else { self.convert(a, b, a.joint_entropy(b, self.sample, self.costs, kernel)) }
    }

    /// The gains of one of the starting `groups` with each before it. `fours` covers them four at a time.
    #[inline(always)]
    fn first_gains(self, groups: &[Group], index: usize, fours: &[Option<FourBits>], kernel: Kernel) -> Vec<i64> {
        let (group, mut gains) = (&groups[index], vec![0; index]);
        for ((gains, older), four) in gains.chunks_mut(4).zip(groups.chunks(4)).zip(fours) {
            if let Some(four) = four.as_ref().filter(|_| group.members.len() == 1) {
                let entropies = four.joint_entropies(group, self.sample, self.costs, kernel);
                for ((gain, older), entropy) in gains.iter_mut().zip(older).zip(entropies) {
                    *gain = self.convert(group, older, entropy);
                }
            } else {
                for (gain, older) in gains.iter_mut().zip(older) {
                    *gain = self.gain(group, older, 0, kernel);
                }
            }
        }
        gains
    }
}

/// A group, and the gains of merging it with each older one. A merge therefore writes only to the new node.
#[derive(Default)]
struct Node {
    group: Group,
    /// Higher for newer groups, and zero for one that was merged away.
    birth: usize,
    /// By the other's index.
    gains: Vec<i64>,
}

/// The best merge of one node with an older one, when it was offered. The greatest is to be made first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    gain: i64,
    pair: Reverse<(usize, usize)>,
    newer: usize,
    birth: usize,
}

/// A merged group takes the index of its first half, so indices stay in the order that breaks ties.
struct Search<'a> {
    scorer: Scorer<'a>,
    nodes: Vec<Node>,
    /// The indices still in use, ascending.
    live: Vec<usize>,
    offers: BinaryHeap<Offer>,
}

impl<'a> Search<'a> {
    fn new(scorer: Scorer<'a>, groups: Vec<Group>, interrupt: Interrupt) -> Result<Self> {
        let mut gains = vec![Vec::new(); groups.len()];
        let values: usize = groups.iter().map(|group| (1 << group.members.len().min(5)) - 1).sum();
        let nanoseconds = values.pow(2) * scorer.nanoseconds();
        let fours: Vec<_> = groups.chunks(4).map(|four| FourBits::new(four, scorer.sample)).collect();
        parallel::try_for_each(nanoseconds, gains.iter_mut().enumerate().collect(), interrupt, |(index, gains)| {
            *gains = scorer.sample.kernel.run(
                #[inline(always)]
                |kernel| scorer.first_gains(&groups, index, &fours, kernel),
            );
        })?;
        let nodes = groups.into_iter().zip(gains).zip(1..).map(|((group, gains), birth)| Node { group, birth, gains });
        let nodes: Vec<_> = nodes.collect();
        let mut search = Self { scorer, live: (0..nodes.len()).collect(), nodes, offers: BinaryHeap::new() };
        let mut unoffered = 0..search.nodes.len();
        parallel::repeat(0, interrupt, || unoffered.by_ref().take(64).map(|index| search.offer(index)).count() > 0)?;
        Ok(search)
    }

    /// Takes up the best offer, if any is left. A node only loses partners, so no offer understates its node.
    fn step(&mut self) -> bool {
        let Some(Offer { pair: Reverse((first, second)), newer, birth, .. }) = self.offers.pop() else { return false };
        if self.nodes[newer].birth == birth {
            let partner_remains = (1..birth).contains(&self.nodes[first + second - newer].birth);
            if partner_remains { self.merge(first, second) } else { self.offer(newer) }
        }
        true
    }

    fn offer(&mut self, newer: usize) {
        let Node { birth, ref gains, .. } = self.nodes[newer];
        let (mut gain, mut partner) = (0, 0);
        for &other in self.live.iter().take_while(|&&other| other < gains.len()) {
            if gains[other] > gain && self.nodes[other].birth < birth {
                (gain, partner) = (gains[other], other);
            }
        }
        if gain > 0 {
            self.offers.push(Offer { gain, pair: Reverse((newer.min(partner), newer.max(partner))), newer, birth });
        }
    }

    fn merge(&mut self, first: usize, second: usize) {
        let Scorer { sample, costs } = self.scorer;
        let (a, b) = (&self.nodes[first].group, &self.nodes[second].group);
        let (group, larger) = (a.union(b, sample, costs), if a.entropy < b.entropy { second } else { first });
        self.live.retain(|&index| index != second);
        let others = self.live.iter().filter(|&&other| other != first);
        let mut pairs = Vec::with_capacity(self.live.len());
        pairs.extend(others.map(|&other| (other, self.cached_gain(larger, other))));
        let nanoseconds = (pairs.len() << group.members.len()) * self.scorer.nanoseconds();
        parallel::for_each(nanoseconds, pairs.chunks_mut(16), |pairs| {
            sample.kernel.run(
                #[inline(always)]
                |kernel| {
                    for (other, gain) in pairs {
                        let other = &self.nodes[*other].group;
                        let floor = self.scorer.convert(&self.nodes[larger].group, other, *gain);
                        *gain = self.scorer.gain(&group, other, floor, kernel);
                    }
                },
            );
        });
        let mut gains = std::mem::take(&mut self.nodes[larger].gains);
        gains.resize(self.nodes.len(), 0);
        pairs.into_iter().for_each(|(other, gain)| gains[other] = gain);
        self.nodes[second] = Node::default();
        self.nodes[first] = Node { group, birth: 2 * self.nodes.len() - self.live.len(), gains };
        self.offer(first);
    }

    #[inline]
    fn cached_gain(&self, a: usize, b: usize) -> i64 {
        let (newer, older) = if self.nodes[a].birth > self.nodes[b].birth { (a, b) } else { (b, a) };
        self.nodes[newer].gains[older]
    }
}
