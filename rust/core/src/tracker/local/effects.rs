//! What flipping each bit did when it was last tried.

use serde::{Deserialize, Serialize};

use crate::bits;
use crate::tracker::linkage::groups::Bits;
use crate::tracker::shared::Shared;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Effects {
    effects: Vec<f64>,
    /// For each bit, the changes since it was tried.
    ages: Vec<u32>,
}

impl Effects {
    pub fn new(bits: usize) -> Self {
        Self { effects: vec![0.0; bits], ages: vec![0; bits] }
    }

    pub fn of(&self, bit: usize) -> f64 {
        self.effects[bit]
    }

    /// The bit was flipped, so flipping it now would undo that.
    pub fn reverse(&mut self, bit: usize) {
        self.effects[bit] *= -1.0;
    }

    pub fn changed(&mut self) {
        self.ages.iter_mut().for_each(|age| *age = age.saturating_add(1));
    }

    /// Returns whether a change has altered the effect by more than noise, or a mild transform, explains.
    pub fn record(&mut self, bit: usize, effect: f64, followed: bool, noise: f64) -> bool {
        let (effect, before) = (effect.max(f64::MIN), self.effects[bit]);
        self.effects[bit] = if followed { -effect } else { effect };
        std::mem::take(&mut self.ages[bit]) > 0 && (effect - before).abs() > 0.3 * before.abs() + 4.0 * noise
    }

    /// The order in which to try the bits. Those that cost least are the likeliest to gain now, and age makes up
    /// for cost, so that every bit has its turn however short the epochs. One bit of every group comes before the
    /// second of any, as one is enough to show that a group has moved.
    pub fn order(&self, shared: &mut Shared) -> Bits {
        let mut order = shared.random_bits(shared.bits);
        let promise = |bit: usize| self.effects[bit] / f64::from(self.ages[bit].max(1)).powi(2);
        order.sort_by(|&a, &b| promise(b).total_cmp(&promise(a)));
        let mut seen = vec![0; shared.bits];
        let mut ranks = vec![0; shared.bits];
        for &bit in &order {
            let leader = shared.links.group_of(bit).first().map_or(bit, |&leader| leader);
            ranks[bit] = seen[leader] / self.ages[bit].max(1);
            seen[leader] += 1;
        }
        order.sort_by_key(|&bit| ranks[bit]);
        order
    }

    /// A bit that has the given value in `row`, by tournament on its effect.
    pub fn promising(&self, row: &[u64], value: bool, shared: &mut Shared) -> usize {
        let entrants = shared.heavy_tailed(2).min(16);
        let draws = (0..4 * shared.bits).map(|_| shared.random.below(shared.bits));
        let matching = draws.filter(|&bit| bits::get(row, bit) == value).take(entrants);
        matching.max_by(|&a, &b| self.effects[a].total_cmp(&self.effects[b])).unwrap_or(0)
    }
}
