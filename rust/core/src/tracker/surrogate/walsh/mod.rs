//! Under noise, learns an objective on bits as a sum of small terms by regression on random points, and searches that.
//!
//! A random point tells of every term at once, where a move tells of a few. That takes some thousands of evaluations
//! at first, and after a change a few for each term that has moved.

mod design;
mod expansion;

use serde::{Deserialize, Serialize};

use self::expansion::Expansion;
use crate::bits::Rows;
use crate::estimate::update_rate;
use crate::outcome::Outcome;
use crate::tracker::local::moves::{self, Changes};
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::{Claim, fading};
use crate::tracker::shared::Shared;
use crate::tracker::surrogate::exact::Search;

/// With more bits, an interaction is lost among the effects of the others for longer than the samples reach.
const MOST_BITS: usize = 256;
const MOST_SAMPLES: usize = 4096;
/// It fits again after so many samples at least, once they have grown by a share: one while it learns, one after that.
const REFIT: (usize, f64, f64) = (16, 0.2, 0.5);
/// New terms that cut the residuals by this factor uncover others, so the next fit follows at once.
const PROGRESS: f64 = 0.9;
/// Its routine weight while it learns, which matches that of the walks under noise, and once it has predicted well.
const WEIGHTS: (f64, f64) = (40.0, 8.0);
/// What is always left of that, to notice changes with.
const UPKEEP: f64 = 2.0;
/// The odds with which a model that has predicted well is repaired, for so many samples for each term.
const REPAIR: f64 = 3.0;
const SPARSE_CHANGE: f64 = 0.75;
/// Samples without good predictions that leave a quarter of its weight: for each bit at first, and for each term
/// in a repair.
const PATIENCE: (f64, f64) = (64.0, 3.0);
/// Once it predicts well, its weight is halved after so many times that, when more samples add little.
const PRECISION: f64 = 2.0;
/// A prediction holds within so many standard deviations of the noise. Beyond the second, it is an outlier or a change.
const DEVIATIONS: (f64, f64) = (2.5, 5.0);
/// It is reliable once this share of its predictions hold, over about so many. A fall to the second share is a change.
const RELIABLE: (f64, f64) = (0.9, 0.7);
const MEMORY: f64 = 16.0;
/// Outliers in a row that are a change.
const OUTLIERS: usize = 4;
/// Samples that show whether a change has touched the model.
const CHECKS: usize = REFIT.0;
/// A fit that leaves less than this share of the variance is worth searching, and worth keeping as a prior.
const INFORMED: f64 = 0.5;
/// The model's best point is tried once in so many samples, until it is recommended.
const REMINDER: usize = 12;

const SAMPLE: u64 = 0;
const PREDICTED_GAIN: u64 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Model {
    expansion: Expansion,
    rows: Rows,
    values: Vec<f64>,
    /// The first so many samples are from before a change. They still show the terms, but not the coefficients.
    outdated: usize,
    fit_at: usize,
    /// How often, lately, a prediction has held.
    accuracy: f64,
    reliable: bool,
    /// The latest in a row.
    outliers: usize,
    /// Samples to take at once, since the optimiser has found a change.
    checks: usize,
    /// It has predicted well, in this epoch or a recent one; and the samples since it last did.
    proven: bool,
    spent: f64,
    search: Search,
    /// From the best solution to the model's, and the samples to take before that is tried.
    gain: Changes,
    remind_in: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WalshRegression {
    model: Option<Model>,
}

impl Model {
    fn new(shared: &Shared) -> Self {
        Self {
            expansion: Expansion::new(&shared.space),
            rows: Rows::new(shared.bits),
            values: Vec::new(),
            outdated: 0,
            fit_at: REFIT.0,
            accuracy: 0.0,
            reliable: false,
            outliers: 0,
            checks: 0,
            proven: false,
            spent: 0.0,
            search: Search::default(),
            gain: Changes::new(),
            remind_in: 0,
        }
    }

    fn forget(&mut self, samples: usize, shared: &Shared) {
        let all = std::mem::replace(&mut self.rows, Rows::new(shared.bits));
        all.iter().skip(samples).for_each(|row| self.rows.push(row));
        self.values.drain(..samples);
        self.outdated = self.outdated.saturating_sub(samples);
        self.fit_at = self.values.len() + REFIT.0;
    }

    fn changed(&mut self, shared: &Shared) {
        (self.outdated, self.accuracy, self.reliable, self.outliers) = (self.values.len(), 0.0, false, 0);
        self.gain.clear();
        self.start_afresh(shared);
    }

    /// Drops the outdated samples, if the fit can stand in for them.
    fn start_afresh(&mut self, shared: &Shared) {
        if self.outdated > 0 && (self.proven || self.expansion.unexplained < INFORMED) {
            self.expansion.settle();
            self.forget(self.outdated, shared);
        }
    }

    fn add(&mut self, row: &[u64], value: f64, noise: f64, shared: &mut Shared) {
        let error = (value - self.expansion.polynomial().predict(row)).abs() / noise;
        self.checks = self.checks.saturating_sub(1);
        if self.reliable && error > DEVIATIONS.1 {
            self.outliers += 1;
            if self.outliers == OUTLIERS {
                self.changed(shared);
            }
            return;
        }
        self.outliers = 0;
        update_rate(&mut self.accuracy, error < DEVIATIONS.0, MEMORY);
        self.reliable |= self.accuracy > RELIABLE.0;
        if self.reliable && self.accuracy < RELIABLE.1 {
            self.changed(shared);
        }
        self.spent = if self.reliable { 0.0 } else { self.spent + 1.0 };
        self.proven = self.reliable || self.proven && self.spent < 2.0 * self.patience(shared);
        shared.confirmed = self.reliable;
        self.remind_in = self.remind_in.saturating_sub(1);
        self.rows.push(row);
        self.values.push(value);
        if self.values.len() >= self.fit_at {
            self.fit(noise, shared);
        }
    }

    fn fit(&mut self, noise: f64, shared: &mut Shared) {
        if self.values.len() > MOST_SAMPLES {
            self.forget(self.values.len() - MOST_SAMPLES, shared);
        }
        let before = self.expansion.unexplained;
        let grown = self.expansion.fit(&self.rows, &self.values, noise);
        let share = match self.expansion.unexplained / before {
            _ if self.reliable => REFIT.2,
            progress if grown && progress < PROGRESS => 0.0,
            _ => REFIT.1,
        };
        self.fit_at = self.values.len() + REFIT.0.max((share * self.values.len() as f64) as usize);
        if self.reliable || self.expansion.unexplained < INFORMED {
            self.search.rebase();
            (0..shared.bits).for_each(|bit| self.search.attend(bit));
            let mut found = self.search.near_changes(self.expansion.polynomial(), shared);
            if found.is_empty() && self.reliable {
                found = self.search.anywhere(self.expansion.polynomial(), shared);
            }
            self.gain = found.iter().flatten().map(|literal| (literal.variable, literal.level)).collect();
            self.remind_in = 0;
        }
        self.start_afresh(shared);
    }

    fn patience(&self, shared: &Shared) -> f64 {
        if self.proven { PATIENCE.1 * self.expansion.terms() as f64 } else { PATIENCE.0 * shared.bits as f64 }
    }
}

impl Proposer for WalshRegression {
    fn claim(&self, shared: &Shared) -> Claim {
        let Shared { space, noise, scale, .. } = shared;
        if noise.is_none()
            || !space.is_binary()
            || space.is_conditional()
            || space.len() > MOST_BITS
            || scale.constrained()
        {
            return Claim::IDLE;
        }
        let Some(model) = &self.model else { return Claim::routine(WEIGHTS.0) };
        let patience = model.patience(shared);
        // A change that takes more samples than this has moved most terms, and the walks do as well with it.
        let few = (model.values.len() as f64) < SPARSE_CHANGE * model.expansion.terms() as f64;
        let repairing = !model.reliable && few && model.expansion.unexplained < INFORMED;
        if !model.proven {
            Claim::routine(WEIGHTS.0 * fading(model.spent / patience).powi(2))
        } else if repairing || model.checks > 0 || model.outliers > 0 {
            Claim::at_odds(REPAIR, patience).plus_routine(UPKEEP)
        } else {
            Claim::routine(UPKEEP + WEIGHTS.1 * fading(model.values.len() as f64 / (PRECISION * patience)))
        }
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        let model = self.model.get_or_insert_with(|| Model::new(shared));
        if model.remind_in == 0 {
            model.remind_in = REMINDER;
            let row = moves::applied(&shared.best.row, &model.gain, &shared.space);
            if row != shared.best.row {
                return Some((row, PREDICTED_GAIN));
            }
        }
        Some((shared.random_row(), SAMPLE))
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        let (Some(model), Some(noise), SAMPLE) = (&mut self.model, shared.noise, ticket) else { return };
        if shared.scale.is_void(outcome) || noise == 0.0 {
            model.spent += 1.0;
        } else {
            model.add(row, outcome.value, noise, shared);
        }
    }

    fn changed(&mut self, shared: &mut Shared) {
        // A model that predicts well finds a change by itself, and may have followed this one already.
        self.model
            .iter_mut()
            .filter(|model| !model.proven || !model.reliable && model.values.len() > model.expansion.terms())
            .for_each(|model| model.changed(shared));
        self.model.iter_mut().for_each(|model| model.checks = CHECKS);
    }
}
