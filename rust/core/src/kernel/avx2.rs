//! The loops of [`super::Kernel`] in AVX2.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Block;

/// A block adds at most 2 * 8 * 255 to a signed 16-bit sum, so this many fit.
const BLOCKS_PER_SUM: usize = 8;

/// Looks up the ones in each half of each byte (Mula's method).
#[inline]
#[target_feature(enable = "avx2")]
pub fn count_four<'a>(fours: &[[Block; 4]], mut mask: impl Iterator<Item = &'a Block>, weights: &[Block]) -> [u32; 4] {
    let (table, nibble) = (cast([[0u8, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]; 2]), _mm256_set1_epi8(15));
    let mut totals = _mm_setzero_si128();
    for (fours, weights) in fours.chunks(BLOCKS_PER_SUM).zip(weights.chunks(BLOCKS_PER_SUM)) {
        let mut sums = [_mm256_setzero_si256(); 4];
        for ((four, &weights), &mask) in fours.iter().zip(weights).zip(&mut mask) {
            let low_mask = _mm256_and_si256(cast(mask.0), nibble);
            let high_mask = _mm256_and_si256(_mm256_srli_epi16::<4>(cast(mask.0)), nibble);
            for (sum, &block) in sums.iter_mut().zip(four) {
                let low = _mm256_and_si256(cast(block.0), low_mask);
                let high = _mm256_and_si256(_mm256_srli_epi16::<4>(cast(block.0)), high_mask);
                let ones = _mm256_add_epi8(_mm256_shuffle_epi8(table, low), _mm256_shuffle_epi8(table, high));
                *sum = _mm256_add_epi16(*sum, _mm256_maddubs_epi16(cast(weights.0), ones));
            }
        }
        let widen = |sum| _mm256_madd_epi16(sum, _mm256_set1_epi16(1));
        totals = _mm_add_epi32(totals, add_lanes([widen(sums[0]), widen(sums[1]), widen(sums[2]), widen(sums[3])]));
    }
    cast(totals)
}

/// The total of each vector's eight lanes.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn add_lanes([a, b, c, d]: [__m256i; 4]) -> __m128i {
    let interleave = |a, b| _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    let (ab, cd) = (interleave(a, b), interleave(c, d));
    let sums = _mm256_add_epi32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
    _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums))
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn plane(bytes: &[u8; 64], plane: usize) -> u64 {
    let [low, high]: [__m256i; 2] = cast(*bytes);
    let gather = |half| _mm256_movemask_epi8(_mm256_sll_epi16(half, _mm_cvtsi32_si128(7 - plane as i32))) as u32;
    u64::from(gather(high)) << 32 | u64::from(gather(low))
}

/// A register holds the low halves of all eight entries, and another the high halves.
#[inline]
#[target_feature(enable = "avx2")]
pub fn add_entries(table: &[f64; 8], indices: [u8; 8], sums: &mut [f64; 8]) {
    let [first, second]: [__m256; 2] = cast(*table);
    let (lows, highs) = (_mm256_shuffle_ps::<0x88>(first, second), _mm256_shuffle_ps::<0xdd>(first, second));
    // Shuffles and unpacks work within 128 bits, which exchanges the two middle pairs.
    let in_order = |pairs| _mm256_permute4x64_epi64::<0xd8>(pairs);
    let indices = in_order(_mm256_cvtepu8_epi32(cast([indices; 2])));
    let look_up = |halves| _mm256_permutevar8x32_epi32(in_order(cast(halves)), indices);
    let (low, high) = (look_up(lows), look_up(highs));
    let [first, second]: [__m256d; 2] = cast(*sums);
    *sums = cast([
        _mm256_add_pd(first, cast(_mm256_unpacklo_epi32(low, high))),
        _mm256_add_pd(second, cast(_mm256_unpackhi_epi32(low, high))),
    ]);
}
