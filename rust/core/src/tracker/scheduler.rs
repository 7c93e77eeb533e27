//! The share of the evaluations that each source gets: the tracker's whole policy.

use serde::{Deserialize, Serialize};

use crate::tracker::memory::environments::Prospect;
use crate::tracker::proposers::{PARTS, Part, Proposers};
use crate::tracker::shared::Shared;
use crate::tracker::surrogate::exact::PATIENCE;

/// Claims on the next evaluation: a few that decide much, a repair, and the search that never ends.
const DECISIVE: f64 = 1000.0;
pub const URGENT: f64 = 40.0;
const ROUTINE: f64 = 1.0;
/// Within so few evaluations no model can be relied on to pay.
const INFANCY: u64 = 250;

pub type Claims = [f64; PARTS.len()];

fn only(condition: bool, claim: f64) -> f64 {
    if condition { claim } else { 0.0 }
}

/// From 1, through a half where `effort` is 1, to nothing.
fn fading(effort: f64) -> f64 {
    1.0 / (1.0 + effort.powi(3))
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Scheduler {
    /// What each source is owed, in evaluations.
    credits: Claims,
    /// Each source's share of the latest improvements.
    rewards: Claims,
}

impl Scheduler {
    pub fn reward(&mut self, part: Part) {
        self.rewards.iter_mut().for_each(|reward| *reward *= 0.75);
        self.rewards[part as usize] += 0.25;
    }

    pub fn changed(&mut self) {
        self.credits.fill(0.0);
    }

    /// Shares out one evaluation by the claims, and returns the source that is owed most.
    pub fn choose(&mut self, claims: &Claims) -> Option<Part> {
        let share = 1.0 / claims.iter().sum::<f64>();
        let mut chosen: Option<usize> = None;
        for index in (0..PARTS.len()).filter(|&index| claims[index] > 0.0) {
            self.credits[index] = (self.credits[index] + claims[index] * share).clamp(-1.0, 2.0);
            chosen = chosen.filter(|&other| self.credits[other] >= self.credits[index]).or(Some(index));
        }
        self.credits[chosen?] -= 1.0;
        chosen.map(|index| PARTS[index])
    }

    pub fn claims(&self, proposers: &Proposers, shared: &Shared) -> Claims {
        let Proposers { referee, recall, shift, stroll, frontier, surrogate, climber, prober, .. } = proposers;
        let (exact, constrained) = (shared.noise.is_none(), shared.scale.constrained());
        let awake = surrogate.awake(shared) && proposers.has(Part::Surrogate);
        let modelled = awake && surrogate.proven();
        let budgeted = constrained || frontier.found();
        let (strolling, fatigue) = (stroll.walking(), stroll.fatigue());
        let repaired = climber.repaired() || !proposers.has(Part::Climber) || strolling;
        let age = (shared.clock - shared.epoch_start) as f64 / shared.bits as f64;
        // The model is backed while it learns, and less the longer that takes. It gives way where a limit may rule it
        // out and, if it is slow in coming, to the repair of a change.
        let deferred = budgeted || age < 6.0 && surrogate.debt() > PATIENCE / 4.0;
        let keenness = if deferred && !modelled { ROUTINE } else { URGENT };
        let backing = only(awake && !surrogate.trusted(), keenness * fading(surrogate.debt() / PATIENCE));
        let fallback = only(repaired && !modelled, ROUTINE);
        // Unless a model can soon take over, the walk on a plateau is the best hope, so it tires slowly.
        let persistence = only(!surrogate.trusted() && (!awake || surrogate.dense()), 20.0 / (2.0 + fatigue));
        let explained = modelled || frontier.found();
        // A population needs a long epoch to pay.
        let maturity = (age / 100.0).clamp(0.1, 2.0);

        PARTS.map(|part| {
            let routine = ROUTINE * (1.0 + 2.0 * self.rewards[part as usize]);
            match part {
                _ if !proposers.has(part) => 0.0,
                Part::Referee => only(!exact && referee.busy(shared), if repaired { URGENT / 5.0 } else { URGENT }),
                Part::Recall => recall.prospect().map_or(0.0, |prospect| match prospect {
                    Prospect::Alike => DECISIVE,
                    Prospect::Unknown => URGENT * (0.2 + 8.0 * recall.recurrence()),
                    Prospect::Unlike => ROUTINE,
                }),
                Part::Shift => only(shift.busy(), URGENT),
                _ if shift.busy() => 0.0,
                Part::Stroll if !strolling => 0.0,
                // Under noise it takes over as the prober runs out of separate groups.
                Part::Stroll if !exact => 30.0 * routine * (1.0 - prober.yield_rate()).powi(2),
                Part::Stroll => URGENT * fading(fatigue).max(persistence),
                Part::Frontier if frontier.bisecting() => DECISIVE,
                Part::Frontier if !exact || !frontier.searching(shared) => 0.0,
                Part::Frontier if frontier.found() => URGENT,
                Part::Frontier => fallback * if constrained { 2.0 * URGENT } else { URGENT / 4.0 },
                Part::Surrogate if !awake || !(modelled || repaired) => 0.0,
                Part::Surrogate if fatigue < 1.0 => 0.0,
                Part::Surrogate if surrogate.has_moves() => URGENT,
                Part::Surrogate => backing.max(ROUTINE / 8.0),
                // A model of large groups is slow to measure again, so the climber competes for as long as it gains.
                Part::Climber if modelled && !repaired => routine + 10.0 * URGENT * climber.luck().powi(2),
                Part::Climber if modelled || strolling => routine,
                Part::Climber if !repaired => URGENT,
                Part::Climber if budgeted => routine,
                Part::Climber => 0.3 * routine,
                _ if !repaired => 0.0,
                Part::Kicker if shared.clock < INFANCY && !constrained => 4.0 * URGENT,
                Part::Kicker if !exact => 3.0 * routine,
                Part::Kicker => routine * if explained { 0.2 } else { 1.0 },
                Part::Trader => fallback * routine * if constrained || frontier.limited() { 4.0 } else { 0.2 },
                Part::Prober if awake && !budgeted && surrogate.debt() < PATIENCE => 0.0,
                Part::Prober => fallback * (0.1 + 4.0 * prober.yield_rate().powi(2)),
                Part::Pyramid => routine * if explained { 0.1 } else { maturity },
            }
        })
    }
}
