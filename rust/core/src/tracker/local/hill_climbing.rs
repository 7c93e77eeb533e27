//! Repairs and improves the best solution by local search, comparing outcomes only.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use crate::bits;
use crate::estimate::update_rate;
use crate::outcome::Outcome;
use crate::tracker::linkage::groups::{self, Bits};
use crate::tracker::local::descent::Descent;
use crate::tracker::local::effects::Effects;
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::{Claim, URGENT};
use crate::tracker::shared::Shared;

/// The largest group whose every pattern is tried after a change.
const LARGEST_ENUMERATED: usize = 6;
/// Rounds' worth of random moves between rounds, at the least; more the longer nothing has been gained.
const MUTATING: usize = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HillClimbing {
    descent: Option<Descent>,
    /// Random moves to make before the next round.
    mutations_left: usize,
    /// The first descent of the epoch has ended.
    repaired: bool,
    effects: Effects,
    /// Groups that a change has touched, each with the number of its patterns still to try.
    touched: Vec<(Bits, usize)>,
    /// How often its latest moves in this epoch gained.
    luck: f64,
    /// When the last request was made, and whether the cache answered it: then small moves may be used up.
    asked_at: u64,
    repeating: bool,
}

impl HillClimbing {
    pub fn new(shared: &Shared) -> Self {
        let (effects, touched) = (Effects::new(shared.bits), Vec::new());
        Self {
            descent: None,
            mutations_left: 0,
            repaired: false,
            effects,
            touched,
            luck: 0.0,
            asked_at: 0,
            repeating: false,
        }
    }

    /// Single bits, then shortcuts.
    fn plan(&self, shared: &mut Shared) -> Vec<Bits> {
        let singles = self.effects.order(shared).into_iter().map(|bit| smallvec![bit]);
        singles.chain(shared.links.shortcuts().map(Bits::from_slice)).collect()
    }

    /// Moves to the best solution if another source has found it.
    fn catch_up(&mut self, shared: &mut Shared) {
        let Some(descent) = &mut self.descent else {
            self.descent = Some(Descent::new(shared.best.clone(), self.plan(shared)));
            return;
        };
        let (own, best) = (&descent.centre, &shared.best);
        if shared.noise.is_some() && own.row != best.row || own.outcome < best.outcome {
            let flips = groups::difference(&own.row, &best.row);
            descent.centre = best.clone();
            if !flips.is_empty() {
                descent.another_round();
                follow_up(descent, &flips, shared);
            }
        }
    }

    /// The next pattern of a touched group, once every move has had a turn.
    fn enumerate(&mut self, ticket: u64) -> Option<Request> {
        let descent = self.descent.as_mut().filter(|descent| descent.between_rounds())?;
        let (group, left) = self.touched.iter_mut().find(|(_, left)| *left > 0)?;
        *left -= 1;
        let differs =
            |&(place, &bit): &(usize, &usize)| bits::get(&[*left as u64], place) != bits::get(&descent.centre.row, bit);
        let flips = group.iter().enumerate().filter(differs).map(|(_, &bit)| bit).collect();
        Some(descent.make(flips, ticket))
    }
}

/// A new pattern for a group, or a few random flips.
fn mutation(shared: &mut Shared) -> Bits {
    let (bit, count) = (shared.random_bit(), shared.heavy_tailed(2));
    let Shared { links, random, .. } = shared;
    let group = match random.below(3) {
        0 if !links.known.is_empty() => &links.known[random.below(links.known.len())],
        0 | 1 => links.group_of(bit),
        _ => &[],
    };
    if group.is_empty() {
        shared.random_bits(count)
    } else {
        group.iter().copied().filter(|_| random.below(2) == 0).collect()
    }
}

/// After a gain, the rest of the same group is the likeliest place for another.
fn follow_up(descent: &mut Descent, flips: &[usize], shared: &Shared) {
    if let &[bit] = flips
        && let group @ [_, ..] = shared.links.group_of(bit)
    {
        group.iter().filter(|&&other| other != bit).for_each(|&other| descent.try_first(smallvec![other]));
        descent.try_first(Bits::from_slice(group));
    }
}

impl Proposer for HillClimbing {
    fn claim(&self, shared: &Shared) -> Claim {
        let facts = &shared.facts;
        match () {
            _ if facts.relocating => Claim::IDLE,
            // A model of large groups is slow to measure again, so climbing competes for as long as it gains.
            _ if facts.model.proven && !facts.repaired() => {
                Claim::urgent(10.0 * URGENT * self.luck.powi(2), shared.patience()).plus_routine(1.0)
            }
            _ if !facts.repaired() => Claim::urgent(URGENT, shared.patience()),
            _ => Claim::routine(if facts.model.proven || facts.walking || shared.limited() { 1.0 } else { 0.3 }),
        }
    }

    fn publish(&self, shared: &mut Shared) {
        shared.facts.descending = !self.repaired;
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        self.catch_up(shared);
        self.asked_at = shared.clock;
        let ticket = shared.ticket();
        if let Some(request) = self.enumerate(ticket).or_else(|| self.descent.as_mut()?.next(ticket)) {
            return Some(request);
        }
        if !self.repaired && !self.descent.as_ref()?.settled() {
            return None;
        }
        self.repaired = true;
        // Rounds go on while they may find something new: on a plateau, under noise, or with new shortcuts.
        if self.mutations_left == 0 {
            let moves = self.plan(shared);
            self.mutations_left =
                (MUTATING * shared.bits).max(if shared.noise.is_some() { 0 } else { shared.stagnation() / 8 });
            self.descent.as_mut()?.replan(moves);
            return self.descent.as_mut()?.next(ticket);
        }
        self.mutations_left -= 1;
        let mut flips = mutation(shared);
        if self.repeating {
            flips.extend([shared.random_bit(), shared.random_bit()]);
        }
        Some(self.descent.as_mut()?.make(flips, ticket))
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        let Some(descent) = &mut self.descent else { return };
        self.repeating = shared.clock == self.asked_at;
        // Under noise one draw decides nothing: the referee moves the best, and the climber follows.
        let step = if shared.noise.is_some() { descent.close(ticket) } else { descent.take(ticket, row, outcome) };
        let Some(step) = step else { return };
        shared.note_move(&step, outcome);
        if let &[bit] = &step.flips[..]
            && self.effects.record(bit, outcome.value - step.from.value, step.improved, shared.noise.unwrap_or(0.0))
            && let group = shared.links.group_of(bit)
            && (3..=LARGEST_ENUMERATED).contains(&group.len())
            && self.touched.iter().all(|(other, _)| other[..] != *group)
        {
            self.touched.push((Bits::from_slice(group), 1 << group.len()));
        }
        update_rate(&mut self.luck, step.improved, 16.0);
        if step.improved {
            follow_up(descent, &step.flips, shared);
        }
    }

    fn changed(&mut self, _: &mut Shared) {
        (self.descent, self.mutations_left, self.repaired, self.luck) = (None, 0, false, 0.0);
        self.effects.changed();
        self.touched.clear();
    }
}
