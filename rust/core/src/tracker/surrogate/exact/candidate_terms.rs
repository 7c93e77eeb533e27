//! Terms that a new one suggests. A guess costs one evaluation where a hunt costs dozens.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use super::polynomial::Polynomial;
use crate::estimate::update_rate;
use crate::random::Random;
use crate::tracker::linkage::groups::{Bits, LARGEST_GROUP};

/// Guesses of a size are made while they are right this often.
const WORTHWHILE: f64 = 0.07;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CandidateTerms {
    /// New terms whose suggestions have not been listed yet.
    leads: Vec<usize>,
    listed: Vec<Bits>,
    /// By size.
    hit_rates: Vec<f64>,
}

impl Default for CandidateTerms {
    fn default() -> Self {
        Self { leads: Vec::new(), listed: Vec::new(), hit_rates: vec![0.3; LARGEST_GROUP + 1] }
    }
}

impl CandidateTerms {
    pub fn follow(&mut self, id: usize) {
        self.leads.push(id);
    }

    pub fn clear(&mut self) {
        self.leads.clear();
        self.listed.clear();
    }

    pub fn record(&mut self, size: usize, hit: bool) {
        update_rate(&mut self.hit_rates[size], hit, 48.0);
    }

    /// A term that is not in the model, though all its facets are.
    pub fn next(&mut self, model: &Polynomial, random: &mut Random) -> Option<Bits> {
        loop {
            while let Some(guess) = self.listed.pop() {
                if model.find(&guess).is_none() {
                    return Some(guess);
                }
            }
            let lead = self.leads.pop()?;
            self.list(lead, model, random);
        }
    }

    fn list(&mut self, id: usize, model: &Polynomial, random: &mut Random) {
        let term = &model.terms()[id];
        let mut larger = Vec::new();
        for &(bit, _) in &model.terms()[term.facets[0]].extensions {
            if !term.bits.contains(&bit) && term.facets[1..].iter().all(|&facet| model.extend(facet, bit).is_some()) {
                larger.push(term.bits.iter().copied().chain([bit]).collect());
            }
        }
        self.offer(larger, term.bits.len() + 1, random);
        if let [a, b] = term.bits[..] {
            let others = |near: usize, far: usize| {
                let neighbours = model.terms()[near].extensions.iter().filter(move |&&(bit, _)| bit != far);
                neighbours.map(move |&(bit, _)| smallvec![far, bit])
            };
            self.offer(others(a, b).chain(others(b, a)).collect(), 2, random);
        }
    }

    /// A kind of guess that does not pay is still sampled, in case it begins to.
    fn offer(&mut self, mut candidate_terms: Vec<Bits>, size: usize, random: &mut Random) {
        let Some(&hit_rate) = self.hit_rates.get(size) else { return };
        if hit_rate < WORTHWHILE {
            random.shuffle(&mut candidate_terms);
            candidate_terms.truncate(usize::from(random.below(4) == 0));
        }
        candidate_terms.iter_mut().for_each(|guess| guess.sort_unstable());
        self.listed.extend(candidate_terms);
    }
}
