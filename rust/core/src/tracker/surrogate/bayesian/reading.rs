//! Takes new observations from the history into the pool and the model, and watches for surprises.

use super::Bayesian;
use super::model::{CAPACITY, Model};
use crate::history::Observation;
use crate::tracker::shared::Shared;

/// In standard deviations. No one result adds more to the unrest, so that an outlier raises no alarm.
const SURPRISING: f64 = 3.0;
/// The unrest falls by this much with each result: twice what a right model's squared score is on average.
const CALMING: f64 = 2.0;
/// The unrest at which a jump is looked for at once: two surprises in a row.
const ALARM: f64 = 12.0;
/// A find beats the recommendation by this many standard deviations. A few are kept, and each is repeated a few times.
const FIND: f64 = 2.5;
const MOST_FINDS: usize = 4;
const MOST_FIND_REPEATS: usize = 4;
/// Repeats share a record if they come within about this many trials, during which little can drift.
const MERGED_TRIALS: usize = 16;
/// What all the repeats of a trial count for as news, beside a new record.
const REPEATS_NEWS: f64 = 0.1;

impl Bayesian {
    /// Whether the latest results were so surprising that there may have been a jump.
    pub(super) fn alarmed(&self) -> bool {
        self.unrest > ALARM
    }

    /// After a round: the unrest is explained if it found a jump, and otherwise needs another surprise to alarm again.
    pub(super) fn calm(&mut self, jumped: bool) {
        self.unrest = if jumped { 0.0 } else { self.unrest.min(ALARM) };
    }

    pub(super) fn read(&mut self, shared: &mut Shared) {
        let situation = &shared.situation;
        let mut model =
            self.model.take().unwrap_or_else(|| Model::new(&shared.space, situation, CAPACITY, shared.pieces));
        model.objective.exact = shared.noise.is_none();
        model.objective.measured_noise = shared.noise.unwrap_or(0.0);
        for (time, observation) in situation.history.since(self.unread) {
            self.effort.note_evaluation();
            let (pooled, failed) = (self.weigh(observation, shared), observation.outcome.failed());
            // Once it fades, the many points of other proposers would crowd its own out.
            let room = !self.effort.fading() || self.alarmed();
            if room || pooled || failed || observation.logged || self.is_find(observation, shared) {
                let (before, replicates) = (model.objective.added, self.replicates());
                model.add(time, observation, (MERGED_TRIALS * replicates) as f64, situation);
                self.news +=
                    if model.objective.added > before || failed { 1.0 } else { REPEATS_NEWS / replicates as f64 };
            }
        }
        self.unread = situation.history.now();
        model.enter(situation.epoch, self.unread);
        self.model = Some(model);
        if self.alarmed() && shared.noise.is_none() {
            self.doubt(shared);
        }
    }

    /// Has a probe say whether an exact objective has changed.
    pub(super) fn doubt(&mut self, shared: &mut Shared) {
        shared.doubts.extend(Some(shared.best.clone()).filter(|best| !best.outcome.failed()));
        self.calm(true);
    }

    /// Holds an observation against its prediction. Returns whether it is of a member of the pool.
    fn weigh(&mut self, observation: &Observation, shared: &Shared) -> bool {
        let (replicates, situation, value) = (self.replicates(), &shared.situation, observation.outcome.value);
        let current = observation.epoch == situation.epoch && observation.context == situation.context;
        let Some(pool) = self.pool.as_mut().filter(|_| current) else { return false };
        let Some(index) = pool.find(&observation.row) else { return false };
        pool.verify(index, observation.outcome);
        if !value.is_finite() {
            return true;
        }
        let score = pool.score(index, value);
        // Repeated trials reach the pool with the next round, which is far cheaper than an update for each.
        if replicates == 1 {
            pool.observe(index, value);
        }
        self.unrest = (self.unrest + (score * score).min(SURPRISING.powi(2)) - CALMING).clamp(0.0, 2.0 * ALARM);
        if self.alarmed() {
            self.repeats.retain(|&(_, left)| left == 1);
        }
        if score > SURPRISING && shared.noise.is_some() {
            self.is_find(observation, shared);
        }
        true
    }

    /// Whether a point did so much better than the recommendation that it is now to be evaluated again.
    fn is_find(&mut self, Observation { row, outcome, .. }: &Observation, shared: &Shared) -> bool {
        let Some(leader) = &self.assessment else { return false };
        let lead = shared.situation.net(&shared.space, row, *outcome).value - leader.outcome.value;
        let clear = outcome.feasible() && lead > FIND * libm::hypot(shared.noise.unwrap_or(0.0), leader.error);
        let find = clear && self.finds.len() < MOST_FINDS && !self.finds.contains(row);
        if find {
            self.finds.push(row.clone());
            self.repeats = vec![(row.clone(), self.replicates().min(MOST_FIND_REPEATS))];
        }
        find
    }
}
