//! Learns the objective as a sum of small terms, exactly, and searches that instead.
//!
//! A point that the model mispredicts is shrunk to the few bits that cause the error, and those become a term.

mod elimination;
mod errands;
mod exploits;
mod guesses;
mod hunts;
mod polynomial;
mod search;
mod survey;
mod vetting;

use serde::{Deserialize, Serialize};

use self::exploits::Exploits;
use self::guesses::Guesses;
use self::hunts::Hunts;
pub use self::polynomial::{Polynomial, Snapshot};
use self::search::Search;
use self::survey::Survey;
use self::vetting::{Verdict, Vetting};

use super::context::Context;
use super::links::{Bits, flipped};
use crate::bits;
use crate::outcome::Outcome;
use crate::strategy::Solution;

/// Evaluations per bit that the model may spend before it is expected to predict well.
pub const PATIENCE: f64 = 120.0;
/// The most flips from the best solution that are predicted from there.
const NEAR: usize = 8;
const MOST_TERMS: usize = 500_000;
/// Terms per bit from which a model is slow to learn, and to measure again.
const DENSE: usize = 6;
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
    exploits: Exploits,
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
            exploits: Exploits::default(),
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

    pub fn dense(&self) -> bool {
        self.model.terms().len() >= DENSE * self.model.bits()
    }

    pub fn has_moves(&self) -> bool {
        self.exploits.pending()
    }

    pub fn model(&self) -> &Polynomial {
        &self.model
    }

    /// The model, if every term of it was measured in this epoch.
    pub fn snapshot(&self) -> Option<Snapshot> {
        (self.proven && self.phase == Phase::Anchored && self.survey.complete()).then(|| self.model.snapshot())
    }

    /// The components of at most `largest` bits. Each that was measured in this epoch has its value at every pattern.
    pub fn tables(&self, largest: usize) -> Vec<(Bits, Option<Vec<f64>>)> {
        let mut outdated = vec![false; self.model.bits()];
        for (id, term) in self.model.terms().iter().enumerate() {
            outdated[term.bits[0]] |= self.phase != Phase::Anchored || !self.survey.measured(id);
        }
        let table =
            |component: &[usize]| component.iter().all(|&bit| !outdated[bit]).then(|| self.model.table(component));
        let small = self.model.components().into_iter().filter(|component| component.len() <= largest);
        small.map(|component| (Bits::from_slice(&component), table(&component))).collect()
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
            context.doubts.extend(context.cache.outcome_of(&row).map(|outcome| Solution { row, outcome }));
        }
    }

    /// Abandons all work in flight.
    fn cast_off(&mut self, phase: Phase) {
        (self.phase, self.era) = (phase, self.era.wrapping_add(1));
        (self.exploits, self.was_trusted) = (Exploits::default(), false);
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

    /// Accounts for one more evaluation, and gives up if the objective has shown itself to be no sum.
    fn review(&mut self, context: &mut Context) {
        self.unrewarded += 1;
        if self.trusted() {
            (self.unrewarded, self.was_trusted) = (0, true);
        }
        // A penalty is linear on either side of its limit, so under constraints a few good predictions say little.
        let promising = self.trusted() || self.hunts.far_reaching() && !context.scale.constrained();
        self.proven = (self.proven || promising && context.scale.varied()) && self.debt() < PATIENCE;
        let overgrown = self.model.terms().len() > MOST_TERMS || self.debt() > 8.0 * PATIENCE;
        if self.vetting.verdict == Verdict::NoSum || self.failures >= MOST_FAILURES || overgrown {
            self.give_up(context);
        }
    }
}
