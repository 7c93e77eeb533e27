//! Restricted tournament replacement, and the admission of immigrants.

use std::hint::select_unpredictable;

use super::population::{Population, rank};
use crate::bits::Rows;
use crate::error::{Interrupt, Result};
use crate::kernel::Kernel;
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
    let fields = groups.filter(|groups| groups.iter().any(|group| group.len() > 1)).map(Fields::new);
    let recode = |rows: &Rows| fields.as_ref().map_or_else(|| rows.clone(), |fields| fields.recode(rows));
    let (mut residents, challengers) = (recode(&parents.rows), recode(&offspring.rows));
    let mut ranks = parents.ranks();
    let worst = ranks.iter().copied().min().unwrap_or(0);
    let mut occupants = vec![None; parents.len()];
    // One that is no better than the worst would lose to anyone.
    let mut hopeful = (0..parents.len()).filter(|&child| rank(offspring.outcomes[child]) > worst).peekable();
    let at_once = (1usize << 20).div_ceil(window * residents.width());
    parallel::repeat(0, interrupt, || {
        for child in hopeful.by_ref().take(at_once) {
            let (row, rank) = (challengers.row(child), rank(offspring.outcomes[child]));
            let slot = nearest(&residents, row, fields.as_ref(), window, random);
            if rank > ranks[slot] {
                residents.row_mut(slot).copy_from_slice(row);
                (ranks[slot], occupants[slot]) = (rank, Some(child as u32));
            }
        }
        hopeful.peek().is_some()
    })?;
    Ok(occupants)
}

/// Draws `window` residents with replacement, and returns the first of those nearest to `row`.
#[inline]
fn nearest(residents: &Rows, row: &[u64], fields: Option<&Fields>, window: usize, random: &mut Random) -> usize {
    // Constant widths unroll the distance, and keep the row in registers.
    macro_rules! by_width {
        ($($width:literal),*) => {
            match (row.len(), fields) {
                $(($width, None) => scan::<$width, false>(residents, row, row, window, random),)*
                $(($width, Some(fields)) => scan::<$width, true>(residents, row, &fields.tops, window, random),)*
                (_, None) => scan::<0, false>(residents, row, row, window, random),
                (_, Some(fields)) => scan::<0, true>(residents, row, &fields.tops, window, random),
            }
        };
    }
    by_width!(1, 2, 3, 4)
}

/// A `WIDTH` of zero stands for any. `tops` is read only `BY_FIELD`.
fn scan<const WIDTH: usize, const BY_FIELD: bool>(
    residents: &Rows,
    row: &[u64],
    tops: &[u64],
    window: usize,
    random: &mut Random,
) -> usize {
    Kernel::best().run(
        #[inline(always)]
        move |_| {
            let width = if WIDTH == 0 { row.len() } else { WIDTH };
            let (words, row, tops) = (residents.words(), &row[..width], &tops[..width]);
            let (count, mut draws) = (words.len() / width, random.clone());
            let (mut least, mut nearest) = (u32::MAX, 0);
            for _ in 0..window {
                let slot = draws.below(count);
                let resident = &words[slot * width..][..width];
                let mut distance = 0;
                for word in 0..width {
                    let differ = resident[word] ^ row[word];
                    distance += if BY_FIELD { nonzero_fields(differ, tops[word]) } else { differ }.count_ones();
                }
                nearest = select_unpredictable(distance < least, slot, nearest);
                least = least.min(distance);
                if distance == 0 {
                    break;
                }
            }
            *random = draws;
            nearest
        },
    )
}

/// The top bit of each field of `word` that is not zero: adding ones to a field's lower bits carries into its top.
#[inline(always)]
fn nonzero_fields(word: u64, tops: u64) -> u64 {
    ((word & !tops).wrapping_add(!tops) | word) & tops
}

/// An order of the bits in which each group is a field: a run of bits within one word.
struct Fields {
    /// The bit at each position, or None for padding.
    sources: Vec<Option<usize>>,
    /// The top bit of each field.
    tops: Vec<u64>,
}

impl Fields {
    fn new(groups: &Groups) -> Self {
        let (mut sources, mut tops) = (Vec::new(), Vec::new());
        for members in groups {
            if sources.len() + members.len() > 64 * tops.len() {
                sources.resize(64 * tops.len(), None);
                tops.push(0);
            }
            sources.extend(members.iter().copied().map(Some));
            crate::bits::flip(&mut tops, sources.len() - 1);
        }
        Self { sources, tops }
    }

    fn recode(&self, rows: &Rows) -> Rows {
        let columns = rows.columns();
        let ordered: Vec<_> = self.sources.iter().map(|bit| bit.map_or(&[][..], |bit| columns.row(bit))).collect();
        Rows::transposed(&ordered, rows.len())
    }
}

/// Replaces the worst of the population, the first of equals, with the immigrants. Returns their slots.
pub fn admit(population: &mut Population, immigrants: &Population) -> Vec<usize> {
    if immigrants.len() == 0 {
        return Vec::new();
    }
    let mut slots: Vec<_> = (0..population.len()).collect();
    slots.sort_by_cached_key(|&slot| rank(population.outcomes[slot]));
    slots.truncate(immigrants.len());
    slots.iter().enumerate().for_each(|(immigrant, &slot)| population.replace(slot, immigrants, immigrant));
    slots
}
