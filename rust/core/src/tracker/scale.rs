//! The size and precision of the objective's values, from which every tolerance follows.

use serde::{Deserialize, Serialize};

use crate::estimate::update_rate;
use crate::outcome::Outcome;
use crate::tracker::transform::Transform;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scale {
    lowest: f64,
    highest: f64,
    /// The union of the values' significands.
    digits: u64,
    fractional: bool,
    least_violation: f64,
    most_violation: f64,
    /// The share of the latest outcomes that were infeasible.
    infeasible: f64,
    /// What a unit of violation costs in [`Self::merit`].
    penalty: f64,
    /// Rounding that was measured, where the values' digits do not show it.
    floor: f64,
    transform: Option<Transform>,
}

impl Default for Scale {
    fn default() -> Self {
        Self {
            lowest: f64::INFINITY,
            highest: f64::NEG_INFINITY,
            digits: 0,
            fractional: false,
            least_violation: f64::INFINITY,
            most_violation: 0.0,
            infeasible: 0.0,
            penalty: 0.0,
            floor: 0.0,
            transform: None,
        }
    }
}

impl Scale {
    #[inline]
    pub fn observe(&mut self, Outcome { value, violation }: Outcome) {
        if !(value + violation).is_finite() {
            return;
        }
        (self.lowest, self.highest) = (self.lowest.min(value), self.highest.max(value));
        update_rate(&mut self.infeasible, violation > 0.0, 256.0);
        self.digits |= value.to_bits();
        self.fractional |= (value as i64) as f64 != value;
        if violation > 0.0 {
            self.least_violation = self.least_violation.min(violation);
            self.most_violation = self.most_violation.max(violation);
        }
    }

    /// One number that ranks outcomes nearly as their ordering does, for the parts that need arithmetic.
    pub fn merit(&mut self, outcome: Outcome) -> f64 {
        let straight = |merit: f64| self.transform.map_or(merit, |transform| transform.apply(merit));
        if outcome.feasible() {
            return straight(outcome.value);
        }
        if self.penalty == 0.0 && self.most_violation > 0.0 {
            let spread = self.highest - self.lowest;
            self.penalty = if spread > 0.0 { 4.0 * spread / self.least_violation } else { 1.0 };
        }
        straight(outcome.value - self.penalty * outcome.violation)
    }

    /// How far rounding may move a sum of `terms` merits.
    pub fn tolerance(&self, terms: usize) -> f64 {
        // Values that fill 21 to 24 binary digits were rounded to single precision; shorter ones are exact.
        let large = self.highest.max(-self.lowest) >= f64::from(1 << f32::MANTISSA_DIGITS);
        let single = (self.fractional || large) && (29..33).contains(&self.digits.trailing_zeros());
        let precision = if single { f64::from(f32::EPSILON) } else { 4.0 * f64::EPSILON };
        let penalties = self.penalty * self.most_violation;
        let rounding = precision * (self.highest.max(-self.lowest) + penalties);
        (terms + 2) as f64 * rounding.max(1e-12 * (self.highest - self.lowest)).max(self.floor)
    }

    /// Whether the values have many digits, and no rounding has been measured yet.
    pub fn may_hide_rounding(&self) -> bool {
        let long = if self.fractional { self.digits.trailing_zeros() < 8 } else { self.highest - self.lowest > 1000.0 };
        long && self.floor == 0.0
    }

    /// Whether any two values have differed.
    pub fn varied(&self) -> bool {
        self.highest > self.lowest
    }

    /// Whether constraints are in the way of the search.
    pub fn constrained(&self) -> bool {
        self.infeasible > 0.03
    }

    /// From now on, merits are those of the sum under the transform.
    pub fn straighten(&mut self, transform: Option<Transform>) {
        (self.transform, self.floor) = (transform, transform.map_or(0.0, |transform| transform.precision()));
    }

    pub fn coarsen(&mut self, rounding: f64) {
        self.floor = self.floor.max(rounding);
    }
}
