//! One step of all the hyperparameters toward their most probable values.
//!
//! It is Newton's, in their logarithms. The curvature is the average information (Gilmour, Thompson and Cullis 1995),
//! which knows how weights stand in for each other; a step of each by itself overshoots where many do, and crawls elsewhere.

use ecga_linalg::{Matrix, View};

use super::covariance::{Covariance, Family, Sum, Weight};
use super::derivatives::{Derivatives, derivatives};
use super::features::Feature;
use super::inputs::Inputs;
use super::posterior::Posterior;
use super::regression::Regression;
use super::{loads, outliers, structure};

/// With no more records than this, the prior's medians stand.
pub const FEWEST_RECORDS: usize = 4;
/// A weight stays within this factor of its prior's median, which keeps the covariance well conditioned.
const FLOOR: f64 = 1e-5;
const CEILING: f64 = 1e4;
/// The share of Newton's step that is taken, and its limit in the logarithm of a weight.
const STEP_SHARE: f64 = 0.8;
const LONGEST_STEP: f64 = 1.2;
/// Added to each weight's curvature, outright and by its slope, since the likelihood is far from a parabola.
const DAMPING: (f64, f64) = (0.1, 0.4);

/// The standard deviations, in logarithms, of a family's median and of its members around it. Wider ones for the
/// effects overfit the few and local records.
fn spreads(family: Family) -> (f64, f64) {
    match family {
        Family::Effects => (2.0, 1.1),
        Family::Trends | Family::Details => (2.0, 1.3),
        Family::Groups => (2.0, 1.0),
        Family::Loads => (2.5, 1.0),
        Family::Differences => (2.5, 2.0),
        Family::Partners => (2.5, 1.5),
        Family::Separation => (1.0, 1.55),
        Family::Context => (0.5, 2.0),
        Family::Cycle => (2.0, 0.01),
        Family::Single => (0.01, 1.9),
        Family::Discovered => (0.01, 2.2),
    }
}

/// The prior precision of the weights' logarithms, each of which is its family's offset plus a deviation of its own.
fn prior_precision(weights: &[Weight]) -> Matrix {
    let mut precision = Matrix::zeros(weights.len(), weights.len());
    for (column, &Weight { family, .. }) in weights.iter().enumerate() {
        let members = || (0..weights.len()).filter(|&row| weights[row].family == family);
        let (between, within) = spreads(family);
        let (between, within) = (between.powi(-2), within.powi(-2));
        // By the Sherman-Morrison formula.
        let shared = within * within / (between + within * members().count() as f64);
        members().for_each(|row| precision[(row, column)] = -shared);
        precision[(column, column)] += within;
    }
    precision
}

fn step(covariance: &mut Covariance, Derivatives { evidence, products }: &Derivatives, posterior: &Posterior) {
    let weights: Vec<Weight> = covariance.weights().map(|weight| *weight).collect();
    let mut curvature = prior_precision(&weights);
    let positions: Vec<f64> = weights.iter().map(|weight| libm::log(weight.value / weight.median)).collect();
    let mut slopes = curvature.view().times(View::column(&positions)).cells().to_vec();
    let mut whitened = Matrix::zeros(posterior.whitened.len(), weights.len());
    for (index, (Weight { value, .. }, known)) in weights.iter().zip(evidence).enumerate() {
        whitened
            .column_mut(index)
            .iter_mut()
            .zip(products.column(index))
            .for_each(|(cell, product)| *cell = product * value);
        let slope = value * (known.explained - known.expected) / 2.0;
        slopes[index] = slope - slopes[index];
        curvature[(index, index)] += DAMPING.0 + DAMPING.1 * slope.abs();
    }
    posterior.factor.whiten(&mut whitened);
    curvature.add_product(0.5, whitened.view().transposed(), whitened.view());
    let Some(factor) = curvature.factorize() else { return };
    factor.whiten_vector(&mut slopes);
    factor.finish_solving(&mut slopes);
    for (weight, step) in covariance.weights().zip(slopes) {
        let value = weight.value * libm::exp((step * STEP_SHARE).clamp(-LONGEST_STEP, LONGEST_STEP));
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
    let derivatives = derivatives(regression, &candidates, posterior, inverse);
    for (term, sizes) in loads::improved(regression, posterior, inverse) {
        if let Feature::Load(load) = &mut regression.covariance.effects.0[term].feature {
            load.sizes = sizes;
        }
    }
    step(&mut regression.covariance, &derivatives, posterior);
    let (known, new) = derivatives.evidence.split_at(derivatives.evidence.len() - candidates.0.len());
    structure::prune(regression, known);
    structure::admit(regression, inputs, posterior, candidates, new);
    outliers::reconsider(regression, posterior, inverse);
    choose_transform(regression, posterior, inverse);
    regression.covariance.weights().for_each(|w| w.value = w.value.clamp(FLOOR * w.median, CEILING * w.median));
}
