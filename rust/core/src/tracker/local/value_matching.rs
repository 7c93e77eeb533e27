//! If, after a change, the best solution has the value that one of its moves used to lead to, then the peak has
//! probably gone the way of that move.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use super::moves::Kind;
use crate::outcome::Outcome;
use crate::tracker::shared::Shared;

/// A value that more moves than this led to does not point to any of them.
const MOST_MATCHES: usize = 2;

/// The values that single moves led to before the change, ascending, each with its variable.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ValueMatching(Vec<(f64, usize)>);

impl ValueMatching {
    pub fn new(shared: &Shared) -> Self {
        let losing = shared.effects.at_best.iter().enumerate().filter(|(_, seen)| seen.effect < 0.0);
        let mut values: Vec<_> = losing.map(|(single, seen)| (seen.value, shared.singles.variable(single))).collect();
        values
            .retain(|&(value, variable)| value.is_finite() && Kind::of(shared.space.domain(variable)) == Kind::Toggle);
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self(values)
    }

    /// Suggests the moves that match a new best solution, each once.
    pub fn suggest(&mut self, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        let start = self.0.partition_point(|&(value, _)| value < outcome.value);
        let count = self.0[start..].partition_point(|&(value, _)| value == outcome.value);
        if count <= MOST_MATCHES {
            for (_, variable) in self.0.drain(start..start + count) {
                let level = shared.space.domain(variable).last - shared.space.level(row, variable);
                shared.suggestions.push(smallvec![(variable, level)]);
            }
        }
    }
}
