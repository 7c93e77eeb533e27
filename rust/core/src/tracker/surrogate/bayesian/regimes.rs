//! The stretches of time between jumps. Each keeps a share of the effects of an earlier one: usually the one before,
//! and another where an environment has come back.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Regime {
    pub start: f64,
    /// How many regimes back its parent is.
    pub back: usize,
    /// The correlation of its effects with its parent's.
    pub kept: f64,
}

/// Oldest first. The first has no parent, and no start.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Regimes(pub Vec<Regime>);

impl Default for Regimes {
    fn default() -> Self {
        Self(vec![Regime { start: f64::NEG_INFINITY, back: 1, kept: 0.0 }])
    }
}

impl Regimes {
    pub fn at(&self, time: f64) -> usize {
        self.0.partition_point(|regime| regime.start <= time).saturating_sub(1)
    }

    pub fn current(&self) -> Regime {
        self.0[self.0.len() - 1]
    }

    /// The correlation of each regime's effects with each one's.
    pub fn correlations(&self) -> Vec<Vec<f64>> {
        let mut table = vec![vec![1.0; self.0.len()]; self.0.len()];
        for (own, regime) in self.0.iter().enumerate() {
            for (earlier, parents) in table[own.saturating_sub(regime.back)].clone().into_iter().enumerate().take(own) {
                (table[own][earlier], table[earlier][own]) = (regime.kept * parents, regime.kept * parents);
            }
        }
        table
    }
}
