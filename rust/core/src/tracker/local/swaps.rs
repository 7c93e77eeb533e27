//! Anneals by exchanging ones for zeros, for where a limit on a subset leaves no single flip to make.
//!
//! A flip's effect on the value can be seen even where it breaks the limit, and those effects choose the exchanges.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use crate::estimate::Estimate;
use crate::outcome::Outcome;
use crate::tracker::facts::Limit;
use crate::tracker::linkage::groups::Bits;
use crate::tracker::local::descent::Descent;
use crate::tracker::local::effects::Effects;
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::Claim;
use crate::tracker::shared::Shared;

/// Moves per bit in the shortest cooling.
const COOLING: usize = 6;
/// The highest temperature, as a share of the typical loss.
const HEAT: f64 = 0.4;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Swaps {
    descent: Option<Descent>,
    effects: Effects,
    /// Of the exchanges that lose.
    loss: Estimate,
    /// Coolings in this epoch, and the length and the rest of the present one.
    coolings: usize,
    length: usize,
    left: usize,
}

impl Swaps {
    pub fn new(shared: &Shared) -> Self {
        Self {
            descent: None,
            effects: Effects::new(shared.bits),
            loss: Estimate::default(),
            coolings: 0,
            length: 0,
            left: 0,
        }
    }

    /// The first cooling of an epoch is a repair, and stays cold.
    fn temperature(&self) -> f64 {
        if self.coolings > 1 { HEAT * self.loss.mean * self.left as f64 / self.length as f64 } else { 0.0 }
    }

    /// Mostly one for one; single flips keep the effects fresh, and two for one trades unequal weights.
    fn exchange(&self, centre: &[u64], shared: &mut Shared) -> Bits {
        let values: &[bool] = match shared.random.below(16) {
            0..2 => return smallvec![shared.random_bit()],
            2 => &[false],
            3 => &[true, true, false],
            4 => &[true, false, false],
            _ => &[true, false],
        };
        values.iter().map(|&value| self.effects.promising(centre, value, shared)).collect()
    }
}

impl Proposer for Swaps {
    fn claim(&self, shared: &Shared) -> Claim {
        if !shared.facts.repaired() || shared.facts.model.proven {
            return Claim::IDLE;
        }
        Claim::routine(if shared.scale.constrained() || shared.facts.limit != Limit::Unknown { 4.0 } else { 0.2 })
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        let ticket = shared.ticket();
        if self.left == 0 {
            self.coolings += 1;
            // Lengths follow the ruler sequence, so that every doubling gets the same effort.
            self.length = (COOLING * shared.bits) << self.coolings.trailing_zeros().min(8);
            self.left = self.length;
            let singles = shared.random_bits(shared.bits).into_iter().map(|bit| smallvec![bit]);
            self.descent = Some(Descent::new(shared.best.clone(), singles.collect()));
        }
        self.descent.as_mut()?.next(ticket).or_else(|| {
            self.left -= 1;
            let flips = self.exchange(&self.descent.as_ref()?.centre.row, shared);
            Some(self.descent.as_mut()?.make(flips, ticket))
        })
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        let allowance = -self.temperature() * libm::log(1.0 - shared.random.unit());
        let Some(descent) = &mut self.descent else { return };
        let Some(step) = descent.close(ticket) else { return };
        let (effect, centre) = (outcome.value - step.from.value, descent.centre.outcome);
        let comparable = outcome.violation == step.from.violation && effect.is_finite();
        let acceptable = outcome >= step.from || comparable && step.flips.len() > 1 && -effect < allowance;
        let followed = acceptable && centre == step.from;
        if followed {
            descent.centre.row.copy_from_slice(row);
            descent.centre.outcome = outcome;
        } else if outcome > step.from {
            descent.try_first(step.flips.clone());
        }
        match step.flips[..] {
            [bit] => _ = self.effects.record(bit, effect, followed, 0.0),
            _ if followed => step.flips.iter().for_each(|&bit| self.effects.reverse(bit)),
            // An exchange that falls well short of its promise was chosen on effects that no longer hold.
            [a, b] if comparable && effect < self.effects.of(a) + self.effects.of(b) - self.loss.mean / 2.0 => {
                [a, b].into_iter().for_each(|bit| descent.try_first(smallvec![bit]));
            }
            _ => {}
        }
        if comparable && effect < 0.0 && step.flips.len() == 2 {
            self.loss.add(-effect, 32.0);
        }
    }

    fn changed(&mut self, _: &mut Shared) {
        (self.descent, self.coolings, self.left) = (None, 0, 0);
    }
}
