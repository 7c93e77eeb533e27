//! Remembers earlier environments, and tries their best solutions after a change.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;
use crate::space::Mapping;
use crate::strategy::{Knowledge, Solution};
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::{Claim, DECISIVE};
use crate::tracker::shared::Shared;
use crate::tracker::surrogate::exact::Snapshot;

/// Trying each costs one evaluation after a change.
const MOST_ENVIRONMENTS: usize = 64;
/// In all stored models together: some 15 MB.
const MOST_TERMS: usize = 200_000;
/// The odds for an environment without a model: if none has come back lately, and what each that has adds.
const UNKNOWN_ODDS: (f64, f64) = (0.2, 8.0);
/// Under noise, a value is as it was if it lies within so many standard deviations.
const DEVIATIONS: f64 = 3.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Environment {
    best: Solution,
    model: Option<Snapshot>,
}

/// How likely an environment is to be the present one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Prospect {
    /// Its model mispredicts the present.
    Unlike,
    Unknown,
    /// Its model predicts the first outcome since the change.
    Alike,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    /// Oldest first.
    environments: VecDeque<Environment>,
    /// Indices still to try, the most promising last.
    untried: Vec<(Prospect, usize)>,
    recognised: Option<usize>,
    /// How often, lately, a change brought back an earlier environment.
    recurrence: f64,
}

impl Memory {
    fn remember(&mut self, best: Solution, model: Option<Snapshot>) {
        if let Some(index) = self.recognised.take() {
            let earlier = self.environments.remove(index);
            return self.remember(best, model.or(earlier.and_then(|earlier| earlier.model)));
        }
        self.environments.retain(|other| other.best.row != best.row);
        self.environments.push_back(Environment { best, model });
        self.environments.drain(..self.environments.len().saturating_sub(MOST_ENVIRONMENTS));
        let mut terms = 0;
        for environment in self.environments.iter_mut().rev() {
            terms += environment.model.as_ref().map_or(0, Snapshot::len);
            environment.model.take_if(|_| terms > MOST_TERMS);
        }
    }

    /// Orders the environments by what the first outcome after a change says of them.
    fn plan(&mut self, shared: &mut Shared) {
        let (merit, tolerance) = (shared.scale.merit(shared.best.outcome), shared.scale.tolerance(shared.space.len()));
        let prospect = |model: &Snapshot| {
            if (model.predict(&shared.space, &shared.best.row) - merit).abs() <= tolerance {
                Prospect::Alike
            } else {
                Prospect::Unlike
            }
        };
        let others = self.environments.iter().enumerate().filter(|(_, other)| other.best.row != shared.best.row);
        self.untried =
            others.map(|(index, other)| (other.model.as_ref().map_or(Prospect::Unknown, prospect), index)).collect();
        self.untried.sort_unstable();
    }
}

impl Proposer for Memory {
    /// Takes over the environments of an earlier space.
    fn carry(&mut self, old: &Self, mapping: &Mapping, _: &mut Shared) {
        self.recurrence = old.recurrence;
        for Environment { best, model } in &old.environments {
            let best = Solution { row: mapping.point(&best.row), outcome: best.outcome };
            self.remember(best, model.as_ref().map(|model| model.carried(mapping)));
        }
    }

    fn claim(&self, shared: &Shared) -> Claim {
        match self.untried.last() {
            None => Claim::IDLE,
            Some((Prospect::Alike, _)) => Claim::urgent(DECISIVE, shared.patience()),
            Some((Prospect::Unknown, _)) => {
                Claim::at_odds(UNKNOWN_ODDS.0 + UNKNOWN_ODDS.1 * self.recurrence, shared.patience())
            }
            Some((Prospect::Unlike, _)) => Claim::routine(1.0),
        }
    }

    fn begin(&mut self, shared: &mut Shared) {
        self.plan(shared);
    }

    fn store(&self, knowledge: &mut Knowledge) {
        self.environments.iter().for_each(|environment| knowledge.memory.push(&environment.best.row));
    }

    fn restore(&mut self, knowledge: &Knowledge) {
        knowledge.memory.iter().for_each(|row| self.remember(Solution::new(row, Outcome::FAILED), None));
    }

    fn next(&mut self, _: &mut Shared) -> Option<Request> {
        self.untried.pop().map(|(_, index)| (self.environments[index].best.row.clone(), index as u64))
    }

    fn take(&mut self, ticket: u64, _: &[u64], outcome: Outcome, shared: &mut Shared) {
        let then = self.environments[ticket as usize].best.outcome;
        let tolerance = shared.scale.tolerance(1) + DEVIATIONS * shared.noise.unwrap_or(0.0);
        let same = (outcome.violation - then.violation).abs() <= shared.situation.tolerance.violation
            && (outcome.value - then.value).abs() <= tolerance;
        if same && self.recognised.is_none() && outcome >= shared.best.outcome {
            self.recognised = Some(ticket as usize);
            self.recurrence += 0.5;
            (shared.recognised, shared.confirmed) = (Some(self.environments[ticket as usize].model.clone()), true);
            self.untried.iter_mut().for_each(|(prospect, _)| *prospect = Prospect::Unlike);
        }
    }

    fn changed(&mut self, shared: &mut Shared) {
        let model = shared.facts.past_model.as_ref().filter(|past| past.complete).map(|past| &past.polynomial);
        // Only the settled solution is certain to be of the epoch that has ended.
        let unsettled = shared.settled.as_ref().is_none_or(|settled| settled.row != shared.best.row);
        let bests = shared.settled.iter().chain(unsettled.then_some(&shared.best));
        bests.filter(|best| !best.outcome.failed()).for_each(|best| self.remember(best.clone(), model.cloned()));
        self.untried.clear();
        self.recurrence /= 2.0;
    }
}
