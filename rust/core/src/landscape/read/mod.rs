//! Readers of the usual instance files. Every error names a line and a cause.

mod knapsack;
mod maxsat;
mod scanner;
mod sparse;

pub use knapsack::{Items, knapsack};
pub use maxsat::{Clauses, maxsat};
pub use sparse::{Sparse, maxcut, qubo};
