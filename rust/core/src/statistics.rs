//! Order statistics and the normal distribution.

/// The value that a `share` of the others lie below. It reorders the values, of which there is at least one.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = ((values.len() as f64 * share) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The probability that a standard normal variable is below `score`.
pub fn normal_below(score: f64) -> f64 {
    libm::erfc(-score * std::f64::consts::FRAC_1_SQRT_2) / 2.0
}
