//! Terms that a new one suggests. Trying one costs one evaluation, where finding it by bisection costs dozens.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use super::polynomial::Polynomial;
use crate::estimate::{Estimate, update_rate};
use crate::random::Random;
use crate::tracker::linkage::groups::{Bits, LARGEST_GROUP};

/// Candidates of a kind are tried while they are terms this often, which makes them as cheap as bisection.
const WORTHWHILE: f64 = 0.07;
/// The rate that is supposed at first, and the trials that it remembers: enough for one table to fail.
const FIRST_RATE: f64 = 0.3;
const MEMORY: f64 = 48.0;
/// Of a kind that does not pay, one is tried for so many new terms, in case it begins to.
const SAMPLING: usize = 4;
/// The kind of a term with another level of one variable. Any other candidate's kind is its size.
const SIBLING: usize = 0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub indicators: Bits,
    kind: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CandidateTerms {
    /// New terms whose suggestions have not been listed yet.
    sources: Vec<usize>,
    listed: Vec<Candidate>,
    /// By kind.
    hit_rates: Vec<f64>,
    /// That of triangles over the whole run. The latest ones fail in any structure whose cliques are complete.
    triangles: Estimate,
}

impl Default for CandidateTerms {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            listed: Vec::new(),
            hit_rates: vec![FIRST_RATE; LARGEST_GROUP + 1],
            triangles: Estimate::default(),
        }
    }
}

impl CandidateTerms {
    pub fn follow(&mut self, id: usize) {
        self.sources.push(id);
    }

    pub fn clear(&mut self) {
        self.sources.clear();
        self.listed.clear();
    }

    pub fn record(&mut self, candidate: &Candidate, hit: bool) {
        update_rate(&mut self.hit_rates[candidate.kind], hit, MEMORY);
        if candidate.kind == 2 {
            self.triangles.add(f64::from(u8::from(hit)), f64::INFINITY);
        }
    }

    /// Whether two pairs with an indicator in common often make a triangle.
    pub fn cliques_likely(&self) -> bool {
        self.triangles.count < MEMORY || self.triangles.mean >= WORTHWHILE
    }

    /// A term that is not in the model.
    pub fn next(&mut self, model: &Polynomial, random: &mut Random) -> Option<Candidate> {
        loop {
            while let Some(candidate) = self.listed.pop() {
                if model.find(&candidate.indicators).is_none() {
                    return Some(candidate);
                }
            }
            let source = self.sources.pop()?;
            self.list(source, model, random);
        }
    }

    fn list(&mut self, id: usize, model: &Polynomial, random: &mut Random) {
        let (term, basis) = (&model.terms()[id], model.basis());
        let apart = |a: usize, b: usize| basis.variable(a) != basis.variable(b);
        // Larger terms, all of whose facets are terms.
        let mut larger = Vec::new();
        for &(other, _) in &model.terms()[term.facets[0]].extensions {
            if apart(other, term.indicators[0]) && term.facets[1..].iter().all(|&id| model.extend(id, other).is_some())
            {
                larger.push(term.indicators.iter().copied().chain([other]).collect());
            }
        }
        self.offer(larger, term.indicators.len() + 1, random);
        // Pairs that would close a triangle.
        if let [a, b] = term.indicators[..] {
            let others = |near: usize, far: usize| {
                let neighbours = model.terms()[near].extensions.iter().filter(move |&&(other, _)| apart(other, far));
                neighbours.map(move |&(other, _)| smallvec![far, other])
            };
            self.offer(others(a, b).chain(others(b, a)).collect(), 2, random);
        }
        let mut siblings = Vec::new();
        for (place, &indicator) in term.indicators.iter().enumerate() {
            for other in basis.indicators(basis.variable(indicator)).filter(|&other| other != indicator) {
                let mut sibling = term.indicators.clone();
                sibling[place] = other;
                siblings.push(sibling);
            }
        }
        self.offer(siblings, SIBLING, random);
    }

    fn offer(&mut self, mut terms: Vec<Bits>, kind: usize, random: &mut Random) {
        let Some(&hit_rate) = self.hit_rates.get(kind) else { return };
        if hit_rate < WORTHWHILE {
            random.shuffle(&mut terms);
            terms.truncate(usize::from(random.below(SAMPLING) == 0));
        }
        terms.iter_mut().for_each(|term| term.sort_unstable());
        self.listed.extend(terms.into_iter().map(|indicators| Candidate { indicators, kind }));
    }
}
