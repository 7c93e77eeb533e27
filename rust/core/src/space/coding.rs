//! How a variable's levels, `0..=last`, are written in bits.
//!
//! The code is Gray's, so neighbouring levels are one flip apart. Where there are more codes than levels, the
//! levels sit in the middle and the spare codes mirror those at either end: every code is valid, no level has more
//! than two, and no plateau stands in a climber's way.

#[derive(Debug, Clone, Copy)]
pub struct Code {
    last: u64,
    bits: usize,
    /// The spare codes below level zero.
    padding: u64,
}

impl Code {
    pub fn new(last: u64) -> Self {
        let bits = last.max(1).ilog2() as usize + 1;
        Self { last, bits, padding: ((u64::MAX >> (64 - bits)) - last) / 2 }
    }

    pub fn bits(self) -> usize {
        self.bits
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub fn has_spares(self) -> bool {
        self.last != self.mask()
    }

    /// The place of the code at `offset` in Gray's order. Its most significant bit comes first in the row.
    #[inline]
    fn rank(self, row: &[u64], offset: usize) -> u64 {
        let (word, shift) = (offset / 64, offset % 64);
        let spill = if shift + self.bits > 64 { row[word + 1] << (64 - shift) } else { 0 };
        let gray = (row[word] >> shift | spill).reverse_bits() >> (64 - self.bits);
        [1, 2, 4, 8, 16, 32].iter().fold(gray, |rank, span| rank ^ rank >> span)
    }

    /// The level whose bits start at `offset`.
    #[inline]
    pub fn read(self, row: &[u64], offset: usize) -> u64 {
        let level = self.rank(row, offset).abs_diff(self.padding);
        self.last.saturating_sub(level.abs_diff(self.last))
    }

    /// Writes a level into the bits that start at `offset`.
    #[inline]
    pub fn store(self, row: &mut [u64], offset: usize, level: u64) {
        let (word, shift, rank) = (offset / 64, offset % 64, level + self.padding);
        let code = (rank ^ rank >> 1).reverse_bits() >> (64 - self.bits);
        row[word] = row[word] & !(self.mask() << shift) | code << shift;
        if shift + self.bits > 64 {
            row[word + 1] = row[word + 1] & !(self.mask() >> (64 - shift)) | code >> (64 - shift);
        }
    }

    /// Replaces a spare code by the one that [`Code::store`] writes.
    #[inline]
    pub fn canonicalize(self, row: &mut [u64], offset: usize) {
        if self.rank(row, offset).wrapping_sub(self.padding) > self.last {
            self.store(row, offset, self.read(row, offset));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_has_one_or_two_codes_and_no_code_is_invalid() {
        for last in 0..300 {
            let (code, mut counts) = (Code::new(last), vec![0; last as usize + 1]);
            (0..1 << code.bits()).for_each(|word| counts[code.read(&[word], 0) as usize] += 1);
            assert!(counts.iter().all(|count| (1..=2).contains(count)), "{last}: {counts:?}");
        }
    }

    #[test]
    fn levels_read_back_and_are_one_flip_from_the_next() {
        for last in [1, 2, 5, 600, 1 << 40, u64::MAX - 7, u64::MAX] {
            let code = Code::new(last);
            for level in [0, last / 3, last / 2, last - 1] {
                let (mut this, mut next) = ([u64::MAX; 2], [u64::MAX; 2]);
                code.store(&mut this, 60, level);
                code.store(&mut next, 60, level + 1);
                assert_eq!((this[0] ^ next[0]).count_ones() + (this[1] ^ next[1]).count_ones(), 1);
                assert_eq!(code.read(&next, 60), level + 1);
            }
        }
    }
}
