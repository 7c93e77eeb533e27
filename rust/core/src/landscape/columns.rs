//! A block of rows turned on its side, so that one instruction handles the same bit of many rows.

use smallvec::SmallVec;

use crate::bits;

/// Cells that need no allocation: enough for a single row of ordinary length.
const ON_STACK: usize = 256;

/// For each position, its bit in each of `L` rows.
pub struct Columns<const L: usize>(SmallVec<[bool; ON_STACK]>);

impl<const L: usize> Columns<L> {
    #[inline(always)]
    pub fn new(bits: usize) -> Self {
        let cells = bits::words_for(bits) * 64 * L;
        Self(match cells {
            0..=ON_STACK => SmallVec::from_buf_and_len([false; ON_STACK], cells),
            _ => SmallVec::from_vec(vec![false; cells]),
        })
    }

    /// Takes up to `L` rows, each combined with `mask` by exclusive or. Lanes past them hold anything.
    #[inline(always)]
    pub fn load(&mut self, rows: &[u64], mask: &[u64]) -> &[[u8; L]] {
        for (index, (cells, flips)) in self.0.chunks_exact_mut(64 * L).zip(mask).enumerate() {
            if L == 1 {
                bits::unpack(&[rows[index] ^ flips], cells);
                continue;
            }
            let mut words = [0; L];
            for (lane, word) in words.iter_mut().enumerate() {
                *word = rows.get(lane * mask.len() + index).unwrap_or(&0) ^ flips;
            }
            for (byte, eight) in cells.as_chunks_mut::<L>().0.chunks_exact_mut(8).enumerate() {
                let mut bytes = [0; L];
                for lane in 0..L {
                    bytes[lane] = (words[lane] >> (8 * byte)) as u8;
                }
                for (bit, column) in eight.iter_mut().enumerate() {
                    for lane in 0..L {
                        column[lane] = bytes[lane] & 1 << bit != 0;
                    }
                }
            }
        }
        bytemuck::cast_slice(&self.0).as_chunks().0
    }
}
