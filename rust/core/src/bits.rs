//! Bit-packed candidates. A row is a `[u64]` with bit `i` in word `i / 64`; its unused high bits are zero.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::random::Random;

/// One owned row; short ones live on the stack.
pub type Row = SmallVec<[u64; 4]>;

pub fn words_for(bits: usize) -> usize {
    bits.div_ceil(64)
}

pub fn zeros(bits: usize) -> Row {
    Row::from_elem(0, words_for(bits))
}

#[inline]
pub fn get(row: &[u64], bit: usize) -> bool {
    row[bit / 64] >> (bit % 64) & 1 == 1
}

#[inline]
pub fn flip(row: &mut [u64], bit: usize) {
    row[bit / 64] ^= 1 << (bit % 64);
}

pub fn xor(a: &[u64], b: &[u64]) -> Row {
    a.iter().zip(b).map(|(a, b)| a ^ b).collect()
}

/// The positions of the ones, ascending.
pub fn ones(row: &[u64]) -> impl Iterator<Item = usize> + '_ {
    row.iter().enumerate().flat_map(|(index, &word)| {
        let nonzero = |rest: u64| (rest != 0).then_some(rest);
        std::iter::successors(nonzero(word), move |rest| nonzero(rest & (rest - 1)))
            .map(move |rest| index * 64 + rest.trailing_zeros() as usize)
    })
}

pub fn randomize(row: &mut [u64], bits: usize, random: &mut Random) {
    row.fill_with(|| random.word());
    row[row.len() - 1] &= u64::MAX >> (row.len() * 64 - bits);
}

/// Rows of equal length, stored one after another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    bits: usize,
    data: Vec<u64>,
}

impl Rows {
    /// No rows yet. `bits` is at least 1.
    pub fn new(bits: usize) -> Self {
        Self::zeros(bits, 0)
    }

    pub fn zeros(bits: usize, count: usize) -> Self {
        Self { bits, data: vec![0; count * words_for(bits)] }
    }

    pub fn random(bits: usize, count: usize, random: &mut Random) -> Self {
        let mut rows = Self::zeros(bits, count);
        rows.iter_mut().for_each(|row| randomize(row, bits, random));
        rows
    }

    /// Packs a row-major matrix that has `bits` columns.
    pub fn pack(bits: usize, cells: &[bool]) -> Self {
        let word = |cells: &[bool]| cells.iter().enumerate().fold(0, |word, (i, &cell)| word | u64::from(cell) << i);
        Self { bits, data: cells.chunks(bits).flat_map(|row| row.chunks(64).map(word)).collect() }
    }

    pub fn bits(&self) -> usize {
        self.bits
    }

    /// Words in each row.
    pub fn width(&self) -> usize {
        words_for(self.bits)
    }

    pub fn len(&self) -> usize {
        self.data.len() / self.width()
    }

    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    #[inline]
    pub fn row(&self, index: usize) -> &[u64] {
        &self.data[index * self.width()..][..self.width()]
    }

    #[inline]
    pub fn row_mut(&mut self, index: usize) -> &mut [u64] {
        let width = self.width();
        &mut self.data[index * width..][..width]
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, u64> {
        self.data.chunks_exact(self.width())
    }

    pub fn iter_mut(&mut self) -> std::slice::ChunksExactMut<'_, u64> {
        let width = self.width();
        self.data.chunks_exact_mut(width)
    }

    pub fn words(&self) -> &[u64] {
        &self.data
    }

    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.data
    }

    /// Appends the words of one or more whole rows.
    pub fn push(&mut self, rows: &[u64]) {
        self.data.extend_from_slice(rows);
    }

    pub fn truncate(&mut self, count: usize) {
        self.data.truncate(count * self.width());
    }
}
