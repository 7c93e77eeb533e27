//! New rows from a model, made one group at a time as columns.

use std::hint::select_unpredictable;

use super::Model;
use crate::bits::{self, Rows};
use crate::error::{Interrupt, Result};
use crate::kernel::{Draws, Kernel, below, read_ahead};
use crate::parallel;
use crate::random::Random;

/// Comparing draws with this many steps, a vector at a time, costs about as much as looking each up.
const MAX_STEPS: usize = 12;

impl Model {
    /// Draws each group's values independently, in proportion to their weights.
    pub fn sample(&self, count: usize, random: &mut Random, interrupt: Interrupt) -> Result<Rows> {
        self.draw(count, random, interrupt, sample_values)
    }

    /// Puts each group's values in a random order. The weights are counts of `count` rows, and are kept exactly.
    pub fn shuffle(&self, count: usize, random: &mut Random, interrupt: Interrupt) -> Result<Rows> {
        self.draw(count, random, interrupt, shuffle_values)
    }

    /// `fill` writes one byte of each value, the one above the given shift. A group of more than eight bits takes
    /// several calls, which draw the same numbers.
    fn draw(
        &self,
        count: usize,
        random: &mut Random,
        interrupt: Interrupt,
        fill: fn(&[f64], usize, Draws, &mut [u8]),
    ) -> Result<Rows> {
        let bits = self.groups.iter().map(Vec::len).sum();
        if count == 0 {
            return Ok(Rows::new(bits));
        }
        super::check_size("samples", count, bits)?;
        let mut columns = Rows::zeros(count, bits);
        let mut unclaimed: Vec<_> = columns.iter_mut().collect();
        let mut jobs = Vec::new();
        for (members, weights) in self.groups.iter().zip(&self.weights) {
            let columns: Vec<_> = members.iter().map(|&bit| std::mem::take(&mut unclaimed[bit])).collect();
            let seed = random.word();
            if weights.iter().filter(|&&weight| weight > 0.0).count() > 1 {
                jobs.push((columns, weights, seed));
                continue;
            }
            let only = weights.iter().position(|&weight| weight > 0.0).unwrap_or(0);
            let ones = columns.into_iter().enumerate().filter(|(place, _)| only >> place & 1 == 1);
            // Bits past `count` are not read.
            ones.for_each(|(_, column)| column.fill(u64::MAX));
        }
        parallel::try_for_each(jobs.len() * count, jobs, interrupt, |(mut columns, weights, seed)| {
            let mut bytes = vec![0; count];
            for (index, columns) in columns.chunks_mut(8).enumerate() {
                fill(weights, 8 * index, Draws::new(seed), &mut bytes);
                columns.iter_mut().enumerate().for_each(|(plane, column)| bits::pack_plane(&bytes, plane, column));
            }
        })?;
        parallel::poll(interrupt)?;
        Ok(columns.columns())
    }
}

/// The inside-out Fisher-Yates shuffle. It starts from the copies of the commonest value, which need no shuffling.
fn shuffle_values(counts: &[f64], shift: usize, mut draws: Draws, bytes: &mut [u8]) {
    let commonest = (0..counts.len()).max_by_key(|&value| counts[value] as usize).unwrap_or(0);
    let mut placed = counts[commonest] as usize;
    bytes[..placed].fill((commonest >> shift) as u8);
    let mut draws: &[u32] = draws.take(bytes.len() - placed);
    for (value, &count) in counts.iter().enumerate().filter(|&(value, _)| value != commonest) {
        read_ahead(draws.split_off(..count as usize).unwrap_or_default(), |draw| {
            let place = below(draw, placed + 1);
            bytes[placed] = bytes[place];
            bytes[place] = (value >> shift) as u8;
            placed += 1;
        });
    }
}

/// Walker's alias method: a draw picks one of equally likely bins, then one of the bin's two values.
fn sample_values(weights: &[f64], shift: usize, mut draws: Draws, bytes: &mut [u8]) {
    let values: Vec<_> = (0..weights.len()).filter(|&value| weights[value] > 0.0).collect();
    let mean = weights.iter().sum::<f64>() / values.len() as f64;
    let mut shares: Vec<_> = values.iter().map(|&value| weights[value] / mean).collect();
    let mut bins: Vec<_> = values.iter().map(|&value| (0, [(value >> shift) as u8; 2])).collect();
    let (mut under, mut over): (Vec<_>, Vec<_>) = (0..values.len()).partition(|&bin| shares[bin] < 1.0);
    while let (Some(bin), Some(donor)) = (under.pop(), over.pop()) {
        bins[bin] = ((shares[bin] * (1u64 << 32) as f64) as u32, [bins[bin].1[0], bins[donor].1[0]]);
        shares[donor] -= 1.0 - shares[bin];
        if shares[donor] < 1.0 { &mut under } else { &mut over }.push(donor);
    }
    let steps = steps(&bins);
    for bytes in bytes.chunks_mut(2048) {
        if steps.len() <= MAX_STEPS {
            let draws = draws.take(bytes.len());
            Kernel::best().run(
                #[inline(always)]
                |_| apply_steps(&steps, draws, bytes),
            );
            continue;
        }
        for (&draw, byte) in draws.take(bytes.len()).iter().zip(bytes) {
            let (threshold, pair) = &bins[below(draw, bins.len())];
            // The low half of the same product is the position within the bin.
            *byte = pair[usize::from(draw.wrapping_mul(bins.len() as u32) >= *threshold)];
        }
    }
}

/// The alias table as a step function: the lowest draw of each step, and the byte that it gives.
fn steps(bins: &[(u32, [u8; 2])]) -> Vec<(u32, u8)> {
    let mut steps = Vec::with_capacity(2 * bins.len());
    for (bin, &(threshold, pair)) in (0u64..).zip(bins) {
        for (within, byte) in [0, threshold].into_iter().zip(pair) {
            let lowest = (bin << 32 | u64::from(within)).div_ceil(bins.len() as u64);
            steps.extend(u32::try_from(lowest).map(|lowest| (lowest, byte)));
        }
    }
    steps.dedup_by_key(|&mut (_, byte)| byte);
    steps
}

/// Gives each byte the step of its draw.
#[inline(always)]
fn apply_steps(steps: &[(u32, u8)], draws: &[u32], bytes: &mut [u8]) {
    bytes.fill(steps[0].1);
    for &(lowest, value) in &steps[1..] {
        for (byte, &draw) in bytes.iter_mut().zip(draws) {
            *byte = select_unpredictable(draw >= lowest, value, *byte);
        }
    }
}
