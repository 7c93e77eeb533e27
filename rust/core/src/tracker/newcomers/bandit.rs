//! Thompson sampling over the levels of a few variables, whose effects are taken to add up.
//!
//! Each trial informs about all of them, through Bayesian linear regression on one indicator for each level.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Newcomer;
use crate::bits::Row;
use crate::outcome::Outcome;
use crate::random::Random;
use crate::space::Space;
use crate::tracker::shared::Shared;

/// It takes no further variable once it has this many arms, since an update costs their square.
const MOST_ARMS: usize = 128;
/// An effect's prior deviation, in typical steps between values. One too small would end the search early.
const PRIOR: f64 = 2.0;
/// The level may have moved by this many effects.
const LEVEL_PRIOR: f64 = 10.0;
/// A residual counts for at most this many deviations, against outliers.
const CLIP: f64 = 3.0;
/// An arm is out once, even at `BOUND` deviations above its mean, it would gain less than this share of the noise.
const NEGLIGIBLE: f64 = 0.25;
const BOUND: f64 = 2.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bandit {
    /// Gives the values of all other variables.
    base: Row,
    /// Each variable with its arms, and the level of each arm.
    variables: Vec<(usize, Range<usize>)>,
    levels: Vec<u64>,
    /// Of the arms' effects and, last, of the objective's level.
    means: Vec<f64>,
    covariance: Vec<f64>,
    noise: f64,
}

impl Bandit {
    /// Over the first of the `newcomers`.
    pub fn new(newcomers: &[Newcomer], base: Row, shared: &Shared) -> Self {
        let (mut variables, mut levels) = (Vec::new(), Vec::new());
        for newcomer in newcomers {
            let (first, present) = (levels.len(), shared.space.level(&base, newcomer.variable));
            if first < MOST_ARMS {
                levels.push(present);
                levels.extend(newcomer.levels.iter().filter(|&&level| level != present));
                variables.push((newcomer.variable, first..levels.len()));
            }
        }
        let (noise, size) = (shared.noise.unwrap_or(0.0), levels.len() + 1);
        let prior = PRIOR * shared.scale.step().max(noise);
        let (mut means, mut covariance) = (vec![0.0; size], vec![0.0; size * size]);
        covariance.iter_mut().step_by(size + 1).for_each(|variance| *variance = prior.powi(2));
        covariance[size * size - 1] *= LEVEL_PRIOR.powi(2);
        means[size - 1] = if shared.best.outcome.value.is_finite() { shared.best.outcome.value } else { 0.0 };
        // The floor keeps the regression regular where only outliers make the objective noisy.
        Self { base, variables, levels, means, covariance, noise: noise.max(prior / 100.0) }
    }

    pub fn variables(&self) -> usize {
        self.variables.len()
    }

    /// For each of a variable's arms, the mean and deviation of its lead over the arm that seems best.
    fn leads(&self, arms: &Range<usize>) -> impl Iterator<Item = (usize, f64, f64)> {
        let best = arms.clone().rev().max_by(|&a, &b| self.means[a].total_cmp(&self.means[b])).unwrap_or(arms.start);
        let at = |a: usize, b: usize| self.covariance[a * self.means.len() + b];
        let deviation = move |arm| (at(arm, arm) + at(best, best) - 2.0 * at(arm, best)).max(0.0).sqrt();
        arms.clone().map(move |arm| (arm, self.means[arm] - self.means[best], deviation(arm)))
    }

    pub fn decided(&self) -> bool {
        let mut leads = self.variables.iter().flat_map(|(_, arms)| self.leads(arms));
        leads.all(|(_, mean, deviation)| mean + BOUND * deviation <= NEGLIGIBLE * self.noise)
    }

    fn choose(&self, space: &Space, mut deviate: impl FnMut() -> f64) -> Row {
        let mut row = self.base.clone();
        for (variable, arms) in &self.variables {
            let drawn = self.leads(arms).map(|(arm, mean, deviation)| (arm, mean + deviation * deviate()));
            let (arm, _) = drawn.fold((arms.start, f64::NEG_INFINITY), |a, b| if b.1 > a.1 { b } else { a });
            space.set(&mut row, *variable, self.levels[arm]);
        }
        row
    }

    pub fn favourite(&self, space: &Space) -> Row {
        self.choose(space, || 0.0)
    }

    /// The draws are logistic: their tails keep doubtful arms in play for longer than a normal's would.
    pub fn trial(&self, space: &Space, random: &mut Random) -> Row {
        self.choose(space, || libm::log(1.0 / random.unit().max(f64::EPSILON) - 1.0))
    }

    /// A Kalman update. A failed or infeasible trial counts as one deviation worse than expected.
    pub fn learn(&mut self, row: &[u64], outcome: Outcome, space: &Space) {
        let size = self.means.len();
        let played = |(variable, arms): &(usize, Range<usize>)| {
            arms.clone().find(|&arm| self.levels[arm] == space.level(row, *variable))
        };
        let Some(mut arms) = self.variables.iter().map(played).collect::<Option<Vec<_>>>() else { return };
        arms.push(size - 1);
        let sum = |values: &[f64]| arms.iter().map(|&arm| values[arm]).sum::<f64>();
        let gains: Vec<f64> = self.covariance.chunks(size).map(sum).collect();
        let variance = sum(&gains) + self.noise.powi(2);
        if !variance.is_normal() || variance < 0.0 {
            return;
        }
        let residual = if outcome.feasible() { (outcome.value - sum(&self.means)) / variance.sqrt() } else { -1.0 };
        let step = residual.clamp(-CLIP, CLIP) / variance.sqrt();
        for ((mean, line), gain) in self.means.iter_mut().zip(self.covariance.chunks_mut(size)).zip(&gains) {
            *mean += gain * step;
            line.iter_mut().zip(&gains).for_each(|(cell, other)| *cell -= gain * other / variance);
        }
    }
}
