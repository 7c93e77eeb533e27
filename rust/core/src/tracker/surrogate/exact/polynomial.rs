//! A sparse multilinear polynomial in the indicators of a [`Basis`].
//!
//! Its value at a point is the sum of the weights of the terms within that. Every subset of a term is a term, so one
//! evaluation next to the anchor gives one weight, and the anchor can move without loss.

use serde::{Deserialize, Serialize};

use super::basis::{Basis, Literal};
use crate::bits;
use crate::strategy::Groups;
use crate::tracker::linkage::groups::{self, Bits};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Term {
    /// Of different variables, ascending.
    pub indicators: Bits,
    /// The same as bits, for a point of at most 128 indicators.
    mask: u128,
    pub weight: f64,
    /// The term without each of its indicators; empty for a single one.
    pub facets: Bits,
    /// Each indicator that extends this term to another, with that term.
    pub extensions: Vec<(usize, usize)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Polynomial {
    basis: Basis,
    pub constant: f64,
    /// How far below the anchor the model puts the points that have no value; zero until there is one.
    pub barrier: f64,
    /// Term `i` is indicator `i` alone; the larger ones follow.
    terms: Vec<Term>,
    pairs: usize,
    /// For each indicator, the larger terms of non-zero weight that hold it, and those that begin with it.
    holding: Vec<Vec<usize>>,
    leading: Vec<Vec<usize>>,
    /// Of those terms.
    signature: u64,
}

impl Term {
    fn new(indicators: &[usize], facets: Bits) -> Self {
        let mask = indicators.iter().fold(0, |mask, indicator| mask | 1 << (indicator % 128));
        Self { indicators: Bits::from_slice(indicators), mask, weight: 0.0, facets, extensions: Vec::new() }
    }
}

/// A point of at most 128 indicators, which is compared with a term at once.
#[inline]
fn as_mask(point: &[u64]) -> Option<u128> {
    (point.len() <= 2).then(|| point.iter().rfold(0, |mask, &word| mask << 64 | u128::from(word)))
}

impl Polynomial {
    pub fn new(basis: Basis) -> Self {
        let single = |id| Term::new(&[id], Bits::new());
        let (terms, lists) = ((0..basis.len()).map(single).collect(), vec![Vec::new(); basis.len()]);
        Self {
            basis,
            constant: 0.0,
            barrier: 0.0,
            terms,
            pairs: 0,
            holding: lists.clone(),
            leading: lists,
            signature: 0,
        }
    }

    #[inline]
    pub fn basis(&self) -> &Basis {
        &self.basis
    }

    #[inline]
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The terms of two or more indicators and non-zero weight that hold this one.
    #[inline]
    pub fn interactions(&self, indicator: usize) -> impl ExactSizeIterator<Item = &Term> {
        self.holding[indicator].iter().map(|&id| &self.terms[id])
    }

    /// The variables that share a term with this one, itself among them, some more than once.
    pub fn partners(&self, variable: usize) -> impl Iterator<Item = usize> {
        let pairs = self.basis.indicators(variable).flat_map(|indicator| &self.terms[indicator].extensions);
        pairs.map(|&(other, _)| self.basis.variable(other)).chain([variable])
    }

    /// The indicators that share a term with one, on average.
    pub fn mean_partners(&self) -> f64 {
        2.0 * self.pairs as f64 / self.basis.len().max(1) as f64
    }

    #[inline]
    pub fn extend(&self, id: usize, indicator: usize) -> Option<usize> {
        self.terms[id].extensions.iter().find(|&&(other, _)| other == indicator).map(|&(_, id)| id)
    }

    pub fn find(&self, term: &[usize]) -> Option<usize> {
        term[1..].iter().try_fold(term[0], |id, &indicator| self.extend(id, indicator))
    }

    /// Adds a term and all its subsets, with no weight, where they are missing.
    pub fn insert(&mut self, term: &[usize]) -> usize {
        if let Some(id) = self.find(term) {
            return id;
        }
        let without = |left_out: usize| term.iter().copied().filter(|&other| other != left_out).collect::<Bits>();
        let facets: Bits = term.iter().map(|&indicator| self.insert(&without(indicator))).collect();
        let id = self.terms.len();
        self.pairs += usize::from(term.len() == 2);
        facets.iter().zip(term).for_each(|(&facet, &indicator)| self.terms[facet].extensions.push((indicator, id)));
        self.terms.push(Term::new(term, facets));
        id
    }

    pub fn set_weight(&mut self, id: usize, weight: f64) {
        let term = &mut self.terms[id];
        let was_zero = std::mem::replace(&mut term.weight, weight) == 0.0;
        if term.indicators.len() > 1 && was_zero != (weight == 0.0) {
            let update =
                |list: &mut Vec<usize>| if was_zero { list.push(id) } else { list.retain(|&other| other != id) };
            update(&mut self.leading[term.indicators[0]]);
            term.indicators.iter().for_each(|&indicator| update(&mut self.holding[indicator]));
            self.signature ^= groups::signature(&term.indicators);
        }
    }

    pub fn predict(&self, point: &[u64]) -> f64 {
        self.predict_without(point, usize::MAX)
    }

    /// The value at a point if term `left_out` had no weight. Subtraction would keep the rounding of a huge one.
    pub fn predict_without(&self, point: &[u64], left_out: usize) -> f64 {
        let on = |all: bool, &indicator: &usize| all & bits::get(point, indicator);
        match as_mask(point) {
            Some(mask) => self.sum_within(point, left_out, |term| term.mask & !mask == 0),
            None => self.sum_within(point, left_out, |term| term.indicators[1..].iter().fold(true, on)),
        }
    }

    #[inline(always)]
    fn sum_within(&self, point: &[u64], left_out: usize, within: impl Fn(&Term) -> bool) -> f64 {
        let mut sum = 0.0;
        for indicator in bits::ones(point) {
            sum += if indicator == left_out { 0.0 } else { self.terms[indicator].weight };
            for &id in &self.leading[indicator] {
                let term = &self.terms[id];
                sum += term.weight * f64::from(u8::from(within(term) & (id != left_out)));
            }
        }
        self.constant + sum
    }

    /// Whether a predicted change from the anchor stands for a point that has no value.
    pub fn forbids(&self, change: f64) -> bool {
        self.barrier > 0.0 && change < -self.barrier / 2.0
    }

    /// What a level adds at a point, over that of the anchor.
    #[inline]
    pub fn slope(&self, point: &[u64], level: Option<usize>) -> f64 {
        let Some(indicator) = level else { return 0.0 };
        let mask = as_mask(point).map(|mask| mask | self.terms[indicator].mask);
        let alive = |term: &&Term| match mask {
            Some(mask) => term.mask & !mask == 0,
            None => term.indicators.iter().all(|&other| other == indicator || bits::get(point, other)),
        };
        self.terms[indicator].weight + self.interactions(indicator).filter(alive).map(|term| term.weight).sum::<f64>()
    }

    /// What is gained at a point by giving one variable a level. Nothing, if the variable is held.
    pub fn effect(&self, point: &[u64], literal: Literal) -> f64 {
        self.slope(point, self.basis.indicator(literal))
            - self.slope(point, self.basis.current(point, literal.variable))
    }

    /// What is gained at a point by turning several indicators on or off.
    pub fn gain(&self, point: &[u64], toggled: impl IntoIterator<Item = usize>) -> f64 {
        let mut point = bits::copy(point);
        let step = |indicator| {
            bits::flip(&mut point, indicator);
            self.slope(&point, Some(indicator)) * if bits::get(&point, indicator) { 1.0 } else { -1.0 }
        };
        toggled.into_iter().map(step).sum()
    }

    /// Expresses the same function around another anchor. The indicator `y` of a level that the anchor takes on
    /// becomes `1 - y - z - ...`, where `z, ...` are the other indicators of its variable.
    pub fn move_anchor(&mut self, anchor: &[u64], tolerance: f64) {
        let add = |polynomial: &mut Self, id: usize, weight: f64| {
            let sum = polynomial.terms[id].weight + weight;
            polynomial.set_weight(id, if sum.abs() > tolerance { sum } else { 0.0 });
        };
        for exchanged in self.basis.move_anchor(anchor) {
            for id in [exchanged].into_iter().chain(self.holding[exchanged].clone()) {
                let Term { indicators, weight, facets, .. } = &self.terms[id];
                let (weight, place) = (*weight, indicators.partition_point(|&other| other < exchanged));
                match facets.get(place).copied() {
                    Some(facet) => add(self, facet, weight),
                    None => self.constant += weight,
                }
                self.set_weight(id, -weight);
                for other in self.basis.indicators(self.basis.variable(exchanged)).filter(|&other| other != exchanged) {
                    let mut sibling = self.terms[id].indicators.clone();
                    sibling[place] = other;
                    let sibling = self.insert(&sibling);
                    add(self, sibling, -weight);
                }
            }
        }
    }

    /// The variables of each interaction.
    pub fn links(&self) -> impl Iterator<Item = Bits> {
        let variables = |&id: &usize| self.terms[id].indicators.iter().map(|&each| self.basis.variable(each)).collect();
        self.leading.iter().flatten().map(variables)
    }

    /// Changes whenever [`Self::links`] do.
    pub fn signature(&self) -> u64 {
        self.signature
    }

    /// The independent groups of the variables that are in the model.
    pub fn components(&self) -> Groups {
        let links: Vec<Bits> = self.links().collect();
        let mut components = groups::components(self.basis.space().len(), links.iter().map(|link| &link[..]));
        components.retain(|component| !self.basis.indicators(component[0]).is_empty());
        components
    }

    /// What a component adds to the constant at each combination of levels, the first variable's changing fastest.
    pub fn table(&self, component: &[usize]) -> Vec<f64> {
        let basis = &self.basis;
        let radices = || component.iter().map(|&variable| basis.indicators(variable).len() + 1);
        let offset = |&indicator: &usize| {
            let variable = basis.variable(indicator);
            let stride: usize = radices().take(component.partition_point(|&other| other < variable)).product();
            stride * (1 + indicator - basis.indicators(variable).start)
        };
        let mut table = vec![0.0; radices().product()];
        for indicator in component.iter().flat_map(|&variable| basis.indicators(variable)) {
            for term in self.leading[indicator].iter().chain([&indicator]).map(|&id| &self.terms[id]) {
                table[term.indicators.iter().map(offset).sum::<usize>()] = term.weight;
            }
        }
        sum_over_subsets(&mut table, radices());
        let mut cells = vec![0];
        for (&variable, levels) in component.iter().zip(radices()) {
            let shifts = (0..levels as u64).map(|level| basis.indicator(Literal { variable, level }));
            let shifts = shifts.map(|indicator| indicator.as_ref().map_or(0, offset));
            cells = shifts.flat_map(|shift| cells.iter().map(move |cell| cell + shift)).collect();
        }
        cells.into_iter().map(|cell| table[cell]).collect()
    }
}

/// Turns weights into values, in a table with an axis for each variable: first no indicator, then each in turn.
pub fn sum_over_subsets(table: &mut [f64], radices: impl IntoIterator<Item = usize>) {
    let mut stride = 1;
    for radix in radices {
        for block in table.chunks_exact_mut(radix * stride) {
            let (without, others) = block.split_at_mut(stride);
            for with in others.chunks_exact_mut(stride) {
                with.iter_mut().zip(&*without).for_each(|(with, without)| *with += *without);
            }
        }
        stride *= radix;
    }
}
