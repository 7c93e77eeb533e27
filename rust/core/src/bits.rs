//! Bit-packed candidates. A row is a `[u64]` with bit `i` in word `i / 64`; its unused high bits are zero.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::kernel::Kernel;
use crate::random::Random;

/// One owned row; short ones live on the stack.
pub type Row = SmallVec<[u64; SHORT]>;

const SHORT: usize = 4;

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

/// A short row is built whole: a call of `memcpy`, or filling it word by word and then moving it, takes far longer.
#[inline(always)]
fn from_words(count: usize, word: impl Fn(usize) -> u64) -> Row {
    if count > SHORT {
        return Row::from_vec((0..count).map(word).collect());
    }
    Row::from_buf_and_len(std::array::from_fn(|index| if index < count { word(index) } else { 0 }), count)
}

#[inline]
pub fn copy(row: &[u64]) -> Row {
    from_words(row.len(), |index| row[index])
}

#[inline]
pub fn xor(a: &[u64], b: &[u64]) -> Row {
    let b = &b[..a.len()];
    from_words(a.len(), |index| a[index] ^ b[index])
}

/// Quicker than `==` on short rows, for which that calls `memcmp`.
#[inline]
pub fn same(a: &[u64], b: &[u64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a ^ b == 0)
}

/// The positions of the ones, ascending.
#[inline]
pub fn ones(row: &[u64]) -> impl Iterator<Item = usize> + '_ {
    let (mut index, mut rest) = (0, row.first().copied().unwrap_or(0));
    std::iter::from_fn(move || {
        while rest == 0 {
            index += 1;
            rest = *row.get(index)?;
        }
        let position = index * 64 + rest.trailing_zeros() as usize;
        rest &= rest - 1;
        Some(position)
    })
}

pub fn randomize(row: &mut [u64], bits: usize, random: &mut Random) {
    row.fill_with(|| random.word());
    row[row.len() - 1] &= u64::MAX >> (row.len() * 64 - bits);
}

/// Writes bit `plane` of each of the `bytes` into `row`.
#[inline]
pub fn pack_plane(bytes: &[u8], plane: usize, row: &mut [u64]) {
    let (whole, rest) = bytes.as_chunks();
    Kernel::best().run(
        #[inline(always)]
        |kernel| {
            for (word, bytes) in row.iter_mut().zip(whole) {
                *word = kernel.plane(bytes, plane);
            }
            if !rest.is_empty() {
                let mut padded = [0; 64];
                padded[..rest.len()].copy_from_slice(rest);
                row[whole.len()] = kernel.plane(&padded, plane);
            }
        },
    );
}

/// Writes the first `cells.len()` bits of `row` into `cells`.
#[inline]
pub fn unpack(row: &[u64], cells: &mut [bool]) {
    static SPREAD: [[bool; 8]; 256] = {
        let (mut table, mut index) = ([[false; 8]; 256], 0);
        while index < 256 * 8 {
            table[index / 8][index % 8] = (index / 8) >> (index % 8) & 1 == 1;
            index += 1;
        }
        table
    };
    let (eights, rest) = cells.as_chunks_mut::<8>();
    for (eights, word) in eights.chunks_mut(8).zip(row) {
        eights.iter_mut().zip(word.to_le_bytes()).for_each(|(eight, byte)| *eight = SPREAD[usize::from(byte)]);
    }
    rest.iter_mut().zip(eights.len() * 8..).for_each(|(cell, bit)| *cell = get(row, bit));
}

/// Transposes eight 64 x 64 tiles that lie side by side, by swapping ever smaller corners.
#[inline(always)]
fn transpose_tiles(tiles: &mut [[u64; 8]; 64]) {
    for span in [32, 16, 8, 4, 2, 1] {
        let mask = u64::MAX / ((1 << span) + 1);
        for rows in tiles.chunks_exact_mut(2 * span) {
            let (upper, lower) = rows.split_at_mut(span);
            for (upper, lower) in upper.as_flattened_mut().iter_mut().zip(lower.as_flattened_mut()) {
                let swapped = (*upper >> span ^ *lower) & mask;
                *upper ^= swapped << span;
                *lower ^= swapped;
            }
        }
    }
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
    /// As in NumPy, whose arrays it is given, any byte but zero is true.
    pub fn pack(bits: usize, cells: &[bool]) -> Self {
        let mut rows = Self::zeros(bits, cells.len() / bits);
        for (row, cells) in rows.iter_mut().zip(cells.chunks_exact(bits)) {
            for (word, bytes) in row.chunks_mut(1).zip(bytemuck::cast_slice::<_, u8>(cells).chunks(64)) {
                let mut truths = [0; 64];
                truths.iter_mut().zip(bytes).for_each(|(truth, &byte)| *truth = byte.min(1));
                pack_plane(&truths, 0, word);
            }
        }
        rows
    }

    /// The row-major matrix that [`Rows::pack`] takes.
    pub fn unpack(&self) -> Vec<bool> {
        let mut cells = vec![false; self.len() * self.bits];
        self.iter().zip(cells.chunks_exact_mut(self.bits)).for_each(|(row, cells)| unpack(row, cells));
        cells
    }

    /// The first `bits` columns of one or more `rows`, each as a row. An empty row stands for zeros.
    pub fn transposed(rows: &[&[u64]], bits: usize) -> Self {
        let mut columns = Self::zeros(rows.len(), bits);
        let width = columns.width();
        // A tile is one word of 64 rows. Eight of the same word fill whole cache lines of the result.
        let mut corners = Vec::with_capacity(width * words_for(bits));
        for first in (0..width).step_by(8) {
            for word in 0..words_for(bits) {
                corners.extend((first..width.min(first + 8)).map(|band| (band, word)));
            }
        }
        let mut tiles = [[0; 8]; 64];
        for corners in corners.chunks(8) {
            tiles.fill([0; 8]);
            for (lane, &(band, word)) in corners.iter().enumerate() {
                for (words, row) in tiles.iter_mut().zip(&rows[64 * band..]) {
                    words[lane % 8] = row.get(word).copied().unwrap_or(0);
                }
            }
            Kernel::best().run(
                #[inline(always)]
                |_| transpose_tiles(&mut tiles),
            );
            for (lane, &(band, word)) in corners.iter().enumerate() {
                let targets = columns.data[64 * word * width + band..].iter_mut().step_by(width);
                targets.zip(&tiles).for_each(|(target, words)| *target = words[lane % 8]);
            }
        }
        columns
    }

    /// The columns, each as a row. There is at least one row.
    pub fn columns(&self) -> Self {
        Self::transposed(&self.iter().collect::<Vec<_>>(), self.bits)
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

    /// Appends the words of one or more whole rows; the shortest without a call of `memcpy`.
    #[inline]
    pub fn push(&mut self, rows: &[u64]) {
        match *rows {
            [word] => self.data.push(word),
            [low, high] => self.data.extend_from_slice(&[low, high]),
            _ => self.data.extend_from_slice(rows),
        }
    }

    pub fn truncate(&mut self, count: usize) {
        self.data.truncate(count * self.width());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::model::tests::seeded(48))]

        #[test]
        fn packing_and_transposing_keep_every_bit(bits in 1..200usize, count in 1..700usize, seed: u64) {
            let rows = Rows::random(bits, count, &mut Random::new(seed));
            let (cells, columns) = (rows.unpack(), rows.columns());
            for (index, &cell) in cells.iter().enumerate() {
                let (row, bit) = (index / bits, index % bits);
                prop_assert!(cell == get(rows.row(row), bit) && cell == get(columns.row(bit), row));
            }
            prop_assert_eq!(&Rows::pack(bits, &cells), &rows);
            prop_assert_eq!(columns.columns(), rows);
        }
    }
}
