//! An optimiser under observation: `simulate` drives it a slice at a time, and a record keeps what the measures need.

pub mod record;

use self::record::Record;
use crate::bits::Rows;
use crate::error::{Error, Interrupt, Result};
use crate::optimizer::Optimizer;
use crate::optimizer::readings::Readings;
use crate::optimizer::run::{Exclusive, Run};
use crate::optimizer::session::Session;
use crate::strategy::Proposals;

/// Evaluations between polls of the interrupt, which a strategy with no long computation never polls itself.
const POLL_EVERY: u64 = 256;
/// Tags from here on mark the optimiser's own evaluations: probes, and that of its recommendation after a change.
const OPTIMIZER_TAGS: u64 = 1 << 63;

#[derive(Debug)]
pub struct Simulation {
    session: Session,
    /// Whether members of the population outlive a change.
    keeps_population: bool,
}

impl Simulation {
    /// `horizon` is the number of evaluations that it will make, if that is known.
    pub fn new(mut session: Session, keeps_population: bool, horizon: Option<u64>) -> Self {
        session.optimizer.set_horizon(horizon);
        // A population is all the memory that its algorithm has.
        if session.optimizer.strategy().population().is_some() {
            session.optimizer.close_history();
        }
        Self { session, keeps_population }
    }

    pub fn optimizer(&self) -> &Optimizer {
        &self.session.optimizer
    }

    pub fn notify_change(&mut self) {
        self.session.optimizer.notify_change();
    }

    /// Goes on until the optimiser has made `evaluations` in all, has completed `generations` or has reached the
    /// record's target. `evaluate` fills in the rows' readings and, if those are noisy, their true values.
    pub fn advance(
        &mut self,
        record: &mut Record,
        evaluations: u64,
        generations: u64,
        mut evaluate: impl FnMut(&Rows, &mut Readings, &mut Vec<f64>) -> Result<()>,
        interrupt: Interrupt,
    ) -> Result<()> {
        let budget = evaluations.saturating_sub(record.evaluations());
        if budget == 0 || self.optimizer().strategy().generation() >= generations || record.reached_target() {
            return Ok(());
        }
        let keeps_population = self.keeps_population;
        let mut true_values = Vec::new();
        let evaluate = |session: &Session, asked: &Proposals, readings: &mut Readings| {
            let done = record.evaluations();
            if (done + asked.tags.len() as u64) / POLL_EVERY > done / POLL_EVERY && interrupt() {
                return Err(Error::Interrupted);
            }
            true_values.clear();
            evaluate(&asked.rows, readings, &mut true_values)?;
            let values = if true_values.is_empty() { &readings.values } else { &true_values };
            // A population learns nothing from the optimiser's own evaluations, so it has credit only for its members.
            let credited = |row: &[u64]| {
                let population = session.optimizer.strategy().population();
                population.is_none_or(|(members, _)| keeps_population && members.iter().any(|member| member == row))
            };
            let proposals = asked.rows.iter().zip(&asked.tags);
            for ((row, &tag), (&value, &violation)) in proposals.zip(values.iter().zip(&readings.violations)) {
                record.add(row, value, violation, || tag < OPTIMIZER_TAGS || credited(row));
            }
            Ok(!record.reached_target())
        };
        let mut run = Run { budget, last_generation: Some(generations), begun: true, ..Run::default() };
        run.drive(&mut Exclusive { session: &mut self.session, interrupt, evaluate })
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
