//! A group of bits during the search, and the joint entropy of two such groups.

use smallvec::SmallVec;

use super::cost::Costs;
use super::sample::{Block, Sample};

/// Larger groups have too many values to keep a mask for each.
const MAX_MASKED: usize = 6;

#[derive(Default)]
pub struct Group {
    /// Ascending.
    pub members: SmallVec<[usize; MAX_MASKED]>,
    /// `N * H`.
    pub entropy: i64,
    /// For each value that occurs, zero aside, the slots that hold it.
    masks: Vec<Block>,
    /// The rows in each mask.
    counts: SmallVec<[u32; 4]>,
    /// The rows in none.
    zeros: u32,
}

impl Group {
    #[inline(always)]
    pub fn new(members: &[usize], sample: &Sample, costs: &Costs) -> Self {
        let mut group = Self { members: members.into(), ..Self::default() };
        group.members.sort_unstable();
        if members.len() > MAX_MASKED {
            group.entropy = entropy_by_histogram(members, sample, costs);
            return group;
        }
        group.masks.reserve(sample.blocks() << members.len());
        for value in 1..1u64 << members.len() {
            let start = group.masks.len();
            group.masks.resize(start + sample.blocks(), Block([u64::MAX; 8]));
            let mask = &mut group.masks[start..];
            for (place, &bit) in members.iter().enumerate() {
                let invert = (value >> place & 1).wrapping_sub(1);
                for (mask, column) in mask.iter_mut().zip(sample.column(bit)) {
                    mask.0 = std::array::from_fn(|lane| mask.0[lane] & (column.0[lane] ^ invert));
                }
            }
            match sample.count_both(mask, mask) {
                [0] => group.masks.truncate(start),
                [count] => group.counts.push(count),
            }
        }
        group.zeros = sample.size() - group.counts.iter().sum::<u32>();
        group.entropy = costs.entropy(group.counts.iter().chain([&group.zeros]).map(|&count| costs.term(count)).sum());
        group
    }

    /// `N * H` of the union of two groups, by the cheaper of two ways of counting.
    #[inline(always)]
    pub fn joint_entropy(&self, other: &Self, sample: &Sample, costs: &Costs) -> i64 {
        let masked = self.members.len().max(other.members.len()) <= MAX_MASKED;
        // Both in cycles for each block.
        let (by_masks, by_histogram) = (self.counts.len() * other.counts.len() * sample.kernel.popcount_cycles(), 1000);
        if !masked || by_masks > by_histogram {
            return entropy_by_histogram(&[&self.members[..], &other.members[..]].concat(), sample, costs);
        }
        let (few, many) = if self.counts.len() < other.counts.len() { (self, other) } else { (other, self) };
        costs.entropy(few.joint_terms(many, sample, costs))
    }

    /// Sums the terms of the table of joint counts. Its row and column for the value zero follow from the margins.
    #[inline(always)]
    fn joint_terms(&self, other: &Self, sample: &Sample, costs: &Costs) -> i64 {
        let (blocks, cells) = (sample.blocks(), other.counts.len());
        let mut column_sums = [0; 1 << MAX_MASKED];
        let (mut terms, mut both_zero) = (0, other.zeros);
        for (index, &count) in self.counts.iter().enumerate() {
            let (mask, mut rest, mut cell) = (&self.masks[index * blocks..], count, 0);
            while cell < cells {
                let others = &other.masks[cell * blocks..];
                let mut add = |counts: &[u32]| {
                    for &count in counts {
                        terms += costs.term(count);
                        rest -= count;
                        column_sums[cell] += count;
                        cell += 1;
                    }
                };
                match others.len() / blocks {
                    4.. => add(&sample.count_both::<4>(mask, others)),
                    3 => add(&sample.count_both::<3>(mask, others)),
                    _ => add(&sample.count_both::<1>(mask, others)),
                }
            }
            terms += costs.term(rest);
            both_zero -= rest;
        }
        let zero_row = other.counts.iter().zip(&column_sums).map(|(count, sum)| costs.term(count - sum));
        terms + zero_row.sum::<i64>() + costs.term(both_zero)
    }
}

fn entropy_by_histogram(members: &[usize], sample: &Sample, costs: &Costs) -> i64 {
    costs.entropy(sample.histogram(members).into_iter().map(|count| costs.term(count)).sum())
}
