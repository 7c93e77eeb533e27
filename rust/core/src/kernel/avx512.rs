//! The loops of [`super::Kernel`] in AVX-512.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Block;

/// A register holds two of the four masks.
#[inline]
#[target_feature(enable = "avx512bitalg,avx512vnni")]
pub fn count_four<'a>(fours: &[[Block; 4]], mask: impl Iterator<Item = &'a Block>, weights: &[Block]) -> [u32; 4] {
    let mut sums = [_mm512_setzero_si512(); 2];
    for ((&four, &weights), &mask) in fours.iter().zip(weights).zip(mask) {
        let (mask, weights) = (_mm512_broadcast_i64x4(cast(mask.0)), _mm512_broadcast_i64x4(cast(weights.0)));
        for (sum, two) in sums.iter_mut().zip(cast::<_, [__m512i; 2]>([four[0].0, four[1].0, four[2].0, four[3].0])) {
            *sum = _mm512_dpbusd_epi32(*sum, weights, _mm512_popcnt_epi8(_mm512_and_si512(two, mask)));
        }
    }
    cast(super::avx2::add_lanes(cast(sums)))
}

#[inline]
#[target_feature(enable = "avx512bw")]
pub fn plane(bytes: &[u8; 64], plane: usize) -> u64 {
    _mm512_test_epi8_mask(cast(*bytes), _mm512_set1_epi8(1 << plane))
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn add_entries(table: &[f64; 8], indices: [u8; 8], sums: &mut [f64; 8]) {
    let entries = _mm512_permutexvar_pd(_mm512_cvtepu8_epi64(cast([indices; 2])), cast(*table));
    *sums = cast(_mm512_add_pd(cast(*sums), entries));
}
