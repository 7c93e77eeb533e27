//! Finds the period with which the effects come back, such as a day.
//!
//! A cycle takes the place of smooth drift, which is too long a way for small steps of the weights. So a periodogram
//! of what drift leaves unexplained picks a period, and the likelihood decides.

use std::f64::consts::TAU;

use super::inputs::Inputs;
use super::posterior::Posterior;
use super::regression::Regression;
use crate::random::Random;

/// Effects that keep more than this over the time that the records span have no cycle worth finding.
const STEADY: f64 = 0.75;
/// The periodogram's bins of lag, and its periods. Those run over these shares of the span, about 2% apart.
const LAGS: usize = 160;
const PERIODS: usize = 128;
const SHARES: [f64; 2] = [0.06, 0.8];
/// The log likelihood ratio that a first cycle needs.
const DECISIVE: f64 = 2.0;
/// The most by which a known period is varied.
const REFINEMENT: f64 = 0.06;
/// Periods that one search tries.
const MOST_TRIED: usize = 5;

fn periods(regression: &Regression, posterior: &Posterior, random: &mut Random) -> Vec<f64> {
    let Regression { records, covariance, gram, .. } = regression;
    if let Some(period) = covariance.period() {
        let change = 1.0 + REFINEMENT * random.unit().powi(2);
        return vec![period * change, period / change];
    }
    let times: Vec<f64> = records.iter().map(|record| record.time()).collect();
    let span = times[times.len() - 1] - times[0];
    if covariance.persistence(span) > STEADY {
        return Vec::new();
    }
    let (mut products, width, weights) = ([0.0; LAGS + 1], span / LAGS as f64, &posterior.weights);
    for (row, column) in (0..times.len()).flat_map(|row| (0..row).map(move |column| (row, column))) {
        let bin = ((times[row] - times[column]) / width + 0.5) as usize;
        products[bin] += weights[row] * weights[column] * gram.effects[(row, column)];
    }
    // Lags within a cycle say only that the effects are smooth.
    let power = |period: f64| {
        let lags = products.iter().enumerate().map(|(bin, product)| (bin as f64 * width, product));
        lags.filter(|&(lag, _)| lag > period / 4.0)
            .map(|(lag, product)| product * libm::cos(TAU * lag / period))
            .sum::<f64>()
    };
    let periods =
        (0..PERIODS).map(|step| span * SHARES[0] * libm::pow(SHARES[1] / SHARES[0], step as f64 / PERIODS as f64));
    periods
        .map(|period| (power(period), period))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, period)| period)
        .into_iter()
        .collect()
}

/// Takes a period if one makes the records likelier.
pub fn search(regression: &mut Regression, posterior: &mut Posterior, inputs: &Inputs, random: &mut Random) {
    let start = regression.covariance.clone();
    let mut best = posterior.evidence() + if start.period().is_some() { 0.0 } else { DECISIVE };
    let records = &regression.records;
    let longest = (SHARES[1] * (records[records.len() - 1].time() - records[0].time()))
        .max(start.period().unwrap_or(0.0) * (1.0 + REFINEMENT));
    let (mut known, mut periods) = (start.period(), periods(regression, posterior, random));
    for _ in 0..MOST_TRIED {
        let Some(period) = periods.pop().filter(|&period| period <= longest) else { break };
        let covariance = std::mem::replace(&mut regression.covariance, start.clone().with_cycle(inputs, period));
        let (gram, cyclic) = (std::mem::take(&mut regression.gram), regression.posterior());
        if cyclic.evidence() > best {
            (best, *posterior) = (cyclic.evidence(), cyclic);
            // A first period is often too short, so it goes on in a direction that pays, in strides that double.
            periods = vec![period * period / *known.get_or_insert(period / (1.0 + REFINEMENT))];
        } else {
            (regression.covariance, regression.gram) = (covariance, gram);
        }
    }
}
