//! Static objectives that are evaluated natively.
//!
//! Every landscape is a sum of [`Part`]s, with at most one more such sum held below a limit.

mod columns;
mod tables;
mod terms;

use columns::Columns;
pub use tables::{Indexing, Tables};
pub use terms::{Combine, Terms, literal};

use crate::bits::{self, Row, Rows};
use crate::ensure;
use crate::error::Result;

/// Rows evaluated side by side, one in each byte of a few vector registers.
const LANES: usize = 32;

#[derive(Debug, Clone)]
pub enum Part {
    Tables(Tables),
    Terms(Terms),
}

impl Part {
    fn positions(&self) -> Box<dyn Iterator<Item = usize> + '_> {
        match self {
            Self::Tables(tables) => Box::new(tables.positions()),
            Self::Terms(terms) => Box::new(terms.positions()),
        }
    }
}

/// Adds in the same order for any `L`, so a row's value does not depend on the batch it came in.
fn total<const L: usize>(parts: &[Part], columns: &Columns<L>) -> [f64; L] {
    let mut sums = [0.0; L];
    for part in parts {
        match part {
            Part::Tables(tables) => tables.add(columns, &mut sums),
            Part::Terms(terms) => terms.add(columns, &mut sums),
        }
    }
    sums
}

#[derive(Debug, Clone)]
pub struct Landscape {
    bits: usize,
    mask: Row,
    objective: Vec<Part>,
    load: Vec<Part>,
    limit: f64,
}

impl Landscape {
    /// Scores `x ^ mask` by the sum of `objective`; its violation is how far the sum of `load` exceeds `limit`.
    pub fn new(mask: &[bool], objective: Vec<Part>, load: Vec<Part>, limit: f64) -> Result<Self> {
        let bits = mask.len();
        ensure!(bits > 0, "a landscape needs at least one bit");
        let last = objective.iter().chain(&load).flat_map(Part::positions).max().unwrap_or(0);
        ensure!(last < bits, "position {last} is outside a landscape of {bits} bits");
        Ok(Self { bits, mask: Rows::pack(bits, mask).row(0).into(), objective, load, limit })
    }

    pub fn bits(&self) -> usize {
        self.bits
    }

    /// Replaces the contents of `values` and `violations` with one entry for each row, which has [`Self::bits`]
    /// bits. Values have the user's sign; a violation is zero if the row is feasible.
    pub fn evaluate(&self, rows: &Rows, values: &mut Vec<f64>, violations: &mut Vec<f64>) {
        assert_eq!(rows.bits(), self.bits);
        values.resize(rows.len(), 0.0);
        violations.resize(rows.len(), 0.0);
        self.evaluate_serially(rows.words(), values, violations);
    }

    fn evaluate_serially(&self, words: &[u64], values: &mut [f64], violations: &mut [f64]) {
        // Below this many rows, a block with idle lanes costs more than the rows do one by one.
        const FEW: usize = 6;
        if values.len() < FEW {
            self.evaluate_by::<1>(words, values, violations);
        } else {
            self.evaluate_by::<LANES>(words, values, violations);
        }
    }

    fn evaluate_by<const L: usize>(&self, words: &[u64], values: &mut [f64], violations: &mut [f64]) {
        let mut columns = Columns::<L>::new(self.bits);
        let blocks = words.chunks(L * bits::words_for(self.bits));
        for ((block, values), violations) in blocks.zip(values.chunks_mut(L)).zip(violations.chunks_mut(L)) {
            columns.load(block, &self.mask);
            values.copy_from_slice(&total(&self.objective, &columns)[..values.len()]);
            for (violation, load) in violations.iter_mut().zip(total(&self.load, &columns)) {
                *violation = (load - self.limit).max(0.0);
            }
        }
    }
}
