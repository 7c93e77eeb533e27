//! Walks a plateau, or through noise, trying most often the flips that are expected to cost least.
//!
//! The expectation comes from the model, however old, incomplete or empty, corrected by what each flip last did.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use crate::estimate::Estimate;
use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::linkage::groups::difference;
use crate::tracker::local::descent::Descent;
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::{Claim, URGENT, fading};
use crate::tracker::shared::Shared;
use crate::tracker::surrogate::exact::{Basis, Literal, Polynomial, Snapshot};

/// Rounds without gain that make a fatigue of 1.
const STAMINA: usize = 4;
/// After a fruitless round it accepts losses by the Metropolis rule, at this share of the typical loss.
const HEAT: f64 = 0.15;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Flip {
    predicted: f64,
    /// What the model missed when the flip was last tried.
    surprise: f64,
    frequency: f64,
    tried_at: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Walk {
    model: Polynomial,
    descent: Descent,
    flips: Vec<Flip>,
    moves: u64,
    /// The latest improvement that it knows of: by the clock, and by its own moves.
    promoted_at: u64,
    gained_at: u64,
}

impl Walk {
    /// At first, a flip that is expected to make the typical `loss` is tried a quarter as often as a free one.
    fn predict(&mut self, positions: impl IntoIterator<Item = usize>, loss: f64) {
        // Expectations that have led nowhere for a while are more likely to be in the way.
        let rounds = (self.moves - self.gained_at) as f64 / self.flips.len() as f64;
        let faith = 2.0 / (1.0 + rounds * rounds);
        let here = self.model.basis().point(&self.descent.centre.row);
        for bit in positions {
            let flip = &mut self.flips[bit];
            flip.predicted = {
                let variable = self.model.basis().space().owner(bit);
                let mut row = self.descent.centre.row.clone();
                crate::bits::flip(&mut row, bit);
                self.model.effect(&here, Literal { variable, level: self.model.basis().space().level(&row, variable) })
            };
            let expected = (flip.predicted + flip.surprise) / loss.max(f64::MIN_POSITIVE);
            flip.frequency = libm::exp2((faith * expected).clamp(-8.0, 1.0));
        }
    }

    fn moved(&mut self, positions: &[usize], loss: f64) {
        let partners = |&bit: &usize| {
            let space = self.model.basis().space();
            self.model.partners(space.owner(bit)).flat_map(|variable| space.bits_of(variable))
        };
        self.predict(positions.iter().flat_map(partners).collect::<Vec<_>>(), loss);
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PlateauWalk {
    walk: Option<Walk>,
    /// The mean size of a loss.
    loss: Estimate,
}

impl PlateauWalk {
    /// Under noise or on a plateau, but not where the model is so sparse that measuring it again is the quicker repair.
    fn start(&mut self, shared: &mut Shared) {
        let facts = &shared.facts;
        let sparse = facts.model.proven && !facts.model.dense;
        let useful = if shared.noise.is_some() { !facts.descending } else { shared.on_plateau() && !sparse };
        if !useful || shared.scale.constrained() {
            return;
        }
        let past = facts.past_model.as_ref().map(|past| past.polynomial.restore(&shared.space));
        let model = past.unwrap_or_else(|| Polynomial::new(Basis::new(&shared.space, &shared.best.row, 0)));
        let long_ago = |shared: &mut Shared| -(10.0 + shared.random.unit()) * shared.bits as f64;
        let bits = shared.bits;
        let flip = |_| Flip { predicted: 0.0, surprise: 0.0, frequency: 0.0, tried_at: long_ago(shared) };
        let mut walk = Walk {
            flips: (0..bits).map(flip).collect(),
            model,
            descent: Descent::new(shared.best.clone(), Vec::new()),
            moves: 0,
            promoted_at: shared.promoted_at,
            gained_at: 0,
        };
        walk.predict(0..shared.bits, self.loss.mean);
        self.walk = Some(walk);
    }

    pub fn cancel(&mut self) {
        self.walk = None;
    }

    /// How long it has gone without a gain; infinite if it is not walking.
    pub fn fatigue(&self) -> f64 {
        let Some(walk) = &self.walk else { return f64::INFINITY };
        (walk.moves - walk.gained_at) as f64 / (STAMINA * walk.flips.len()) as f64
    }
}

impl Proposer for PlateauWalk {
    fn claim(&self, shared: &Shared) -> Claim {
        let (facts, fatigue) = (&shared.facts, self.fatigue());
        if self.walk.is_none() || facts.relocating {
            return Claim::IDLE;
        }
        if shared.noise.is_some() {
            // It takes over as linkage detection runs out of separate groups.
            return Claim::routine(30.0 * (1.0 - facts.linkage_yield).powi(2));
        }
        // Unless a model can soon take over, the walk is the best hope, so it tires slowly.
        let alone = !facts.model.trusted && (!facts.model.awake || facts.model.dense);
        let persistence = if alone { 20.0 / (2.0 + fatigue) } else { 0.0 };
        Claim::urgent(URGENT * fading(fatigue).max(persistence), 64.0 * shared.patience())
    }

    fn publish(&self, shared: &mut Shared) {
        (shared.facts.walking, shared.facts.walk_gaining) = (self.walk.is_some(), self.fatigue() < 1.0);
    }

    fn begin(&mut self, shared: &mut Shared) {
        self.start(shared);
    }

    fn observe(&mut self, _: &[u64], _: Outcome, _: bool, shared: &mut Shared) {
        if self.walk.is_none() && !shared.facts.descending && !shared.best.outcome.failed() {
            self.start(shared);
        }
    }

    fn recognised(&mut self, _: Option<&Snapshot>, _: &mut Shared) {
        self.cancel();
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        let walk = self.walk.as_mut()?;
        if walk.promoted_at < shared.promoted_at {
            (walk.promoted_at, walk.gained_at) = (shared.promoted_at, walk.moves);
            let Solution { row, .. } = std::mem::replace(&mut walk.descent.centre, shared.best.clone());
            walk.moved(&difference(&row, &shared.best.row), self.loss.mean);
        }
        walk.moves += 1;
        let overdue = |flip: &Flip| (walk.moves as f64 - flip.tried_at) * flip.frequency;
        let (bit, _) = walk.flips.iter().map(overdue).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        walk.flips[bit].tried_at = walk.moves as f64;
        Some(walk.descent.make(smallvec![bit], shared.ticket()))
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        let Some(walk) = &mut self.walk else { return };
        let Some(step) = walk.descent.take(ticket, row, outcome) else { return };
        shared.note_move(&step, outcome);
        if shared.noise.is_none() && !shared.on_plateau() {
            return self.cancel();
        }
        let effect = shared.scale.merit(outcome) - shared.scale.merit(step.from);
        if effect < 0.0 && effect.is_finite() {
            self.loss.add(-effect, 256.0);
        }
        // The centre's own draw was probably a lucky one.
        let luck = shared.noise.unwrap_or(0.0);
        let stuck = walk.moves - walk.gained_at > shared.bits as u64 && step.from == walk.descent.centre.outcome;
        if stuck && effect + luck > HEAT * self.loss.mean * libm::log(shared.random.unit()) {
            walk.descent.centre = Solution::new(row, outcome);
        }
        let (bit, followed) = (step.flips[0], walk.descent.centre.row[..] == *row);
        let surprise = if effect.is_nan() { f64::MIN } else { effect - walk.flips[bit].predicted };
        walk.flips[bit].surprise = if followed { -surprise } else { surprise };
        if followed { walk.moved(&[bit], self.loss.mean) } else { walk.predict([bit], self.loss.mean) }
    }

    fn changed(&mut self, _: &mut Shared) {
        self.cancel();
    }
}
