//! Finds the period with which the effects come back, such as a day.
//!
//! A cycle takes the place of smooth drift, which is too long a way for small steps of the weights. So the slope of the
//! likelihood in the correlation at each lag picks a period, and the likelihood itself decides.

use std::f64::consts::TAU;

use ecga_linalg::Matrix;

use super::covariance::Covariance;
use super::inputs::Inputs;
use super::posterior::Posterior;
use super::regression::Regression;
use super::tune;

const LAGS: usize = 128;
const PERIODS: usize = 96;
/// The shortest period that is tried, as a share of the time that the records span.
const SHORTEST: f64 = 1.0 / 24.0;

/// The covariance with the most promising cycle, if the effects change enough for there to be one.
pub fn propose(
    regression: &Regression,
    inputs: &Inputs,
    posterior: &Posterior,
    inverse: &Matrix,
) -> Option<Covariance> {
    let Regression { records, covariance, gram, .. } = regression;
    let times: Vec<f64> = records.iter().map(|record| record.time()).collect();
    let span = times[times.len() - 1] - times[0];
    let lag = |bin: usize| (bin as f64 + 0.5) * span / LAGS as f64;
    let correlations =
        |covariance: &Covariance| std::array::from_fn::<_, LAGS, _>(|bin| covariance.persistence(lag(bin)));
    let present = correlations(covariance);
    if present.iter().all(|&correlation| correlation > tune!("cyclefrom", 0.6)) {
        return None;
    }
    let (mut slopes, mut counts) = ([0.0; LAGS], [0.0; LAGS]);
    for column in 0..records.len() {
        for row in column + 1..records.len() {
            let bin = (((times[row] - times[column]) / span * LAGS as f64) as usize).min(LAGS - 1);
            let misfit = posterior.weights[row] * posterior.weights[column] - inverse[(row, column)];
            slopes[bin] += misfit * gram.effects[(row, column)] / present[bin];
            counts[bin] += 1.0;
        }
    }
    let score = |period: f64| {
        let cyclic = correlations(&covariance.timing().with_cycle(inputs, period));
        let differences = (0..LAGS).filter(|&bin| lag(bin) > period / 2.0).map(|bin| (bin, cyclic[bin] - present[bin]));
        let (gain, size) =
            differences.fold((0.0, 0.0), |(gain, size), (bin, d)| (gain + slopes[bin] * d, size + counts[bin] * d * d));
        gain / f64::max(size, 1.0).sqrt()
    };
    let periods = (0..PERIODS).map(|step| span * libm::pow(SHORTEST, step as f64 / PERIODS as f64));
    let (gain, period) = periods.map(|period| (score(period), period)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (gain > 0.0 && period > TAU).then(|| covariance.clone().with_cycle(inputs, period))
}
