//! Repeated evaluations of a noisy or drifting objective: how much they scatter, and when they jump.

use serde::{Deserialize, Serialize};

use crate::bits::Row;
use crate::estimate::Estimate;
use crate::outcome::Outcome;

const MEMORY: f64 = 64.0;
/// Differences needed before the noise is taken as known.
const CALIBRATION: f64 = 6.0;
/// In standard errors: a sample this far off is repeated at once, and a mean this far off is a change.
const SURPRISE: f64 = 2.5;
const JUMP: f64 = 5.5;

/// Follows the value of one point.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gauge {
    pub row: Row,
    level: Estimate,
    last: Outcome,
    feasible: bool,
    /// Samples that surprised, held apart from `level` until they prove to be a jump or chance.
    surprises: Vec<f64>,
    /// Variance between successive samples, to which slow drift adds little.
    noise: Estimate,
    /// Variance around `level`, which includes its lag behind a drift.
    scatter: Estimate,
}

impl Gauge {
    pub fn new(row: &[u64]) -> Self {
        let unknown = Estimate::default();
        let (row, last) = (Row::from_slice(row), Outcome::FAILED);
        Self { row, level: unknown, last, feasible: true, surprises: Vec::new(), noise: unknown, scatter: unknown }
    }

    /// Starts over at a point, keeping what is known of the noise.
    pub fn move_to(&mut self, row: &[u64]) {
        *self = Self { noise: self.noise, scatter: self.scatter, ..Self::new(row) };
    }

    pub fn deviation(&self) -> f64 {
        self.noise.mean.sqrt()
    }

    pub fn level(&self) -> Estimate {
        self.level
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::new(self.level.mean, self.last.violation)
    }

    pub fn last(&self) -> Outcome {
        self.last
    }

    pub fn calibrated(&self) -> bool {
        self.noise.count >= CALIBRATION
    }

    pub fn surprised(&self) -> bool {
        !self.surprises.is_empty()
    }

    /// Takes a sample, and returns whether the level has jumped.
    pub fn sample(&mut self, outcome: Outcome) -> bool {
        let last = std::mem::replace(&mut self.last, outcome);
        if self.level.count == 0.0 || !self.level.mean.is_finite() || !outcome.value.is_finite() {
            (self.level, self.feasible) = (Estimate::of(outcome.value), outcome.feasible());
            return false;
        }
        self.surprises.push(outcome.value);
        let count = self.surprises.len() as f64;
        let recent = Estimate { mean: self.surprises.iter().sum::<f64>() / count, count };
        let spread = self.scatter.mean.max(self.noise.mean).sqrt();
        let distance = if outcome.feasible() == self.feasible {
            // The lesser of the two keeps one outlier from passing for a jump.
            let shift = (recent.mean - self.level.mean).abs().min(2.0 * (outcome.value - self.level.mean).abs());
            shift / (spread * recent.error_against(self.level))
        } else {
            f64::INFINITY
        };
        if self.calibrated() && distance > SURPRISE && count < 8.0 {
            return count >= 3.0 && distance > JUMP * (1.0 + CALIBRATION / self.noise.count);
        }
        self.noise.add((outcome.value - last.value).powi(2) / 2.0, MEMORY);
        // Under drift the scatter outgrows the noise, and a shorter memory keeps up.
        let memory = (MEMORY * (self.noise.mean / self.scatter.mean).min(1.0).powi(2)).max(1.0);
        for value in self.surprises.drain(..) {
            self.scatter.add((value - self.level.mean).powi(2) / (1.0 + 1.0 / self.level.count), MEMORY);
            self.level.add(value, memory);
        }
        self.feasible = outcome.feasible();
        false
    }
}

/// A lucky draw, evaluated afresh until it proves better than the incumbent or not.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Challenger {
    pub row: Row,
    pub draw: Outcome,
    pub level: Estimate,
}

impl Challenger {
    /// Takes a sample, and returns whether it has won, once that is decided.
    pub fn race(&mut self, outcome: Outcome, holder: &Gauge) -> Option<bool> {
        self.level.add(outcome.value, MEMORY);
        if outcome.violation != holder.last.violation {
            return Some(outcome > holder.last);
        }
        let lead =
            (self.level.mean - holder.level.mean) / (holder.deviation() * self.level.error_against(holder.level));
        if lead > 2.0 && self.level.count >= 3.0 {
            return Some(true);
        }
        (lead.is_nan() || lead < -0.5 || self.level.count >= 16.0).then_some(lead > 0.5)
    }
}
