//! Predicts the effects of moves from the last epoch's exact model, corrected by what it has missed since.

use serde::{Deserialize, Serialize};

use super::effects::Scores;
use super::moves::Changes;
use super::walk::Step;
use crate::bits;
use crate::tracker::shared::Shared;
use crate::tracker::surrogate::exact::{Literal, Polynomial};

/// Steps in the model for one evaluation: some tens of microseconds.
const LOOKAHEAD: usize = 100;
/// The temperature of those steps, as a share of the typical loss.
const HEAT: f64 = 0.15;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Forecast {
    model: Polynomial,
    missed: Scores,
}

impl Forecast {
    /// Only in a binary space, where an indicator of the model is a single move.
    pub fn new(shared: &Shared) -> Option<Self> {
        let past = shared.facts.past_model.as_ref().filter(|_| shared.space.is_binary() && shared.noise.is_none())?;
        let model = past.polynomial.restore(&shared.space);
        let informed = model.basis().len() == shared.bits && model.terms().len() > shared.bits;
        informed.then(|| Self { model, missed: Scores::new(&shared.singles) })
    }

    /// Of giving a bit the value that it does not have in `row`.
    fn modelled(&self, bit: usize, row: &[u64], point: &[u64]) -> f64 {
        self.model.effect(point, Literal { variable: bit, level: u64::from(!bits::get(row, bit)) })
    }

    fn missed(&self, bit: usize, row: &[u64], shared: &Shared) -> f64 {
        self.missed.effect(bit, bits::get(row, bit).into(), &shared.singles, &shared.space).unwrap_or(0.0)
    }

    pub fn effect(&self, bit: usize, row: &[u64], shared: &Shared) -> f64 {
        self.modelled(bit, row, &self.model.basis().point(row)) + self.missed(bit, row, shared)
    }

    /// The bits whose effects a flip of this one alters.
    pub fn partners(&self, bit: usize) -> impl Iterator<Item = usize> + '_ {
        self.model.terms()[bit].extensions.iter().map(|&(other, _)| other)
    }

    /// `row` is where the single move led.
    pub fn correct(&mut self, bit: usize, step: &Step, row: &[u64], shared: &Shared) {
        let missed = step.effect() + self.modelled(bit, row, &self.model.basis().point(row));
        self.missed.record(bit, step.trial.undo[0].1, missed, &shared.singles, &shared.space);
    }

    /// A chain of flips that is predicted to gain. The old model has no gain left to offer, so the
    /// chain starts with a flip that did better than predicted, and then mends what that breaks.
    pub fn chain(&self, row: &[u64], shared: &mut Shared) -> Option<Changes> {
        let loss = shared.terrain.single_loss.get()?;
        let margin = shared.scale.tolerance(shared.bits);
        let first = (0..LOOKAHEAD)
            .find_map(|_| Some(shared.random_variable()).filter(|&bit| self.missed(bit, row, shared) > margin))?;
        let mut point = self.model.basis().point(row);
        let (mut flipped, mut gain) =
            (vec![first], self.modelled(first, row, &point) + self.missed(first, row, shared));
        bits::flip(&mut point, first);
        for _ in 0..LOOKAHEAD {
            if gain > margin {
                return Some(flipped.iter().map(|&bit| (bit, u64::from(!bits::get(row, bit)))).collect());
            }
            let partners = &self.model.terms()[flipped[shared.random.below(flipped.len())]].extensions;
            let bit = partners.get(shared.random.below(partners.len()))?.0;
            // Two flips that did better than predicted may well have gained the same thing.
            let effect = self.modelled(bit, row, &point) + self.missed(bit, row, shared).min(0.0);
            if !flipped.contains(&bit) && effect >= HEAT * loss * libm::log(1.0 - shared.random.unit()) {
                bits::flip(&mut point, bit);
                flipped.push(bit);
                gain += effect;
            }
        }
        None
    }
}
