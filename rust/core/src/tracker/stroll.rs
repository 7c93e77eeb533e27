//! After a change, walks the plateau around the best solution, trying most often the flips that the old model
//! says cost least. Where terms are many and values few, as with clauses, that beats measuring the terms again.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use super::context::{Context, Request, Source};
use super::descent::Descent;
use super::links::difference;
use super::surrogate::Polynomial;
use crate::bits;
use crate::outcome::Outcome;
use crate::strategy::Solution;

/// Terms per bit below which measuring them all again is the quicker repair.
const DENSE: usize = 6;
/// The fatigue at which the walk ends.
const SPENT: f64 = 8.0;
/// After a fruitless round it accepts losses by the Metropolis rule, at this share of a step.
const HEAT: f64 = 0.45;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Flip {
    predicted: f64,
    /// What the model missed when the flip was last tried.
    surprise: f64,
    /// Halves with each typical step that the flip is expected to lose.
    frequency: f64,
    tried_at: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Walk {
    model: Polynomial,
    descent: Descent,
    flips: Vec<Flip>,
    /// The typical size of a term.
    step: f64,
    moves: u64,
    /// The best outcome that it knows of, and the move at which it learned of it.
    top: Outcome,
    gained_at: u64,
}

impl Walk {
    fn predict(&mut self, bit: usize) {
        let flip = &mut self.flips[bit];
        flip.predicted = self.model.effect(&bits::xor(&self.descent.centre.row, self.model.anchor()), bit);
        flip.frequency = libm::exp2(((flip.predicted + flip.surprise) / self.step).clamp(-8.0, 1.0));
    }

    fn moved(&mut self, bit: usize) {
        let pairs = self.model.terms()[bit].extensions.iter().map(|&(other, _)| other);
        pairs.chain([bit]).collect::<Vec<_>>().into_iter().for_each(|other| self.predict(other));
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Stroll {
    walk: Option<Walk>,
}

impl Stroll {
    /// Starts only if the model is dense and shows a plateau: some bits that matter are free to flip.
    pub fn start(&mut self, model: &Polynomial, context: &mut Context) {
        let (here, tolerance) = (bits::xor(&context.best.row, model.anchor()), context.scale.tolerance(8));
        let free =
            |&bit: &usize| model.interactions(bit).next().is_some() && model.effect(&here, bit).abs() <= tolerance;
        if model.terms().len() < DENSE * context.bits || 32 * (0..context.bits).filter(free).count() < context.bits {
            return;
        }
        let mut sizes: Vec<f64> =
            model.terms().iter().map(|term| term.weight.abs()).filter(|&size| size > 0.0).collect();
        sizes.sort_by(f64::total_cmp);
        let flip = |_| Flip {
            predicted: 0.0,
            surprise: 0.0,
            frequency: 0.0,
            tried_at: -(10.0 + context.random.unit()) * context.bits as f64,
        };
        let mut walk = Walk {
            flips: (0..model.bits()).map(flip).collect(),
            model: model.clone(),
            descent: Descent::new(context.best.clone(), Vec::new()),
            step: sizes[sizes.len() / 2],
            moves: 0,
            top: context.best.outcome,
            gained_at: 0,
        };
        (0..context.bits).for_each(|bit| walk.predict(bit));
        self.walk = Some(walk);
    }

    pub fn cancel(&mut self) {
        self.walk = None;
    }

    /// The moves since it last gained, as a multiple of what it is allowed: a quarter of the cost of a survey.
    pub fn fatigue(&self) -> Option<f64> {
        self.walk.as_ref().map(|walk| 4.0 * (walk.moves - walk.gained_at) as f64 / walk.model.terms().len() as f64)
    }
}

impl Source for Stroll {
    fn next(&mut self, context: &mut Context) -> Option<Request> {
        if self.fatigue()? > SPENT {
            self.cancel();
        }
        let walk = self.walk.as_mut()?;
        if walk.top < context.best.outcome {
            walk.top = context.best.outcome;
            walk.gained_at = walk.moves;
            let Solution { row, .. } = std::mem::replace(&mut walk.descent.centre, context.best.clone());
            difference(&row, &context.best.row).into_iter().for_each(|bit| walk.moved(bit));
        }
        walk.moves += 1;
        let overdue = |flip: &Flip| (walk.moves as f64 - flip.tried_at) * flip.frequency;
        let (bit, _) = walk.flips.iter().map(overdue).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        walk.flips[bit].tried_at = walk.moves as f64;
        Some(walk.descent.make(smallvec![bit], walk.moves))
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, context: &mut Context) {
        let Some(walk) = &mut self.walk else { return };
        let Some(step) = walk.descent.take(ticket, row, outcome) else { return };
        let effect = context.scale.merit(outcome) - context.scale.merit(step.from);
        let stuck = walk.moves - walk.gained_at > context.bits as u64 && step.from == walk.descent.centre.outcome;
        if stuck && effect > HEAT * walk.step * libm::log(context.random.unit()) {
            walk.descent.centre = Solution::new(row, outcome);
        }
        let (bit, followed) = (step.flips[0], walk.descent.centre.row[..] == *row);
        let surprise = if effect.is_nan() { f64::MIN } else { effect - walk.flips[bit].predicted };
        walk.flips[bit].surprise = if followed { -surprise } else { surprise };
        if followed { walk.moved(bit) } else { walk.predict(bit) }
    }

    fn changed(&mut self, _: &mut Context) {
        self.cancel();
    }
}
