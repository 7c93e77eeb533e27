//! Finds the period with which the effects come back, such as a day.
//!
//! A cycle takes the place of smooth drift, which is too long a way for small steps of the weights. So a few periods
//! are drawn at each fit, and the likelihood decides.

use super::inputs::Inputs;
use super::posterior::Posterior;
use super::regression::Regression;
use crate::random::Random;

/// Effects that keep more than this over the time that the records span have no cycle worth finding.
const STEADY: f64 = 0.5;
/// A cycle loses half of its correlation in an eighth to a half of its period.
const PERIODS_PER_HALF_LIFE: [f64; 2] = [1.8, 8.0];
/// Each costs a factorisation.
const DRAWS: usize = 3;
/// The log likelihood ratio that a first cycle needs.
const DECISIVE: f64 = 2.0;
/// The most by which a known period is varied.
const REFINEMENT: f64 = 0.06;

fn periods(regression: &Regression, random: &mut Random) -> Vec<f64> {
    let Regression { records, covariance, .. } = regression;
    if let Some(period) = covariance.period() {
        let change = 1.0 + REFINEMENT * random.unit().powi(2);
        return vec![period * change, period / change];
    }
    let span = records[records.len() - 1].time() - records[0].time();
    let mut lags = std::iter::successors(Some(2.0), |lag| Some(lag * 1.1)).take_while(|&lag| lag < span / 2.0);
    let Some(half_life) = lags.find(|&lag| covariance.persistence(lag) < STEADY) else { return Vec::new() };
    let [shortest, longest] = PERIODS_PER_HALF_LIFE.map(|multiple| (multiple * half_life).min(span));
    (0..DRAWS)
        .map(|draw| shortest * libm::pow(longest / shortest, (draw as f64 + random.unit()) / DRAWS as f64))
        .collect()
}

/// Takes a period if one makes the records likelier.
pub fn search(regression: &mut Regression, posterior: &mut Posterior, inputs: &Inputs, random: &mut Random) {
    let start = regression.covariance.clone();
    let mut best = posterior.evidence() + if start.period().is_some() { 0.0 } else { DECISIVE };
    for period in periods(regression, random) {
        let covariance = std::mem::replace(&mut regression.covariance, start.clone().with_cycle(inputs, period));
        let (gram, cyclic) = (std::mem::take(&mut regression.gram), regression.posterior());
        if cyclic.evidence() > best {
            (best, *posterior) = (cyclic.evidence(), cyclic);
        } else {
            (regression.covariance, regression.gram) = (covariance, gram);
        }
    }
}
