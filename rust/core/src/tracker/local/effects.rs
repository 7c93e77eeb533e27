//! What each single move did when it was last tried.

use serde::{Deserialize, Serialize};

use super::moves::{Kind, Singles};
use super::walk::Step;
use crate::space::Space;

/// Keeps sums and differences of effects finite.
const LARGEST: f64 = 1e300;

/// Effects that hold wherever the walk goes: each value of a variable has a score, and a move gains the difference.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scores(Vec<f64>);

impl Scores {
    pub fn new(singles: &Singles) -> Self {
        Self(vec![f64::NAN; singles.count()])
    }

    /// The effect of a move whose variable is at `level`, if it is known. A step's effect depends on its stride.
    #[inline]
    pub fn effect(&self, single: usize, level: u64, singles: &Singles, space: &Space) -> Option<f64> {
        let (variable, score) = (singles.variable(single), self.0[single]);
        let effect = match Kind::of(space.domain(variable)) {
            Kind::Toggle if level == 0 => score,
            Kind::Toggle => -score,
            Kind::Ordered => return None,
            Kind::Choice => score - self.0[singles.to(variable, level)],
        };
        (!effect.is_nan()).then_some(effect)
    }

    pub fn record(&mut self, single: usize, level: u64, effect: f64, singles: &Singles, space: &Space) {
        let (variable, effect) = (singles.variable(single), effect.clamp(-LARGEST, LARGEST));
        self.0[single] = match Kind::of(space.domain(variable)) {
            Kind::Toggle if level == 1 => -effect,
            Kind::Toggle | Kind::Ordered => effect,
            Kind::Choice => {
                let own = &mut self.0[singles.to(variable, level)];
                *own = if own.abs() < LARGEST { *own } else { 0.0 };
                *own + effect
            }
        };
    }
}

/// A move's last trial from the best solution.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct AtBest {
    /// Of making the move now, and the value that it led to.
    pub effect: f64,
    pub value: f64,
    /// The changes since.
    pub age: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Effects {
    pub latest: Scores,
    /// How far its walk had travelled when each move was last tried.
    pub tried_at: Vec<u64>,
    pub at_best: Vec<AtBest>,
}

impl Effects {
    pub fn new(singles: &Singles) -> Self {
        let count = singles.count();
        Self { latest: Scores::new(singles), tried_at: vec![0; count], at_best: vec![AtBest::default(); count] }
    }

    /// Takes a single move from the best solution, and returns what the one before it had shown.
    pub fn record_at_best(&mut self, single: usize, step: &Step) -> AtBest {
        let (effect, value) = (step.effect(), step.to.value);
        let effect = if effect.is_nan() { 0.0 } else { effect.clamp(-LARGEST, LARGEST) };
        let (effect, value) = if step.followed { (-effect, step.trial.from.value) } else { (effect, value) };
        std::mem::replace(&mut self.at_best[single], AtBest { effect, value, age: 0 })
    }

    pub fn changed(&mut self) {
        self.at_best.iter_mut().for_each(|seen| seen.age = seen.age.saturating_add(1));
    }
}
