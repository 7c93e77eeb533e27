//! The rows that a model is learned from, stored for counting: by column, with duplicates as weights.

use std::cmp::Reverse;
use std::iter::repeat_n;

use rustc_hash::FxHashMap;

use crate::bits::Rows;
use crate::error::{Interrupt, Result};
use crate::kernel::{Block, Kernel, read_ahead};
use crate::parallel;

/// Each distinct row fills one slot or a few, whose weights add up to its number of copies. The 8 slots of a
/// byte share one weight, so a count is a weighted sum of popcounts. Unused slots hold zeros.
pub struct Sample {
    pub kernel: Kernel,
    size: u32,
    /// The weight of each byte of a column.
    weights: Vec<Block>,
    columns: Vec<Block>,
}

impl Sample {
    /// Takes one or more rows, each with its number of copies, which is not zero.
    pub fn new<'a>(bits: usize, rows: impl Iterator<Item = (&'a [u64], u32)>, interrupt: Interrupt) -> Result<Self> {
        let distinct = distinct(rows, interrupt)?;
        let (slots, weights) = lay_out(&distinct);
        parallel::poll(interrupt)?;
        Ok(Self {
            kernel: Kernel::best(),
            size: distinct.iter().map(|(_, copies)| copies).sum(),
            weights: weights.chunks(Block::BYTES).map(Block::of_bytes).collect(),
            columns: Rows::transposed(&slots, bits)
                .iter()
                .flat_map(|column| column.chunks(4).map(Block::of_words))
                .collect(),
        })
    }

    /// Takes each of one or more rows once.
    pub fn of(rows: &Rows, interrupt: Interrupt) -> Result<Self> {
        Self::new(rows.bits(), rows.iter().map(|row| (row, 1)), interrupt)
    }

    /// The number of rows, copies included.
    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.size
    }

    pub fn bits(&self) -> usize {
        self.columns.len() / self.blocks()
    }

    /// Blocks in each column.
    #[inline(always)]
    pub fn blocks(&self) -> usize {
        self.weights.len()
    }

    #[inline(always)]
    pub fn column(&self, bit: usize) -> &[Block] {
        &self.columns[bit * self.blocks()..][..self.blocks()]
    }

    #[inline(always)]
    pub fn weights(&self) -> &[Block] {
        &self.weights
    }

    /// The value of these bits in one slot. The first member is its lowest bit.
    pub fn value(&self, members: &[usize], slot: usize) -> usize {
        let read = |bit| self.column(bit)[slot / Block::BITS].get(slot % Block::BITS);
        members.iter().rfold(0, |value, &bit| 2 * value + usize::from(read(bit)))
    }

    /// How many rows have each value of these bits. The first member is a value's lowest bit.
    pub fn histogram(&self, members: &[usize]) -> Vec<u32> {
        let mut counts = vec![0; 1 << members.len()];
        let table = &mut counts[..];
        self.kernel.run(
            #[inline(always)]
            move |_| {
                let last = table.len() - 1;
                for (block, weights) in self.weights.iter().enumerate() {
                    for (word, weights) in weights.0.as_chunks::<8>().0.iter().enumerate() {
                        let read = |&bit: &usize| self.column(bit)[block].word(word);
                        for (eight, &weight) in values(members.iter().map(read)).chunks_exact(8).zip(weights) {
                            read_ahead(eight, |value| table[value as usize & last] += u32::from(weight));
                        }
                    }
                }
            },
        );
        // Unused slots were counted as zeros.
        counts[0] = self.size - counts[1..].iter().sum::<u32>();
        counts
    }
}

/// The value in each of 64 slots, from one word of each member's column.
#[inline(always)]
pub fn values(words: impl DoubleEndedIterator<Item = u64>) -> [u32; 64] {
    let mut values = [0; 64];
    for word in words.rev() {
        for (values, half) in values.chunks_exact_mut(32).zip([word as u32, (word >> 32) as u32]) {
            for (slot, value) in values.iter_mut().enumerate() {
                *value = 2 * *value + u32::from(half & 1 << slot != 0);
            }
        }
    }
    values
}

/// The distinct rows and their copies, most copied first.
pub fn distinct<'a>(
    rows: impl Iterator<Item = (&'a [u64], u32)>,
    interrupt: Interrupt,
) -> Result<Vec<(&'a [u64], u32)>> {
    let mut copies = FxHashMap::with_capacity_and_hasher(rows.size_hint().0, Default::default());
    for (index, (row, count)) in rows.enumerate() {
        if index % 4096 == 0 {
            parallel::poll(interrupt)?;
        }
        *copies.entry(row).or_default() += count;
    }
    let mut distinct: Vec<_> = copies.into_iter().collect();
    distinct.sort_unstable_by_key(|&(_, copies)| Reverse(copies));
    Ok(distinct)
}

/// The row in each slot, and the weight of each byte. Rows with equally many copies fill bytes of their own; those
/// left over take one slot for each binary digit of their number, or several for a digit too large for a weight.
fn lay_out<'a>(distinct: &[(&'a [u64], u32)]) -> (Vec<&'a [u64]>, Vec<u8>) {
    let (mut slots, mut weights, mut left_over) = (Vec::new(), Vec::new(), Vec::new());
    for class in distinct.chunk_by(|a, b| a.1 == b.1) {
        let Ok(weight) = u8::try_from(class[0].1) else {
            left_over.extend_from_slice(class);
            continue;
        };
        let (bytes, rest) = class.as_chunks::<8>();
        slots.extend(bytes.as_flattened().iter().map(|&(row, _)| row));
        weights.resize(slots.len() / 8, weight);
        left_over.extend_from_slice(rest);
    }
    for digit in 0..u8::BITS {
        for &(row, copies) in &left_over {
            let count = if digit + 1 < u8::BITS { copies >> digit & 1 } else { copies >> digit };
            slots.extend(repeat_n(row, count as usize));
        }
        weights.resize(slots.len().div_ceil(8), 1 << digit);
        slots.resize(weights.len() * 8, &[]);
    }
    (slots, weights)
}
