//! Models of the objective, which are searched in its place.

pub mod bayesian;
pub mod exact;
pub mod walsh;
