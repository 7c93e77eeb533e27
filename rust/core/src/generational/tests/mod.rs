mod course;
mod operators;

use super::population::Population;
use crate::bits::Rows;
use crate::outcome::Outcome;

/// Rows written as zeros and ones, with their values.
fn population(members: &[(&str, f64)]) -> Population {
    let cells: Vec<_> = members.iter().flat_map(|(row, _)| row.bytes().map(|cell| cell == b'1')).collect();
    let outcomes = members.iter().map(|&(_, value)| Outcome::new(value, 0.0)).collect();
    Population { outcomes, ..Population::unevaluated(Rows::pack(members[0].0.len(), &cells)) }
}
