//! Per-group memory: after a change, supposes that each group has a shape seen before, with its peak moved.
//!
//! A few evaluations then locate the peak, where a blind search of the group would take `2^k`.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::context::{Context, Request, Source};
use super::links::Bits;
use crate::bits::{self, Row};
use crate::outcome::Outcome;

pub const LARGEST_TABLE: usize = 10;
const MOST_SHAPES: usize = 4;
const MOST_PEAKS: usize = 4;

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

    fn flip(&self, row: &mut [u64], pattern: usize) {
        bits::ones(&[pattern as u64]).for_each(|place| bits::flip(row, self.bits[place]));
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Job {
    group: usize,
    /// The shapes and peaks that fit the outcomes so far, likeliest first.
    hypotheses: Vec<(usize, usize)>,
    /// The merit of the base when the trial that is out was made from it.
    from: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Shift {
    groups: Vec<Group>,
    /// The best pattern of every group so far. Groups are independent, so its merit is known without asking.
    base: Row,
    merit: f64,
    unstarted: Vec<usize>,
    ready: VecDeque<Job>,
    out: Vec<Job>,
    unconfirmed: bool,
    /// Of the bits in the groups that were located, how many had moved; older changes count less.
    moved: f64,
    located: f64,
    /// Groups that fitted no hypothesis, less those that did.
    refuted: isize,
}

impl Shift {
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

    pub fn start(&mut self, context: &mut Context) {
        (self.base, self.merit) = (context.best.row.clone(), context.scale.merit(context.best.outcome));
        (self.moved, self.located) = (self.moved / 2.0, self.located / 2.0);
        // Patience is short once the supposition has failed.
        self.refuted = if self.refuted > 2 { 2 } else { 0 };
        self.unstarted = (0..self.groups.len()).collect();
        context.random.shuffle(&mut self.unstarted);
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
        Job { group: index, hypotheses, from: 0.0 }
    }
}

impl Source for Shift {
    fn next(&mut self, _: &mut Context) -> Option<Request> {
        let Some(mut job) = self.ready.pop_front().or_else(|| self.unstarted.pop().map(|index| self.job(index))) else {
            let confirm = self.out.is_empty() && std::mem::take(&mut self.unconfirmed);
            return confirm.then(|| (self.base.clone(), u64::MAX));
        };
        let group = &self.groups[job.group];
        let (here, mut row) = (group.pattern(&self.base), self.base.clone());
        let peak = job
            .hypotheses
            .iter()
            .find(|&&(shape, peak)| group.shapes[shape][here ^ peak] > 0.0)
            .map_or(here ^ 1, |&(_, peak)| peak);
        group.flip(&mut row, here ^ peak);
        job.from = self.merit;
        let ticket = job.group as u64;
        self.out.push(job);
        Some((row, ticket))
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, context: &mut Context) {
        let Some(position) = self.out.iter().position(|job| job.group as u64 == ticket) else { return };
        let mut job = self.out.swap_remove(position);
        let group = &self.groups[job.group];
        let (mut here, tried) = (group.pattern(&self.base), group.pattern(row));
        let (gain, tolerance) = (context.scale.merit(outcome) - job.from, context.scale.tolerance(self.groups.len()));
        job.hypotheses.retain(|&(shape, peak)| {
            let losses = &group.shapes[shape];
            (losses[here ^ peak] - losses[tried ^ peak] - gain).abs() <= tolerance
        });
        if gain > tolerance {
            group.flip(&mut self.base, here ^ tried);
            (here, self.merit, self.unconfirmed) = (tried, self.merit + gain, true);
        }
        match job.hypotheses[..] {
            [] => self.refuted += 1,
            _ if job.hypotheses.iter().any(|&(shape, peak)| group.shapes[shape][here ^ peak] > tolerance) => {
                self.ready.push_front(job)
            }
            _ => {
                self.moved += f64::from((here ^ group.peaks[0]).count_ones());
                self.located += group.bits.len() as f64;
                self.refuted -= 1;
            }
        }
        if self.refuted > 2 {
            self.unstarted.clear();
        }
    }

    fn changed(&mut self, _: &mut Context) {
        self.cancel();
    }
}
