//! Substructural niching: a group's values are drawn in proportion to their estimated fitness.

use super::population::{Population, ranks};
use crate::error::{Interrupt, Result};
use crate::kernel::Kernel;
use crate::model::{self, Model};
use crate::parallel;

/// Weighs each value by how far the mean fitness of its carriers lies above that of the population. A group in
/// which none does keeps its frequencies.
pub fn reweigh(model: &mut Model, population: &Population, interrupt: Interrupt) -> Result<()> {
    let fitness = fitness(population);
    let mean = fitness.iter().sum::<f64>() / fitness.len() as f64;
    let columns = population.rows.columns();
    let tables = model.groups.iter().zip(&mut model.weights).collect();
    parallel::try_for_each(model.groups.len() * fitness.len(), tables, interrupt, |(members, weights)| {
        let mut carriers = vec![[0.0; 2]; weights.len()];
        Kernel::best().run(
            #[inline(always)]
            |_| {
                for (word, fitness) in fitness.chunks(64).enumerate() {
                    let values = model::values(members.iter().map(|&bit| columns.row(bit)[word]));
                    for (&value, fitness) in values.iter().zip(fitness) {
                        let [sum, count] = carriers[value as usize];
                        carriers[value as usize] = [sum + fitness, count + 1.0];
                    }
                }
            },
        );
        // `max` also turns the NaN of a value without carriers into zero.
        let advantages: Vec<_> = carriers.iter().map(|[sum, count]| (sum / count - mean).max(0.0)).collect();
        if advantages.iter().sum::<f64>().is_normal() {
            *weights = advantages;
        }
    })
}

/// Each value less the lowest, so that equal values give no advantage by rounding. If means of values would mislead,
/// as some are infeasible, failed or infinite, the number of worse individuals stands in for each.
fn fitness(population: &Population) -> Vec<f64> {
    let outcomes = &population.outcomes;
    if outcomes.iter().all(|outcome| outcome.feasible() && outcome.value.abs() < 1e300) {
        let lowest = outcomes.iter().map(|outcome| outcome.value).fold(f64::INFINITY, f64::min);
        return outcomes.iter().map(|outcome| outcome.value - lowest).collect();
    }
    ranks(outcomes).into_iter().map(|rank| rank as f64).collect()
}
