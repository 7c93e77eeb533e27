//! Learns the objective as a sum of small terms, exactly, and searches that instead.
//!
//! A point that the model mispredicts is shrunk to the few bits that cause the error, and those become a term.

mod elimination;
mod guesses;
mod hunts;
mod polynomial;
mod search;
mod survey;
mod vetting;

use serde::{Deserialize, Serialize};

use self::guesses::Guesses;
use self::hunts::{Catch, Hunts};
pub use self::polynomial::{Polynomial, Snapshot};
use self::search::Search;
use self::survey::{Queue, Survey};
use self::vetting::{Verdict, Vetting};
use super::cache::fingerprint;
use super::context::{Context, Request, Source};
use super::links::{Bits, difference, flipped};
use crate::bits;
use crate::outcome::Outcome;
use crate::strategy::Solution;

/// Evaluations per bit that the model may spend before it is expected to predict well.
pub const PATIENCE: f64 = 120.0;
const NEAR: usize = 8;
const MOST_TERMS: usize = 500_000;
/// Hunts in a row that may end in nothing before the model is given up.
const MOST_FAILURES: u32 = 8;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Phase {
    /// Until this time: the objective does not look like a sum.
    Dormant(u64),
    /// Waits for a solution good enough to anchor the model at.
    Adrift,
    Anchored,
}

/// What a request is for; the rest of its ticket is an index and the era.
#[derive(Clone, Copy)]
enum Errand {
    Vet,
    Measure,
    Guess,
    Hunt,
    Exploit,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Surrogate {
    phase: Phase,
    model: Polynomial,
    anchor_outcome: Outcome,
    vetting: Vetting,
    survey: Survey,
    guesses: Guesses,
    hunts: Hunts,
    search: Search,
    /// Predicted gains, to be tried together and, if that fails, one by one.
    moves: Vec<Bits>,
    exploiting: Option<Vec<Bits>>,
    /// After a predicted gain fails, the next waits this long, until this time.
    backoff: u64,
    exploit_at: u64,
    /// Evaluations spent since the model last predicted well.
    unrewarded: u64,
    proven: bool,
    /// In this epoch.
    was_trusted: bool,
    failures: u32,
    era: u16,
}

impl Surrogate {
    pub fn new(bits: usize) -> Self {
        Self {
            phase: Phase::Adrift,
            model: Polynomial::new(bits),
            anchor_outcome: Outcome::FAILED,
            vetting: Vetting::default(),
            survey: Survey::default(),
            guesses: Guesses::default(),
            hunts: Hunts::default(),
            search: Search::default(),
            moves: Vec::new(),
            exploiting: None,
            backoff: 0,
            exploit_at: 0,
            unrewarded: 0,
            proven: false,
            was_trusted: false,
            failures: 0,
            era: 0,
        }
    }

    pub fn awake(&self, context: &Context) -> bool {
        context.noise.is_none() && !matches!(self.phase, Phase::Dormant(until) if context.clock < until)
    }

    /// It has predicted well, in this epoch or a recent one.
    pub fn proven(&self) -> bool {
        self.proven
    }

    /// It predicts well now.
    pub fn trusted(&self) -> bool {
        self.phase == Phase::Anchored && self.survey.complete() && self.hunts.fruitless()
    }

    /// Evaluations per bit that it has spent without predicting well.
    pub fn debt(&self) -> f64 {
        self.unrewarded as f64 / self.model.bits() as f64
    }

    pub fn has_moves(&self) -> bool {
        !self.moves.is_empty()
    }

    pub fn model(&self) -> &Polynomial {
        &self.model
    }

    /// The model, if every term of it was measured in this epoch.
    pub fn snapshot(&self) -> Option<Snapshot> {
        (self.proven && self.phase == Phase::Anchored && self.survey.complete()).then(|| self.model.snapshot())
    }

    /// The components of at most `largest` bits, each with its value at every pattern.
    pub fn tables(&self, largest: usize) -> Vec<(Bits, Vec<f64>)> {
        let small = self.model.components().into_iter().filter(|component| component.len() <= largest);
        small.map(|component| (Bits::from_slice(&component), self.model.table(&component))).collect()
    }

    pub fn resume(&mut self, snapshot: &Snapshot) {
        self.model = Polynomial::restore(self.model.bits(), snapshot);
        self.cast_off(Phase::Adrift);
    }

    /// Checks another source's evaluation against the model: a miss is a change, or a term that is still unknown.
    pub fn observe(&mut self, row: &[u64], outcome: Outcome, context: &mut Context) {
        if !self.trusted() {
            return;
        }
        // Most points lie a few flips from the best solution, and are quicker to predict from there.
        let (merit, best) = (context.scale.merit(outcome), context.scale.merit(context.best.outcome));
        let way = bits::xor(row, &context.best.row);
        let near = bits::ones(&way).nth(NEAR).is_none();
        let gain = || self.model.gain(&bits::xor(&context.best.row, self.model.anchor()), bits::ones(&way));
        let predicted = near && (merit - best - gain()).abs() <= context.scale.tolerance(8);
        if !predicted && self.hunts.pursue(row, merit, &self.model, context) {
            self.doubt(context);
        }
    }

    fn doubt(&mut self, context: &mut Context) {
        context.doubts.extend(self.hunts.witness());
        context.doubts.push(Solution::new(self.model.anchor(), self.anchor_outcome));
    }

    /// A term that turns up in a model that was complete may be a change instead, hidden by the cache.
    fn doubt_facets(&self, term: &[usize], context: &mut Context) {
        for &bit in term.iter().filter(|_| self.was_trusted) {
            let row = flipped(&flipped(self.model.anchor(), term), &[bit]);
            context.doubts.extend(context.cache.get(fingerprint(&row)).map(|outcome| Solution { row, outcome }));
        }
    }

    /// Abandons all work in flight.
    fn cast_off(&mut self, phase: Phase) {
        (self.phase, self.era) = (phase, self.era.wrapping_add(1));
        (self.exploiting, self.backoff, self.exploit_at, self.was_trusted) = (None, 0, 0, false);
        self.moves.clear();
        self.guesses.clear();
        self.hunts.clear();
        self.vetting.interrupt();
    }

    fn give_up(&mut self, context: &mut Context) {
        context.scale.straighten(None);
        let pause = (context.clock / 2).clamp(20 * context.bits as u64, 2_000 * context.bits as u64);
        *self = Self { era: self.era, ..Self::new(context.bits) };
        self.cast_off(Phase::Dormant(context.clock + pause));
    }

    fn drop_anchor(&mut self, context: &mut Context) {
        self.model.move_anchor(&context.best.row, context.scale.tolerance(0));
        self.anchor_outcome = context.best.outcome;
        self.model.constant = context.scale.merit(self.anchor_outcome);
        self.survey.begin(&self.model, context.random_bits(context.bits));
        self.phase = Phase::Anchored;
    }

    fn request(&self, flips: &[usize], errand: Errand, index: usize) -> Request {
        (flipped(self.model.anchor(), flips), self.ticket(errand, index))
    }

    fn ticket(&self, errand: Errand, index: usize) -> u64 {
        (index as u64) << 24 | u64::from(self.era) << 8 | errand as u64
    }

    fn measure(&mut self, queue: Queue) -> Option<Request> {
        let id = self.survey.next(queue, &self.model)?;
        Some(self.request(&self.model.terms()[id].bits, Errand::Measure, id))
    }

    fn guess(&mut self, context: &mut Context) -> Option<Request> {
        let mut guesses = std::iter::from_fn(|| self.guesses.next(&self.model, &mut context.random));
        let guess =
            guesses.find(|guess| context.cache.get(fingerprint(&flipped(self.model.anchor(), guess))).is_none())?;
        Some(self.request(&guess, Errand::Guess, 0))
    }

    fn hunt(&mut self, start: bool, context: &mut Context) -> Option<Request> {
        let (row, slot) = self.hunts.next(start, &self.model, context)?;
        Some((row, self.ticket(Errand::Hunt, slot)))
    }

    fn exploit(&mut self, context: &mut Context) -> Option<Request> {
        if self.exploiting.is_some() || context.clock < self.exploit_at {
            return None;
        }
        let moves = self.moves.pop().map(|flips| vec![flips]).unwrap_or_else(|| {
            let moves = self.search.near_changes(&self.model, context);
            if moves.is_empty() && !self.survey.has(Queue::Singles) {
                self.search.anywhere(&self.model, context)
            } else {
                moves
            }
        });
        let row = flipped(&context.best.row, &moves.concat());
        self.exploiting = Some(moves).filter(|moves| !moves.is_empty());
        self.exploiting.as_ref().map(|_| (row, self.ticket(Errand::Exploit, 0)))
    }

    fn weigh(&mut self, id: usize, residual: f64, context: &Context) {
        let term = &self.model.terms()[id];
        let (bit, old, tolerance) =
            (term.bits[0], term.weight, context.scale.tolerance(1 << term.bits.len().div_ceil(2)));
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
            Catch::Miss { was_trusted } => {
                if was_trusted {
                    self.doubt(context);
                }
            }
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
        if self.vetting.verdict == Verdict::Open {
            let (row, corner) = self.vetting.next(self.model.anchor(), context)?;
            return Some((row, self.ticket(Errand::Vet, corner)));
        }
        self.measure(Queue::Suspects)
            .or_else(|| self.guess(context))
            .or_else(|| (self.proven || !self.survey.has(Queue::Singles)).then(|| self.exploit(context)).flatten())
            .or_else(|| self.measure(Queue::Singles))
            .or_else(|| self.hunt(false, context))
            .or_else(|| self.measure(Queue::Rest))
            .or_else(|| self.hunt(true, context))
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, context: &mut Context) {
        let (index, era, errand) = ((ticket >> 24) as usize, (ticket >> 8) as u16, ticket as u8);
        if era != self.era {
            return;
        }
        let merit = context.scale.merit(outcome);
        let residual = |model: &Polynomial| merit - model.predict(&bits::xor(row, model.anchor()));
        if errand == Errand::Vet as u8 {
            self.vetting.take(index, outcome, context);
            self.model.constant = context.scale.merit(self.anchor_outcome);
        } else if errand == Errand::Measure as u8 {
            let residual = residual(&self.model);
            if !residual.is_finite() {
                return self.give_up(context);
            }
            self.weigh(index, residual, context);
        } else if errand == Errand::Guess as u8 {
            let guess = difference(row, self.model.anchor());
            let hit = residual(&self.model).abs() > context.scale.tolerance(1 << guess.len().div_ceil(2));
            self.guesses.record(guess.len(), hit);
            if hit {
                self.add_term(&guess);
            }
        } else if errand == Errand::Hunt as u8 {
            let catch = self.hunts.take(index, row, outcome, &self.model, context);
            self.bag(catch, context);
        } else if let Some(moves) = self.exploiting.take() {
            self.hunts.pursue(row, merit, &self.model, context);
            let gained = context.best.row[..] == *row;
            if !gained && moves.len() > 1 {
                self.moves = moves;
            }
            self.backoff = if gained { 0 } else { (2 * self.backoff + 1).min(context.bits as u64) };
            self.exploit_at = context.clock + if self.proven { 0 } else { self.backoff };
        }
        self.unrewarded += 1;
        if self.trusted() {
            (self.unrewarded, self.was_trusted) = (0, true);
        }
        // A penalty is linear on either side of its limit, so under constraints a few good predictions say little.
        let promising = self.trusted() || self.hunts.far_reaching() && !context.scale.constrained();
        self.proven = (self.proven || promising) && self.debt() < PATIENCE;
        if self.vetting.verdict == Verdict::NoSum
            || self.failures >= MOST_FAILURES
            || self.model.terms().len() > MOST_TERMS
        {
            self.give_up(context);
        }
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
