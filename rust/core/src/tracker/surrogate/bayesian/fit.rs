//! One step of all the hyperparameters toward their most probable values.
//!
//! For a weight `w`, the slope of the log marginal likelihood in `ln w` is half of `explained - expected`, where
//! `explained = a' (dK/d ln w) a` and `expected = tr(K^-1 dK/d ln w)` (Rasmussen and Williams 2006, equation 5.9). Their
//! mean stands in for the curvature, as in MacKay's (1992) fixed point, so there is no step size.

use ecga_linalg::{Matrix, View};

use super::covariance::{Family, Sum, Weight};
use super::features::{Feature, LANES, dot};
use super::gram::Column;
use super::inputs::Inputs;
use super::posterior::Posterior;
use super::regression::Regression;
use super::{loads, outliers, structure};
use crate::kernel::Kernel;

/// With no more records than this, the prior's medians stand.
pub const FEWEST_RECORDS: usize = 4;
/// A weight stays within this factor of its prior's median, which keeps the covariance well conditioned.
const FLOOR: f64 = 1e-5;
const CEILING: f64 = 1e4;
/// Steps are shortened by this factor, since all the weights move at once.
const DAMPING: f64 = 1.2;
/// In the logarithm of a weight.
const LONGEST_STEP: f64 = 1.2;

#[derive(Debug, Clone, Copy, Default)]
pub struct Evidence {
    pub explained: f64,
    pub expected: f64,
}

impl Evidence {
    fn add(&mut self, [explained, expected]: [f64; 2]) {
        (self.explained, self.expected) = (self.explained + explained, self.expected + expected);
    }

    /// The slope and the curvature in the logarithm of a weight.
    fn at(self, weight: f64) -> (f64, f64) {
        let curvature = weight * (self.explained.abs() + self.expected.abs()) / 4.0;
        (weight * (self.explained - self.expected) / 2.0, curvature * DAMPING)
    }
}

/// The standard deviations, in logarithms, of a family's median and of its members around it. Wider ones for the
/// effects overfit the few and local records.
fn spreads(family: Family) -> (f64, f64) {
    match family {
        Family::Effects => (2.0, 1.05),
        Family::Trends | Family::Details => (2.0, 1.3),
        Family::Groups => (2.0, 1.0),
        Family::Loads => (2.5, 1.0),
        Family::Differences => (2.5, 1.5),
        Family::Partners => (2.5, 1.2),
        Family::Separation => (1.0, 1.2),
        Family::Context => (0.5, 2.0),
        Family::Cycle => (2.0, 0.01),
        Family::Single => (0.01, 2.1),
        Family::Discovered => (0.01, 2.2),
    }
}

/// The evidence for each of the covariance's weights in their order, and then for each of the `candidates`.
fn weigh(regression: &Regression, candidates: &Sum, posterior: &Posterior, inverse: &Matrix) -> Vec<Evidence> {
    let Regression { covariance, records, regimes, gram, .. } = regression;
    let (alpha, correlations) = (&posterior.weights, regimes.correlations());
    let regime: Vec<usize> = records.iter().map(|record| regimes.at(record.time())).collect();
    let candidate_design = candidates.design(records.iter().map(|record| &record.point[..]));
    let terms: usize = covariance.sums().iter().map(|sum| sum.0.len()).sum();
    let mut evidence = vec![Evidence::default(); terms + 3 + candidates.0.len()];
    // The derivatives of the covariance by each of the four sums, the interaction and the level, times `a a'` and times the inverse.
    let mut slopes: [[Vec<f64>; 2]; 6] = std::array::from_fn(|_| [(); 2].map(|()| vec![0.0; alpha.len()]));
    let (mut sums, mut kept, ones) = (Column::new(records.len()), vec![0.0; records.len()], vec![1.0; alpha.len()]);
    Kernel::best().run(
        #[inline(always)]
        |_| {
            for column in 0..records.len() {
                let (first, rows) = (column / LANES * LANES, column..records.len());
                let [effects, separation, drift, wander] = sums
                    .of(column, column / LANES * LANES, covariance, &gram.designs)
                    .map(|cells| &cells[column - first..][..rows.len()]);
                slopes.as_flattened_mut().iter_mut().for_each(|cells| cells[first..column].fill(0.0));
                rows.clone().for_each(|row| kept[row] = correlations[regime[column]][regime[row]]);
                for side in 0..2 {
                    // A cell off the diagonal stands for its mirror image too.
                    let (source, scale) =
                        [(&alpha[rows.clone()], 2.0 * alpha[column]), (&inverse.column(column)[rows.clone()], 2.0)]
                            [side];
                    let [by_effects, by_separation, by_drift, by_wander, by_interaction, by_level] =
                        slopes.each_mut().map(|sides| &mut sides[side][rows.clone()]);
                    let kept = &kept[rows.clone()];
                    for at in 0..rows.len() {
                        let cell = source[at] * if at == 0 { scale / 2.0 } else { scale };
                        let (near, recent, steady) =
                            (1.0 / (1.0 + separation[at]), 1.0 / (1.0 + drift[at]), 1.0 / (1.0 + wander[at]));
                        let (relevant, interaction) =
                            (cell * kept[at] * recent, covariance.interaction.value * near * near);
                        by_effects[at] = relevant;
                        by_separation[at] = -2.0 * interaction * near * relevant;
                        by_drift[at] = -(effects[at] + interaction) * recent * relevant;
                        by_wander[at] = -covariance.level.value * steady * steady * cell;
                        by_interaction[at] = near * near * relevant;
                        by_level[at] = steady * cell;
                    }
                }
                for (slot, sides) in evidence[terms..].iter_mut().zip(&slopes[4..]) {
                    slot.add([dot(&sides[0][first..], &ones), dot(&sides[1][first..], &ones)]);
                }
                let diagonal = [alpha[column] * alpha[column], inverse[(column, column)]];
                evidence[terms + 2].add(diagonal.map(|cell| cell / records[column].count));
                let (known, new) = evidence.split_at_mut(terms + 3);
                let mut slots = known[..terms].iter_mut().chain(new);
                let sums = covariance.sums().into_iter().zip(&gram.designs).zip(&slopes);
                for ((sum, design), slopes) in sums.chain([((candidates, &candidate_design), &slopes[0])]) {
                    for ((index, term), slot) in sum.0.iter().enumerate().zip(&mut slots) {
                        let (others, slopes) = (design.0.column(index), [&slopes[0][first..], &slopes[1][first..]]);
                        slot.add(term.metric.weigh(others[column], &others[first..], slopes));
                    }
                }
            }
        },
    );
    evidence
}

/// A Newton step for weights of one family, whose logarithms are a shared offset plus a deviation each.
fn step(members: &mut [(&mut Weight, Evidence)]) {
    let (between, within) = spreads(members[0].0.family);
    let (between, within) = (between.powi(-2), within.powi(-2));
    let position = |weight: &Weight| libm::log(weight.value / weight.median);
    // Each member, by itself, says `position + slope / curvature` with a precision of `curvature`.
    let (mut pull, mut precision) = (0.0, between);
    for (weight, evidence) in members.iter() {
        let (slope, curvature) = evidence.at(weight.value);
        pull += (curvature * position(weight) + slope) * within / (curvature + within);
        precision += curvature * within / (curvature + within);
    }
    for (weight, evidence) in members {
        let (slope, curvature) = evidence.at(weight.value);
        let apart = position(weight) - pull / precision;
        // A few variables often matter far more than the rest, so their prior has heavy tails, as Student's t has.
        let within =
            if weight.family == Family::Effects { within / (1.0 + within * apart * apart / 2.0) } else { within };
        let step = (slope - within * apart) / (curvature + within);
        let value = weight.value * libm::exp(step.clamp(-LONGEST_STEP, LONGEST_STEP));
        weight.value = value.clamp(FLOOR * weight.median, CEILING * weight.median);
    }
}

/// Takes the transform under which the records are likeliest, if the covariance's scale is free.
fn choose_transform(regression: &mut Regression, posterior: &Posterior, inverse: &Matrix) {
    let size = regression.records.len();
    let transforms = regression.transforms();
    let mut targets = Matrix::zeros(size, transforms.len());
    for (index, &transform) in transforms.iter().enumerate() {
        targets.column_mut(index).copy_from_slice(&regression.bounded_targets(transform).0);
    }
    let solved = inverse.view().times(targets.view());
    let misfit = |index: usize| {
        View::column(solved.column(index)).transposed().times(View::column(targets.column(index)))[(0, 0)]
    };
    let typical = || regression.records.iter().filter(|record| record.excess == 0.0);
    let likelihood = |index: usize| {
        let jacobian: f64 = typical().map(|record| libm::log(transforms[index].slope(record.value))).sum();
        jacobian - typical().count() as f64 / 2.0 * libm::log(misfit(index).max(f64::MIN_POSITIVE))
    };
    let scored = (0..transforms.len()).rev().map(|index| (likelihood(index), index));
    let (_, best) = scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("the identity is always a candidate");
    let factor = misfit(best) / posterior.whitened.iter().map(|z| z * z).sum::<f64>();
    regression.standardization = transforms[best];
    if factor.is_normal() {
        regression.covariance.rescale(factor);
        regression.records.iter_mut().for_each(|record| record.excess *= factor);
    }
}

pub fn improve(regression: &mut Regression, inputs: &Inputs, candidates: Sum, posterior: &Posterior, inverse: &Matrix) {
    let evidence = weigh(regression, &candidates, posterior, inverse);
    for (term, sizes) in loads::improved(regression, posterior, inverse) {
        if let Feature::Load(load) = &mut regression.covariance.effects.0[term].feature {
            load.sizes = sizes;
        }
    }
    let mut weights: Vec<_> = regression.covariance.weights().zip(evidence.iter().copied()).collect();
    let known = weights.len();
    weights.sort_by_key(|(weight, _)| weight.family);
    weights.chunk_by_mut(|a, b| a.0.family == b.0.family).for_each(step);
    structure::prune(regression, &evidence[..known]);
    structure::admit(regression, inputs, posterior, candidates, &evidence[known..]);
    outliers::reconsider(regression, posterior, inverse);
    choose_transform(regression, posterior, inverse);
    regression.covariance.weights().for_each(|w| w.value = w.value.clamp(FLOOR * w.median, CEILING * w.median));
}
