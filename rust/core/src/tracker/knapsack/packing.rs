//! The 0/1 knapsack problem by depth-first branch and bound, cut off after a fixed effort.

use serde::{Deserialize, Serialize};

const MOST_NODES: usize = 20_000;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Item {
    pub bit: usize,
    pub profit: f64,
    pub weight: f64,
}

/// The indices of a best packing. `items` have positive weights and descend by profit per weight.
pub fn pack(items: &[Item], capacity: f64) -> Vec<usize> {
    let (mut best, mut best_profit) = (Vec::new(), 0.0);
    // The items taken, each with the profit and the room before it.
    let mut taken: Vec<(usize, f64, f64)> = Vec::new();
    let (mut next, mut profit, mut room) = (0, 0.0, capacity);
    for _ in 0..MOST_NODES + items.len() {
        match items.get(next) {
            Some(item) if profit + room * item.profit / item.weight > best_profit => {
                if item.weight <= room {
                    taken.push((next, profit, room));
                    (profit, room) = (profit + item.profit, room - item.weight);
                }
            }
            _ => {
                if profit > best_profit {
                    (best, best_profit) = (taken.iter().map(|&(index, ..)| index).collect(), profit);
                }
                let Some(last) = taken.pop() else { break };
                (next, profit, room) = last;
            }
        }
        next += 1;
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn packs_as_well_as_enumeration() {
        let mut random = Random::new(0);
        for _ in 0..50 {
            let mut items: Vec<Item> =
                (0..10).map(|bit| Item { bit, profit: random.unit(), weight: random.unit() }).collect();
            items.sort_by(|a, b| (b.profit / b.weight).total_cmp(&(a.profit / a.weight)));
            let total = |chosen: &[usize], part: fn(&Item) -> f64| chosen.iter().map(|&i| part(&items[i])).sum::<f64>();
            let subsets = (0..1 << 10).map(|subset| crate::bits::ones(&[subset]).collect::<Vec<_>>());
            let fitting = subsets.filter(|subset| total(subset, |item| item.weight) <= 2.0);
            let best = fitting.max_by(|a, b| total(a, |item| item.profit).total_cmp(&total(b, |item| item.profit)));
            assert_eq!(Some(pack(&items, 2.0)), best);
        }
    }
}
