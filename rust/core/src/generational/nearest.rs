//! The search of a window for the row nearest to an offspring, by differing bits or by differing groups.

use std::hint::black_box;

use crate::bits::{self, Rows};
use crate::strategy::Groups;

/// Rows compared at a time: one vector of their distances.
const LANES: usize = 8;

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

    /// The first of the residents in `window` that are nearest to `row`. All are recoded.
    #[inline(always)]
    pub fn nearest(&mut self, residents: &Rows, row: &[u64], window: &[u32]) -> usize {
        let least = match row.len() {
            1 => self.scan_short::<1>(residents, row, window),
            2 => self.scan_short::<2>(residents, row, window),
            3 => self.scan_short::<3>(residents, row, window),
            4 => self.scan_short::<4>(residents, row, window),
            _ => scan(window.iter().map(|&slot| residents.row(slot as usize)), row, &self.tops),
        };
        window[least] as usize
    }

    /// Short rows are first copied together, so that one vector holds several. Copies of the first fill the last
    /// vector, so that no slow tail is left.
    #[inline(always)]
    fn scan_short<const WIDTH: usize>(&mut self, residents: &Rows, row: &[u64], window: &[u32]) -> usize {
        self.gathered.resize(window.len().next_multiple_of(LANES) * WIDTH, 0);
        let (gathered, residents) = (self.gathered.as_chunks_mut::<WIDTH>().0, residents.words().as_chunks().0);
        let (vectors, (whole, rest)) = (gathered.as_chunks_mut::<LANES>().0, window.as_chunks::<LANES>());
        if let Some(last) = vectors.get_mut(whole.len()) {
            *last = [residents[window[0] as usize]; LANES];
            last.iter_mut().zip(rest).for_each(|(copy, &slot)| *copy = residents[slot as usize]);
        }
        for (vector, slots) in vectors.iter_mut().zip(whole) {
            for lane in 0..LANES {
                vector[lane] = residents[slots[lane] as usize];
            }
        }
        let (row, tops) = (&row[..WIDTH], &self.tops[..WIDTH]);
        let (mut least, mut places) = ([u64::MAX; LANES], std::array::from_fn::<_, LANES, _>(|lane| lane as u64));
        for vector in vectors {
            for lane in 0..LANES {
                least[lane] = least[lane].min(distance(&vector[lane], row, tops) << 32 | places[lane]);
                places[lane] += LANES as u64;
            }
            // Keeps the compiler from vectorising across turns of this loop instead of within them.
            black_box(());
        }
        least.into_iter().fold(u64::MAX, u64::min) as u32 as usize
    }
}

/// The place in `window` of the first row nearest to `row`.
#[inline(always)]
fn scan<'a>(window: impl Iterator<Item = &'a [u64]>, row: &[u64], tops: &[u64]) -> usize {
    let mut least = u64::MAX;
    for (place, resident) in window.enumerate() {
        least = least.min(distance(resident, row, tops) << 32 | place as u64);
    }
    least as u32 as usize
}

/// The number of fields in which two rows differ.
#[inline(always)]
fn distance(a: &[u64], b: &[u64], tops: &[u64]) -> u64 {
    let mut count = 0;
    for ((a, b), tops) in a.iter().zip(b).zip(tops) {
        let differ = a ^ b;
        // Adding ones to a field's lower bits carries into its top bit, unless they are all zero.
        count += u64::from((((differ & !tops).wrapping_add(!tops) | differ) & tops).count_ones());
    }
    count
}
