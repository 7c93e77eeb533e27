//! The search of a window for the row nearest to an offspring, by differing bits or by differing groups.

use crate::bits::{self, Rows};
use crate::kernel::below;
use crate::strategy::Groups;

/// An order of the bits in which each group is a field: a run of bits within one word. The distance of two rows in
/// that order is the number of fields in which they differ.
pub struct Metric {
    /// The bit at each position, or None for padding. Empty if each bit is a field, and so stays in its place.
    sources: Vec<Option<usize>>,
    /// The top bit of each field.
    tops: Vec<u64>,
    /// The rows of a window, side by side.
    gathered: Vec<u64>,
}

impl Metric {
    /// Substructural with `groups`, and gene-wise without.
    pub fn new(bits: usize, groups: Option<&Groups>) -> Self {
        let Some(groups) = groups.filter(|groups| groups.iter().any(|group| group.len() > 1)) else {
            return Self { sources: Vec::new(), tops: vec![u64::MAX; bits::words_for(bits)], gathered: Vec::new() };
        };
        let (mut sources, mut tops) = (Vec::new(), Vec::new());
        for members in groups {
            if sources.len() + members.len() > 64 * tops.len() {
                sources.resize(64 * tops.len(), None);
                tops.push(0);
            }
            sources.extend(members.iter().copied().map(Some));
            bits::flip(&mut tops, sources.len() - 1);
        }
        Self { sources, tops, gathered: Vec::new() }
    }

    /// The rows with their bits in this order.
    pub fn recode(&self, rows: &Rows) -> Rows {
        if self.sources.is_empty() {
            return rows.clone();
        }
        let columns = rows.columns();
        let ordered: Vec<_> = self.sources.iter().map(|bit| bit.map_or(&[][..], |bit| columns.row(bit))).collect();
        Rows::transposed(&ordered, rows.len())
    }

    /// The first of the drawn of `count` residents that are nearest to `row`. All are recoded.
    #[inline(always)]
    pub fn nearest(&mut self, residents: &Rows, count: usize, row: &[u64], draws: &[u32]) -> usize {
        let least = match row.len() {
            1 => self.scan_short::<1>(residents, row, draws),
            2 => self.scan_short::<2>(residents, row, draws),
            3 => self.scan_short::<3>(residents, row, draws),
            4 => self.scan_short::<4>(residents, row, draws),
            _ => scan(draws.iter().map(|&draw| residents.row(below(draw, count))), row, &self.tops),
        };
        below(draws[least], count)
    }

    /// Short rows are first copied together, so that one vector holds several.
    #[inline(always)]
    fn scan_short<const WIDTH: usize>(&mut self, residents: &Rows, row: &[u64], draws: &[u32]) -> usize {
        self.gathered.resize(draws.len() * WIDTH, 0);
        let (gathered, residents) = (self.gathered.as_chunks_mut::<WIDTH>().0, residents.words().as_chunks().0);
        for (copy, &draw) in gathered.iter_mut().zip(draws) {
            *copy = residents[below(draw, residents.len())];
        }
        scan(gathered.iter().map(|resident| &resident[..]), &row[..WIDTH], &self.tops[..WIDTH])
    }
}

/// The place in `window` of the first row nearest to `row`.
#[inline(always)]
fn scan<'a>(window: impl Iterator<Item = &'a [u64]>, row: &[u64], tops: &[u64]) -> usize {
    let mut least = u64::MAX;
    for (place, resident) in window.enumerate() {
        let mut distance = 0;
        for ((resident, row), tops) in resident.iter().zip(row).zip(tops) {
            let differ = resident ^ row;
            // Adding ones to a field's lower bits carries into its top bit, unless they are all zero.
            distance += u64::from((((differ & !tops).wrapping_add(!tops) | differ) & tops).count_ones());
        }
        least = least.min(distance << 32 | place as u64);
    }
    least as u32 as usize
}
