//! Tries on the objective the gains that the model predicts: together and, if that fails, one by one.

use serde::{Deserialize, Serialize};

use super::polynomial::Polynomial;
use super::search::{Move, Search};
use crate::bits::Row;
use crate::tracker::shared::Shared;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PredictedMoves {
    /// The moves that are out, and those left over from a set that failed.
    out: Vec<Move>,
    left: Vec<Move>,
    /// After a failure an unproven model waits this long, until this time.
    backoff: u64,
    resume_at: u64,
}

impl PredictedMoves {
    pub fn pending(&self) -> bool {
        !self.left.is_empty()
    }

    /// With `widely` it searches the whole model once the changed parts yield nothing.
    pub fn next(&mut self, search: &mut Search, model: &Polynomial, widely: bool, shared: &mut Shared) -> Option<Row> {
        if !self.out.is_empty() || shared.clock < self.resume_at {
            return None;
        }
        self.out = self.left.pop().map_or_else(|| search.near_changes(model, shared), |single| vec![single]);
        if self.out.is_empty() && widely {
            self.out = search.anywhere(model, shared);
        }
        (!self.out.is_empty()).then(|| {
            let mut row = shared.best.row.clone();
            self.out.iter().flatten().for_each(|literal| shared.space.set(&mut row, literal.variable, literal.level));
            shared.space.canonicalize(&mut row);
            row
        })
    }

    pub fn take(&mut self, row: &[u64], proven: bool, shared: &Shared) {
        let (moves, gained) = (std::mem::take(&mut self.out), shared.best.row[..] == *row);
        if !gained && moves.len() > 1 {
            self.left = moves;
        }
        self.backoff = if gained || proven { 0 } else { (2 * self.backoff + 1).min(shared.space.len() as u64) };
        self.resume_at = shared.clock + self.backoff;
    }
}
