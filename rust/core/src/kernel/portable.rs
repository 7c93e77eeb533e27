//! The loops of [`super::Kernel`] for any processor.

use super::Block;

#[inline]
pub fn count_four<'a>(fours: &[[Block; 4]], mask: impl Iterator<Item = &'a Block>, weights: &[Block]) -> [u32; 4] {
    let mut sums = [0; 4];
    for ((four, weights), mask) in fours.iter().zip(weights).zip(mask) {
        for (sum, block) in sums.iter_mut().zip(four) {
            let ones = block.and(mask).0.map(|byte| byte.count_ones() as u8);
            // At most 32 * 8 * 255, which fits.
            let weighed: u16 = ones.iter().zip(weights.0).map(|(&a, b)| u16::from(a) * u16::from(b)).sum();
            *sum += u32::from(weighed);
        }
    }
    sums
}

#[inline]
pub fn plane(bytes: &[u8; 64], plane: usize) -> u64 {
    // The product moves the lowest bit of each of eight bytes into the top byte.
    let gather = |eight: u64| (eight >> plane & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    bytes.as_chunks().0.iter().rfold(0, |word, &eight| word << 8 | gather(u64::from_le_bytes(eight)))
}

#[inline]
pub fn add_entries(table: &[f64; 8], indices: [u8; 8], sums: &mut [f64; 8]) {
    sums.iter_mut().zip(indices).for_each(|(sum, index)| *sum += table[usize::from(index % 8)]);
}
