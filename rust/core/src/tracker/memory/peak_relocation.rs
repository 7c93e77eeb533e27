//! Per-group memory: after a change, supposes that each group has a shape seen before, with its peak moved.
//!
//! A few evaluations then locate the peak, where a blind search would try every pattern of the group. Where
//! few groups move, one evaluation checks several.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::bits::Row;
use crate::estimate::update_rate;
use crate::outcome::Outcome;
use crate::space::Space;
use crate::tracker::linkage::groups::Bits;
use crate::tracker::memory::group_testing::{GroupTest, Reading};
use crate::tracker::memory::shapes::{Group, Hypothesis};
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::{Claim, URGENT};
use crate::tracker::shared::Shared;
use crate::tracker::surrogate::exact::Snapshot;

/// The most patterns of a group: each is a hypothesis to be checked after every evaluation.
pub const LARGEST_TABLE: usize = 1024;
/// So many single bits are worth pooling however many move, since their sum often tells them apart.
const SMALL_POOL: usize = 4;
/// Beyond this, gains that cancel become likely, and little more is saved.
const LARGEST_POOL: usize = 32;
/// A pool is expected to hold `ln 2` groups that have moved, so that its test is an even bet.
const MOVED_IN_A_POOL: f64 = 0.7;
/// Groups over which the share that stays is taken.
const MEMORY: f64 = 24.0;
/// The supposition is dropped when more groups than this, on balance, have fitted no hypothesis.
const MOST_REFUTED: isize = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Job {
    group: usize,
    /// The shapes and peaks that fit the outcomes so far, likeliest first.
    hypotheses: Vec<Hypothesis>,
    /// The group's pattern in the base, and the one to try.
    here: usize,
    tried: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PeakRelocation {
    groups: Vec<Group>,
    /// They are from a model that was proven in the last epoch, or their own hypotheses have kept fitting.
    current: bool,
    /// The best pattern of every group so far. Groups are independent, so its merit is known without asking.
    base: Row,
    merit: f64,
    unstarted: Vec<usize>,
    ready: VecDeque<GroupTest<Job>>,
    /// Each with its ticket, and the merit of the base when its trial was made from it.
    out: Vec<(u64, f64, GroupTest<Job>)>,
    unconfirmed: bool,
    /// Of the variables in the groups that were located, how many had moved; older changes count less.
    moved: f64,
    located: f64,
    /// How often, lately, a group's peak had stayed where it was.
    staying: f64,
    /// Groups that fitted no hypothesis, less those that did.
    refuted: isize,
}

impl PeakRelocation {
    /// Takes the independent groups of a model, each with its value at every pattern if that is known.
    fn learn(&mut self, tables: Vec<(Bits, Option<Vec<f64>>)>, shared: &Shared) {
        let mut earlier = std::mem::take(&mut self.groups);
        for (variables, table) in tables {
            let index = earlier.binary_search_by_key(&variables[0], |other| other.variables[0]).ok();
            let earlier = index.map(|index| &mut earlier[index]).filter(|earlier| earlier.variables == variables);
            let Some(table) = table else {
                self.groups.extend(earlier.cloned());
                continue;
            };
            let mut group = Group::new(variables, &table, &shared.space);
            earlier.into_iter().for_each(|earlier| group.inherit(earlier, shared.scale.tolerance(shared.space.len())));
            self.groups.push(group);
        }
    }

    fn start(&mut self, shared: &mut Shared) {
        (self.base, self.merit) = (shared.best.row.clone(), shared.scale.merit(shared.best.outcome));
        (self.moved, self.located) = (self.moved / 2.0, self.located / 2.0);
        // Patience is short once the supposition has failed.
        self.refuted = if self.refuted > MOST_REFUTED { MOST_REFUTED } else { 0 };
        self.unstarted = (0..self.groups.len()).collect();
        shared.random.shuffle(&mut self.unstarted);
    }

    fn cancel(&mut self) {
        self.unstarted.clear();
        self.ready.clear();
        self.out.clear();
        self.unconfirmed = false;
    }

    fn busy(&self) -> bool {
        !(self.unstarted.is_empty() && self.ready.is_empty() && self.out.is_empty()) || self.unconfirmed
    }

    fn job(&self, index: usize, space: &Space) -> Job {
        let group = &self.groups[index];
        let here = group.pattern(&self.base, space);
        let mostly_moved = 2.0 * self.moved > self.located;
        let mut peaks: Vec<usize> = (0..group.patterns()).collect();
        peaks.sort_by_cached_key(|&peak| {
            let distance = group.distance(peak, here);
            let distance = if mostly_moved && peak != here { group.variables.len() + 1 - distance } else { distance };
            // A former peak counts as nearer than all but the nearest.
            if group.peaks.contains(&peak) { (2 * distance).min(3) } else { 2 * distance }
        });
        let hypotheses = peaks.iter().flat_map(|&peak| (0..group.shapes()).map(move |shape| (shape, peak))).collect();
        Job { group: index, hypotheses, here, tried: here }
    }

    /// Each job tries its likeliest better pattern, and expects that its group has not changed.
    fn pool(&self, jobs: impl IntoIterator<Item = Job>) -> GroupTest<Job> {
        let aim = |mut job: Job| {
            let (group, here) = (&self.groups[job.group], job.here);
            let better = job.hypotheses.iter().find(|&&hypothesis| group.loss(hypothesis, here) > 0.0);
            job.tried = better.map_or((here + 1) % group.patterns(), |&(_, peak)| peak);
            let expected = group.gain((0, group.peaks[0]), here, job.tried);
            // A single bit whose peak has moved can only have the opposite effect.
            (job, [expected, if group.patterns() == 2 { -expected } else { expected }])
        };
        GroupTest::new(jobs.into_iter().map(aim).collect())
    }

    /// About as many groups as hold one that has moved.
    fn pool_size(&self) -> usize {
        let singles =
            self.unstarted.iter().rev().take(SMALL_POOL).take_while(|&&index| self.groups[index].patterns() == 2);
        ((MOVED_IN_A_POOL / (1.0 - self.staying)) as usize).max(singles.count()).clamp(1, LARGEST_POOL)
    }

    fn judge(&mut self, mut job: Job, gain: f64, tolerance: f64, space: &Space) {
        let group = &self.groups[job.group];
        job.hypotheses.retain(|&hypothesis| (group.gain(hypothesis, job.here, job.tried) - gain).abs() <= tolerance);
        if gain > tolerance {
            group.write(&mut self.base, job.tried, space);
            (job.here, self.merit, self.unconfirmed) = (job.tried, self.merit + gain, true);
        }
        if job.hypotheses.iter().any(|&hypothesis| group.loss(hypothesis, job.here) > tolerance) {
            return self.ready.push_front(self.pool([job]));
        }
        let (fits, distance) = (!job.hypotheses.is_empty(), group.distance(job.here, group.peaks[0]));
        update_rate(&mut self.staying, fits && distance == 0, MEMORY);
        self.refuted += if fits { -1 } else { 1 };
        if fits {
            self.moved += distance as f64;
            self.located += group.variables.len() as f64;
            self.groups[job.group].note_peak(job.here);
        }
    }
}

impl Proposer for PeakRelocation {
    fn claim(&self, shared: &Shared) -> Claim {
        if self.busy() { Claim::urgent(URGENT, shared.patience()) } else { Claim::IDLE }
    }

    fn publish(&self, shared: &mut Shared) {
        shared.facts.relocating = self.busy();
    }

    fn begin(&mut self, shared: &mut Shared) {
        if self.current && shared.noise.is_none() && !shared.scale.is_void(shared.best.outcome) {
            self.start(shared);
        }
    }

    fn recognised(&mut self, _: Option<&Snapshot>, _: &mut Shared) {
        self.cancel();
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        let (ticket, size) = (shared.ticket(), self.pool_size());
        // A small trial lies near the base and shows its gains; a large one hides them.
        let hidden = if self.unstarted.is_empty() { self.out.is_empty() } else { size > SMALL_POOL };
        if hidden && self.ready.is_empty() && std::mem::take(&mut self.unconfirmed) {
            let mut row = self.base.clone();
            shared.space.canonicalize(&mut row);
            return Some((row, ticket));
        }
        let pool = self.ready.pop_front().or_else(|| {
            let chosen = self.unstarted.split_off(self.unstarted.len().saturating_sub(size));
            (!chosen.is_empty()).then(|| self.pool(chosen.into_iter().map(|index| self.job(index, &shared.space))))
        })?;
        let mut row = self.base.clone();
        pool.trial().for_each(|job| self.groups[job.group].write(&mut row, job.tried, &shared.space));
        shared.space.canonicalize(&mut row);
        self.out.push((ticket, self.merit, pool));
        Some((row, ticket))
    }

    fn take(&mut self, ticket: u64, _: &[u64], outcome: Outcome, shared: &mut Shared) {
        let Some(position) = self.out.iter().position(|out| out.0 == ticket) else { return };
        let (_, from, pool) = self.out.swap_remove(position);
        if !shared.scale.merit(outcome).is_finite() || shared.scale.is_void(outcome) {
            // Of groups that were tried together, each gets another try. One alone is left to the model.
            let again: Vec<_> = pool.apart().collect();
            return self.ready.extend(Some(again).filter(|again| again.len() > 1).into_iter().flatten());
        }
        let tolerance = shared.scale.tolerance(self.groups.len());
        for reading in pool.resolve(shared.scale.merit(outcome) - from, tolerance) {
            match reading {
                Reading::Gain(job, gain) => self.judge(job, gain, tolerance, &shared.space),
                Reading::Unresolved(pool) => self.ready.push_front(pool),
            }
        }
        if self.refuted > MOST_REFUTED {
            self.unstarted.clear();
        }
    }

    fn changed(&mut self, shared: &mut Shared) {
        let tables = shared.facts.past_model.as_mut().and_then(|past| past.tables.take());
        self.current = tables.is_some() || self.current && self.refuted <= 0;
        tables.into_iter().for_each(|tables| self.learn(tables, shared));
        self.cancel();
    }
}
