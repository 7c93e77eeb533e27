//! A neighbourhood that makes several flips at once where each alone changed nothing, and bisects if they lose.

use serde::{Deserialize, Serialize};

use super::guided::Guided;
use super::moves::{self, Move};
use super::walk::Step;
use crate::tracker::shared::Shared;

/// Factors on the size after a loss and otherwise. They balance where one bundle in five loses.
const SHRINK: f64 = 0.7;
const GROW: f64 = 1.1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bundles {
    size: f64,
    /// Bits among which one is known to lose.
    suspects: Vec<usize>,
}

impl Bundles {
    pub fn new() -> Self {
        Self { size: 1.0, suspects: Vec::new() }
    }

    /// Nothing unless a neutral flip is due. Its step must be learned from before the next draw.
    pub fn draw(&self, guided: &mut Guided, row: &[u64], shared: &mut Shared) -> Option<Move> {
        let bits = match self.suspects.len() {
            0 => guided.draw_neutral(self.size as usize, row, shared),
            count => self.suspects[..count.div_ceil(2)].to_vec(),
        };
        match bits[..] {
            [] => None,
            [bit] => Some(Move::Single(bit)),
            _ => Some(Move::Assign(moves::varied(&bits, row, &shared.space, &mut shared.random))),
        }
    }

    pub fn learn(&mut self, step: &Step) {
        let (lost, tried) = (!step.followed, step.trial.changes.len());
        if self.suspects.is_empty() {
            self.size = (self.size * if lost { SHRINK } else { GROW }).clamp(1.0, 2.0 * tried as f64 + 1.0);
        }
        if lost {
            self.suspects = step.trial.changes.iter().filter(|_| tried > 1).map(|&(bit, _)| bit).collect();
        } else {
            self.suspects.drain(..tried.min(self.suspects.len()));
        }
    }
}
