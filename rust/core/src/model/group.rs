//! A group of bits during the search, and the joint entropy of two such groups.

use std::iter::repeat;

use smallvec::SmallVec;

use super::cost::Costs;
use super::sample::Sample;
use crate::kernel::{Block, Kernel};

/// A group that may have more values than this keeps no masks.
const MAX_MASKS: usize = 128;

/// Roughly the cycles that a histogram takes for each block.
const HISTOGRAM_CYCLES: usize = 800;

#[derive(Default)]
pub struct Group {
    /// Ascending.
    pub members: SmallVec<[usize; 6]>,
    /// `N * H`.
    pub entropy: i64,
    /// How many masks there are, if any: one for the value zero, and then one for each other value that occurs.
    values: usize,
    /// The slots that hold each value. Four masks at a time are interleaved, and empty ones fill the last four.
    masks: Vec<[Block; 4]>,
    /// The rows in each mask.
    counts: SmallVec<[[u32; 4]; 2]>,
}

impl Group {
    pub fn new(members: &[usize], sample: &Sample, costs: &Costs) -> Self {
        let single = |bit: usize| {
            let masks = |&ones: &Block| [Block(ones.0.map(|byte| !byte)), ones, Block::default(), Block::default()];
            Self::with_masks([bit][..].into(), 2, sample.column(bit).iter().map(masks).collect(), sample, costs)
        };
        members[1..].iter().fold(single(members[0]), |group, &bit| group.union(&single(bit), sample, costs))
    }

    pub fn union(&self, other: &Self, sample: &Sample, costs: &Costs) -> Self {
        let mut members: SmallVec<_> = self.members.iter().chain(&other.members).copied().collect();
        members.sort_unstable();
        if !(1..=MAX_MASKS).contains(&(self.values * other.values)) {
            return Self { entropy: entropy_by_histogram(&members, sample, costs), members, ..Self::default() };
        }
        let blocks = sample.blocks();
        let mut masks = vec![[Block::default(); 4]; (self.values * other.values).div_ceil(4) * blocks];
        let mut values = 0;
        for own in 0..self.values {
            for others in 0..other.values {
                let halves = self.mask(own, blocks).zip(other.mask(others, blocks));
                let mut any = false;
                for (four, (a, b)) in masks[values / 4 * blocks..].iter_mut().zip(halves) {
                    four[values % 4] = a.and(b);
                    any |= four[values % 4] != Block::default();
                }
                values += usize::from(any || values == 0);
            }
        }
        masks.truncate(values.div_ceil(4) * blocks);
        Self::with_masks(members, values, masks, sample, costs)
    }

    fn with_masks(
        members: SmallVec<[usize; 6]>,
        values: usize,
        masks: Vec<[Block; 4]>,
        sample: &Sample,
        costs: &Costs,
    ) -> Self {
        let count = |fours| sample.kernel.count_four(fours, repeat(&Block::FULL), sample.weights());
        let mut counts: SmallVec<[_; 2]> = masks.chunks(sample.blocks()).map(count).collect();
        // The first mask also covers the unused slots.
        counts[0][0] = sample.size() - counts.as_flattened()[1..].iter().sum::<u32>();
        let entropy = costs.entropy(counts.iter().map(|&counts| costs.terms(counts)).sum());
        Self { members, entropy, values, masks, counts }
    }

    #[inline(always)]
    fn mask(&self, value: usize, blocks: usize) -> impl Iterator<Item = &Block> {
        self.masks[value / 4 * blocks..][..blocks].iter().map(move |four| &four[value % 4])
    }

    /// As [`Sample::histogram`], from the counts that are already known.
    pub fn histogram(&self, sample: &Sample) -> Vec<u32> {
        if self.values == 0 {
            return sample.histogram(&self.members);
        }
        let (mut histogram, counts) = (vec![0; 1 << self.members.len()], self.counts.as_flattened());
        histogram[0] = counts[0];
        for (value, &count) in counts.iter().enumerate().skip(1) {
            let mut blocks = self.mask(value, sample.blocks()).enumerate();
            if let Some(slot) = blocks.find_map(|(index, block)| Some(index * Block::BITS + block.first()?)) {
                histogram[sample.value(&self.members, slot)] = count;
            }
        }
        histogram
    }

    /// `N * H` of the union of two groups, by the cheaper of two ways of counting. `kernel` is the sample's.
    #[inline(always)]
    pub fn joint_entropy(&self, other: &Self, sample: &Sample, costs: &Costs, kernel: Kernel) -> i64 {
        if !(1..=HISTOGRAM_CYCLES).contains(&(self.values * other.values * kernel.popcount_cycles())) {
            return entropy_by_histogram(&[&self.members[..], &other.members[..]].concat(), sample, costs);
        }
        let (few, many) = if self.values < other.values { (self, other) } else { (other, self) };
        let (weights, mut terms) = (sample.weights(), 0);
        // A single bit's column is its mask, and lies next to the others in memory.
        let column = (few.members.len() == 1).then(|| sample.column(few.members[0]));
        for (index, &counts) in many.counts.iter().enumerate() {
            let fours = &many.masks[index * weights.len()..][..weights.len()];
            // What is left of each count belongs to the value zero.
            let mut rest = counts;
            for value in 1..few.values {
                let counts = match column {
                    Some(column) => kernel.count_four(fours, column.iter(), weights),
                    None => kernel.count_four(fours, few.mask(value, weights.len()), weights),
                };
                rest = std::array::from_fn(|index| rest[index] - counts[index]);
                terms += costs.terms(counts);
            }
            terms += costs.terms(rest);
        }
        costs.entropy(terms)
    }
}

/// Four groups of one bit each, whose columns are interleaved so that one pass counts them all against another bit.
pub struct FourBits {
    columns: Vec<[Block; 4]>,
    ones: [u32; 4],
}

impl FourBits {
    pub fn new(groups: &[Group], sample: &Sample) -> Option<Self> {
        let groups: &[Group; 4] = groups.try_into().ok()?;
        groups.iter().all(|group| group.members.len() == 1).then(|| Self {
            columns: (0..sample.blocks()).map(|block| groups.each_ref().map(|bit| bit.masks[block][1])).collect(),
            ones: groups.each_ref().map(|bit| bit.counts[0][1]),
        })
    }

    /// `N * H` of the union of each with `bit`, a group of one.
    #[inline(always)]
    pub fn joint_entropies(&self, bit: &Group, sample: &Sample, costs: &Costs, kernel: Kernel) -> [i64; 4] {
        let both = kernel.count_four(&self.columns, sample.column(bit.members[0]).iter(), sample.weights());
        let [zeros, ones, ..] = bit.counts[0];
        std::array::from_fn(|index| {
            let alone = self.ones[index] - both[index];
            costs.entropy(costs.terms([both[index], ones - both[index], alone, zeros - alone]))
        })
    }
}

#[inline(never)]
fn entropy_by_histogram(members: &[usize], sample: &Sample, costs: &Costs) -> i64 {
    costs.entropy(sample.histogram(members).as_chunks().0.iter().map(|&counts| costs.terms(counts)).sum())
}
