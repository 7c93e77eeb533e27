//! Repairs and improves the best solution by local search, comparing outcomes only.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use super::context::{Context, Request, Source};
use super::descent::Descent;
use super::links::{self, Bits};
use crate::bits;
use crate::outcome::Outcome;
use crate::strategy::Solution;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Phase {
    /// Single bits, then shortcuts, until none improves.
    Descending,
    /// This many more random moves.
    Mutating(usize),
    /// Waits for the outcome of a jump away from home, which has this ticket.
    Kicked(u64),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Climber {
    descent: Option<Descent>,
    phase: Phase,
    /// Where to return to if a kick leads to nothing as good.
    home: Option<Solution>,
    /// The first descent of the epoch has ended.
    repaired: bool,
    /// What flipping each bit last did to the value.
    effects: Vec<f64>,
    /// How often a flip leaves the outcome as it is.
    neutrality: f64,
    gained_at: u64,
    tickets: u64,
}

impl Climber {
    pub fn new(bits: usize) -> Self {
        Self {
            descent: None,
            phase: Phase::Descending,
            home: None,
            repaired: false,
            effects: vec![0.0; bits],
            neutrality: 0.0,
            gained_at: 0,
            tickets: 0,
        }
    }

    pub fn repaired(&self) -> bool {
        self.repaired
    }

    /// From 0 to 1. On a plateau a round without gain proves little, so hope fades only slowly.
    pub fn promise(&self, context: &Context) -> f64 {
        let rounds = (context.clock - self.gained_at.max(context.epoch_start)) as f64 / context.bits as f64;
        (16.0 * self.neutrality).min(1.0) / (1.0 + (rounds / 4.0).powi(3))
    }

    /// One bit of every group comes before the second of any, as one is enough to show that a group has moved.
    /// Among equals, those that cost least last time are the likeliest to gain now.
    fn descend_from(&mut self, centre: Solution, context: &mut Context) {
        let mut order = context.random_bits(context.bits);
        if self.home.is_none() {
            order.sort_by(|&a, &b| self.effects[b].total_cmp(&self.effects[a]));
            order.sort_by_cached_key(|&bit| {
                context.links.group_of(bit).iter().position(|&other| other == bit).unwrap_or(0)
            });
        }
        let singles = order.into_iter().map(|bit| smallvec![bit]);
        let moves = singles.chain(context.links.shortcuts().map(Bits::from_slice)).collect();
        (self.descent, self.phase) = (Some(Descent::new(centre, moves)), Phase::Descending);
    }

    /// Moves to the best solution if another source has found it.
    fn catch_up(&mut self, context: &mut Context) {
        let Some(descent) = &mut self.descent else { return self.descend_from(context.best.clone(), context) };
        let own = self.home.as_ref().unwrap_or(&descent.centre);
        let behind =
            if context.noise.is_some() { own.row != context.best.row } else { own.outcome < context.best.outcome };
        if behind {
            let flips = links::difference(&own.row, &context.best.row);
            (descent.centre, self.home, self.phase) = (context.best.clone(), None, Phase::Descending);
            descent.another_round();
            follow_up(descent, &flips, context);
        }
    }

    fn mutation(&self, centre: &[u64], context: &mut Context) -> Bits {
        let bit = context.random_bit();
        let known = context.links.known.len();
        match context.random.below(8) {
            0 | 1 => smallvec![bit],
            2..5 => smallvec![self.promising(centre, true, context), self.promising(centre, false, context)],
            5 | 6 if known > 0 || !context.links.group_of(bit).is_empty() => {
                let declared = known > 0 && context.random.below(2) == 0;
                let group = if declared {
                    &context.links.known[context.random.below(known)]
                } else {
                    context.links.group_of(bit)
                };
                group.iter().copied().filter(|_| context.random.below(2) == 0).collect()
            }
            _ => {
                let count = context.heavy_tailed(2);
                context.random_bits(count)
            }
        }
    }

    /// A bit that has the given value, by tournament on its effect. A one and a zero make a swap, which keeps
    /// the size of a subset.
    fn promising(&self, centre: &[u64], value: bool, context: &mut Context) -> usize {
        let entrants = context.heavy_tailed(1);
        let draws = (0..context.bits).map(|_| context.random.below(context.bits));
        let matching = draws.filter(|&bit| bits::get(centre, bit) == value).take(entrants);
        matching.max_by(|&a, &b| self.effects[a].total_cmp(&self.effects[b])).unwrap_or(0)
    }
}

/// After a gain, the rest of the same group is the likeliest place for another.
fn follow_up(descent: &mut Descent, flips: &[usize], context: &Context) {
    if let &[bit] = flips
        && let group @ [_, ..] = context.links.group_of(bit)
    {
        group.iter().filter(|&&other| other != bit).for_each(|&other| descent.try_first(smallvec![other]));
        descent.try_first(Bits::from_slice(group));
    }
}

impl Source for Climber {
    fn next(&mut self, context: &mut Context) -> Option<Request> {
        self.catch_up(context);
        self.tickets += 1;
        let promise = self.promise(context);
        let descent = self.descent.as_mut()?;
        if self.phase == Phase::Descending {
            if !descent.settled() {
                return descent.next(self.tickets);
            }
            self.repaired = true;
            if self.home.is_none() && context.random.unit() < promise {
                descent.another_round();
                return descent.next(self.tickets);
            }
            if let Some(home) = self.home.take().filter(|home| home.outcome > descent.centre.outcome) {
                descent.centre = home;
            }
            self.phase = Phase::Mutating(context.bits);
        }
        let centre = descent.centre.clone();
        match self.phase {
            Phase::Mutating(0) if context.noise.is_some() => {
                self.descend_from(centre, context);
                self.descent.as_mut()?.next(self.tickets)
            }
            Phase::Mutating(0) => {
                let count = context.heavy_tailed(3);
                let row = links::flipped(&centre.row, &context.random_bits(count));
                (self.home, self.phase) = (Some(centre), Phase::Kicked(self.tickets));
                Some((row, self.tickets))
            }
            Phase::Mutating(left) => {
                self.phase = Phase::Mutating(left - 1);
                let flips = self.mutation(&centre.row, context);
                Some(self.descent.as_mut()?.make(flips, self.tickets))
            }
            _ => None,
        }
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, context: &mut Context) {
        if self.phase == Phase::Kicked(ticket) {
            return self.descend_from(Solution::new(row, outcome), context);
        }
        let Some(descent) = &mut self.descent else { return };
        // Under noise one draw decides nothing: the referee moves the best, and the climber follows.
        let step = if context.noise.is_some() { descent.close(ticket) } else { descent.take(ticket, row, outcome) };
        let Some(step) = step else { return };
        if let (&[bit], None) = (&step.flips[..], &self.home) {
            let effect = outcome.value - step.from.value;
            self.neutrality += (f64::from(u8::from(outcome == step.from)) - self.neutrality) / 64.0;
            self.effects[bit] = if effect.is_nan() {
                f64::MIN
            } else if step.improved {
                -effect
            } else {
                effect
            };
        }
        if step.improved {
            if self.home.is_none() {
                self.gained_at = context.clock;
            }
            follow_up(descent, &step.flips, context);
            if matches!(self.phase, Phase::Mutating(_)) {
                self.phase = Phase::Descending;
            }
        }
    }

    fn changed(&mut self, _: &mut Context) {
        (self.descent, self.home, self.repaired) = (None, None, false);
    }
}
