//! A Gaussian process over variables, context and time, for objectives that are noisy, drift, or allow few evaluations.
//!
//! It works in rounds. A round fits the [`model`] to the history, searches it, and draws up a [`pool`] of points. Until
//! the next round, the pool alone chooses the trials, takes their results and names the recommendation.

mod candidates;
mod challengers;
mod covariance;
mod cycles;
mod derivatives;
mod effort;
mod eviction;
mod features;
mod fit;
mod gram;
mod inputs;
mod jumps;
mod loads;
mod model;
mod moves;
mod outliers;
pub mod pieces;
mod pool;
mod posterior;
mod predictor;
mod reading;
mod regimes;
mod regression;
pub mod retrospect;
mod round;
mod standardization;
mod structure;
mod surface;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use self::challengers::Challengers;
use self::effort::Effort;
use self::model::Model;
use self::pool::{Member, Pool};
use crate::bits::Row;
use crate::error::{Interrupt, Result};
use crate::outcome::Outcome;
use crate::space::Space;
use crate::strategy::Assessment;
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::{Claim, DECISIVE};
use crate::tracker::shared::Shared;

/// Trials that are out, and that the next ones are chosen to differ from.
const MOST_AWAITED: usize = 48;
/// It opens with a point for each ordered variable, up to this many, since one point says nothing of their ranges.
const MOST_OPENING: usize = 7;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Bayesian {
    model: Option<Model>,
    pool: Option<Pool>,
    #[serde(default)]
    challengers: Challengers,
    /// The time of the first observation that it has not read, and the clock when it last read a logged one.
    unread: u64,
    logged_at: Option<u64>,
    /// Trials that are out, oldest first.
    awaited: VecDeque<Row>,
    /// New records and trials since the last round, and whether something else has outdated the pool.
    news: f64,
    trials: usize,
    outdated: bool,
    /// Page's cumulative sum of the squared standard scores.
    unrest: f64,
    effort: Effort,
    /// Points to repeat, each with how many more times.
    repeats: Vec<(Row, usize)>,
    /// Points that did surprisingly well since the last round.
    finds: Vec<Row>,
    /// Trials since the last that only checked the leader.
    explored: usize,
    assessment: Option<Assessment>,
    jump: Option<u64>,
}

fn ordered(space: &Space) -> impl Iterator<Item = usize> {
    (0..space.len()).filter(|&variable| space.domain(variable).ordered)
}

impl Bayesian {
    fn engaged(&self, shared: &Shared) -> bool {
        effort::engaged(self.logged_at, shared)
    }

    fn starved(&self) -> bool {
        self.model.as_ref().is_some_and(Model::starved)
    }

    fn replicates(&self) -> usize {
        if self.alarmed() { 1 } else { self.effort.replicates() }
    }

    /// Whether a point must be evaluated before it is recommended.
    fn cautious(&self, shared: &Shared) -> bool {
        shared.noise.is_none() || self.model.as_ref().is_some_and(|model| model.constraints().next().is_some())
    }

    fn opening(&self, shared: &mut Shared) -> Option<Row> {
        let asked = shared.situation.history.now() as usize + self.awaited.len();
        let early =
            self.pool.is_none() || self.starved() || asked < MOST_OPENING && asked < ordered(&shared.space).count();
        let mut row = early.then(|| shared.random_row())?;
        // Ranges are mostly set around plausible values, so the first of these points lies in their middles.
        if asked <= 1 && self.awaited.is_empty() {
            let space = &shared.space;
            ordered(space).for_each(|variable| space.set(&mut row, variable, space.domain(variable).level_at(0.5)));
            space.canonicalize(&mut row);
        }
        shared.situation.allows(&shared.space, &row).then_some(row)
    }

    fn trial(&mut self, shared: &Shared) -> Option<Row> {
        let (count, cautious, exact) = (self.replicates(), self.cautious(shared), shared.noise.is_none());
        let pool = self.pool.as_mut()?;
        let new = |member: &Member| !exact || !member.asked && shared.cache.outcome_of(&member.row).is_none();
        let unchecked = pool.unchecked_leader(cautious, self.explored).filter(|&leader| new(&pool.members[leader]));
        self.explored = if unchecked.is_some() { 0 } else { self.explored + 1 };
        let index = unchecked.or_else(|| pool.most_informative(count as f64, new))?;
        self.effort.note_trial(pool.noise_ratio(index));
        pool.plan(index, count as f64);
        self.trials += 1;
        self.repeats.push((pool.members[index].row.clone(), count - 1));
        Some(pool.members[index].row.clone())
    }

    fn outdate(&mut self) {
        self.outdated = true;
        self.repeats.clear();
    }
}

impl Proposer for Bayesian {
    fn claim(&self, shared: &Shared) -> Claim {
        match (self.engaged(shared), self.starved()) {
            (true, false) => self.effort.claim(self.alarmed(), shared),
            // Until something succeeds, its random points leave a failing region sooner than a walk does.
            (true, true) if shared.best.outcome.failed() => Claim::routine(DECISIVE / 4.0),
            _ => Claim::IDLE,
        }
    }

    fn needs_no_start(&self) -> bool {
        true
    }

    fn prepare(&mut self, shared: &mut Shared, interrupt: Interrupt) -> Result<()> {
        self.read(shared);
        if self.round_due() { self.round(shared, interrupt) } else { Ok(()) }
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        self.repeats.retain(|&(_, left)| left > 0);
        if let Some((row, left)) = self.repeats.last_mut() {
            *left -= 1;
            return Some((row.clone(), 0));
        }
        let row = self.opening(shared).or_else(|| self.trial(shared))?;
        self.awaited.drain(..(self.awaited.len() + 1).saturating_sub(MOST_AWAITED));
        self.awaited.push_back(row.clone());
        Some((row, 0))
    }

    /// While it is starved it may ask for nothing, but must see when that ends.
    #[inline]
    fn observe(&mut self, _: &[u64], _: Outcome, _: bool, shared: &mut Shared) {
        if self.starved() && self.engaged(shared) {
            self.read(shared);
        }
    }

    fn take(&mut self, _: u64, row: &[u64], _: Outcome, _: &mut Shared) {
        self.awaited.iter().position(|awaited| awaited[..] == *row).and_then(|position| self.awaited.remove(position));
    }

    fn favourite(&mut self, shared: &mut Shared, interrupt: Interrupt) -> Option<Assessment> {
        if shared.noise.is_none() || !self.engaged(shared) {
            self.assessment = None;
            return None;
        }
        self.prepare(shared, interrupt).ok()?;
        let (cautious, pool) = (self.cautious(shared), self.pool.as_ref().filter(|_| !self.starved()));
        self.assessment = pool.and_then(|pool| {
            let held = self.assessment.as_ref().and_then(|held| pool.find(&held.row));
            Some(pool.assess(pool.successor(held, |member| member.verified || !cautious)?))
        });
        // A race cannot compare across contexts.
        self.assessment.clone().filter(|_| self.effort.leads() || !shared.situation.context.is_empty())
    }

    fn noticed_change(&mut self) -> Option<u64> {
        self.jump.take()
    }

    fn situation_changed(&mut self, shared: &mut Shared) {
        if shared.situation.history.since(self.unread).any(|(_, observation)| observation.logged) {
            // A log stands for trials, so the leader that it points to may be checked at once.
            (self.logged_at, self.pool, self.explored) = (Some(shared.clock), None, self.explored.max(1));
        }
        // A context that creeps, as the hour does, is not worth a round at each step.
        let fitted = self.pool.as_ref().zip(self.model.as_ref());
        if !fitted.is_some_and(|(pool, model)| pool.holds_in(&shared.situation, model)) {
            self.outdate();
        }
    }

    fn changed(&mut self, _: &mut Shared) {
        self.outdate();
        self.effort.renew();
        self.awaited.clear();
    }
}
