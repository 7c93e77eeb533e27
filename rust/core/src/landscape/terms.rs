//! Weighted Boolean terms: linear functions, QUBO, Ising models, cuts and clauses.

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

/// Consecutive terms of one weight, few enough to be counted in a byte.
#[derive(Debug, Clone)]
struct Run {
    weight: f64,
    terms: u8,
}

/// All the terms of one length.
#[derive(Debug, Clone)]
struct Class {
    length: usize,
    runs: Vec<Run>,
    literals: Vec<u32>,
}

#[derive(Debug, Clone)]
pub struct Terms {
    combine: Combine,
    classes: Vec<Class>,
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
        terms.sort_by(|a, b| a.1.len().cmp(&b.1.len()).then(a.0.total_cmp(&b.0)));
        Ok(Self { combine, classes: terms.chunk_by(|a, b| a.1.len() == b.1.len()).map(Class::new).collect() })
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.classes.iter().flat_map(|class| &class.literals).map(|&literal| literal as usize >> 1)
    }

    #[inline(always)]
    pub(super) fn add<const L: usize>(&self, columns: &[[u8; L]], sums: &mut [f64; L]) {
        for class in &self.classes {
            // Usual lengths become constants, so that their loops are unrolled.
            match (self.combine, class.length) {
                (Combine::All, 1) => class.add(Combine::All, 1, columns, sums),
                (Combine::All, 2) => class.add(Combine::All, 2, columns, sums),
                (Combine::All, 3) => class.add(Combine::All, 3, columns, sums),
                (Combine::All, length) => class.add(Combine::All, length, columns, sums),
                (Combine::Odd, 2) => class.add(Combine::Odd, 2, columns, sums),
                (Combine::Odd, length) => class.add(Combine::Odd, length, columns, sums),
            }
        }
    }
}

impl Class {
    fn new(terms: &[(f64, &[u32])]) -> Self {
        let runs = terms
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|alike| alike.chunks(u8::MAX.into()))
            .map(|run| Run { weight: run[0].0, terms: run.len() as u8 })
            .collect();
        Self { length: terms[0].1.len(), runs, literals: terms.iter().flat_map(|term| term.1).copied().collect() }
    }

    #[inline(always)]
    fn add<const L: usize>(&self, combine: Combine, length: usize, columns: &[[u8; L]], sums: &mut [f64; L]) {
        let (mut rest, mut totals) = (&self.literals[..], *sums);
        for run in &self.runs {
            let mut counts = next_term(&mut rest, combine, length, columns);
            for _ in 1..run.terms {
                let holds = next_term(&mut rest, combine, length, columns);
                for lane in 0..L {
                    counts[lane] += holds[lane];
                }
            }
            for lane in 0..L {
                totals[lane] += run.weight * f64::from(counts[lane]);
            }
        }
        *sums = totals;
    }
}

/// Takes a term's literals from `rest`, and returns 1 for each lane in which it pays.
#[inline(always)]
fn next_term<const L: usize>(rest: &mut &[u32], combine: Combine, length: usize, columns: &[[u8; L]]) -> [u8; L] {
    let term;
    (term, *rest) = rest.split_at(length);
    let mut pays = [u8::from(combine == Combine::All); L];
    for &literal in term {
        for (pays, bit) in pays.iter_mut().zip(&columns[literal as usize >> 1]) {
            let holds = bit ^ (literal as u8 & 1);
            *pays = if combine == Combine::All { *pays & holds } else { *pays ^ holds };
        }
    }
    pays
}
