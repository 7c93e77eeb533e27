//! Look-up tables over groups of bits: traps, NK landscapes and the binary-coded parabola.

use crate::ensure;
use crate::error::Result;
use crate::kernel::Kernel;

/// How a group's bits choose an entry of its table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Indexing {
    /// As a binary number, the first bit most significant.
    Binary,
    /// By the number of ones.
    Ones,
}

/// Groups of one size, which may overlap.
#[derive(Debug, Clone)]
pub struct Tables {
    size: usize,
    positions: Vec<u32>,
    indexing: Indexing,
    entries: Vec<f64>,
    /// From one group's table to the next; zero if they share one.
    stride: usize,
}

impl Tables {
    /// `positions` lists the groups one after another. `entries` is one table for all, or one for each in turn.
    pub fn new(size: usize, positions: Vec<u32>, indexing: Indexing, entries: Vec<f64>) -> Result<Self> {
        ensure!(size > 0 && positions.len().is_multiple_of(size), "groups must all have the same, positive size");
        ensure!(indexing == Indexing::Ones || size < 32, "a table over {size} bits is too large");
        let length = if indexing == Indexing::Ones { size + 1 } else { 1 << size };
        let shared = entries.len() == length;
        ensure!(shared || entries.len() == length * (positions.len() / size), "each table needs {length} entries");
        Ok(Self { size, positions, indexing, entries, stride: if shared { 0 } else { length } })
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.positions.iter().map(|&position| position as usize)
    }

    #[inline(always)]
    pub(super) fn add<const L: usize>(&self, kernel: Kernel, columns: &[[u8; L]], sums: &mut [f64; L]) {
        if L.is_multiple_of(8) && self.indexing == Indexing::Ones && self.entries.len() <= 8 && self.stride == 0 {
            return self.add_short(kernel, columns, sums);
        }
        // Usual sizes become constants, so that their loops are unrolled.
        match self.size {
            3 => self.add_sized(3, columns, sums),
            4 => self.add_sized(4, columns, sums),
            5 => self.add_sized(5, columns, sums),
            size => self.add_sized(size, columns, sums),
        }
    }

    /// A trap's one table is short enough to stay in a register.
    #[inline(always)]
    fn add_short<const L: usize>(&self, kernel: Kernel, columns: &[[u8; L]], sums: &mut [f64; L]) {
        let (table, mut totals) = (std::array::from_fn(|index| *self.entries.get(index).unwrap_or(&0.0)), *sums);
        for group in self.positions.chunks_exact(self.size) {
            let mut ones = [0; L];
            for &position in group {
                ones.iter_mut().zip(&columns[position as usize]).for_each(|(ones, bit)| *ones += bit);
            }
            for (totals, &ones) in totals.as_chunks_mut().0.iter_mut().zip(ones.as_chunks().0) {
                kernel.add_entries(&table, ones, totals);
            }
        }
        *sums = totals;
    }

    #[inline(always)]
    fn add_sized<const L: usize>(&self, size: usize, columns: &[[u8; L]], sums: &mut [f64; L]) {
        match self.indexing {
            Indexing::Binary => self.add_shifting::<L, 1>(size, columns, sums),
            Indexing::Ones => self.add_shifting::<L, 0>(size, columns, sums),
        }
    }

    /// An index is shifted left by `SHIFT` before each bit is added to it.
    #[inline(always)]
    fn add_shifting<const L: usize, const SHIFT: usize>(&self, size: usize, columns: &[[u8; L]], sums: &mut [f64; L]) {
        for (number, group) in self.positions.chunks_exact(size).enumerate() {
            let mut indices = [0u32; L];
            // Eight bits fit a byte, and a register holds four times as many bytes as indices.
            for eight in group.chunks(8) {
                let mut bytes = [0u8; L];
                for &position in eight {
                    for (byte, bit) in bytes.iter_mut().zip(&columns[position as usize]) {
                        *byte = (*byte << SHIFT) + bit;
                    }
                }
                for (index, &byte) in indices.iter_mut().zip(&bytes) {
                    *index = (*index << (SHIFT * eight.len())) + u32::from(byte);
                }
            }
            let table = &self.entries[number * self.stride..][..if SHIFT == 0 { size + 1 } else { 1 << size }];
            for (sum, &index) in sums.iter_mut().zip(&indices) {
                // No index is past the end, but saying so removes a branch from each look-up.
                *sum += table[(index as usize).min(table.len() - 1)];
            }
        }
    }
}
