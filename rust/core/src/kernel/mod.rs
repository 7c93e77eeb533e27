//! Instruction sets, chosen at run time. A hot loop is written once, and compiled for each by [`Kernel::run`].

mod draws;
mod popcount;

use std::sync::LazyLock;

pub use draws::{Draws, below, read_ahead};
pub use popcount::Block;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// An instruction set that this processor has: none is made before its features are detected.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kernel(Level);

/// Defines `$runner`, which calls a closure with the features enabled, and `$detect`, which checks the same list.
#[cfg(target_arch = "x86_64")]
macro_rules! instruction_set {
    ($level:ident, $runner:ident, $detect:ident, $($feature:tt),+) => {
        $(#[target_feature(enable = $feature)])+
        fn $runner<T>(work: impl FnOnce(Kernel) -> T) -> T {
            work(Kernel(Level::$level))
        }

        fn $detect() -> bool {
            $(std::arch::is_x86_feature_detected!($feature))&&+
        }
    };
}

#[cfg(target_arch = "x86_64")]
instruction_set!(Avx2, with_avx2, has_avx2, "avx2", "popcnt", "bmi1", "bmi2");
#[cfg(target_arch = "x86_64")]
instruction_set!(
    Avx512,
    with_avx512,
    has_avx512,
    "avx512vpopcntdq",
    "avx512ifma",
    "avx512bw",
    "avx512dq",
    "avx512vl",
    "popcnt",
    "bmi2"
);

impl Kernel {
    /// Slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let levels = [
            (Level::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, has_avx2()),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, has_avx512()),
        ];
        levels.into_iter().filter_map(|(level, present)| present.then_some(Self(level)))
    }

    /// The fastest available, unless the environment variable `ECGA_KERNEL` names another that is.
    #[inline]
    pub fn best() -> Self {
        static BEST: LazyLock<Kernel> = LazyLock::new(|| {
            let wanted = std::env::var("ECGA_KERNEL").unwrap_or_default();
            let named = Kernel::available().find(|kernel| kernel.name() == wanted);
            named.or_else(|| Kernel::available().last()).unwrap_or(Kernel(Level::Portable))
        });
        *BEST
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
        }
    }

    /// Roughly the cycles it takes to count the ones in 512 bits.
    pub fn popcount_cycles(self) -> usize {
        match self.0 {
            Level::Portable => 12,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => 5,
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => 1,
        }
    }

    /// For each of four interleaved masks, the bits that it shares with `mask`, each counted with the weight of its
    /// word. The counts must fit in 32 bits.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn count_four<'a>(
        self,
        fours: &[[Block; 4]],
        mask: impl Iterator<Item = &'a Block>,
        weights: &[Block],
    ) -> [u32; 4] {
        match self.0 {
            Level::Portable => popcount::portable::count_four(fours, mask, weights),
            // SAFETY: as in `run`.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { popcount::avx2::count_four(fours, mask, weights) },
            // SAFETY: as in `run`.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { popcount::avx512::count_four(fours, mask, weights) },
        }
    }

    /// Calls `work` with this kernel as a constant. Only what is inlined gains, so mark the closure and its callees `#[inline(always)]`.
    #[inline]
    #[allow(unsafe_code)]
    pub fn run<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match self.0 {
            Level::Portable => work(Self(Level::Portable)),
            // SAFETY: a kernel of this level exists only if its features were detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { with_avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { with_avx512(work) },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::model::tests::seeded(64))]

        #[test]
        fn every_kernel_counts_bit_by_bit(
            blocks in prop::collection::vec(any::<([[u64; 8]; 4], [u64; 8], [u16; 8])>(), 0..20),
        ) {
            let fours: Vec<_> = blocks.iter().map(|(four, ..)| four.map(Block)).collect();
            let mask: Vec<_> = blocks.iter().map(|&(_, mask, _)| Block(mask)).collect();
            let weights: Vec<_> = blocks.iter().map(|(.., weights)| Block(weights.map(|w| 5 * u64::from(w)))).collect();
            let mut expected = [0; 4];
            for ((four, mask), weights) in fours.iter().zip(&mask).zip(&weights) {
                for (count, block) in expected.iter_mut().zip(four) {
                    let shared = crate::bits::ones(&block.0).filter(|&bit| crate::bits::get(&mask.0, bit));
                    *count += shared.map(|bit| weights.0[bit / 64] as u32).sum::<u32>();
                }
            }
            for kernel in Kernel::available() {
                prop_assert_eq!(kernel.count_four(&fours, mask.iter(), &weights), expected, "{}", kernel.name());
            }
        }
    }
}
