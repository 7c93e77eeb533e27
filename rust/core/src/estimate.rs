//! Running means that can forget.

use serde::{Deserialize, Serialize};

use crate::statistics::root_sum;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Estimate {
    pub mean: f64,
    /// The effective number of samples.
    pub count: f64,
}

impl Estimate {
    pub fn of(sample: f64) -> Self {
        Self { mean: sample, count: 1.0 }
    }

    /// Adds a sample. Past `memory` samples, the older ones fade exponentially.
    pub fn add(&mut self, sample: f64, memory: f64) {
        self.count = (self.count + 1.0).min(memory);
        let averaged = self.count > 1.0 && self.mean.is_finite();
        self.mean = if averaged { self.mean + (sample - self.mean) / self.count } else { sample };
    }
}

/// An [`Estimate`] of a square, kept as its root so that it has the range of the samples.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct RootMeanSquare {
    pub root: f64,
    pub count: f64,
}

impl RootMeanSquare {
    /// Takes a finite sample.
    pub fn add(&mut self, sample: f64, memory: f64) {
        self.count = (self.count + 1.0).min(memory);
        self.root = root_sum([(1.0 - 1.0 / self.count, self.root), (1.0 / self.count, sample)]);
    }
}

/// Updates how often something has happened in about the last `memory` trials.
#[inline]
pub fn update_rate(rate: &mut f64, happened: bool, memory: f64) {
    *rate += (f64::from(u8::from(happened)) - *rate) / memory;
}
