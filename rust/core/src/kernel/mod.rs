//! Instruction sets, chosen at run time. A hot loop is written once, and compiled for each by [`Kernel::run`].
//! The few that compilers do not vectorise reliably are written for each.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod block;
mod draws;
mod portable;

use std::sync::LazyLock;

pub use block::Block;
pub use draws::{Draws, below, read_ahead};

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
    "avx512bitalg",
    "avx512vnni",
    "avx512bw",
    "avx512dq",
    "avx512vl",
    "popcnt",
    "bmi2"
);

/// Calls a function in the module of a kernel's instruction set.
macro_rules! dispatch {
    ($kernel:ident.$function:ident $arguments:tt) => {
        match $kernel.0 {
            Level::Portable => portable::$function $arguments,
            // SAFETY: as in `Kernel::run`.
            #[cfg(target_arch = "x86_64")]
            #[allow(unsafe_code)]
            Level::Avx2 => unsafe { avx2::$function $arguments },
            // SAFETY: as in `Kernel::run`.
            #[cfg(target_arch = "x86_64")]
            #[allow(unsafe_code)]
            Level::Avx512 => unsafe { avx512::$function $arguments },
        }
    };
}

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

    /// Roughly the cycles it takes to count the ones in a block.
    pub fn popcount_cycles(self) -> usize {
        match self.0 {
            Level::Portable => 10,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => 3,
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => 1,
        }
    }

    /// For each of four interleaved masks, the bits that it shares with `mask`, each counted with the weight of its
    /// byte. The counts must fit in 32 bits.
    #[inline(always)]
    pub fn count_four<'a>(
        self,
        fours: &[[Block; 4]],
        mask: impl Iterator<Item = &'a Block>,
        weights: &[Block],
    ) -> [u32; 4] {
        dispatch!(self.count_four(fours, mask, weights))
    }

    /// Bit `plane` of each byte, the first byte's lowest.
    #[inline(always)]
    pub fn plane(self, bytes: &[u8; 64], plane: usize) -> u64 {
        dispatch!(self.plane(bytes, plane))
    }

    /// Adds to each sum the entry at its index, which is below 8.
    #[inline(always)]
    pub fn add_entries(self, table: &[f64; 8], indices: [u8; 8], sums: &mut [f64; 8]) {
        dispatch!(self.add_entries(table, indices, sums));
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

    #[test]
    fn the_largest_counts_do_not_overflow() {
        let (fours, full) = ([[Block::FULL; 4]; 40], [Block::FULL; 40]);
        for kernel in Kernel::available() {
            assert_eq!(kernel.count_four(&fours, full.iter(), &full), [40 * 256 * 255; 4], "{}", kernel.name());
        }
    }

    proptest! {
        #![proptest_config(crate::model::tests::seeded(64))]

        #[test]
        fn every_kernel_gathers_a_plane(bytes: [[u8; 32]; 2], plane in 0..8usize) {
            let expected = bytes.as_flattened().iter().rfold(0, |word, byte| word << 1 | u64::from(byte >> plane & 1));
            for kernel in Kernel::available() {
                prop_assert_eq!(kernel.plane(&bytemuck::cast(bytes), plane), expected, "{}", kernel.name());
            }
        }

        #[test]
        fn every_kernel_counts_bit_by_bit(
            blocks in prop::collection::vec(any::<([[u8; 32]; 4], [u8; 32], [u8; 32])>(), 0..20),
        ) {
            let fours: Vec<_> = blocks.iter().map(|(four, ..)| four.map(Block)).collect();
            let mask: Vec<_> = blocks.iter().map(|&(_, mask, _)| Block(mask)).collect();
            let weights: Vec<_> = blocks.iter().map(|&(.., weights)| Block(weights)).collect();
            let mut expected = [0; 4];
            for ((four, mask), weights) in fours.iter().zip(&mask).zip(&weights) {
                for (count, block) in expected.iter_mut().zip(four) {
                    let shared = (0..Block::BITS).filter(|&bit| block.get(bit) && mask.get(bit));
                    *count += shared.map(|bit| u32::from(weights.0[bit / 8])).sum::<u32>();
                }
            }
            for kernel in Kernel::available() {
                prop_assert_eq!(kernel.count_four(&fours, mask.iter(), &weights), expected, "{}", kernel.name());
            }
        }
    }
}
