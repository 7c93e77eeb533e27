//! Whether a failed evaluation is worth repeating at once.

use serde::{Deserialize, Serialize};

/// A point that fails this often in a row is left.
const MOST_RETRIES: u8 = 5;
/// Retries that one successful retry earns. At the start there is one, as a failure can cost a whole timeout.
const EARNED: f64 = 4.0;
const MOST_SAVED: f64 = 256.0;
/// What a failure that is not retried earns, in case failures have become a matter of chance.
const TRICKLE: f64 = 1.0 / 32.0;

/// Retries that succeed earn more; those that fail show that the objective fails there for good.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Retries {
    allowed: f64,
}

impl Default for Retries {
    fn default() -> Self {
        Self { allowed: 1.0 }
    }
}

impl Retries {
    /// Takes an evaluation of a point that has been `retried` so often, and counts the next retry if there is one.
    #[inline]
    pub fn repeat(&mut self, retried: &mut u8, failed: bool) -> bool {
        if *retried > 0 && !failed {
            self.allowed = (self.allowed + EARNED).min(MOST_SAVED);
        }
        if !failed || *retried == MOST_RETRIES {
            return false;
        }
        let allowed = self.allowed >= 1.0;
        self.allowed += if allowed { -1.0 } else { TRICKLE };
        *retried += 1;
        allowed
    }
}
