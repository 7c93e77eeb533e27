//! What the objective and its constraints returned for some rows.

use crate::history::Constraints;

#[derive(Debug, Clone, Default)]
pub struct Readings {
    /// With the user's sign.
    pub values: Vec<f64>,
    /// Summed over the constraints, so that mending any one of them counts as progress.
    pub violations: Vec<f64>,
    /// Each row's largest single violation. Empty where there is only one constraint.
    pub(super) largest: Vec<f64>,
    /// What each row's constraints returned. Empty for a native landscape.
    pub(super) constraints: Vec<Constraints>,
}

impl Readings {
    /// Adds a row, which is feasible if no constraint is above zero. A NaN anywhere makes it a failure.
    #[inline]
    pub fn push(&mut self, value: f64, constraints: &[f64]) {
        let violated = || constraints.iter().copied().filter(|&excess| excess > 0.0 || excess.is_nan());
        self.values.push(value);
        self.constraints.push(Constraints::from_slice(constraints));
        self.violations.push(violated().fold(0.0, |sum, excess| sum + excess));
        self.largest.push(violated().fold(0.0, f64::max));
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.violations.clear();
        self.largest.clear();
        self.constraints.clear();
    }
}
