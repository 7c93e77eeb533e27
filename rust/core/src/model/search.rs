//! The greedy search: merge the two groups that shorten the description most, until no two do.
//!
//! Each pair's gain is cached, so a merge only renews the pairs of the new group. Most of those need no counting:
//! adding bits never lowers a joint entropy, which bounds the gain by what was known of the two halves.

use super::cost::Costs;
use super::group::Group;
use super::sample::Sample;
use crate::error::{Interrupt, Result};
use crate::kernel::Kernel;
use crate::parallel;
use crate::strategy::Groups;

/// Merges on from `start`, a partition in the order of its groups' lowest members. The result is in that order too.
pub fn greedy(sample: &Sample, start: Groups, interrupt: Interrupt) -> Result<Groups> {
    let costs = Costs::of(sample.size() as usize);
    let groups = start.iter().map(|members| Group::new(members, sample, &costs));
    // A constant group tells nothing about any other.
    let (constant, groups): (Vec<_>, Vec<_>) = groups.partition(|group| group.entropy == 0);
    let mut search = Search::new(Scorer { sample, costs: &costs }, groups, interrupt)?;
    parallel::repeat(search.groups.len().pow(2) * (20 + 5 * sample.blocks()), interrupt, || search.step())?;
    let merged = search.live.iter().map(|&index| &search.groups[index]);
    let mut partition: Groups = merged.chain(&constant).map(|group| group.members.to_vec()).collect();
    partition.sort_unstable();
    Ok(partition)
}

#[derive(Clone, Copy)]
struct Scorer<'a> {
    sample: &'a Sample,
    costs: &'a Costs,
}

impl Scorer<'_> {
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
}

/// The gains of merging one group with each later one.
struct Row {
    gains: Vec<i64>,
    /// The first of the highest gains and its offset. If that gain has since fallen, an upper bound.
    best: (i64, usize),
}

impl Row {
    #[inline(always)]
    fn rescan(&mut self) {
        let highest = self.gains.iter().copied().max().unwrap_or(0);
        self.best = (highest, self.gains.iter().position(|&gain| gain == highest).unwrap_or(0));
    }

    #[inline(always)]
    fn set(&mut self, offset: usize, gain: i64) {
        self.gains[offset] = gain;
        if gain > self.best.0 || gain == self.best.0 && offset < self.best.1 {
            self.best = (gain, offset);
        }
    }
}

/// A merged group takes the index of its first half, so indices stay in the order that breaks ties.
struct Search<'a> {
    scorer: Scorer<'a>,
    groups: Vec<Group>,
    rows: Vec<Row>,
    /// The indices still in use, ascending.
    live: Vec<usize>,
}

impl<'a> Search<'a> {
    fn new(scorer: Scorer<'a>, groups: Vec<Group>, interrupt: Interrupt) -> Result<Self> {
        let mut rows: Vec<_> = groups.iter().map(|_| Row { gains: Vec::new(), best: (0, 0) }).collect();
        let cells: usize = groups.iter().map(|group| (1 << group.members.len().min(5)) - 1).sum();
        let nanoseconds = cells.pow(2) * (8 + scorer.sample.blocks() * scorer.sample.kernel.popcount_cycles()) / 6;
        parallel::try_for_each(nanoseconds, rows.iter_mut().enumerate().collect(), interrupt, |(index, row)| {
            row.gains.resize(groups.len() - index - 1, 0);
            scorer.sample.kernel.run(
                #[inline(always)]
                |kernel| {
                    for (gain, later) in row.gains.iter_mut().zip(&groups[index + 1..]) {
                        *gain = scorer.gain(&groups[index], later, 0, kernel);
                    }
                    row.rescan();
                },
            );
        })?;
        Ok(Self { scorer, live: (0..groups.len()).collect(), groups, rows })
    }

    /// Makes the best merge, if any gains.
    fn step(&mut self) -> bool {
        let pair = self.scorer.sample.kernel.run(
            #[inline(always)]
            |_| self.best_pair(),
        );
        pair.map(|(first, second)| self.merge(first, second)).is_some()
    }

    #[inline(always)]
    fn best_pair(&mut self) -> Option<(usize, usize)> {
        loop {
            let first = *self.live.iter().rev().max_by_key(|&&index| self.rows[index].best.0)?;
            let row = &mut self.rows[first];
            match row.best {
                (..=0, _) => return None,
                (gain, offset) if row.gains[offset] == gain => return Some((first, first + 1 + offset)),
                _ => row.rescan(),
            }
        }
    }

    fn merge(&mut self, first: usize, second: usize) {
        let Scorer { sample, costs } = self.scorer;
        let merged = self.groups[first].union(&self.groups[second], sample, costs);
        self.live.retain(|&index| index != second);
        let others = self.live.iter().filter(|&&index| index != first);
        let mut gains: Vec<_> = others.map(|&index| (index, 0)).collect();
        let nanoseconds =
            (gains.len() << merged.members.len()) * (8 + sample.blocks() * sample.kernel.popcount_cycles()) / 2;
        parallel::for_each(nanoseconds, gains.chunks_mut(8), |gains| {
            sample.kernel.run(
                #[inline(always)]
                |kernel| {
                    for (other, gain) in gains {
                        let floor = self.joint_floor(first, *other).max(self.joint_floor(second, *other));
                        *gain = self.scorer.gain(&merged, &self.groups[*other], floor, kernel);
                    }
                },
            );
        });
        self.groups[first] = merged;
        self.groups[second] = Group::default();
        self.set(first, second, i64::MIN);
        for (other, gain) in gains {
            self.set(first, other, gain);
            if other < second {
                self.set(other, second, i64::MIN);
            }
        }
    }

    /// The joint entropy of two groups, or a lower bound if it was never counted.
    #[inline(always)]
    fn joint_floor(&self, a: usize, b: usize) -> i64 {
        self.scorer.convert(&self.groups[a], &self.groups[b], self.rows[a.min(b)].gains[a.abs_diff(b) - 1])
    }

    fn set(&mut self, a: usize, b: usize, gain: i64) {
        self.rows[a.min(b)].set(a.abs_diff(b) - 1, gain);
    }
}
