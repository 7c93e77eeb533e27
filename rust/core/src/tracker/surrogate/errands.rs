//! What the surrogate asks for next, and what it makes of each answer.

use super::hunts::Catch;
use super::survey::Queue;
use super::vetting::Verdict;
use super::{Phase, Surrogate};
use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::tracker::context::{Context, Request, Source};
use crate::tracker::links::{difference, flipped};

/// What a request is for; the rest of its ticket is an index and the era.
#[derive(Clone, Copy)]
enum Errand {
    Vet,
    Measure,
    Guess,
    Hunt,
    Exploit,
}

const ERRANDS: [Errand; 5] = [Errand::Vet, Errand::Measure, Errand::Guess, Errand::Hunt, Errand::Exploit];

type Task = Option<(Errand, Row, usize)>;

/// How far rounding may move the weight of a term of `size` bits.
fn tolerance(size: usize, context: &Context) -> f64 {
    context.scale.tolerance(1 << size.div_ceil(2))
}

impl Surrogate {
    fn task(&mut self, context: &mut Context) -> Task {
        if self.vetting.verdict == Verdict::Open {
            return self.vetting.next(self.model.anchor(), context).map(|(row, corner)| (Errand::Vet, row, corner));
        }
        self.measure(Queue::Suspects)
            .or_else(|| self.guess(context))
            .or_else(|| self.exploit(context))
            .or_else(|| self.measure(Queue::Singles))
            .or_else(|| self.hunt(false, context))
            .or_else(|| self.measure(Queue::Rest))
            .or_else(|| self.hunt(true, context))
    }

    fn measure(&mut self, queue: Queue) -> Task {
        let id = self.survey.next(queue, &self.model)?;
        Some((Errand::Measure, flipped(self.model.anchor(), &self.model.terms()[id].bits), id))
    }

    /// A guess that is in the cache has been made before.
    fn guess(&mut self, context: &mut Context) -> Task {
        let guesses = std::iter::from_fn(|| self.guesses.next(&self.model, &mut context.random));
        let mut rows = guesses.map(|guess| flipped(self.model.anchor(), &guess));
        rows.find(|row| context.cache.outcome_of(row).is_none()).map(|row| (Errand::Guess, row, 0))
    }

    fn hunt(&mut self, scout: bool, context: &mut Context) -> Task {
        self.hunts.next(scout, &self.model, context).map(|(row, slot)| (Errand::Hunt, row, slot))
    }

    fn exploit(&mut self, context: &mut Context) -> Task {
        let scanned = !self.survey.has(Queue::Singles);
        if !(scanned || self.proven) {
            return None;
        }
        self.exploits.next(&mut self.search, &self.model, scanned, context).map(|row| (Errand::Exploit, row, 0))
    }

    fn weigh(&mut self, id: usize, residual: f64, context: &Context) {
        let term = &self.model.terms()[id];
        let (bit, old, tolerance) = (term.bits[0], term.weight, tolerance(term.bits.len(), context));
        let weight = if (old + residual).abs() > tolerance { old + residual } else { 0.0 };
        if old == 0.0 && weight != 0.0 && id >= context.bits {
            self.guesses.follow(id);
        }
        if residual.abs() > tolerance {
            self.search.attend(bit);
            self.hunts.recheck();
        }
        self.model.set_weight(id, weight);
        self.survey.record(id, residual.abs() > tolerance, &self.model);
    }

    fn add_term(&mut self, term: &[usize]) {
        let id = self.model.insert(term);
        self.survey.demand(id, &self.model);
    }

    fn bag(&mut self, catch: Catch, context: &mut Context) {
        match catch {
            Catch::Nothing => {}
            Catch::Surprise => self.doubt(context),
            Catch::Term(term) if self.model.find(&term).is_none_or(|id| !self.survey.measured(id)) => {
                self.failures = 0;
                self.doubt_facets(&term, context);
                self.add_term(&term);
            }
            Catch::Term(_) | Catch::Failure => self.failures += 1,
        }
    }
}

impl Source for Surrogate {
    fn next(&mut self, context: &mut Context) -> Option<Request> {
        if self.phase != Phase::Anchored {
            self.drop_anchor(context);
        }
        let (errand, row, index) = self.task(context)?;
        Some((row, (index as u64) << 24 | u64::from(self.era) << 8 | errand as u64))
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, context: &mut Context) {
        let (index, era, errand) = ((ticket >> 24) as usize, (ticket >> 8) as u16, ERRANDS[usize::from(ticket as u8)]);
        if era != self.era {
            return;
        }
        let merit = context.scale.merit(outcome);
        let residual = || merit - self.model.predict(&bits::xor(row, self.model.anchor()));
        match errand {
            Errand::Vet => {
                self.vetting.take(index, outcome, context);
                self.model.constant = context.scale.merit(self.anchor_outcome);
            }
            Errand::Measure => match residual() {
                residual if residual.is_finite() => self.weigh(index, residual, context),
                _ => return self.give_up(context),
            },
            Errand::Guess => {
                let guess = difference(row, self.model.anchor());
                let hit = residual().abs() > tolerance(guess.len(), context);
                self.guesses.record(guess.len(), hit);
                if hit {
                    self.add_term(&guess);
                }
            }
            Errand::Hunt => {
                let catch = self.hunts.take(index, row, outcome, &self.model, context);
                self.bag(catch, context);
            }
            Errand::Exploit => {
                self.hunts.pursue(row, merit, &self.model, context);
                self.exploits.take(row, self.proven, context);
            }
        }
        self.review(context);
    }

    fn changed(&mut self, _: &mut Context) {
        if self.phase == Phase::Anchored {
            if self.survey.complete() {
                // Measuring the terms again after a change is no sign that they cannot be learned.
                self.unrewarded = self.unrewarded.saturating_sub(self.model.terms().len() as u64);
            }
            self.resume(&self.model.snapshot());
        }
    }
}
