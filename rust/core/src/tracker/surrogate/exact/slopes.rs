//! A point of a polynomial that knows what each indicator adds there, so that weighing a move takes no time.

use super::polynomial::Polynomial;
use crate::bits::{self, Row};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slopes {
    pub point: Row,
    /// What is gained by turning each indicator on if it is off, and off if it is on.
    pub gains: Vec<f64>,
}

impl Slopes {
    pub fn new(point: Row, model: &Polynomial) -> Self {
        let gain = |indicator| model.slope(&point, Some(indicator)) * sign(&point, indicator);
        Self { gains: (0..model.basis().len()).map(gain).collect(), point }
    }

    /// Turns an indicator on or off, and returns the gain.
    pub fn toggle(&mut self, toggled: usize, model: &Polynomial) -> f64 {
        let (gain, direction) = (self.gains[toggled], sign(&self.point, toggled));
        let (point, gains) = (&self.point[..], &mut self.gains[..]);
        for term in model.interactions(toggled) {
            // Without branches, which would be mispredicted half of the time.
            let off = |indicator: usize| u32::from((indicator != toggled) & !bits::get(point, indicator));
            let missing: u32 = term.indicators.iter().map(|&other| off(other)).sum();
            let change = direction * term.weight * [-1.0, 1.0, 0.0][missing.min(2) as usize];
            for &other in &term.indicators {
                gains[other] += change * f64::from(u8::from(off(other) == missing));
            }
        }
        bits::flip(&mut self.point, toggled);
        self.gains[toggled] = -gain;
        gain
    }
}

#[inline]
fn sign(point: &[u64], indicator: usize) -> f64 {
    if bits::get(point, indicator) { -1.0 } else { 1.0 }
}
