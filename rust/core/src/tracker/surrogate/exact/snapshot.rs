//! A polynomial at rest: only its terms of non-zero weight, by variables and levels.

use serde::{Deserialize, Serialize};

use super::basis::{Basis, Literal};
use super::polynomial::Polynomial;
use crate::bits::Row;
use crate::space::{Mapping, Space};
use crate::tracker::linkage::groups::Bits;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    anchor: Row,
    pub(super) width: u64,
    constant: f64,
    barrier: f64,
    /// The literals of all terms, one term after another, and each term's size and weight.
    literals: Vec<Literal>,
    terms: Vec<(usize, f64)>,
}

impl Snapshot {
    pub fn of(model: &Polynomial) -> Self {
        let (basis, weighted) = (model.basis(), || model.terms().iter().filter(|term| term.weight != 0.0));
        Self {
            anchor: basis.anchor().clone(),
            width: basis.width(),
            constant: model.constant,
            barrier: model.barrier,
            literals: weighted().flat_map(|term| &term.indicators).map(|&each| basis.literal(each)).collect(),
            terms: weighted().map(|term| (term.indicators.len(), term.weight)).collect(),
        }
    }

    /// The number of terms.
    pub fn len(&self) -> usize {
        self.terms.len()
    }

    fn terms(&self) -> impl Iterator<Item = (&[Literal], f64)> {
        let mut rest = &self.literals[..];
        self.terms.iter().filter_map(move |&(size, weight)| Some((rest.split_off(..size)?, weight)))
    }

    pub fn predict(&self, space: &Space, row: &[u64]) -> f64 {
        let holds = |&Literal { variable, level }: &Literal| space.level(row, variable) == level;
        self.constant + self.terms().filter(|(term, _)| term.iter().all(holds)).map(|(_, weight)| weight).sum::<f64>()
    }

    /// Links that no longer hold are forgotten on the way through a snapshot.
    pub fn restore(&self, space: &Space) -> Polynomial {
        let mut model = Polynomial::new(Basis::new(space, &self.anchor, self.width));
        (model.constant, model.barrier) = (self.constant, self.barrier);
        for (literals, weight) in self.terms() {
            let term: Option<Bits> = literals.iter().map(|&literal| model.basis().indicator(literal)).collect();
            if let Some(mut term) = term {
                term.sort_unstable();
                let id = model.insert(&term);
                model.set_weight(id, weight);
            }
        }
        model
    }

    /// The terms whose variables and levels all live on in a new space.
    pub fn carried(&self, mapping: &Mapping) -> Self {
        let carry = |&Literal { variable, level }: &Literal| {
            Some(Literal { variable: mapping.variable(variable)?, level: mapping.level(variable, level)? })
        };
        let mut carried =
            Self { anchor: mapping.point(&self.anchor), literals: Vec::new(), terms: Vec::new(), ..*self };
        for (term, weight) in self.terms() {
            if let Some(literals) = term.iter().map(carry).collect::<Option<Vec<_>>>() {
                carried.terms.push((literals.len(), weight));
                carried.literals.extend(literals);
            }
        }
        carried
    }
}
