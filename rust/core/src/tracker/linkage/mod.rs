//! Which variables belong together, learned without a model of the values.

pub mod bisection;
pub mod detection;
pub mod groups;
pub mod pyramid;
pub mod tree;
