//! The joint posterior of some seventy points. Between two rounds of the model, it takes each result by a Kalman
//! update, and chooses the trials.
//!
//! A trial is worth what it tells about the choice between the leader and each alternative. The expected loss from a
//! wrong choice falls with the variance of their difference at a rate of `density(lead / deviation) / deviation`, so the
//! trial is the one that removes most variance, summed at those rates.

use ecga_linalg::Matrix;
use serde::{Deserialize, Serialize};

use super::candidates::Candidates;
use super::features::{LANES, dot};
use super::model::Model;
use super::outliers::Outliers;
use super::standardization::{Prediction, Standardization};
use super::surface::{Limit, Surface, caution};
use crate::bits::Row;
use crate::kernel::Kernel;
use crate::outcome::Outcome;
use crate::situation::{Deployment, Situation};
use crate::statistics::normal_below;
use crate::strategy::Assessment;

/// The squared standard score at which the doubt has fallen to a quarter.
const DOUBTFUL: f64 = 4.5;
/// A trial counts for an alternative by `r * (r + BOLDNESS)`, where `r` is their correlation. The square is the variance
/// removed. The linear part is the knowledge gradient's near a tie, and favours trials that change many variables.
const BOLDNESS: f64 = 1.8;
/// The leader is part of every difference, so it would be repeated more often than pays.
const LEADERS_SHARE: f64 = 0.3;
/// The worth of settling whether a point is feasible, for each unit that it would gain; and the gain of a first feasible one.
const FEASIBILITY: f64 = 10.0;
const FIRST_FEASIBLE: f64 = 100.0;
/// A leader that promises this many deviations of the noise over all that was evaluated is checked at once.
const PROMISING: f64 = 2.5;
/// Until the leader is checked, each trial forgoes its promise. That may add up to this share of the highest stake.
const FORGONE: f64 = 0.3;
/// An exact objective's recommendation must have been evaluated, so a trial's own stake counts this many times more.
const OWN_STAKE: f64 = 10.0;
/// Standard deviations by which a point must lead the recommendation to replace it. That pays where noise is loud.
const HYSTERESIS: f64 = 0.3;
/// The posterior takes the fitted weights for certain. Measured errors are larger than it claims by about this factor.
const UNDERSTATEMENT: f64 = 1.4;
/// A change of context that decorrelates the model by less than this needs no new pool.
const SAME_CONTEXT: f64 = 0.002;

/// Stands in for the normal density at a standard score. Its tails are heavier, since the model may be wrong.
pub fn doubt(score: f64) -> f64 {
    (1.0 + score * score / DOUBTFUL).powi(-2)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Member {
    pub row: Row,
    /// Transformed, as `price` is.
    mean: f64,
    price: f64,
    /// The expected violation, taken with caution.
    pub violation: f64,
    pub feasibility: f64,
    /// The share of the doubt about its feasibility that one evaluation would remove.
    decidable: f64,
    /// The chance that its evaluation does not fail, taken with some caution.
    survival: f64,
    /// Whether it has been evaluated without fault since the last jump.
    pub verified: bool,
    pub asked: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pool {
    pub members: Vec<Member>,
    /// Given the results so far, and given also those that are awaited.
    covariance: Matrix,
    planned: Matrix,
    noise: f64,
    standardization: Standardization,
    /// The variance that the level gains with each evaluation.
    wander: f64,
    /// The variance between a value that comes in and the value at the time that it predicts for.
    staleness: f64,
    exact: bool,
    context: Row,
    deployment: Option<Deployment>,
    slope: f64,
    outliers: Outliers,
    noisy_limits: bool,
}

/// Conditions a covariance on one observation, before which the level has gained a variance of `wander`, and returns the gain of each mean.
fn condition(covariance: &mut Matrix, index: usize, noise: f64, wander: f64) -> Vec<f64> {
    let column: Vec<f64> = covariance.column(index).iter().map(|cell| cell + wander).collect();
    let gains: Vec<f64> = column.iter().map(|cell| cell / (column[index].max(0.0) + noise)).collect();
    Kernel::best().run(
        #[inline(always)]
        |_| {
            for (cells, gain) in covariance.cells_mut().chunks_exact_mut(column.len()).zip(&gains) {
                cells.iter_mut().zip(&column).for_each(|(cell, shared)| *cell += wander - gain * shared);
            }
        },
    );
    gains
}

fn variance_between(covariance: &Matrix, one: usize, other: usize) -> f64 {
    (covariance[(one, one)] + covariance[(other, other)] - 2.0 * covariance[(one, other)]).max(1e-12)
}

impl Pool {
    /// Results come in `lag` evaluations after they were asked for.
    pub fn new(Candidates { points, marginals }: Candidates, surface: &mut Surface, lag: u64) -> Self {
        let member = |(point, &mean): (&Vec<f64>, &f64)| Member {
            row: surface.inputs.row(point),
            mean,
            price: surface.price(point).0,
            violation: 0.0,
            feasibility: 1.0,
            decidable: 0.0,
            survival: 1.0,
            verified: false,
            asked: false,
        };
        let mut members: Vec<Member> = points.iter().zip(&marginals.means).map(member).collect();
        for Limit { constraint, predictor, .. } in &mut surface.limits {
            let (marginals, regression) = (predictor.marginals(&points), &constraint.regression);
            let limit = constraint.bound();
            for (index, member) in members.iter_mut().enumerate() {
                let (mean, variance) = (marginals.means[index], marginals.variance(index));
                let (excess, deviation) = (mean - limit, variance.sqrt().max(1e-9));
                let feasibility = normal_below(-excess / deviation);
                member.violation +=
                    (excess + caution(constraint) * deviation).max(0.0) * regression.standardization.unit;
                member.feasibility *= feasibility;
                if constraint.of_failures() {
                    member.survival =
                        (1.0 - regression.standardization.invert(mean + deviation / 2.0)).clamp(0.01, 1.0);
                }
                member.decidable +=
                    feasibility * (1.0 - feasibility) * variance / (variance + regression.covariance.noise.value);
            }
        }
        let (covariance, regression) =
            (surface.objective.covariance(&points, &marginals), surface.objective.regression);
        Self {
            members,
            planned: covariance.clone(),
            covariance,
            noise: regression.covariance.noise.value,
            standardization: regression.standardization,
            wander: surface.objective.wander(1.0),
            staleness: surface.objective.wander(lag as f64),
            exact: regression.exact,
            context: surface.situation.context.clone(),
            deployment: surface.situation.deployment.clone(),
            slope: surface.slope,
            outliers: regression.outliers(),
            noisy_limits: surface
                .limits
                .iter()
                .any(|limit| limit.constraint.noisy() && !limit.constraint.of_failures()),
        }
    }

    /// Whether its predictions and prices are as good in a situation as in the one it was drawn up for.
    pub fn holds_in(&self, situation: &Situation, model: &Model) -> bool {
        let [then, now] =
            [&self.context, &situation.context].map(|context| model.inputs.point(&self.members[0].row, context, 0));
        let near = model.regressions().all(|regression| regression.covariance.change(&then, &now) < SAME_CONTEXT);
        near && situation.known.is_none() && situation.deployment == self.deployment
    }

    pub fn find(&self, row: &[u64]) -> Option<usize> {
        self.members.iter().position(|member| member.row[..] == *row)
    }

    /// The best of the members that pass a test.
    pub fn leader(&self, eligible: impl Fn(&Member) -> bool) -> Option<usize> {
        self.successor(None, eligible)
    }

    /// As [`Self::leader`], but a member that is `held` gives way only to a lead that is unlikely to be mere chance.
    pub fn successor(&self, held: Option<usize>, eligible: impl Fn(&Member) -> bool) -> Option<usize> {
        let rank = |&index: &usize| {
            let handicap = held.map_or(0.0, |held| HYSTERESIS * variance_between(&self.covariance, index, held).sqrt());
            Outcome::new(self.net(index) - handicap, self.members[index].violation)
        };
        (0..self.members.len()).rev().filter(|&index| eligible(&self.members[index])).max_by_key(rank)
    }

    /// The leader, if it should be evaluated: to verify it, or because it promises more than the noise could hide.
    /// There have been so many `trials` since the last check.
    pub fn unchecked_leader(&self, cautious: bool, trials: usize) -> Option<usize> {
        let leader =
            self.leader(|_| true).filter(|&leader| !self.members[leader].verified && !self.members[leader].asked)?;
        let promise = self.leader(|member| member.verified).map_or(0.0, |rival| self.net(leader) - self.net(rival));
        let highest = || (0..self.members.len()).map(|index| self.stake(index, leader).0).fold(0.0, f64::max);
        let due = || trials > 0 && (promise == 0.0 || promise * trials as f64 >= FORGONE * highest());
        ((cautious || promise > PROMISING * self.noise.sqrt()) && due()).then_some(leader)
    }

    /// The variance of the noise, over that of a member's difference from the leader.
    pub fn noise_ratio(&self, index: usize) -> Option<f64> {
        let leader = self.leader(|_| true).filter(|&leader| leader != index)?;
        Some(self.noise / variance_between(&self.covariance, index, leader))
    }

    /// About what a member may gain on the leader once the planned trials are in, and the deviation of their difference.
    fn stake(&self, index: usize, leader: usize) -> (f64, f64) {
        let deviation = variance_between(&self.planned, index, leader).sqrt();
        let chance = doubt((self.net(index) - self.net(leader)) / deviation) * self.members[index].feasibility;
        (if index == leader { 0.0 } else { chance * deviation }, deviation)
    }

    fn net(&self, index: usize) -> f64 {
        self.members[index].mean - self.members[index].price
    }

    /// A member's expected value less its price, in the objective's units.
    pub fn assess(&self, index: usize) -> Assessment {
        let (member, variance) = (&self.members[index], self.covariance[(index, index)].max(0.0));
        let Prediction { mean, deviation } = self.standardization.restore(member.mean, variance, self.noise);
        let outcome = Outcome::new(mean - member.price / self.slope, member.violation);
        Assessment {
            row: member.row.clone(),
            outcome,
            error: UNDERSTATEMENT * deviation,
            feasibility: member.feasibility,
        }
    }

    /// Takes note of how an evaluation of a member ended. An exact constraint needs no model where it was evaluated.
    pub fn verify(&mut self, index: usize, outcome: Outcome) {
        let member = &mut self.members[index];
        member.verified = outcome.value > f64::NEG_INFINITY && (outcome.feasible() || self.noisy_limits);
        if !outcome.failed() && !self.noisy_limits {
            (member.violation, member.feasibility, member.decidable) =
                (outcome.violation, f64::from(outcome.feasible()), 0.0);
        }
    }

    /// Counts on `count` evaluations of a member.
    pub fn plan(&mut self, index: usize, count: f64) {
        condition(&mut self.planned, index, self.noise / count, self.wander * count);
        self.members[index].asked = true;
    }

    /// A value's difference from its prediction, and the variance of that.
    fn residual(&self, index: usize, value: f64) -> (f64, f64) {
        (
            self.standardization.apply(value) - self.members[index].mean,
            self.covariance[(index, index)].max(0.0) + self.wander + self.staleness + self.noise,
        )
    }

    pub fn score(&self, index: usize, value: f64) -> f64 {
        let (residual, variance) = self.residual(index, value);
        residual / variance.sqrt()
    }

    pub fn observe(&mut self, index: usize, value: f64) {
        if !self.members[index].asked {
            self.plan(index, 1.0);
        }
        let (residual, variance) = self.residual(index, value);
        let excess = self.outliers.excess(residual, variance);
        if (residual * residual + excess).is_finite() {
            let gains = condition(&mut self.covariance, index, self.noise + self.staleness + excess, self.wander);
            self.members.iter_mut().zip(gains).for_each(|(member, gain)| member.mean += gain * residual);
        }
    }

    /// The eligible member that is most worth `count` evaluations.
    pub fn most_informative(&self, count: f64, eligible: impl Fn(&Member) -> bool) -> Option<usize> {
        let (leader, size) = (self.leader(|_| true)?, self.members.len());
        let [mut stakes, mut precisions, mut shares] = [(); 3].map(|()| vec![0.0; size.next_multiple_of(LANES)]);
        for index in 0..size {
            let (stake, deviation) = self.stake(index, leader);
            (stakes[index], precisions[index]) = (stake, 1.0 / deviation);
        }
        let mut best = None;
        Kernel::best().run(
            #[inline(always)]
            |_| {
                for index in (0..size).filter(|&index| eligible(&self.members[index])) {
                    let column = self.planned.column(index);
                    let scale = 1.0 / (column[index].max(0.0) + self.wander + self.noise / count).sqrt();
                    let with_leader = column[leader];
                    for ((share, cell), precision) in shares.iter_mut().zip(column).zip(&precisions) {
                        let correlation = (cell - with_leader).abs() * scale * precision;
                        *share = correlation * (correlation + BOLDNESS);
                    }
                    let own = if self.exact { OWN_STAKE * stakes[index] } else { 0.0 };
                    let worth = self.worth(index, leader, dot(&shares, &stakes) + own);
                    if best.is_none_or(|(most, _)| worth >= most) {
                        best = Some((worth, index));
                    }
                }
            },
        );
        best.map(|(_, index)| index)
    }

    /// Of a trial that tells so much about the objective if it succeeds, and something about its own feasibility.
    fn worth(&self, index: usize, leader: usize, information: f64) -> f64 {
        // Until something is feasible, finding it is all that counts.
        let (member, gain) = (&self.members[index], (self.net(index) - self.net(leader)).max(0.0));
        let prize = if self.members[leader].violation > 0.0 { FIRST_FEASIBLE } else { gain };
        member.survival.powi(2) * information * if index == leader { LEADERS_SHARE } else { 1.0 }
            + if member.asked { 0.0 } else { FEASIBILITY * prize * member.decidable }
    }
}
