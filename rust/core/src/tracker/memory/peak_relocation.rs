//! Per-group memory: after a change, supposes that each group has a shape seen before, with its peak moved.
//!
//! A few evaluations then locate the peak, where a blind search of the group would take `2^k`. Where few
//! groups move, one evaluation checks several.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::bits::{self, Row};
use crate::estimate::update_rate;
use crate::outcome::Outcome;
use crate::tracker::linkage::groups::Bits;
use crate::tracker::memory::group_testing::{GroupTest, Reading};
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::{Claim, URGENT};
use crate::tracker::shared::Shared;
use crate::tracker::surrogate::exact::Snapshot;

pub const LARGEST_TABLE: usize = 10;
const MOST_SHAPES: usize = 4;
const MOST_PEAKS: usize = 4;
const SMALL_POOL: usize = 4;
const LARGEST_POOL: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Group {
    bits: Bits,
    /// Newest first. Entry `d` is what is lost by flipping the bits `d` of the best pattern.
    shapes: Vec<Vec<f64>>,
    /// Patterns that have been best, newest first.
    peaks: Vec<usize>,
}

impl Group {
    fn pattern(&self, row: &[u64]) -> usize {
        self.bits.iter().enumerate().map(|(place, &bit)| usize::from(bits::get(row, bit)) << place).sum()
    }

    /// The gain from one pattern to another, under a hypothesis.
    fn gain(&self, (shape, peak): (usize, usize), from: usize, to: usize) -> f64 {
        self.shapes[shape][from ^ peak] - self.shapes[shape][to ^ peak]
    }

    fn flip(&self, row: &mut [u64], pattern: usize) {
        bits::ones(&[pattern as u64]).for_each(|place| bits::flip(row, self.bits[place]));
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Job {
    group: usize,
    /// The shapes and peaks that fit the outcomes so far, likeliest first.
    hypotheses: Vec<(usize, usize)>,
    /// The group's pattern in the base, and the one to try.
    here: usize,
    tried: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PeakRelocation {
    groups: Vec<Group>,
    /// The best pattern of every group so far. Groups are independent, so its merit is known without asking.
    base: Row,
    merit: f64,
    unstarted: Vec<usize>,
    ready: VecDeque<GroupTest<Job>>,
    /// Each with its ticket, and the merit of the base when its trial was made from it.
    out: Vec<(u64, f64, GroupTest<Job>)>,
    unconfirmed: bool,
    /// Of the bits in the groups that were located, how many had moved; older changes count less.
    moved: f64,
    located: f64,
    /// How often, lately, a group's peak had stayed where it was.
    staying: f64,
    /// Groups that fitted no hypothesis, less those that did.
    refuted: isize,
}

impl PeakRelocation {
    /// Takes the independent groups of a model, each with its value at every pattern if that is known.
    pub fn learn(&mut self, tables: Vec<(Bits, Option<Vec<f64>>)>, tolerance: f64) {
        let mut earlier = std::mem::take(&mut self.groups);
        for (bits, table) in tables {
            let index = earlier.binary_search_by_key(&bits[0], |other| other.bits[0]).ok();
            let earlier = index.map(|index| &mut earlier[index]).filter(|earlier| earlier.bits == bits);
            let Some(table) = table else {
                self.groups.extend(earlier.cloned());
                continue;
            };
            let peak = (0..table.len()).fold(0, |peak, other| if table[other] > table[peak] { other } else { peak });
            let shape: Vec<f64> = (0..table.len()).map(|flips| table[peak] - table[peak ^ flips]).collect();
            let mut group = Group { bits, shapes: vec![shape], peaks: vec![peak] };
            if let Some(Group { shapes, peaks, .. }) = earlier {
                shapes.retain(|other| other.iter().zip(&group.shapes[0]).any(|(a, b)| (a - b).abs() > tolerance));
                group.shapes.extend(shapes.drain(..).take(MOST_SHAPES - 1));
                group.peaks.extend(peaks.drain(..).filter(|&other| other != peak).take(MOST_PEAKS - 1));
            }
            self.groups.push(group);
        }
    }

    pub fn start(&mut self, shared: &mut Shared) {
        (self.base, self.merit) = (shared.best.row.clone(), shared.scale.merit(shared.best.outcome));
        (self.moved, self.located) = (self.moved / 2.0, self.located / 2.0);
        // Patience is short once the supposition has failed.
        self.refuted = if self.refuted > 2 { 2 } else { 0 };
        self.unstarted = (0..self.groups.len()).collect();
        shared.random.shuffle(&mut self.unstarted);
    }

    pub fn cancel(&mut self) {
        self.unstarted.clear();
        self.ready.clear();
        self.out.clear();
        self.unconfirmed = false;
    }

    pub fn busy(&self) -> bool {
        !(self.unstarted.is_empty() && self.ready.is_empty() && self.out.is_empty()) || self.unconfirmed
    }

    fn job(&self, index: usize) -> Job {
        let group = &self.groups[index];
        let here = group.pattern(&self.base);
        let mostly_moved = 2.0 * self.moved > self.located;
        let mut peaks: Vec<usize> = (0..1 << group.bits.len()).collect();
        peaks.sort_by_key(|&peak| {
            let distance = (peak ^ here).count_ones() as usize;
            let distance = if mostly_moved && peak != here { group.bits.len() + 1 - distance } else { distance };
            // A former peak counts as nearer than all but the nearest.
            if group.peaks.contains(&peak) { (2 * distance).min(3) } else { 2 * distance }
        });
        let hypotheses =
            peaks.iter().flat_map(|&peak| (0..group.shapes.len()).map(move |shape| (shape, peak))).collect();
        Job { group: index, hypotheses, here, tried: here }
    }

    /// Each job tries its likeliest better pattern, and expects that its group has not changed.
    fn pool(&self, jobs: impl IntoIterator<Item = Job>) -> GroupTest<Job> {
        let aim = |mut job: Job| {
            let (group, here) = (&self.groups[job.group], job.here);
            let better = job.hypotheses.iter().find(|&&(shape, peak)| group.shapes[shape][here ^ peak] > 0.0);
            job.tried = better.map_or(here ^ 1, |&(_, peak)| peak);
            let expected = group.gain((0, group.peaks[0]), here, job.tried);
            // A single bit whose peak has moved can only have the opposite effect.
            (job, [expected, if group.bits.len() == 1 { -expected } else { expected }])
        };
        GroupTest::new(jobs.into_iter().map(aim).collect())
    }

    /// About as many groups as hold one that has moved. Single bits are worth pooling however many move.
    fn pool_size(&self) -> usize {
        let singles =
            self.unstarted.iter().rev().take(SMALL_POOL).take_while(|&&index| self.groups[index].bits.len() == 1);
        ((0.7 / (1.0 - self.staying)) as usize).max(singles.count()).clamp(1, LARGEST_POOL)
    }

    fn judge(&mut self, mut job: Job, gain: f64, tolerance: f64) {
        let group = &self.groups[job.group];
        job.hypotheses.retain(|&hypothesis| (group.gain(hypothesis, job.here, job.tried) - gain).abs() <= tolerance);
        if gain > tolerance {
            group.flip(&mut self.base, job.here ^ job.tried);
            (job.here, self.merit, self.unconfirmed) = (job.tried, self.merit + gain, true);
        }
        if job.hypotheses.iter().any(|&(shape, peak)| group.shapes[shape][job.here ^ peak] > tolerance) {
            return self.ready.push_front(self.pool([job]));
        }
        let (fits, distance) = (!job.hypotheses.is_empty(), (job.here ^ group.peaks[0]).count_ones());
        update_rate(&mut self.staying, fits && distance == 0, 24.0);
        self.refuted += if fits { -1 } else { 1 };
        if fits {
            self.moved += f64::from(distance);
            self.located += group.bits.len() as f64;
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
        if shared.facts.model.proven {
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
            return Some((self.base.clone(), ticket));
        }
        let pool = self.ready.pop_front().or_else(|| {
            let chosen = self.unstarted.split_off(self.unstarted.len().saturating_sub(size));
            (!chosen.is_empty()).then(|| self.pool(chosen.into_iter().map(|index| self.job(index))))
        })?;
        let mut row = self.base.clone();
        pool.trial().for_each(|job| self.groups[job.group].flip(&mut row, job.here ^ job.tried));
        self.out.push((ticket, self.merit, pool));
        Some((row, ticket))
    }

    fn take(&mut self, ticket: u64, _: &[u64], outcome: Outcome, shared: &mut Shared) {
        let Some(position) = self.out.iter().position(|out| out.0 == ticket) else { return };
        let (_, from, pool) = self.out.swap_remove(position);
        let tolerance = shared.scale.tolerance(self.groups.len());
        for reading in pool.resolve(shared.scale.merit(outcome) - from, tolerance) {
            match reading {
                Reading::Gain(job, gain) => self.judge(job, gain, tolerance),
                Reading::Unresolved(pool) => self.ready.push_front(pool),
            }
        }
        if self.refuted > 2 {
            self.unstarted.clear();
        }
    }

    fn changed(&mut self, shared: &mut Shared) {
        if let Some(tables) = shared.facts.past_model.as_mut().and_then(|past| past.tables.take()) {
            self.learn(tables, shared.scale.tolerance(shared.bits));
        }
        self.cancel();
    }
}
