//! A sparse multilinear polynomial in the bits that differ from an anchor.
//!
//! `f(anchor ^ S)` is the sum of the weights of the terms within `S`. Every subset of a term is a term, so one
//! evaluation next to the anchor gives one weight, and the anchor can move without loss.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use crate::bits::{self, Row};
use crate::strategy::Groups;
use crate::tracker::linkage::groups::{self, Bits};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Term {
    pub bits: Bits,
    pub weight: f64,
    /// The term without each of its bits; empty for a single bit.
    pub facets: Bits,
    /// Each bit that extends this term to another, with that term.
    pub extensions: Vec<(usize, usize)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Polynomial {
    anchor: Row,
    pub constant: f64,
    /// Term `i` is bit `i` alone; the larger ones follow.
    terms: Vec<Term>,
    /// For each bit, the larger terms of non-zero weight that hold it, and those that begin with it.
    holding: Vec<Vec<usize>>,
    leading: Vec<Vec<usize>>,
    signature: u64,
}

/// A polynomial at rest: only its terms of non-zero weight.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    anchor: Row,
    constant: f64,
    terms: Vec<(Bits, f64)>,
}

#[inline]
fn within(term: &[usize], flips: &[u64]) -> bool {
    term.iter().fold(true, |all, &bit| all & bits::get(flips, bit))
}

impl Snapshot {
    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn predict(&self, row: &[u64]) -> f64 {
        let flips = bits::xor(row, &self.anchor);
        self.constant
            + self.terms.iter().filter(|(term, _)| within(term, &flips)).map(|(_, weight)| weight).sum::<f64>()
    }
}

impl Polynomial {
    pub fn new(bits: usize) -> Self {
        let single = |bit| Term { bits: smallvec![bit], weight: 0.0, facets: Bits::new(), extensions: Vec::new() };
        let (terms, lists) = ((0..bits).map(single).collect(), vec![Vec::new(); bits]);
        Self { anchor: bits::zeros(bits), constant: 0.0, terms, holding: lists.clone(), leading: lists, signature: 0 }
    }

    pub fn snapshot(&self) -> Snapshot {
        let terms = self.terms.iter().filter(|term| term.weight != 0.0).map(|term| (term.bits.clone(), term.weight));
        Snapshot { anchor: self.anchor.clone(), constant: self.constant, terms: terms.collect() }
    }

    /// Links that no longer hold are forgotten on the way through a snapshot.
    pub fn restore(bits: usize, snapshot: &Snapshot) -> Self {
        let mut polynomial = Self { anchor: snapshot.anchor.clone(), constant: snapshot.constant, ..Self::new(bits) };
        for (term, weight) in &snapshot.terms {
            let id = polynomial.insert(term);
            polynomial.set_weight(id, *weight);
        }
        polynomial
    }

    pub fn bits(&self) -> usize {
        self.holding.len()
    }

    pub fn anchor(&self) -> &Row {
        &self.anchor
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The terms of two or more bits and non-zero weight that hold `bit`.
    pub fn interactions(&self, bit: usize) -> impl Iterator<Item = &Term> {
        self.holding[bit].iter().map(|&id| &self.terms[id])
    }

    /// Those of them whose first bit it is.
    pub fn led_by(&self, bit: usize) -> impl Iterator<Item = &Term> {
        self.leading[bit].iter().map(|&id| &self.terms[id])
    }

    pub fn extend(&self, id: usize, bit: usize) -> Option<usize> {
        self.terms[id].extensions.iter().find(|&&(other, _)| other == bit).map(|&(_, id)| id)
    }

    pub fn find(&self, term: &[usize]) -> Option<usize> {
        term[1..].iter().try_fold(term[0], |id, &bit| self.extend(id, bit))
    }

    /// Adds a term and all its subsets, with no weight, where they are missing.
    pub fn insert(&mut self, term: &[usize]) -> usize {
        if let Some(id) = self.find(term) {
            return id;
        }
        let without = |bit: usize| term.iter().copied().filter(|&other| other != bit).collect::<Bits>();
        let facets: Bits = term.iter().map(|&bit| self.insert(&without(bit))).collect();
        let id = self.terms.len();
        facets.iter().zip(term).for_each(|(&facet, &bit)| self.terms[facet].extensions.push((bit, id)));
        self.terms.push(Term { bits: Bits::from_slice(term), weight: 0.0, facets, extensions: Vec::new() });
        id
    }

    pub fn set_weight(&mut self, id: usize, weight: f64) {
        let term = &mut self.terms[id];
        let was_zero = std::mem::replace(&mut term.weight, weight) == 0.0;
        if term.bits.len() > 1 && was_zero != (weight == 0.0) {
            let update =
                |list: &mut Vec<usize>| if was_zero { list.push(id) } else { list.retain(|&other| other != id) };
            self.signature ^= groups::signature(&term.bits);
            update(&mut self.leading[term.bits[0]]);
            term.bits.iter().for_each(|&bit| update(&mut self.holding[bit]));
        }
    }

    /// The value at the anchor with `flips` applied.
    pub fn predict(&self, flips: &[u64]) -> f64 {
        let mut sum = 0.0;
        for bit in bits::ones(flips) {
            sum += self.terms[bit].weight;
            self.led_by(bit).for_each(|term| sum += term.weight * f64::from(u8::from(within(&term.bits[1..], flips))));
        }
        self.constant + sum
    }

    /// What flipping one more bit, or one fewer, adds to that value.
    pub fn effect(&self, flips: &[u64], bit: usize) -> f64 {
        let alive = |term: &&Term| term.bits.iter().all(|&other| other == bit || bits::get(flips, other));
        let slope = self.terms[bit].weight + self.interactions(bit).filter(alive).map(|term| term.weight).sum::<f64>();
        if bits::get(flips, bit) { -slope } else { slope }
    }

    /// What several such flips add together.
    pub fn gain(&self, flips: &[u64], moved: impl Iterator<Item = usize>) -> f64 {
        let mut flips = Row::from_slice(flips);
        let step = |bit| {
            bits::flip(&mut flips, bit);
            -self.effect(&flips, bit)
        };
        moved.map(step).sum()
    }

    /// Expresses the same function around another anchor, by substituting `1 - y` for each `y` that differs.
    pub fn move_anchor(&mut self, anchor: &[u64], tolerance: f64) {
        for bit in groups::difference(anchor, &self.anchor) {
            self.constant += self.terms[bit].weight;
            self.terms[bit].weight *= -1.0;
            for id in self.holding[bit].clone() {
                let Term { bits, weight, facets, .. } = &self.terms[id];
                let (weight, facet) = (*weight, facets[bits.partition_point(|&other| other < bit)]);
                let sum = self.terms[facet].weight + weight;
                self.set_weight(facet, if sum.abs() > tolerance { sum } else { 0.0 });
                self.set_weight(id, -weight);
            }
        }
        self.anchor = Row::from_slice(anchor);
    }

    pub fn links(&self) -> impl Iterator<Item = &[usize]> {
        self.leading.iter().flatten().map(|&id| &self.terms[id].bits[..])
    }

    /// Differs whenever the links do.
    pub fn signature(&self) -> u64 {
        self.signature
    }

    pub fn components(&self) -> Groups {
        groups::components(self.bits(), self.links())
    }

    /// What a component adds to the constant, at each pattern of its bits.
    pub fn table(&self, component: &[usize]) -> Vec<f64> {
        let pattern = |bits: &[usize]| bits.iter().map(|bit| 1 << component.partition_point(|other| other < bit)).sum();
        let mut table = vec![0.0; 1 << component.len()];
        for term in component.iter().flat_map(|&bit| self.led_by(bit).chain([&self.terms[bit]])) {
            let index: usize = pattern(&term.bits);
            table[index] = term.weight;
        }
        sum_over_subsets(&mut table);
        let anchor: usize =
            pattern(&component.iter().copied().filter(|&bit| bits::get(&self.anchor, bit)).collect::<Bits>());
        (0..table.len()).map(|index| table[index ^ anchor]).collect()
    }
}

/// Turns weights, indexed by their terms, into values, indexed by the bits flipped.
pub fn sum_over_subsets(table: &mut [f64]) {
    for half in (0..table.len().ilog2()).map(|place| 1 << place) {
        for block in table.chunks_exact_mut(2 * half) {
            let (without, with) = block.split_at_mut(half);
            with.iter_mut().zip(without).for_each(|(with, without)| *with += *without);
        }
    }
}
