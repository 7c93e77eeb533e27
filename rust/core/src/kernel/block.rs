//! The unit in which a sample's columns are stored and counted.

/// 256 bits, or the weight of each of their 32 bytes: one AVX2 register.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(align(32))]
pub struct Block(pub [u8; Block::BYTES]);

impl Block {
    pub const BYTES: usize = 32;
    pub const BITS: usize = 8 * Self::BYTES;
    pub const FULL: Self = Self([u8::MAX; Self::BYTES]);

    /// Up to 32 bytes, followed by zeros.
    #[inline]
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
    }

    /// Up to four words, followed by zeros.
    #[inline]
    pub fn of_words(words: &[u64]) -> Self {
        let words: [_; 4] = std::array::from_fn(|index| words.get(index).unwrap_or(&0).to_le_bytes());
        Self(bytemuck::cast(words))
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[index])
    }

    #[inline]
    pub fn get(&self, bit: usize) -> bool {
        self.0[bit / 8] >> (bit % 8) & 1 == 1
    }

    /// The position of the lowest one.
    #[inline]
    pub fn first(&self) -> Option<usize> {
        (0..4).find(|&word| self.word(word) != 0).map(|word| 64 * word + self.word(word).trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn and(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|byte| self.0[byte] & other.0[byte]))
    }
}
