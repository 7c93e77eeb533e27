//! What the optimiser knows of the job besides its space, for a strategy to read.

use serde::{Deserialize, Serialize};

use crate::bits::Row;
use crate::history::History;
use crate::space::Space;

/// The point that is in use, and what it costs to move away from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deployment {
    pub row: Row,
    /// For each variable, in the objective's units.
    pub costs: Vec<f64>,
    /// No trial or recommendation differs from `row` in more variables.
    pub max_moves: Option<usize>,
}

/// How far two evaluations of one point may differ while the objective counts as exact: jitter or creep that is
/// negligible beside the effects of moves. Zero unless some has been seen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub value: f64,
    pub violation: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Situation {
    pub history: History,
    /// Changes so far, notified or noticed.
    pub epoch: u64,
    pub tolerance: Tolerance,
    /// The variables that are known but not chosen, and their present values.
    pub context_space: Space,
    pub context: Row,
    pub deployment: Option<Deployment>,
    /// How many evaluations there will have been when the present run ends, if that is known.
    pub horizon: Option<u64>,
}

impl Situation {
    pub fn new(bits: usize) -> Self {
        Self {
            history: History::new(bits),
            epoch: 0,
            tolerance: Tolerance::default(),
            context_space: Space::default(),
            context: Row::new(),
            deployment: None,
            horizon: None,
        }
    }
}
