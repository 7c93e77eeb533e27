//! Learns the objective as a sum of small terms, exactly, and searches that instead.
//!
//! A point that the model mispredicts is shrunk to the few bits that cause the error, and those become a term.

mod additivity;
mod candidate_terms;
mod claim;
mod coefficient_update;
mod elimination;
mod polynomial;
mod predicted_moves;
mod requests;
mod search;
mod term_discovery;

use serde::{Deserialize, Serialize};

use self::additivity::{AdditivityTest, Verdict};
use self::candidate_terms::CandidateTerms;
use self::coefficient_update::CoefficientUpdate;
pub use self::polynomial::{Polynomial, Snapshot};
use self::predicted_moves::PredictedMoves;
use self::search::Search;
use self::term_discovery::TermDiscovery;

use crate::bits;
use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::linkage::groups::{Bits, flipped};
use crate::tracker::shared::Shared;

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
    additivity: AdditivityTest,
    coefficient_update: CoefficientUpdate,
    candidate_terms: CandidateTerms,
    term_discovery: TermDiscovery,
    search: Search,
    predicted_moves: PredictedMoves,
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
            additivity: AdditivityTest::default(),
            coefficient_update: CoefficientUpdate::default(),
            candidate_terms: CandidateTerms::default(),
            term_discovery: TermDiscovery::default(),
            search: Search::default(),
            predicted_moves: PredictedMoves::default(),
            unrewarded: 0,
            proven: false,
            was_trusted: false,
            failures: 0,
            era: 0,
        }
    }

    pub fn awake(&self, shared: &Shared) -> bool {
        shared.noise.is_none() && !matches!(self.phase, Phase::Dormant(until) if shared.clock < until)
    }

    /// It predicts well now.
    pub fn trusted(&self) -> bool {
        self.phase == Phase::Anchored && self.coefficient_update.complete() && self.term_discovery.fruitless()
    }

    /// Evaluations per bit that it has spent without predicting well.
    pub fn debt(&self) -> f64 {
        self.unrewarded as f64 / self.model.bits() as f64
    }

    pub fn dense(&self) -> bool {
        self.model.terms().len() >= DENSE * self.model.bits()
    }

    pub fn has_moves(&self) -> bool {
        self.predicted_moves.pending()
    }

    /// Whether it is proven, and every term of it was measured in this epoch.
    fn complete(&self) -> bool {
        self.proven && self.phase == Phase::Anchored && self.coefficient_update.complete()
    }

    /// The components of at most `largest` bits. Each that was measured in this epoch has its value at every pattern.
    pub fn tables(&self, largest: usize) -> Vec<(Bits, Option<Vec<f64>>)> {
        let mut outdated = vec![false; self.model.bits()];
        for (id, term) in self.model.terms().iter().enumerate() {
            outdated[term.bits[0]] |= self.phase != Phase::Anchored || !self.coefficient_update.measured(id);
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
    fn check(&mut self, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        if !self.trusted() {
            return;
        }
        // Most points lie a few flips from the best solution, and are quicker to predict from there.
        let (merit, best) = (shared.scale.merit(outcome), shared.scale.merit(shared.best.outcome));
        let way = bits::xor(row, &shared.best.row);
        let near = bits::ones(&way).nth(NEAR).is_none();
        let gain = || self.model.gain(&bits::xor(&shared.best.row, self.model.anchor()), bits::ones(&way));
        let predicted = near && (merit - best - gain()).abs() <= shared.scale.tolerance(8);
        if !predicted && self.term_discovery.pursue(row, merit, &self.model, shared) {
            self.doubt(shared);
        }
    }

    fn doubt(&mut self, shared: &mut Shared) {
        shared.doubts.extend(self.term_discovery.witness());
        shared.doubts.push(Solution::new(self.model.anchor(), self.anchor_outcome));
    }

    /// A term that turns up in a model that was complete may be a change instead, hidden by the cache.
    fn doubt_facets(&self, term: &[usize], shared: &mut Shared) {
        for &bit in term.iter().filter(|_| self.was_trusted) {
            let row = flipped(&flipped(self.model.anchor(), term), &[bit]);
            shared.doubts.extend(shared.cache.outcome_of(&row).map(|outcome| Solution { row, outcome }));
        }
    }

    /// Abandons all work in flight.
    fn cast_off(&mut self, phase: Phase) {
        (self.phase, self.era) = (phase, self.era.wrapping_add(1));
        (self.predicted_moves, self.was_trusted) = (PredictedMoves::default(), false);
        self.candidate_terms.clear();
        self.term_discovery.clear();
        self.additivity.interrupt();
    }

    fn give_up(&mut self, shared: &mut Shared) {
        shared.scale.set_transform(None);
        let pause = (shared.clock / 2).clamp(20 * shared.bits as u64, 2_000 * shared.bits as u64);
        *self = Self { era: self.era, ..Self::new(shared.bits) };
        self.cast_off(Phase::Dormant(shared.clock + pause));
    }

    fn drop_anchor(&mut self, shared: &mut Shared) {
        self.model.move_anchor(&shared.best.row, shared.scale.tolerance(0));
        self.anchor_outcome = shared.best.outcome;
        self.model.constant = shared.scale.merit(self.anchor_outcome);
        self.coefficient_update.begin(&self.model, shared.random_bits(shared.bits));
        self.phase = Phase::Anchored;
    }

    /// Accounts for one more evaluation, and gives up if the objective has shown itself to be no sum.
    fn review(&mut self, shared: &mut Shared) {
        self.unrewarded += 1;
        if self.trusted() {
            (self.unrewarded, self.was_trusted) = (0, true);
        }
        // A penalty is linear on either side of its limit, so under constraints a few good predictions say little.
        let promising = self.trusted() || self.term_discovery.far_reaching() && !shared.scale.constrained();
        self.proven = (self.proven || promising && shared.scale.varied()) && self.debt() < PATIENCE;
        let overgrown = self.model.terms().len() > MOST_TERMS || self.debt() > 8.0 * PATIENCE;
        if self.additivity.verdict == Verdict::NoSum || self.failures >= MOST_FAILURES || overgrown {
            self.give_up(shared);
        }
    }
}
