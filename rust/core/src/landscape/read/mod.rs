//! Readers of the usual instance files. Every error names a line and a cause.

mod knapsack;
mod maxcut;
mod maxsat;
mod scanner;

pub use knapsack::{Items, knapsack};
pub use maxcut::{Graph, maxcut};
pub use maxsat::{Clauses, maxsat};
