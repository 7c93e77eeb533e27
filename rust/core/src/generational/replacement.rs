//! Restricted tournament replacement, and the admission of immigrants.

use super::nearest::Metric;
use super::population::{Population, keys};
use crate::error::{Interrupt, Result};
use crate::kernel::{Draws, Kernel, below};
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
    let size = parents.len();
    let mut keys = keys(&[&parents.outcomes[..], &offspring.outcomes[..size]].concat());
    let worst = keys[..size].iter().copied().min().unwrap_or(0);
    // One that is no better than the worst would lose to anyone.
    let hopeful: Vec<_> = (0..size).filter(|&child| keys[size + child] > worst).collect();
    let mut turns = hopeful.chunks(16);
    let turns_at_once = (1usize << 16).div_ceil(window * residents.width());
    let (mut occupants, mut draws) = (vec![None; size], Draws::new(random.word()));
    parallel::repeat(0, interrupt, || {
        Kernel::best().run(
            #[inline(always)]
            |_| {
                for children in turns.by_ref().take(turns_at_once) {
                    let windows = draws.take(children.len() * window);
                    for draw in &mut *windows {
                        *draw = below(*draw, size) as u32;
                    }
                    for (&child, window) in children.iter().zip(windows.chunks(window)) {
                        let slot = metric.nearest(&residents, challengers.row(child), window);
                        if keys[size + child] > keys[slot] {
                            residents.row_mut(slot).copy_from_slice(challengers.row(child));
                            (keys[slot], occupants[slot]) = (keys[size + child], Some(child as u32));
                        }
                    }
                }
            },
        );
        turns.len() > 0
    })?;
    Ok(occupants)
}

/// Replaces the worst of the population, the first of equals, with the immigrants. Returns their slots.
pub fn admit(population: &mut Population, immigrants: &Population) -> Vec<usize> {
    if immigrants.len() == 0 {
        return Vec::new();
    }
    let mut slots: Vec<_> = (0..population.len()).collect();
    let keys = keys(&population.outcomes);
    slots.select_nth_unstable_by_key(immigrants.len() - 1, |&slot| (keys[slot], slot));
    slots.truncate(immigrants.len());
    slots.sort_unstable();
    slots.iter().enumerate().for_each(|(immigrant, &slot)| population.replace(slot, immigrants, immigrant));
    slots
}
