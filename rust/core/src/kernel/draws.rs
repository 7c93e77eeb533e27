//! Random numbers in bulk. Each word of SplitMix64 depends only on a counter, so many are made at once.

use super::Kernel;

const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

pub struct Draws {
    counter: u64,
    buffer: Vec<[u32; 2]>,
}

impl Draws {
    pub fn new(seed: u64) -> Self {
        Self { counter: seed, buffer: Vec::new() }
    }

    /// The next `count` uniform 32-bit numbers.
    pub fn take(&mut self, count: usize) -> &mut [u32] {
        // Whole vectors only, so that no slow tail is left.
        let words = count.div_ceil(16) * 8;
        self.buffer.resize(words.max(self.buffer.len()), [0; 2]);
        let (buffer, mut counter) = (&mut self.buffer[..words], self.counter);
        self.counter = Kernel::best().run(
            #[inline(always)]
            move |_| {
                for halves in buffer {
                    counter = counter.wrapping_add(STEP);
                    let word = (counter ^ counter >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
                    *halves = bytemuck::cast(word ^ word >> 31);
                }
                counter
            },
        );
        &mut self.buffer.as_flattened_mut()[..count]
    }
}

/// Visits numbers that decide where something is stored, reading eight ahead. Where speculative store bypass is
/// disabled, as on many servers, each read would otherwise wait for the address of the store before it.
#[inline(always)]
pub fn read_ahead(numbers: &[u32], mut visit: impl FnMut(u32)) {
    let (eights, rest) = numbers.as_chunks::<8>();
    for &eight in eights {
        for pair in bytemuck::cast::<_, [u64; 4]>(eight) {
            bytemuck::cast::<_, [u32; 2]>(pair).into_iter().for_each(&mut visit);
        }
    }
    rest.iter().copied().for_each(visit);
}

/// Turns a draw into a number that is uniform on `0..bound`, to within `bound / 2^32`. The bound fits in 32 bits.
#[inline(always)]
pub fn below(draw: u32, bound: usize) -> usize {
    ((u64::from(draw) * u64::from(bound as u32)) >> 32) as usize
}
