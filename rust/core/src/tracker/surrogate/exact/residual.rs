//! Whether an outcome agrees with the model, allowing for rounding and for points that have no value.

use serde::{Deserialize, Serialize};

use super::polynomial::Polynomial;
use crate::outcome::Outcome;
use crate::tracker::shared::Shared;

/// The roundings that a prediction may gather: so many for each indicator that is on, and so many besides.
const ROUNDINGS: (usize, usize) = (4, 64);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Fit {
    Predicted,
    Missed,
    /// A failure, an infinity or a sentinel, where the model expected a value.
    Void,
}

/// How far rounding may move the weight of a term of `size` indicators.
pub fn term_tolerance(size: usize, shared: &Shared) -> f64 {
    shared.scale.tolerance(1 << size.div_ceil(2))
}

/// How far rounding may move the prediction at a point with `size` indicators on.
pub fn point_tolerance(size: usize, shared: &Shared) -> f64 {
    shared.scale.tolerance(ROUNDINGS.0 * size + ROUNDINGS.1)
}

/// Whether an outcome says nothing of the sum, however it is known.
pub fn is_void(outcome: Outcome, shared: &mut Shared) -> bool {
    shared.scale.is_void(outcome) || !shared.scale.merit(outcome).is_finite()
}

pub fn fit(model: &Polynomial, point: &[u64], outcome: Outcome, shared: &mut Shared) -> Fit {
    let (predicted, size) = (model.predict(point), point.iter().map(|word| word.count_ones() as usize).sum());
    if (shared.scale.merit(outcome) - predicted).abs() <= point_tolerance(size, shared) {
        Fit::Predicted
    } else if !is_void(outcome, shared) {
        Fit::Missed
    } else if model.forbids(predicted - model.constant) {
        Fit::Predicted
    } else {
        Fit::Void
    }
}
