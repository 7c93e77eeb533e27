//! A rough estimate of what each value of each variable is worth, by which a repair gives up the least.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;
use crate::random::Random;
use crate::situation::Situation;
use crate::space::Space;
use crate::strategy::Solution;

/// No effect becomes more certain than this share of its prior variance, since effects drift and interact.
const LEAST_VARIANCE: f64 = 0.01;
/// Differences over which their typical size is averaged.
const SCALE_MEMORY: f64 = 16.0;
/// A surprise counts for at most this many typical differences, so that one wild value spoils little.
const LARGEST_SURPRISE: f64 = 8.0;
/// Past this many effects all are forgotten, which bounds memory on variables of very many values.
const MOST_EFFECTS: usize = 1 << 16;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Effect {
    mean: f64,
    variance: f64,
}

const UNKNOWN: Effect = Effect { mean: 0.0, variance: 1.0 };

/// A Kalman filter with a diagonal covariance, over differences from the recommendation. Level 0 is worth nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Effects {
    by_level: FxHashMap<(usize, u64), Effect>,
    scale: f64,
    /// The recommendation when the history was last read, and that time.
    reference: Option<Solution>,
    read_until: u64,
}

impl Effects {
    /// Reads the new part of the history. The outcome of `best` is the objective's own.
    pub fn update(&mut self, space: &Space, situation: &Situation, best: Option<&Solution>) {
        let from = std::mem::replace(&mut self.read_until, situation.history.now());
        let Some(reference) = std::mem::replace(&mut self.reference, best.cloned()) else { return };
        for (_, seen) in situation.history.since(from) {
            if !seen.logged && seen.epoch == situation.epoch && seen.context == situation.context {
                self.learn(space, &reference, &seen.row, seen.outcome);
            }
        }
    }

    fn learn(&mut self, space: &Space, reference: &Solution, row: &[u64], outcome: Outcome) {
        let difference = outcome.value - reference.outcome.value;
        if !difference.is_finite() {
            return;
        }
        if self.by_level.len() > MOST_EFFECTS {
            self.by_level.clear();
        }
        let ends = |variable| {
            [(row, 1.0), (&reference.row[..], -1.0)].map(|(row, sign)| ((variable, space.level(row, variable)), sign))
        };
        let terms: Vec<_> =
            space.differences(row, &reference.row).flat_map(ends).filter(|((_, level), _)| *level > 0).collect();
        let predicted: f64 = terms.iter().map(|&(key, sign)| sign * self.get(key).mean).sum();
        let variance: f64 = terms.iter().map(|&(key, _)| self.get(key).variance).sum();
        if self.scale == 0.0 {
            self.scale = difference.abs();
        }
        let bound = LARGEST_SURPRISE * self.scale;
        self.scale += (difference.abs().min(bound) - self.scale) / SCALE_MEMORY;
        let surprise = (difference - predicted).clamp(-bound, bound);
        for (key, sign) in terms {
            let effect = self.by_level.entry(key).or_insert(UNKNOWN);
            let share = effect.variance / variance;
            effect.mean += sign * share * surprise;
            effect.variance = (effect.variance * (1.0 - share)).max(LEAST_VARIANCE);
        }
    }

    fn get(&self, key: (usize, u64)) -> Effect {
        if key.1 == 0 {
            Effect { mean: 0.0, variance: 0.0 }
        } else {
            self.by_level.get(&key).copied().unwrap_or(UNKNOWN)
        }
    }

    /// What a move may gain: its estimate, and a random share of the doubt about it, so that doubtful moves get tried.
    pub fn hope(&self, variable: usize, from: u64, to: u64, random: &mut Random) -> f64 {
        let (from, to) = (self.get((variable, from)), self.get((variable, to)));
        let doubt = (from.variance + to.variance).sqrt() * self.scale.max(f64::MIN_POSITIVE);
        to.mean - from.mean + 2.0 * random.unit() * doubt
    }

    /// The moves from a point whose estimated gain is above the doubt about it, the largest first.
    pub fn sure_gains(&self, space: &Space, row: &[u64]) -> Vec<(usize, u64, f64)> {
        let gain = |(&(variable, level), to): (&(usize, u64), &Effect)| {
            let from = self.get((variable, space.level(row, variable)));
            let gain = to.mean - from.mean;
            (gain > (from.variance + to.variance).sqrt() * self.scale).then_some((variable, level, gain))
        };
        let mut gains: Vec<_> = self.by_level.iter().filter_map(gain).collect();
        gains.sort_by(|a, b| b.2.total_cmp(&a.2).then((a.0, a.1).cmp(&(b.0, b.1))));
        gains
    }

    /// The estimates stay as first guesses.
    pub fn changed(&mut self) {
        self.reference = None;
        self.by_level.values_mut().for_each(|effect| effect.variance = UNKNOWN.variance);
    }
}
