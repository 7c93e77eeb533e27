//! One quantity as a Gaussian process: the observations kept of it, and all that has been fitted to them.

use serde::{Deserialize, Serialize};

use super::covariance::{Covariance, Sum};
use super::gram::Gram;
use super::inputs::{Inputs, Point};
use super::outliers::Outliers;
use super::pieces::{Piece, Pieces};
use super::posterior::Posterior;
use super::regimes::{Regime, Regimes};
use super::standardization::Standardization;
use super::{cycles, eviction, fit, jumps, structure};
use crate::random::Random;
use crate::statistics::quantile;

const MOST_REGIMES: usize = 32;
/// No value counts as further from its regime's median, in units, so that a sentinel cannot spoil the arithmetic.
const FURTHEST: f64 = 30.0;
/// A repeat joins a record if it lies within this many standard deviations of it.
const AGREEMENT: f64 = 4.0;
/// What a regime is taken to keep after a change, until its records say more.
const KEPT_AT_FIRST: f64 = 0.7;
/// The weights take a step when this share of the records is new, and several if most are and it has seen few others.
/// So they do while the records are few, but no fewer than the variables, which they would overfit.
const REFIT_SHARE: f64 = 0.1;
const COLD_STEPS: usize = 6;
const EARLY_STEPS: usize = 4;
const FEW_RECORDS: usize = 50;
/// Records that it takes to choose a transform, and to look for a cycle.
const FEWEST_TO_TRANSFORM: usize = 10;
const FEWEST_FOR_CYCLE: usize = 100;
/// Probes take up to about this many evaluations to show a change.
const FOUND_EARLIER: f64 = 60.0;

/// One observation, or the mean of several of one point.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub id: u64,
    pub point: Point,
    pub value: f64,
    pub count: f64,
    /// Variance on top of the noise, which makes an outlier count for little.
    pub excess: f64,
    /// The share of its variables that it was not measured at, since the space has changed. That too adds variance.
    pub vagueness: f64,
    /// It has not yet been held against a prediction.
    pub fresh: bool,
    /// The variance of its value given all the others, and the mean square of its weight in the comparisons of late.
    #[serde(default)]
    pub uncertainty: f64,
    #[serde(default)]
    pub influence: f64,
}

impl Record {
    /// The variables and the context.
    pub fn place(&self) -> &[f64] {
        &self.point[..self.point.len() - 1]
    }

    pub fn time(&self) -> f64 {
        self.point[self.point.len() - 1]
    }
}

#[derive(Debug)]
pub enum Jump {
    /// With the points whose repeats would show it.
    Suspected(Vec<Point>),
    /// With its time.
    Confirmed(u64),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Regression {
    /// In the order of time.
    pub records: Vec<Record>,
    pub covariance: Covariance,
    pub regimes: Regimes,
    pub standardization: Standardization,
    #[serde(skip)]
    pub gram: Gram,
    capacity: usize,
    /// Records so far.
    pub added: u64,
    /// Its first three distinct values. Wins and losses have only two, neither of which is an outlier.
    distinct: Vec<f64>,
    /// A value far above its prediction is news rather than an outlier.
    pub exact: bool,
    /// The standard deviation that the optimiser's repeats have shown, if it is told. It is set before each round.
    #[serde(skip)]
    pub measured_noise: f64,
    unfitted: usize,
    /// The records that the present regime had when its parent was last chosen.
    compared_at: usize,
    /// The start of the latest jump that it found by itself, until that has been announced or reported.
    found: f64,
    reported: bool,
    /// The time of the latest jump that is certain, and how many it has found since that no repeats bore out.
    pub certain: f64,
    pub unconfirmed: f64,
    /// A change that no regime stands for yet.
    pub announced: Option<f64>,
    pub pieces: Pieces,
}

impl Regression {
    pub fn new(inputs: &Inputs, capacity: usize, pieces: Pieces, steady: bool) -> Self {
        Self {
            records: Vec::new(),
            covariance: Covariance::new(inputs, pieces, steady),
            regimes: Regimes::default(),
            standardization: Standardization::IDENTITY,
            gram: Gram::default(),
            capacity,
            added: 0,
            distinct: Vec::new(),
            exact: false,
            measured_noise: 0.0,
            unfitted: 0,
            compared_at: 0,
            found: f64::NEG_INFINITY,
            reported: true,
            certain: 0.0,
            unconfirmed: 0.0,
            announced: None,
            pieces,
        }
    }

    pub fn two_valued(&self) -> bool {
        self.distinct.len() <= 2
    }

    pub fn outliers(&self) -> Outliers {
        match (self.two_valued() || !self.pieces.has(Piece::Outliers), self.exact) {
            (true, _) => Outliers::None,
            (_, true) => Outliers::Low,
            _ => Outliers::Any,
        }
    }

    /// A record whose repeats agreed is no outlier, unless about as many later ones can speak against it.
    pub fn excess(&self, record: usize, residual: f64, variance: f64) -> f64 {
        let (excess, own) = (self.outliers().excess(residual, variance), &self.records[record]);
        let regime = |other: &Record| self.regimes.at(other.time());
        let later = self.records[record + 1..].iter().take_while(|other| regime(other) == regime(own));
        let repeats = later.filter(|other| other.place() == own.place()).map(|other| other.count);
        if excess > 0.0 && own.count > 1.0 + repeats.sum::<f64>() { 0.0 } else { excess }
    }

    /// Takes a finite value. It joins a record of the same point that is at most `span` older, if the two agree.
    pub fn add(&mut self, point: &[f64], value: f64, span: f64) {
        self.add_vague(point, value, span, 0.0);
    }

    pub fn add_vague(&mut self, point: &[f64], value: f64, span: f64, vagueness: f64) {
        let (time, place) = point.split_last().expect("a point has a time");
        if self.two_valued() && !self.distinct.contains(&value) {
            self.distinct.push(value);
        }
        let earliest = (time - span).max(self.announced.unwrap_or(self.regimes.current().start));
        let apart = |record: &Record| self.standardization.apply(value) - self.standardization.apply(record.value);
        let variance = |record: &Record| self.covariance.noise.value * (1.0 + 1.0 / record.count);
        let agrees =
            |record: &Record| self.two_valued() || apart(record).powi(2) <= AGREEMENT.powi(2) * variance(record);
        let mut recent = self.records.iter().enumerate().rev().take_while(|(_, record)| record.time() >= earliest);
        if let Some((index, _)) = recent.find(|(_, record)| record.point.starts_with(place) && agrees(record)) {
            let record = &mut self.records[index];
            record.count += 1.0;
            record.value += (value - record.value) / record.count;
            record.excess = 0.0;
            return;
        }
        let position = self.records.partition_point(|record| record.time() <= *time);
        let (id, point) = (self.added, point.to_vec());
        self.records
            .insert(position, Record { id, point, value, count: 1.0, vagueness, fresh: true, ..Record::default() });
        (self.added, self.unfitted) = (self.added + 1, self.unfitted + 1);
        if self.records.len() > self.capacity {
            eviction::make_room(self);
        }
    }

    /// The records of each regime.
    pub fn ranges(&self) -> Vec<std::ops::Range<usize>> {
        let first = |regime: &Regime| self.records.partition_point(|record| record.time() < regime.start);
        let ends = self.regimes.0[1..].iter().map(first).chain([self.records.len()]);
        self.regimes.0.iter().zip(ends).map(|(regime, end)| first(regime)..end).collect()
    }

    /// Hears of a change that others have seen. Unless it is the jump that the records have just shown, the next
    /// update starts a regime there, or earlier if the records say so.
    pub fn announce(&mut self, time: f64) {
        if time > self.found + FOUND_EARLIER && self.pieces.has(Piece::Jumps) {
            self.announced.replace(time).into_iter().for_each(|earlier| self.jump(earlier, KEPT_AT_FIRST));
        }
        (self.found, self.reported, self.certain) = (f64::NEG_INFINITY, true, time);
    }

    /// Starts a regime, in place of any that starts later.
    pub fn jump(&mut self, start: f64, kept: f64) {
        self.regimes.0.retain(|regime| regime.start < start);
        self.regimes.0.push(Regime { start, back: 1, kept });
        if self.regimes.0.len() > MOST_REGIMES {
            self.records.drain(..self.ranges()[0].end.min(self.records.len().saturating_sub(1)));
            self.regimes.0.remove(0);
            self.regimes.0[0].start = f64::NEG_INFINITY;
        }
        self.records
            .iter_mut()
            .rev()
            .take_while(|record| record.time() >= start)
            .for_each(|record| record.excess = 0.0);
        self.compared_at = 0;
    }

    /// The records' transformed values around the median of their regime, and those medians.
    pub fn targets(&self, standardization: Standardization) -> (Vec<f64>, Vec<f64>) {
        let mut targets: Vec<f64> = self.records.iter().map(|record| standardization.apply(record.value)).collect();
        let mut median = 0.0;
        let centre = |range: std::ops::Range<usize>| {
            if !range.is_empty() {
                median = quantile(&mut targets[range.clone()].to_vec(), 0.5);
            }
            targets[range].iter_mut().for_each(|target| *target -= median);
            median
        };
        let medians = self.ranges().into_iter().map(centre).collect();
        (targets, medians)
    }

    /// As [`Self::targets`], within the bounds that the arithmetic needs.
    pub fn bounded_targets(&self, standardization: Standardization) -> (Vec<f64>, Vec<f64>) {
        let (targets, medians) = self.targets(standardization);
        (targets.into_iter().map(|target| target.clamp(-FURTHEST, FURTHEST)).collect(), medians)
    }

    /// The transform in the unit that gives the targets a spread of about one.
    pub fn with_unit(&self, mut standardization: Standardization) -> Standardization {
        let mut sizes: Vec<f64> = self.targets(standardization).0.into_iter().map(f64::abs).collect();
        // Where most values are equal, the others set the unit.
        let ties = sizes.iter().filter(|&&size| size == 0.0).count() as f64 / sizes.len() as f64;
        let spread = quantile(&mut sizes, 0.7f64.max((1.0 + ties) / 2.0));
        if spread.is_normal() {
            standardization.unit *= spread;
        }
        standardization
    }

    pub fn transforms(&self) -> Vec<Standardization> {
        let values: Vec<f64> = self.records.iter().map(|record| record.value).collect();
        let free = self.pieces.has(Piece::OutputTransform) && !self.two_valued() && values.len() >= FEWEST_TO_TRANSFORM;
        let shapes =
            if free { Standardization::candidates(&values, self.exact) } else { vec![Standardization::IDENTITY] };
        shapes.into_iter().map(|shape| self.with_unit(shape)).collect()
    }

    /// Has the next update fit all again.
    pub fn start_over(&mut self) {
        (self.unfitted, self.compared_at) = (self.records.len(), 0);
    }

    /// Whether so many records have come at once, as from a log, that the fit says nothing of them.
    pub fn cold(&self) -> bool {
        2 * self.unfitted > self.records.len()
    }

    /// Brings the fit up to date with the records. Returns the posterior, and any news of a jump.
    pub fn update(&mut self, inputs: &Inputs, groups: &[Vec<usize>], random: &mut Random) -> (Posterior, Option<Jump>) {
        if self.cold() {
            self.announced.take().into_iter().for_each(|time| self.jump(time, KEPT_AT_FIRST));
        }
        let size = self.records.len();
        if size <= fit::FEWEST_RECORDS || self.unfitted >= size && self.standardization == Standardization::IDENTITY {
            self.standardization = self.with_unit(Standardization::IDENTITY);
        }
        if self.covariance.set_groups(groups, inputs) {
            self.gram = Gram::default();
        }
        let mut posterior = self.posterior();
        let finding = jumps::examine(self, inputs, &posterior);
        let announced = self.announced.take();
        if let Some(time) = announced {
            let (start, kept) = finding.jump.filter(|&(start, _)| start < time).unwrap_or((time, KEPT_AT_FIRST));
            self.jump(start, kept);
        } else if let Some((start, kept)) = finding.jump {
            self.jump(start, kept);
            (self.found, self.reported, self.unconfirmed) = (start, false, self.unconfirmed + 1.0);
        }
        if self.records.len() < size {
            posterior = self.posterior();
        }
        let present = self.ranges().pop().map_or(0, |range| range.len());
        let comparing = self.regimes.0.len() > 1 && jumps::worth_comparing(present, self.compared_at);
        if comparing {
            if let Some(start) = jumps::redate(self) {
                let earlier = self.regimes.0.pop().expect("there is a regime");
                self.found = if self.found == earlier.start { start } else { self.found };
                self.jump(start, earlier.kept);
            }
            self.compared_at = present;
            jumps::choose_parent(self);
        }
        if comparing || finding.outliers || finding.jump.is_some() || announced.is_some() {
            posterior = Posterior::new(self);
        }
        if size > fit::FEWEST_RECORDS && self.unfitted as f64 >= size as f64 * REFIT_SHARE {
            let steps = if self.cold() && self.added <= 2 * self.capacity as u64 {
                COLD_STEPS
            } else if (inputs.variables()..FEW_RECORDS).contains(&size) {
                EARLY_STEPS
            } else {
                1
            };
            self.unfitted = 0;
            (0..steps).for_each(|_| self.refit(&mut posterior, inputs, random));
            if size > FEWEST_FOR_CYCLE && self.pieces.has(Piece::Cycles) {
                cycles::search(self, &mut posterior, inputs, random);
            }
        }
        let standing = self.regimes.current().start == self.found;
        let news = match finding.jump {
            _ if standing && !self.reported && jumps::borne_out(self) => Some(Jump::Confirmed(self.found as u64)),
            Some(_) if standing => {
                Some(Jump::Suspected(jumps::witnesses(self).map(|record| record.point.clone()).collect()))
            }
            _ => None,
        };
        if let Some(Jump::Confirmed(_)) = news {
            (self.reported, self.certain, self.unconfirmed) = (true, self.found, 0.0);
        }
        (posterior, news)
    }

    fn refit(&mut self, posterior: &mut Posterior, inputs: &Inputs, random: &mut Random) {
        let inverse = posterior.factor.inverse();
        let candidates = if self.pieces.has(Piece::InteractionTerms) {
            structure::shortlist(self, inputs, posterior, &inverse, random)
        } else {
            Sum::default()
        };
        fit::improve(self, inputs, candidates, posterior, &inverse);
        self.gram = Gram::default();
        *posterior = self.posterior();
    }

    pub fn posterior(&mut self) -> Posterior {
        self.gram.follow(&self.records, &self.covariance);
        Posterior::new(self)
    }
}
