//! Weighted Boolean terms: linear functions, QUBO, Ising models, cuts and clauses.

use super::columns::Columns;
use crate::ensure;
use crate::error::Result;

/// A literal that holds when the bit at `position` equals `value`.
pub fn literal(position: u32, value: bool) -> u32 {
    position << 1 | u32::from(!value)
}

/// When a term pays its weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Combine {
    /// All of its literals hold.
    All,
    /// An odd number of them hold.
    Odd,
}

/// Consecutive terms of one weight and length, few enough to be counted in a byte.
#[derive(Debug, Clone)]
struct Run {
    weight: f64,
    length: u32,
    terms: u8,
}

#[derive(Debug, Clone)]
pub struct Terms {
    combine: Combine,
    runs: Vec<Run>,
    literals: Vec<u32>,
}

impl Terms {
    /// Term `i` has `weights[i]` and the next `lengths[i]` of `literals`, each made by [`literal`].
    pub fn new(combine: Combine, literals: &[u32], lengths: &[u32], weights: &[f64]) -> Result<Self> {
        ensure!(lengths.len() == weights.len(), "each term needs one length and one weight");
        let needed: usize = lengths.iter().map(|&length| length as usize).sum();
        ensure!(needed == literals.len(), "the terms need {needed} literals, not {}", literals.len());
        let mut rest = literals;
        let next = |(&length, &weight): (&u32, &f64)| Some((weight, rest.split_off(..length as usize)?));
        let mut terms: Vec<_> = lengths.iter().zip(weights).filter_map(next).collect();
        let order = |a: &(f64, &[u32]), b: &(f64, &[u32])| a.1.len().cmp(&b.1.len()).then(a.0.total_cmp(&b.0));
        terms.sort_by(order);
        let runs = terms
            .chunk_by(|a, b| order(a, b).is_eq())
            .flat_map(|alike| alike.chunks(u8::MAX.into()))
            .map(|run| Run { weight: run[0].0, length: run[0].1.len() as u32, terms: run.len() as u8 })
            .collect();
        Ok(Self { combine, runs, literals: terms.iter().flat_map(|term| term.1).copied().collect() })
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.literals.iter().map(|&literal| literal as usize >> 1)
    }

    pub(super) fn add<const L: usize>(&self, columns: &Columns<L>, sums: &mut [f64; L]) {
        match self.combine {
            Combine::All => self.add_folding(columns, sums, 1, |a, b| a & b),
            Combine::Odd => self.add_folding(columns, sums, 0, |a, b| a ^ b),
        }
    }

    fn add_folding<const L: usize>(
        &self,
        columns: &Columns<L>,
        sums: &mut [f64; L],
        empty: u8,
        fold: impl Fn(u8, u8) -> u8,
    ) {
        let mut rest = &self.literals[..];
        for run in &self.runs {
            let mut counts = [0u8; L];
            for _ in 0..run.terms {
                let term;
                (term, rest) = rest.split_at(run.length as usize);
                let mut holds = [empty; L];
                for &literal in term {
                    for (holds, bit) in holds.iter_mut().zip(columns.get(literal >> 1)) {
                        *holds = fold(*holds, bit ^ (literal as u8 & 1));
                    }
                }
                for (count, holds) in counts.iter_mut().zip(holds) {
                    *count += holds;
                }
            }
            for (sum, count) in sums.iter_mut().zip(counts) {
                *sum += run.weight * f64::from(count);
            }
        }
    }
}
