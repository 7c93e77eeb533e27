//! What an evaluation returned, and the one ordering of such results.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Maximize,
    Minimize,
}

impl Direction {
    /// Converts between the user's values and those of an [`Outcome`], either way.
    #[inline]
    pub fn orient(self, value: f64) -> f64 {
        match self {
            Self::Maximize => value,
            Self::Minimize => 0.0 - value, // unlike a negation, this never gives -0
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Outcome {
    /// Higher is better, whatever the user's direction. NaN if the evaluation failed.
    pub value: f64,
    /// Zero if feasible, otherwise positive.
    pub violation: f64,
}

impl Outcome {
    pub const FAILED: Self = Self { value: f64::NAN, violation: f64::INFINITY };

    /// A NaN in either argument makes a failure; a negative violation is none.
    #[inline]
    pub fn new(value: f64, violation: f64) -> Self {
        if value.is_nan() || violation.is_nan() { Self::FAILED } else { Self { value, violation: violation.max(0.0) } }
    }

    #[inline]
    pub fn failed(self) -> bool {
        self.value.is_nan()
    }

    pub fn feasible(self) -> bool {
        self.violation == 0.0
    }
}

/// The relative rounding error to expect of a value: that of single precision if it looks computed in that.
pub fn precision(value: f64) -> f64 {
    let single = f64::from(value as f32) == value && (value as i64) as f64 != value;
    if single { f64::from(f32::EPSILON) } else { f64::EPSILON }
}

/// Greater is better: less violation first, then the higher value. Failures are below all else.
impl Ord for Outcome {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let by_value = || self.value.partial_cmp(&other.value).unwrap_or_else(|| other.failed().cmp(&self.failed()));
        other.violation.partial_cmp(&self.violation).unwrap_or(Ordering::Equal).then_with(by_value)
    }
}

impl PartialOrd for Outcome {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Outcome {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Outcome {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_rank_below_the_infeasible_and_those_below_the_feasible() {
        let inf = f64::INFINITY;
        let ascending = [(f64::NAN, 0.0), (-inf, inf), (9.0, 2.0), (1.0, 1.0), (-inf, 0.0), (0.0, -3.0), (inf, 0.0)];
        assert!(ascending.map(|(value, violation)| Outcome::new(value, violation)).is_sorted_by(|a, b| a < b));
        assert_eq!(Outcome::new(1.0, f64::NAN), Outcome::FAILED);
    }
}
