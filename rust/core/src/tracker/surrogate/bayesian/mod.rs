//! A Gaussian process over variables, context and time, for objectives that are noisy, drift, or allow few evaluations.

#![allow(dead_code)]

mod candidates;
mod covariance;
mod cycles;
mod effort;
mod excursion;
mod features;
mod fit;
mod gram;
mod inputs;
mod jumps;
mod loads;
mod model;
mod moves;
mod outliers;
mod pool;
mod posterior;
mod predictor;
mod regimes;
mod regression;
pub mod retrospect;
mod standardization;
mod structure;
mod surface;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use self::effort::Effort;
use self::excursion::Excursions;
use self::model::Model;
use self::moves::Links;
use self::pool::{Member, Pool};
use self::regression::Jump;
use self::surface::Surface;
use crate::bits::Row;
use crate::error::{Error, Interrupt, NEVER, Result};
use crate::history::Observation;
use crate::outcome::Outcome;
use crate::strategy::Assessment;
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::Claim;
use crate::tracker::shared::Shared;

macro_rules! tune {
    ($name:literal, $default:expr) => {{
        static VALUE: std::sync::LazyLock<f64> = std::sync::LazyLock::new(|| {
            std::env::var(concat!("T_", $name)).map_or($default, |text| text.parse().unwrap())
        });
        *VALUE
    }};
}
pub(crate) use tune;

/// Trials that are out, and that the next ones are chosen to differ from.
const MOST_AWAITED: usize = 48;
/// Trials from one pool.
const MOST_TRIALS: usize = 48;
/// A round is due when one record in this many is new, which holds its cost for each evaluation to the square of their number.
const RECORDS_PER_RESULT: f64 = 28.0;
/// In standard deviations: a value so far above its prediction is repeated.
const SURPRISING: f64 = 3.0;
/// The sum of squared standard scores, less twice their number, at which a jump is looked for at once.
const ALARM: f64 = 12.0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Bayesian {
    model: Option<Model>,
    pool: Option<Pool>,
    /// The time of the first observation that it has not read, and the clock when it last read a logged one.
    unread: u64,
    logged_at: Option<u64>,
    /// Trials that are out, oldest first.
    awaited: VecDeque<Row>,
    /// New records and trials since the last round.
    news: f64,
    trials: usize,
    /// Page's cumulative sum of the squared standard scores.
    unrest: f64,
    effort: Effort,
    excursions: Excursions,
    /// Points to repeat, each with how many more times.
    repeats: Vec<(Row, usize)>,
    /// Points of other proposers that did surprisingly well since the last round.
    finds: Vec<Row>,
    checked_last: bool,
    assessment: Option<Assessment>,
    jump: Option<u64>,
}

impl Bayesian {
    fn replicates(&self) -> usize {
        if self.unrest > ALARM { 1 } else { self.effort.replicates() }
    }

    fn read(&mut self, shared: &mut Shared) {
        let mut model = self
            .model
            .take()
            .unwrap_or_else(|| Model::new(&shared.space, &shared.situation, tune!("capacity", 300.0) as usize));
        model.objective.exact = shared.noise.is_none();
        let history = &shared.situation.history;
        let mut doubted = false;
        for (time, observation) in history.since(self.unread) {
            self.effort.note_evaluation();
            let score = self.weigh(observation, shared);
            doubted |= score.is_some_and(|score| score.abs() > SURPRISING);
            // Once trials are repeated, the many points of other proposers would crowd them out.
            let wanted = !self.effort.fading()
                || self.unrest > ALARM
                || score.is_some()
                || observation.logged
                || observation.outcome.failed();
            if wanted || self.is_find(observation, shared) {
                let before = model.objective.added;
                model.add(time, observation, 16.0 * self.replicates() as f64, &shared.situation);
                self.news += if model.objective.added > before || observation.outcome.failed() {
                    1.0
                } else {
                    0.1 / self.replicates() as f64
                };
            }
        }
        self.unread = history.now();
        model.enter(shared.situation.epoch, self.unread);
        self.model = Some(model);
        if doubted && shared.noise.is_none() && self.unrest > ALARM && !shared.best.outcome.failed() {
            shared.doubts.push(shared.best.clone());
            self.unrest = 0.0;
        }
    }

    /// Holds an observation of a member of the pool against its prediction, and returns the standard score.
    fn weigh(&mut self, observation: &Observation, shared: &Shared) -> Option<f64> {
        let (replicates, situation) = (self.replicates(), &shared.situation);
        let current = observation.epoch == situation.epoch && observation.context == situation.context;
        let pool = self.pool.as_mut().filter(|_| current)?;
        let (index, value) = (pool.find(&observation.row)?, observation.outcome.value);
        pool.verify(index, observation.outcome);
        if !value.is_finite() {
            return Some(0.0);
        }
        let score = pool.score(index, value);
        self.unrest = (self.unrest + (score * score).min(SURPRISING.powi(2)) - 2.0).clamp(0.0, 2.0 * ALARM);
        self.repeats.retain(|&(_, left)| left == 1 || self.unrest <= ALARM);
        if replicates == 1 {
            pool.observe(index, value);
        }
        if score > SURPRISING && shared.noise.is_some() {
            self.is_find(observation, shared);
        }
        Some(score)
    }

    /// Whether a point did so much better than the recommendation that it is now to be evaluated again.
    fn is_find(&mut self, observation: &Observation, shared: &Shared) -> bool {
        let Some(leader) = &self.assessment else { return false };
        let lead =
            shared.situation.net(&shared.space, &observation.row, observation.outcome).value - leader.outcome.value;
        let find = observation.outcome.feasible()
            && lead > tune!("find", 2.5) * shared.noise.unwrap_or(0.0).hypot(leader.error)
            && self.finds.len() < 4
            && !self.finds.contains(&observation.row);
        if find {
            self.finds.push(observation.row.clone());
            self.repeats = vec![(observation.row.clone(), self.replicates().min(4))];
        }
        find
    }

    fn round_due(&self) -> bool {
        let records = self.model.as_ref().map_or(0, |model| model.objective.records.len());
        let interval = self.effort.thrift() * records as f64 / tune!("round", 36.0)
            * if self.unrest > ALARM { tune!("hurry", 0.4) } else { 1.0 };
        let settled = self.excursions.due() && self.news > interval / 2.0;
        let wanted = self.news > interval || self.trials >= MOST_TRIALS || settled;
        records > 0 && (self.pool.is_none() || self.news.is_infinite() || wanted && self.effort.affords_round())
    }

    /// Fits the model, searches it, and draws up a new pool.
    fn round(&mut self, shared: &mut Shared) {
        let Some(model) = &mut self.model else { return };
        let small = |group: &&[usize]| model.inputs.combinations(group) <= structure::LARGEST_TABLE;
        let groups: Vec<Vec<usize>> = shared.links.groups().filter(small).map(<[_]>::to_vec).collect();
        if self.excursions.due() {
            let optimum = model.inputs.point(&shared.best.row, &shared.situation.context, 0);
            self.excursions.turn(&optimum, &model.objective.covariance, &model.inputs, &mut shared.random);
        }
        let posteriors = model.update(&groups, &mut shared.random);
        match &posteriors.jump {
            Some(_) if shared.noise.is_none() => {
                shared.doubts.extend(Some(shared.best.clone()).filter(|best| !best.outcome.failed()))
            }
            Some(Jump::Suspected(witnesses)) => {
                let rows = witnesses.iter().map(|point| model.inputs.row(point));
                self.repeats =
                    rows.filter(|row| shared.situation.allows(&shared.space, row)).map(|row| (row, 1)).collect();
            }
            Some(Jump::Confirmed(time)) => self.jump = Some(*time),
            None => {}
        }
        let (situation, now) = (&shared.situation, shared.situation.history.now());
        let leader = self.pool.as_ref().and_then(|pool| Some(&pool.members[pool.leader(|_| true)?].row));
        let focal = self.pool.as_ref().and_then(|pool| Some(&pool.members[pool.leader(|member| member.in_focus)?].row));
        let held = leader
            .into_iter()
            .chain(focal)
            .chain([&shared.best.row])
            .chain(situation.deployment.as_ref().map(|d| &d.row));
        let known = held.chain(self.assessment.as_ref().map(|a| &a.row)).chain(&self.awaited).chain(&self.finds);
        let known: Vec<_> = known.map(|row| model.inputs.point(row, &situation.context, now)).collect();
        let mut surface = Surface::new(model, &posteriors, situation, &known[0]);
        if posteriors.jump.is_some() {
            self.excursions = Excursions::default();
        }
        surface.focus = self.excursions.focus;
        let typical: f64 = model.objective.covariance.effects.0.iter().map(|term| term.weight.value).sum();
        let terms = model
            .objective
            .covariance
            .effects
            .0
            .iter()
            .filter(|term| term.weight.value * model.inputs.variables() as f64 > 0.05 * typical)
            .filter_map(|term| term.feature.linked())
            .collect();
        let candidates = candidates::choose(known, &Links { groups, terms }, &mut surface, &mut shared.random);
        let mut pool = Pool::new(candidates, &mut surface);
        for row in &self.awaited {
            pool.find(row).into_iter().for_each(|index| pool.plan(index, 1.0));
        }
        for (_, observation) in
            situation.history.since(model.last_jump().max(now.saturating_sub(model::CAPACITY as u64)))
        {
            pool.find(&observation.row).into_iter().for_each(|index| pool.verify(index, observation.outcome));
        }
        if tune!("debug", 0.0) > 0.0
            && situation.history.now() % (tune!("debug", 0.0) as u64) < 11
            && situation.history.now() > 11
        {
            let c = &model.objective.covariance;
            let mut families = std::collections::BTreeMap::new();
            for t in c.effects.0.iter().chain(&c.separation.0) {
                let e: &mut (usize, f64) = families.entry(t.weight.family).or_default();
                e.0 += 1;
                e.1 += t.weight.value;
            }
            eprintln!(
                "t={} r={} {:.3?} {:.3?} inter {:.3} level {:.3} noise {:.4} drift {:?} outliers {} regimes {:.2?} {:.3?}",
                situation.history.now(),
                self.effort.replicates(),
                self.assessment.as_ref().map(|a| (a.outcome.value, a.error)),
                families,
                c.interaction.value,
                c.level.value,
                c.noise.value,
                c.drift.0.iter().map(|t| format!("{:.1e}", t.weight.value)).collect::<Vec<_>>(),
                model.objective.records.iter().filter(|r| r.excess > 0.0).count(),
                model.objective.regimes.0[1..].iter().map(|r| (r.start as u64, r.back, r.kept)).collect::<Vec<_>>(),
                model.objective.standardization
            );
        }
        self.effort.review(model, situation);
        self.unrest = if posteriors.jump.is_some() { 0.0 } else { self.unrest.min(ALARM) };
        self.finds.drain(..self.finds.len().saturating_sub(1));
        (self.pool, self.news, self.trials) = (Some(pool), 0.0, 0);
    }

    /// Whether a point must be evaluated before it is recommended.
    fn cautious(&self, shared: &Shared) -> bool {
        shared.noise.is_none() || self.model.as_ref().is_some_and(|model| model.constraints().next().is_some())
    }
}

impl Proposer for Bayesian {
    fn claim(&self, shared: &Shared) -> Claim {
        if effort::engaged(self.logged_at, shared) && !self.model.as_ref().is_some_and(Model::starved) {
            self.effort.claim(self.unrest > ALARM, shared)
        } else {
            Claim::IDLE
        }
    }

    fn prepare(&mut self, shared: &mut Shared, interrupt: Interrupt) -> Result<()> {
        self.read(shared);
        if self.round_due() {
            if interrupt() {
                return Err(Error::Interrupted);
            }
            self.round(shared);
        }
        Ok(())
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        self.repeats.retain(|&(_, left)| left > 0);
        if let Some((row, left)) = self.repeats.last_mut() {
            *left -= 1;
            return Some((row.clone(), 0));
        }
        let ordered = || (0..shared.space.len()).filter(|&variable| shared.space.domain(variable).ordered).count();
        let now = shared.situation.history.now() + self.awaited.len() as u64;
        if self.pool.is_none()
            || (now as f64) < tune!("opening", 1.0) + tune!("openingordered", 0.8) * ordered().min(8) as f64
        {
            let row = shared.random_row();
            if shared.situation.allows(&shared.space, &row) {
                self.awaited.push_back(row.clone());
                return Some((row, 0));
            }
        }
        let (count, cautious) = (self.replicates(), self.cautious(shared));
        let pool = self.pool.as_mut()?;
        let new =
            |member: &Member| shared.noise.is_some() || !member.asked && shared.cache.outcome_of(&member.row).is_none();
        let unchecked =
            pool.unchecked_leader(cautious).filter(|&leader| !self.checked_last && new(&pool.members[leader]));
        self.checked_last = unchecked.is_some();
        let index = unchecked.or_else(|| {
            let (index, prospect) = pool.most_informative(count as f64, new)?;
            if shared.noise.is_none() {
                self.excursions.note(prospect);
            }
            Some(index)
        })?;
        self.effort.note_trial(pool.noise_ratio(index));
        pool.plan(index, count as f64);
        self.trials += 1;
        let row = pool.members[index].row.clone();
        self.repeats.push((row.clone(), count - 1));
        self.awaited.drain(..(self.awaited.len() + 1).saturating_sub(MOST_AWAITED));
        self.awaited.push_back(row.clone());
        Some((row, 0))
    }

    /// While it is starved it asks for nothing, but must see when that ends.
    fn observe(&mut self, _: &[u64], _: Outcome, _: bool, shared: &mut Shared) {
        if self.model.as_ref().is_some_and(Model::starved) && effort::engaged(self.logged_at, shared) {
            self.read(shared);
        }
    }

    fn take(&mut self, _: u64, row: &[u64], _: Outcome, _: &mut Shared) {
        self.awaited.iter().position(|awaited| awaited[..] == *row).and_then(|position| self.awaited.remove(position));
    }

    fn favourite(&mut self, shared: &mut Shared) -> Option<Assessment> {
        self.assessment = if shared.noise.is_some() && effort::engaged(self.logged_at, shared) {
            self.prepare(shared, NEVER).ok()?;
            let cautious = self.cautious(shared);
            self.pool
                .as_ref()
                .filter(|_| !self.model.as_ref().is_some_and(Model::starved))
                .and_then(|pool| Some(pool.assess(pool.leader(|member| member.verified || !cautious)?)))
        } else {
            None
        };
        self.assessment.clone().filter(|_| self.effort.leads() || !shared.situation.context.is_empty())
    }

    fn noticed_change(&mut self) -> Option<u64> {
        self.jump.take()
    }

    fn situation_changed(&mut self, shared: &mut Shared) {
        if shared.situation.history.since(self.unread).any(|(_, observation)| observation.logged) {
            (self.logged_at, self.pool) = (Some(shared.clock), None);
        }
        // A context that creeps, as the hour does, is not worth a round at each step.
        if !self
            .pool
            .as_ref()
            .zip(self.model.as_ref())
            .is_some_and(|(pool, model)| pool.holds_in(&shared.situation, model))
        {
            (self.news, self.repeats) = (f64::INFINITY, Vec::new());
        }
    }

    fn changed(&mut self, _: &mut Shared) {
        (self.news, self.repeats) = (f64::INFINITY, Vec::new());
        self.effort.renew();
        self.excursions = Excursions::default();
        self.awaited.clear();
    }
}
