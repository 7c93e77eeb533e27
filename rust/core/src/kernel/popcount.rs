//! Weighted popcounts, the inner loop of model learning. Compilers do not vectorise it reliably by themselves.

/// 512 bits: one cache line, and one AVX-512 register.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(align(64))]
pub struct Block(pub [u64; 8]);

/// The loop, around the `Sums`, `add` and `totals` of one instruction set.
macro_rules! count_four {
    ($($features:literal)?) => {
        #[inline]
        $(#[target_feature(enable = $features)])?
        pub fn count_four<'a>(
            fours: &[[Block; 4]],
            mask: impl Iterator<Item = &'a Block>,
            weights: &[Block],
        ) -> [u32; 4] {
            let mut sums: [Sums; 4] = bytemuck::Zeroable::zeroed();
            for ((four, weights), mask) in fours.iter().zip(weights).zip(mask) {
                for (sums, block) in sums.iter_mut().zip(four) {
                    *sums = add(*sums, block, mask, weights);
                }
            }
            totals(sums)
        }
    };
}

pub mod portable {
    use super::Block;

    type Sums = u64;

    #[inline]
    fn add(sum: Sums, a: &Block, b: &Block, weights: &Block) -> Sums {
        sum + (0..8).map(|lane| u64::from((a.0[lane] & b.0[lane]).count_ones()) * weights.0[lane]).sum::<u64>()
    }

    #[inline]
    fn totals(sums: [Sums; 4]) -> [u32; 4] {
        sums.map(|sum| sum as u32)
    }

    count_four!();
}

#[cfg(target_arch = "x86_64")]
pub mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::Block;

    type Sums = __m256i;

    /// Looks up the ones in each half of each byte (Mula's method).
    #[inline]
    #[target_feature(enable = "avx2")]
    fn add(mut sums: Sums, a: &Block, b: &Block, weights: &Block) -> Sums {
        let table = cast([[0u8, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]; 2]);
        let look_up = |bytes| _mm256_shuffle_epi8(table, _mm256_and_si256(bytes, _mm256_set1_epi8(15)));
        let (a, b, weights): ([Sums; 2], [Sums; 2], [Sums; 2]) = (cast(a.0), cast(b.0), cast(weights.0));
        for half in 0..2 {
            let both = _mm256_and_si256(a[half], b[half]);
            let bytes = _mm256_add_epi8(look_up(both), look_up(_mm256_srli_epi16::<4>(both)));
            let ones = _mm256_sad_epu8(bytes, _mm256_setzero_si256());
            sums = _mm256_add_epi64(sums, _mm256_mul_epu32(ones, weights[half]));
        }
        sums
    }

    /// No count needs more than 32 bits, so two share a lane while the lanes are added.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn totals([a, b, c, d]: [Sums; 4]) -> [u32; 4] {
        let (ab, cd) = (_mm256_or_si256(a, _mm256_slli_epi64::<32>(b)), _mm256_or_si256(c, _mm256_slli_epi64::<32>(d)));
        add_halves(_mm256_add_epi32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd)))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub(super) fn add_halves(sums: Sums) -> [u32; 4] {
        cast(_mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums)))
    }

    count_four!("avx2");
}

#[cfg(target_arch = "x86_64")]
pub mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::Block;

    type Sums = __m512i;

    #[inline]
    #[target_feature(enable = "avx512vpopcntdq,avx512ifma")]
    fn add(sums: Sums, a: &Block, b: &Block, weights: &Block) -> Sums {
        _mm512_madd52lo_epu64(sums, _mm512_popcnt_epi64(_mm512_and_si512(cast(a.0), cast(b.0))), cast(weights.0))
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn totals([a, b, c, d]: [Sums; 4]) -> [u32; 4] {
        let (ab, cd) = (_mm512_or_si512(a, _mm512_slli_epi64::<32>(b)), _mm512_or_si512(c, _mm512_slli_epi64::<32>(d)));
        let sums = _mm512_add_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
        super::avx2::add_halves(_mm256_add_epi32(_mm512_castsi512_si256(sums), _mm512_extracti64x4_epi64::<1>(sums)))
    }

    count_four!("avx512vpopcntdq,avx512ifma");
}
