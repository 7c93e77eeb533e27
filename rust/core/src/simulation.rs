//! An optimiser under observation: `simulate` drives it a slice at a time, and it logs what the measures need.

use crate::bits::Rows;
use crate::error::{Error, Interrupt, Result};
use crate::optimizer::Optimizer;
use crate::optimizer::readings::Readings;
use crate::outcome::Outcome;

/// Evaluations between polls of the interrupt, which a strategy with no long computation never polls itself.
const POLL_EVERY: u64 = 256;

/// An evaluation that was the first of its epoch, or better than all before it in that epoch.
#[derive(Debug, Clone, Copy)]
pub struct Improvement {
    /// Counted from 0.
    pub evaluation: u64,
    /// With the user's sign; NaN if it failed or was infeasible.
    pub value: f64,
}

#[derive(Debug)]
pub struct Simulation {
    optimizer: Optimizer,
    /// The best since the last change, whether or not the optimiser knows of that change.
    best: Option<Outcome>,
    improvements: Vec<Improvement>,
    readings: Readings,
}

impl Simulation {
    pub fn new(optimizer: Optimizer) -> Self {
        Self { optimizer, best: None, improvements: Vec::new(), readings: Readings::default() }
    }

    pub fn optimizer(&self) -> &Optimizer {
        &self.optimizer
    }

    pub fn improvements(&self) -> &[Improvement] {
        &self.improvements
    }

    pub fn change(&mut self, notify: bool) {
        self.best = None;
        if notify {
            self.optimizer.notify_change();
        }
    }

    /// Goes on until the optimiser has made `evaluations` in all or has completed `generations`. `evaluate` fills
    /// in the rows' values and violations.
    pub fn advance(
        &mut self,
        evaluations: u64,
        generations: u64,
        mut evaluate: impl FnMut(&Rows, &mut Readings) -> Result<()>,
        interrupt: Interrupt,
    ) -> Result<()> {
        let direction = self.optimizer.settings().direction;
        loop {
            let done = self.optimizer.counters().evaluations;
            if done >= evaluations || self.optimizer.strategy().generation() >= generations {
                return Ok(());
            }
            let size = (self.optimizer.natural_batch(false) as u64).min(evaluations - done);
            if (done + size) / POLL_EVERY > done / POLL_EVERY && interrupt() {
                return Err(Error::Interrupted);
            }
            let batch = self.optimizer.ask(size as usize, interrupt)?.expect("no batch is outstanding");
            let id = batch.id;
            evaluate(&batch.proposals.rows, &mut self.readings)?;
            let Readings { values, violations, .. } = &self.readings;
            for (evaluation, (&value, &violation)) in (done..).zip(values.iter().zip(violations)) {
                let outcome = Outcome::new(direction.orient(value), violation);
                if self.best.is_none_or(|best| outcome > best) {
                    self.best = Some(outcome);
                    self.improvements.push(Improvement { evaluation, value: self.feasible_value(outcome) });
                }
            }
            self.optimizer.tell(id, &self.readings, interrupt)?;
        }
    }

    /// The best stored value in the population; NaN if no member is feasible.
    pub fn population_best(&self) -> f64 {
        self.optimizer.strategy().population().1.iter().max().map_or(f64::NAN, |&best| self.feasible_value(best))
    }

    fn feasible_value(&self, outcome: Outcome) -> f64 {
        if outcome.feasible() { self.optimizer.settings().direction.orient(outcome.value) } else { f64::NAN }
    }
}

/// The mean Hamming distance between two different rows, as a share of their length; NaN without two rows.
pub fn diversity(rows: &Rows) -> f64 {
    const LOW_BITS: u64 = 0x0101_0101_0101_0101;
    let (count, width) = (rows.len() as u64, rows.width());
    let mut ones = vec![[[0u64; 8]; 8]; width];
    // Each byte of a counter counts the ones at one position, in as many rows as it can hold.
    for block in rows.words().chunks(width * usize::from(u8::MAX)) {
        for (index, totals) in ones.iter_mut().enumerate() {
            let mut counters = [0u64; 8];
            for word in block[index..].iter().step_by(width) {
                counters.iter_mut().zip(0..).for_each(|(counter, shift)| *counter += word >> shift & LOW_BITS);
            }
            let counts = counters.iter().flat_map(|counter| counter.to_le_bytes());
            totals.as_flattened_mut().iter_mut().zip(counts).for_each(|(total, count)| *total += u64::from(count));
        }
    }
    let unequal: u64 = ones.as_flattened().as_flattened().iter().map(|ones| ones * (count - ones)).sum();
    unequal as f64 / (count * count.saturating_sub(1) / 2) as f64 / rows.bits() as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits;
    use crate::random::Random;

    #[test]
    fn diversity_is_the_mean_distance_between_pairs() {
        for (length, count) in [(1, 2), (64, 3), (70, 255), (130, 600)] {
            let rows = Rows::random(length, count, &mut Random::new(1));
            let distance = |a: usize, b: usize| bits::ones(&bits::xor(rows.row(a), rows.row(b))).count();
            let total: usize = (0..count).flat_map(|a| (0..a).map(move |b| distance(a, b))).sum();
            assert_eq!(diversity(&rows), total as f64 / (count * (count - 1) / 2) as f64 / length as f64);
        }
        assert_eq!(diversity(&Rows::pack(3, &[true; 3 * 600])), 0.0);
        assert!(diversity(&Rows::zeros(3, 1)).is_nan());
    }
}
