//! A block of rows turned on its side, so that one instruction handles the same bit of many rows.

use std::array;

use crate::bits::words_for;

/// For each position, its bit in each of `L` rows, as a byte that is 0 or 1.
pub struct Columns<const L: usize>(Vec<[[u8; L]; 8]>);

impl<const L: usize> Columns<L> {
    pub fn new(bits: usize) -> Self {
        Self(Vec::with_capacity(words_for(bits) * 8))
    }

    /// Takes up to `L` rows, each combined with `mask` by exclusive or.
    pub fn load(&mut self, rows: &[u64], mask: &[u64]) {
        self.0.clear();
        for (index, flips) in mask.iter().enumerate() {
            let words: [u64; L] = array::from_fn(|lane| rows.get(lane * mask.len() + index).unwrap_or(&0) ^ flips);
            self.0.extend((0..8).map(|byte| {
                let bytes: [u8; L] = array::from_fn(|lane| (words[lane] >> (8 * byte)) as u8);
                array::from_fn(|bit| array::from_fn(|lane| bytes[lane] >> bit & 1))
            }));
        }
    }

    #[inline]
    pub fn get(&self, position: u32) -> &[u8; L] {
        &self.0.as_flattened()[position as usize]
    }
}
