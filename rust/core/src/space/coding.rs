//! How a variable's levels, `0..=last`, are written in bits.
//!
//! The code is Gray's, so neighbouring levels are one flip apart. Where there are more codes than levels, the
//! levels sit in the middle and the spare codes mirror those at either end: every code is valid, no level has more
//! than two, and no plateau stands in a climber's way.

use crate::bits;

#[derive(Debug, Clone, Copy)]
pub struct Code {
    last: u64,
}

impl Code {
    pub fn new(last: u64) -> Self {
        Self { last }
    }

    pub fn bits(self) -> usize {
        self.last.max(1).ilog2() as usize + 1
    }

    /// The spare codes below level zero.
    fn padding(self) -> u64 {
        ((u64::MAX >> (64 - self.bits())) - self.last) / 2
    }

    /// The level whose bits start at `offset`, most significant first.
    pub fn read(self, row: &[u64], offset: usize) -> u64 {
        let rank =
            (offset..offset + self.bits()).fold(0, |rank, bit| rank << 1 | (rank & 1) ^ u64::from(bits::get(row, bit)));
        let level = rank.abs_diff(self.padding());
        self.last.saturating_sub(level.abs_diff(self.last))
    }

    /// Writes a level into the bits that start at `offset`.
    pub fn store(self, row: &mut [u64], offset: usize, level: u64) {
        let rank = level + self.padding();
        for (bit, place) in (offset..).zip((0..self.bits()).rev()) {
            if bits::get(row, bit) != ((rank ^ rank >> 1) >> place & 1 == 1) {
                bits::flip(row, bit);
            }
        }
    }

    /// The bits of a level, most significant first.
    pub fn write(self, level: u64) -> Vec<bool> {
        let rank = level.min(self.last) + self.padding();
        (0..self.bits()).rev().map(|bit| (rank ^ rank >> 1) >> bit & 1 == 1).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::Rows;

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
                let (this, next) = (code.write(level), code.write(level + 1));
                assert_eq!(this.iter().zip(&next).filter(|(a, b)| a != b).count(), 1);
                let cells = [vec![true; 60], next].concat();
                assert_eq!(code.read(Rows::pack(cells.len(), &cells).row(0), 60), level + 1);
            }
        }
    }
}
