//! Restricted tournament replacement, and the admission of immigrants.

use super::population::Population;
use crate::bits::Rows;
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
    let fields = groups.filter(|groups| groups.iter().any(|group| group.len() > 1)).map(Fields::new);
    let recode = |rows: &Rows| fields.as_ref().map_or_else(|| rows.clone(), |fields| fields.recode(rows));
    let (mut residents, challengers) = (recode(&parents.rows), recode(&offspring.rows));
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
            let slot = nearest(&residents, row, fields.as_ref(), draws.take(window));
            if outcome > outcomes[slot] {
                residents.row_mut(slot).copy_from_slice(row);
                (outcomes[slot], occupants[slot]) = (outcome, Some(child as u32));
            }
        }
        hopeful.peek().is_some()
    })?;
    Ok(occupants)
}

/// The first of the drawn residents that are nearest to `row`.
#[inline]
fn nearest(residents: &Rows, row: &[u64], fields: Option<&Fields>, draws: &[u32]) -> usize {
    // Constant widths unroll the distance, and keep the row in registers.
    macro_rules! by_width {
        ($($width:literal),*) => {
            match (row.len(), fields) {
                $(($width, None) => scan::<$width, false>(residents.words(), row, row, draws),)*
                $(($width, Some(fields)) => scan::<$width, true>(residents.words(), row, &fields.tops, draws),)*
                (_, None) => scan::<0, false>(residents.words(), row, row, draws),
                (_, Some(fields)) => scan::<0, true>(residents.words(), row, &fields.tops, draws),
            }
        };
    }
    by_width!(1, 2, 3, 4)
}

/// A `WIDTH` of zero stands for any. `tops` is read only `BY_FIELD`.
fn scan<const WIDTH: usize, const BY_FIELD: bool>(words: &[u64], row: &[u64], tops: &[u64], draws: &[u32]) -> usize {
    Kernel::best().run(
        #[inline(always)]
        move |_| {
            let width = if WIDTH == 0 { row.len() } else { WIDTH };
            let (row, tops, count) = (&row[..width], &tops[..width], words.len() / width);
            // The distance, and below it the place in the window.
            let mut least = u64::MAX;
            for (place, &draw) in (0..).zip(draws) {
                let start = below(draw, count) * width;
                let mut distance = 0;
                for ((resident, row), &tops) in words[start..start + width].iter().zip(row).zip(tops) {
                    let differ = if BY_FIELD { nonzero_fields(resident ^ row, tops) } else { resident ^ row };
                    distance += u64::from(differ.count_ones());
                }
                least = least.min(distance << 32 | place);
                if distance == 0 {
                    break;
                }
            }
            below(draws[least as u32 as usize], count)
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
    let keys = population.keys();
    slots.select_nth_unstable_by_key(immigrants.len() - 1, |&slot| (keys[slot], slot));
    slots.truncate(immigrants.len());
    slots.sort_unstable();
    slots.iter().enumerate().for_each(|(immigrant, &slot)| population.replace(slot, immigrants, immigrant));
    slots
}
