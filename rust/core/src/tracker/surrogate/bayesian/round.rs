//! A round: fits the model, searches it, and draws up a new pool.

use super::model::CAPACITY;
use super::moves::Links;
use super::pool::Pool;
use super::regression::Jump;
use super::surface::Surface;
use super::{Bayesian, candidates, eviction, structure};
use crate::bits::Row;
use crate::error::{Error, Interrupt, Result};
use crate::tracker::shared::Shared;

/// A round is due when one record in this many is new, which holds the cost of an evaluation below half a millisecond.
const RECORDS_PER_RESULT: f64 = 40.0;
/// The share of that interval after which a round comes if a jump is suspected.
const HURRIED: f64 = 0.4;
/// A pool has no more trials worth making.
const MOST_TRIALS: usize = 40;

impl Bayesian {
    pub(super) fn round_due(&self) -> bool {
        let records = self.model.as_ref().map_or(0, |model| model.objective.records.len());
        let hurry = if self.alarmed() { HURRIED } else { 1.0 };
        let wanted = self.news > hurry * self.effort.thrift() * records as f64 / RECORDS_PER_RESULT
            || self.trials >= MOST_TRIALS;
        records > 0 && (self.pool.is_none() || self.outdated || wanted && self.effort.affords_round())
    }

    /// The points that the next pool must hold, the leader first.
    fn known<'a>(&'a self, shared: &'a Shared) -> impl Iterator<Item = &'a Row> {
        let leader = self.pool.as_ref().and_then(|pool| Some(&pool.members[pool.leader(|_| true)?].row));
        let held = [Some(&shared.best.row), shared.situation.deployment.as_ref().map(|deployment| &deployment.row)];
        let held = [leader]
            .into_iter()
            .chain(held)
            .chain([self.assessment.as_ref().map(|assessment| &assessment.row)])
            .flatten();
        held.chain(&self.awaited).chain(&self.finds)
    }

    pub(super) fn round(&mut self, shared: &mut Shared, interrupt: Interrupt) -> Result<()> {
        let Some(mut model) = self.model.take() else { return Ok(()) };
        let small = |group: &&[usize]| model.inputs.combinations(group) <= structure::LARGEST_TABLE;
        let groups: Vec<Vec<usize>> = shared.links.groups().filter(small).map(<[_]>::to_vec).collect();
        let Ok(posteriors) = model.update(&groups, &mut shared.random, interrupt) else {
            self.model = Some(model);
            return Err(Error::Interrupted);
        };
        match &posteriors.jump {
            Some(_) if shared.noise.is_none() => self.doubt(shared),
            Some(Jump::Suspected(witnesses)) => {
                let rows = witnesses.iter().map(|point| model.inputs.row(point));
                self.repeats =
                    rows.filter(|row| shared.situation.allows(&shared.space, row)).map(|row| (row, 1)).collect();
            }
            Some(Jump::Confirmed(time)) => self.jump = Some(*time),
            None => {}
        }
        let (situation, now) = (&shared.situation, shared.situation.history.now());
        // The world has moved on by the trials that are out, so that is the time to predict for.
        let lag = self.awaited.len() as u64;
        let point = |row: &Row| model.inputs.point(row, &situation.context, now + lag);
        let known: Vec<_> = self.known(shared).map(point).collect();
        let mut surface = Surface::new(&model, &posteriors, situation, &known[0]);
        let links = Links { groups, terms: model.objective.covariance.links(&model.inputs) };
        let candidates = candidates::choose(known, &links, &mut self.challengers, &mut surface, &mut shared.random);
        let influences = eviction::influences(&candidates.marginals, &posteriors.objective, &mut shared.random);
        let mut pool = Pool::new(candidates, &mut surface, lag);
        eviction::credit(&mut model.objective.records, &influences);
        for row in &self.awaited {
            pool.find(row).into_iter().for_each(|index| pool.plan(index, 1.0));
        }
        for (_, observation) in situation.history.since(model.last_jump().max(now.saturating_sub(CAPACITY as u64))) {
            pool.find(&observation.row).into_iter().for_each(|index| pool.verify(index, observation.outcome));
        }
        self.effort.review(&model, situation);
        self.calm(posteriors.jump.is_some());
        self.finds.drain(..self.finds.len().saturating_sub(1));
        (self.model, self.pool, self.news, self.trials, self.outdated) = (Some(model), Some(pool), 0.0, 0, false);
        Ok(())
    }
}
