//! The 0/1 knapsack problem by dynamic programming over an expanding core (Pisinger, 1997), within a given effort.
//!
//! From the greedy packing, items on either side of the first that does not fit are added or removed in turn. Only
//! packings that no other dominates, and whose bound beats the best so far, are kept.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Item {
    pub bit: usize,
    pub profit: f64,
    pub weight: f64,
}

impl Item {
    pub fn ratio(&self) -> f64 {
        self.profit / self.weight
    }
}

#[derive(Clone, Copy)]
struct Packing {
    weight: f64,
    profit: f64,
    /// Its last departure from the greedy packing.
    trail: usize,
}

const GREEDY: usize = usize::MAX;
/// The effort suffices for at least this many items of the core.
const LEAST_CORE: usize = 128;

/// Whether each item is in a best packing, or in the best found in about `effort` steps. `items` have positive profits
/// and weights, and descend by ratio.
pub fn pack(items: &[Item], capacity: f64, effort: usize) -> Vec<bool> {
    let (mut start, mut split) = (Packing { weight: 0.0, profit: 0.0, trail: GREEDY }, 0);
    while let Some(item) = items.get(split).filter(|item| start.weight + item.weight <= capacity) {
        (start.weight, start.profit, split) = (start.weight + item.weight, start.profit + item.profit, split + 1);
    }
    // Each departure is an item, and the departure before it.
    let mut trails: Vec<(usize, usize)> = Vec::new();
    let (mut packings, mut merged, mut best) = (vec![start], Vec::new(), start);
    let (mut core, mut spent) = (split..split, 0);
    while !packings.is_empty() && core.len() < items.len() && spent < effort {
        let adding = core.start == 0 || core.end < items.len() && core.len() % 2 == 0;
        core = if adding { core.start..core.end + 1 } else { core.start - 1..core.end };
        let (index, sign) = if adding { (core.end - 1, 1.0) } else { (core.start, -1.0) };
        let (weight, profit) = (sign * items[index].weight, sign * items[index].profit);
        let filling = items.get(core.end).map_or(0.0, Item::ratio);
        let emptying = core.start.checked_sub(1).map_or(f64::INFINITY, |index| items[index].ratio());
        let bound = |packing: &Packing| {
            packing.profit + (capacity - packing.weight) * if packing.weight <= capacity { filling } else { emptying }
        };
        let (mut kept, mut changed, mut top) = (0, 0, f64::NEG_INFINITY);
        while kept < packings.len() || changed < packings.len() {
            let other = packings.get(changed).map(|old| Packing {
                weight: old.weight + weight,
                profit: old.profit + profit,
                ..*old
            });
            let other = other.filter(|other| packings.get(kept).is_none_or(|old| other.weight < old.weight));
            let mut packing = other.unwrap_or_else(|| packings[kept]);
            *(if other.is_some() { &mut changed } else { &mut kept }) += 1;
            let leads = packing.weight <= capacity && packing.profit > best.profit;
            if packing.profit > top && (leads || bound(&packing) > best.profit) {
                if other.is_some() {
                    trails.push((index, packing.trail));
                    packing.trail = trails.len() - 1;
                }
                best = if leads { packing } else { best };
                merged.push(packing);
            }
            top = top.max(packing.profit);
        }
        spent += packings.len();
        // Too many are thinned evenly, which keeps every part of the range of weights.
        let stride = merged.len().div_ceil((effort / LEAST_CORE).max(1)).max(1);
        packings.clear();
        packings.extend(merged.drain(..).step_by(stride));
    }
    let mut chosen: Vec<bool> = (0..items.len()).map(|index| index < split).collect();
    let departures = std::iter::successors(trails.get(best.trail), |&&(_, earlier)| trails.get(earlier));
    departures.for_each(|&(index, _)| chosen[index] ^= true);
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn packs_as_well_as_a_table_over_all_capacities_whatever_the_correlation() {
        let mut random = Random::new(0);
        for trial in 0..60 {
            let item = |bit| {
                let (weight, other) = (1 + random.below(100), 1 + random.below(100));
                Item { bit, weight: weight as f64, profit: [other, weight + 10, weight][trial % 3] as f64 }
            };
            let mut items: Vec<Item> = (0..60).map(item).collect();
            items.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
            let capacity = random.below(3500);
            let mut table = vec![0.0f64; capacity + 1];
            for item in &items {
                for room in (item.weight as usize..=capacity).rev() {
                    table[room] = table[room].max(table[room - item.weight as usize] + item.profit);
                }
            }
            let chosen = items.iter().zip(pack(&items, capacity as f64, 1 << 20)).filter(|(_, chosen)| *chosen);
            let (weight, profit) = chosen.fold((0.0, 0.0), |sum, (item, _)| (sum.0 + item.weight, sum.1 + item.profit));
            assert!(weight <= capacity as f64 && profit == table[capacity], "{trial}");
        }
    }
}
