//! Restricted tournament replacement, and the admission of immigrants.

use super::nearest::Metric;
use super::population::Population;
use crate::error::{Interrupt, Result};
use crate::kernel::Draws;
use crate::parallel;
use crate::random::Random;
use crate::strategy::Groups;

/// Lets as many offspring as there are parents compete, one after another, each with the nearest in a window.
/// Returns for each slot the offspring that ends up in it, if any. With `groups` the distance is substructural.
pub fn restricted_tournaments(
    parents: &Population,
    offspring: &Population,
    window: usize,
    groups: Option<&Groups>,
    random: &mut Random,
    interrupt: Interrupt,
) -> Result<Vec<Option<u32>>> {
    let mut metric = Metric::new(parents.rows.bits(), groups);
    let (mut residents, challengers) = (metric.recode(&parents.rows), metric.recode(&offspring.rows));
    let mut outcomes = parents.outcomes.clone();
    let worst = outcomes.iter().copied().fold(outcomes[0], Ord::min);
    let mut occupants = vec![None; parents.len()];
    // One that is no better than the worst would lose to anyone.
    let mut hopeful = (0..parents.len()).filter(|&child| offspring.outcomes[child] > worst).peekable();
    let at_once = (1usize << 20).div_ceil(window * residents.width());
    let mut draws = Draws::new(random.word());
    parallel::repeat(0, interrupt, || {
        for child in hopeful.by_ref().take(at_once) {
            let (row, outcome) = (challengers.row(child), offspring.outcomes[child]);
            let slot = metric.nearest(&residents, row, draws.take(window));
            if outcome > outcomes[slot] {
                residents.row_mut(slot).copy_from_slice(row);
                (outcomes[slot], occupants[slot]) = (outcome, Some(child as u32));
            }
        }
        hopeful.peek().is_some()
    })?;
    Ok(occupants)
}

/// Replaces the worst of the population, the first of equals, with the immigrants. Returns their slots.
pub fn admit(population: &mut Population, immigrants: &Population) -> Vec<usize> {
    if immigrants.len() == 0 {
        return Vec::new();
    }
    let mut slots: Vec<_> = (0..population.len()).collect();
    let keys = population.keys();
    slots.select_nth_unstable_by_key(immigrants.len() - 1, |&slot| (keys[slot], slot));
    slots.truncate(immigrants.len());
    slots.sort_unstable();
    slots.iter().enumerate().for_each(|(immigrant, &slot)| population.replace(slot, immigrants, immigrant));
    slots
}
