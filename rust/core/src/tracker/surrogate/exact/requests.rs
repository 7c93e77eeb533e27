//! What the surrogate asks for next, and what it makes of each answer.

use super::additivity::Verdict;
use super::coefficient_update::Queue;
use super::term_discovery::Catch;
use super::{Phase, Snapshot, Surrogate};
use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::tracker::linkage::groups::{difference, flipped};
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::Claim;
use crate::tracker::shared::Shared;

/// What a request is for; the rest of its ticket is an index and the era.
#[derive(Clone, Copy)]
enum Purpose {
    Vet,
    Measure,
    Guess,
    Hunt,
    Exploit,
}

const PURPOSES: [Purpose; 5] = [Purpose::Vet, Purpose::Measure, Purpose::Guess, Purpose::Hunt, Purpose::Exploit];

type Task = Option<(Purpose, Row, usize)>;

/// How far rounding may move the weight of a term of `size` bits.
fn tolerance(size: usize, shared: &Shared) -> f64 {
    shared.scale.tolerance(1 << size.div_ceil(2))
}

impl Surrogate {
    fn task(&mut self, shared: &mut Shared) -> Task {
        if self.additivity.verdict == Verdict::Open {
            return self.additivity.next(self.model.anchor(), shared).map(|(row, corner)| (Purpose::Vet, row, corner));
        }
        self.measure(Queue::Suspects)
            .or_else(|| self.guess(shared))
            .or_else(|| self.exploit(shared))
            .or_else(|| self.measure(Queue::Singles))
            .or_else(|| self.hunt(false, shared))
            .or_else(|| self.measure(Queue::Rest))
            .or_else(|| self.hunt(true, shared))
    }

    fn measure(&mut self, queue: Queue) -> Task {
        let id = self.coefficient_update.next(queue, &self.model)?;
        Some((Purpose::Measure, flipped(self.model.anchor(), &self.model.terms()[id].bits), id))
    }

    /// A guess that is in the cache has been made before.
    fn guess(&mut self, shared: &mut Shared) -> Task {
        let candidate_terms = std::iter::from_fn(|| self.candidate_terms.next(&self.model, &mut shared.random));
        let mut rows = candidate_terms.map(|guess| flipped(self.model.anchor(), &guess));
        rows.find(|row| shared.cache.outcome_of(row).is_none()).map(|row| (Purpose::Guess, row, 0))
    }

    fn hunt(&mut self, scout: bool, shared: &mut Shared) -> Task {
        self.term_discovery.next(scout, &self.model, shared).map(|(row, slot)| (Purpose::Hunt, row, slot))
    }

    fn exploit(&mut self, shared: &mut Shared) -> Task {
        let scanned = !self.coefficient_update.has(Queue::Singles);
        if !(scanned || self.proven) {
            return None;
        }
        self.predicted_moves.next(&mut self.search, &self.model, scanned, shared).map(|row| (Purpose::Exploit, row, 0))
    }

    fn weigh(&mut self, id: usize, residual: f64, shared: &Shared) {
        let term = &self.model.terms()[id];
        let (bit, old, tolerance) = (term.bits[0], term.weight, tolerance(term.bits.len(), shared));
        let weight = if (old + residual).abs() > tolerance { old + residual } else { 0.0 };
        if old == 0.0 && weight != 0.0 && id >= shared.bits {
            self.candidate_terms.follow(id);
        }
        if residual.abs() > tolerance {
            self.search.attend(bit);
            self.term_discovery.recheck();
        }
        self.model.set_weight(id, weight);
        self.coefficient_update.record(id, residual.abs() > tolerance, &self.model);
    }

    fn add_term(&mut self, term: &[usize]) {
        let id = self.model.insert(term);
        self.coefficient_update.demand(id, &self.model);
    }

    fn bag(&mut self, catch: Catch, shared: &mut Shared) {
        match catch {
            Catch::Nothing => {}
            Catch::Surprise => self.doubt(shared),
            Catch::Term(term) if self.model.find(&term).is_none_or(|id| !self.coefficient_update.measured(id)) => {
                self.failures = 0;
                self.doubt_facets(&term, shared);
                self.add_term(&term);
            }
            Catch::Term(_) | Catch::Failure => self.failures += 1,
        }
    }
}

impl Proposer for Surrogate {
    fn claim(&self, shared: &Shared) -> Claim {
        self.wanted(shared)
    }

    fn publish(&self, shared: &mut Shared) {
        shared.facts.model = self.status(shared);
    }

    fn observe(&mut self, row: &[u64], outcome: Outcome, own: bool, shared: &mut Shared) {
        if !own && shared.noise.is_none() {
            self.check(row, outcome, shared);
        }
    }

    fn recognised(&mut self, model: Option<&Snapshot>, _: &mut Shared) {
        model.into_iter().for_each(|model| self.resume(model));
    }

    fn end(&self, shared: &mut Shared) {
        shared.facts.past_model = Some(self.past());
    }

    fn links(&self) -> Vec<&[usize]> {
        self.model.links().collect()
    }

    fn links_signature(&self) -> u64 {
        self.model.signature()
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        if self.phase != Phase::Anchored {
            self.drop_anchor(shared);
        }
        let (purpose, row, index) = self.task(shared)?;
        Some((row, (index as u64) << 24 | u64::from(self.era) << 8 | purpose as u64))
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        let (index, era, purpose) =
            ((ticket >> 24) as usize, (ticket >> 8) as u16, PURPOSES[usize::from(ticket as u8)]);
        if era != self.era {
            return;
        }
        let merit = shared.scale.merit(outcome);
        let residual = || merit - self.model.predict(&bits::xor(row, self.model.anchor()));
        match purpose {
            Purpose::Vet => {
                self.additivity.take(index, outcome, shared);
                self.model.constant = shared.scale.merit(self.anchor_outcome);
            }
            Purpose::Measure => match residual() {
                residual if residual.is_finite() => self.weigh(index, residual, shared),
                _ => return self.give_up(shared),
            },
            Purpose::Guess => {
                let guess = difference(row, self.model.anchor());
                let hit = residual().abs() > tolerance(guess.len(), shared);
                self.candidate_terms.record(guess.len(), hit);
                if hit {
                    self.add_term(&guess);
                }
            }
            Purpose::Hunt => {
                let catch = self.term_discovery.take(index, row, outcome, &self.model, shared);
                self.bag(catch, shared);
            }
            Purpose::Exploit => {
                self.term_discovery.pursue(row, merit, &self.model, shared);
                self.predicted_moves.take(row, self.proven, shared);
            }
        }
        self.review(shared);
        shared.confirmed = self.trusted();
    }

    fn changed(&mut self, _: &mut Shared) {
        if self.phase == Phase::Anchored {
            if self.coefficient_update.complete() {
                // Measuring the terms again after a change is no sign that they cannot be learned.
                self.unrewarded = self.unrewarded.saturating_sub(self.model.terms().len() as u64);
            }
            self.resume(&self.model.snapshot());
        }
    }
}
