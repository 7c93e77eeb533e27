//! The size and precision of this epoch's values, from which every tolerance follows.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::estimate::{Estimate, update_rate};
use crate::outcome::Outcome;
use crate::situation::Tolerance;
use crate::tracker::transform::Transform;

/// Distinct values kept at either end of a range. All but the innermost may be sentinels: programs have few.
const EXTREMES: usize = 4;
/// A value this many ranges beyond all others is a sentinel. Ordinary tails do not leap so far.
const GAP: f64 = 100.0;
/// Differences that make up the typical step, and how many of them show an epoch's scale and precision.
const STEPS_REMEMBERED: f64 = 64.0;
const TELLING_STEPS: f64 = 6.0;
/// A typical step that grows or shrinks by this factor means new units. Within one problem it varies far less.
const NEW_UNITS: f64 = 300.0;
/// Rounding inside the objective that its result does not show, as when large terms cancel: a share of the widest
/// range ever seen, and at most a share of the typical step, so that no huge value can hide ordinary effects.
const CANCELLATION: (f64, f64) = (1e-12, 1e-9);
/// Outcomes over which the share of infeasible ones is taken, and the share from which constraints are in the way.
const FEASIBILITY_MEMORY: f64 = 256.0;
const CONSTRAINED: f64 = 0.03;
/// The least violation costs this many ranges of the value, which leaves room for the range to grow.
const PENALTY: f64 = 4.0;
/// The trailing zeros of a double whose significand has 21 to 24 digits, as after rounding to single precision.
const SINGLE_PRECISION: std::ops::Range<u32> = 29..33;
/// Values are too long to be exact by design if they have fewer trailing zeros, or are integers of a wider range.
const LONG: (u32, f64) = (8, 1000.0);

/// The range of some numbers, leaving out a few that lie far from the rest, however often those occur.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Range {
    /// The lowest and highest distinct numbers, ascending.
    extremes: SmallVec<[f64; 2 * EXTREMES]>,
    low: f64,
    high: f64,
}

impl Range {
    /// Differences of up to `step` are known to be ordinary.
    #[inline]
    fn add(&mut self, number: f64, step: f64) {
        let (full, extremes) = (self.extremes.len() == 2 * EXTREMES, &mut self.extremes);
        if full && (extremes[EXTREMES - 1]..=extremes[EXTREMES]).contains(&number) || extremes.contains(&number) {
            return;
        }
        if full {
            extremes.remove(if number < extremes[EXTREMES] { EXTREMES - 1 } else { EXTREMES });
        }
        extremes.insert(extremes.partition_point(|&other| other < number), number);
        // It grows from the middle for as long as the next number is near.
        let mut low = if full { EXTREMES - 1 } else { extremes.len().saturating_sub(3) / 2 };
        let mut high = extremes.len() - 1 - low;
        loop {
            let reach = GAP * (extremes[high] - extremes[low]).max(step);
            if low > 0 && extremes[low] - extremes[low - 1] <= reach {
                low -= 1;
            } else if extremes.get(high + 1).is_some_and(|next| next - extremes[high] <= reach) {
                high += 1;
            } else {
                break;
            }
        }
        (self.low, self.high) = (extremes[low], extremes[high]);
    }

    fn holds(&self, number: f64) -> bool {
        (self.low..=self.high).contains(&number)
    }

    fn width(&self) -> f64 {
        self.high - self.low
    }

    fn magnitude(&self) -> f64 {
        self.high.max(-self.low)
    }
}

/// What is measured afresh after each change.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Epoch {
    values: Range,
    violations: Range,
    latest: Option<f64>,
    /// The mean of the bit patterns of differences between successive values: nearly their geometric mean.
    steps: Estimate,
    /// The union of the values' significands.
    digits: u64,
    fractional: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Scale {
    epoch: Epoch,
    /// The relative rounding of a sum with a term for each variable, in double precision.
    summation: f64,
    single_precision: bool,
    /// The typical step of the last epoch that had one, until this epoch has shown its own.
    earlier_step: Option<f64>,
    /// The widest range of an earlier epoch.
    earlier_spread: f64,
    /// The share of the latest outcomes that were infeasible.
    infeasible: f64,
    /// What a unit of violation costs in [`Self::merit`].
    penalty: f64,
    /// Rounding that the values' digits show, and rounding that had to be measured.
    rounding: f64,
    floor: f64,
    jitter: Tolerance,
    transform: Option<Transform>,
}

impl Scale {
    pub fn new(variables: usize) -> Self {
        Self { summation: f64::EPSILON * (variables as f64).sqrt().max(4.0), ..Self::default() }
    }

    /// `jitter` is how far repeats of a point may differ, though the objective counts as exact.
    #[inline]
    pub fn observe(&mut self, Outcome { value, violation }: Outcome, jitter: Tolerance) {
        self.jitter = jitter;
        if !(value + violation).is_finite() {
            return;
        }
        update_rate(&mut self.infeasible, violation > 0.0, FEASIBILITY_MEMORY);
        if violation > self.jitter.violation {
            self.epoch.violations.add(violation, 0.0);
        }
        let step = if self.epoch.steps.count < TELLING_STEPS { 0.0 } else { self.step() };
        let before = self.spread();
        self.epoch.values.add(value, step);
        if self.spread() < before {
            // One of the first values has turned out to be a sentinel.
            (self.epoch.steps, self.epoch.digits) = (Estimate::default(), 0);
        }
        if self.epoch.values.holds(value) {
            self.note_step(value);
            self.note_rounding(value);
        }
    }

    fn note_step(&mut self, value: f64) {
        let epoch = &mut self.epoch;
        let Some(latest) = epoch.latest.replace(value).filter(|&latest| epoch.values.holds(latest)) else { return };
        let difference = (value - latest).abs();
        if difference > (self.summation * value.abs()).max(self.jitter.value) {
            epoch.steps.add(difference.to_bits() as f64, STEPS_REMEMBERED);
        }
        if epoch.steps.count >= TELLING_STEPS
            && let Some(earlier) = self.earlier_step.take()
            && !(1.0 / NEW_UNITS..NEW_UNITS).contains(&(self.step() / earlier))
        {
            (self.penalty, self.earlier_spread) = (0.0, 0.0);
            self.set_transform(None);
        }
    }

    fn note_rounding(&mut self, value: f64) {
        let epoch = &mut self.epoch;
        epoch.digits |= value.to_bits();
        epoch.fractional |= (value as i64) as f64 != value;
        let magnitude = epoch.values.magnitude();
        let rounded = epoch.fractional || magnitude >= f64::from(1 << f32::MANTISSA_DIGITS);
        self.single_precision = rounded && SINGLE_PRECISION.contains(&epoch.digits.trailing_zeros())
            || self.single_precision && self.earlier_step.is_some();
        let precision = if self.single_precision { f64::from(f32::EPSILON) } else { self.summation };
        let shown = precision * (magnitude + self.penalty * epoch.violations.high);
        self.rounding = shown.max((CANCELLATION.0 * self.widest()).min(CANCELLATION.1 * self.step()));
    }

    /// A new epoch has begun.
    pub fn changed(&mut self) {
        if self.epoch.steps.count >= TELLING_STEPS {
            self.earlier_step = Some(self.step());
        }
        (self.earlier_spread, self.epoch) = (self.widest(), Epoch::default());
    }

    /// The typical difference between successive values; zero if none have differed.
    pub fn step(&self) -> f64 {
        let steps = self.epoch.steps;
        if steps.count > 0.0 { f64::from_bits(steps.mean as u64) } else { self.earlier_step.unwrap_or(0.0) }
    }

    /// The width of this epoch's range of values, without sentinels.
    fn spread(&self) -> f64 {
        self.epoch.values.width()
    }

    fn widest(&self) -> f64 {
        self.earlier_spread.max(self.spread())
    }

    /// Whether an observed outcome is no measurement: a failure, an infinity, or a sentinel such as a cost of 1e9.
    pub fn is_void(&self, Outcome { value, violation }: Outcome) -> bool {
        !self.epoch.values.holds(value) || violation > self.epoch.violations.high.max(self.jitter.violation)
    }

    /// The value less a penalty for the violation.
    pub fn penalised(&mut self, outcome: Outcome) -> f64 {
        if outcome.feasible() {
            return outcome.value;
        }
        if self.penalty == 0.0 && self.epoch.violations.low > 0.0 {
            self.penalty = if self.varied() { PENALTY * self.widest() / self.epoch.violations.low } else { 1.0 };
        }
        outcome.value - self.penalty * outcome.violation
    }

    /// One number that ranks outcomes nearly as their ordering does, for the parts that need arithmetic.
    #[inline]
    pub fn merit(&mut self, outcome: Outcome) -> f64 {
        let penalised = self.penalised(outcome);
        self.transform.map_or(penalised, |transform| transform.apply(penalised))
    }

    /// The value that has a merit, unless merits include penalties.
    pub fn value(&self, merit: f64) -> Option<f64> {
        let value = self.transform.map_or(merit, |transform| transform.undo(merit));
        (self.penalty == 0.0 && value.is_finite()).then_some(value)
    }

    /// How far rounding and jitter may move a sum of `terms` merits.
    pub fn tolerance(&self, terms: usize) -> f64 {
        (terms + 2) as f64 * self.rounding.max(self.floor).max(self.jitter.value + self.penalty * self.jitter.violation)
    }

    /// Whether the values have many digits, and no rounding has been measured yet.
    pub fn may_hide_rounding(&self) -> bool {
        let epoch = &self.epoch;
        let long = if epoch.fractional { epoch.digits.trailing_zeros() < LONG.0 } else { self.widest() > LONG.1 };
        long && self.floor == 0.0
    }

    /// Whether any two values have differed.
    pub fn varied(&self) -> bool {
        self.widest() > 0.0
    }

    /// Whether constraints are in the way of the search.
    pub fn constrained(&self) -> bool {
        self.infeasible > CONSTRAINED
    }

    /// From now on, merits are those of the sum under the transform.
    pub fn set_transform(&mut self, transform: Option<Transform>) {
        (self.transform, self.floor) = (transform, transform.map_or(0.0, |transform| transform.precision()));
    }

    /// Takes rounding that was measured.
    pub fn coarsen(&mut self, rounding: f64) {
        self.floor = self.floor.max(rounding);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn feed(scale: &mut Scale, values: impl IntoIterator<Item = f64>) {
        values.into_iter().for_each(|value| scale.observe(Outcome::new(value, 0.0), Tolerance::default()));
    }

    fn ordinary(unit: f64) -> impl Iterator<Item = f64> {
        (0..40).map(move |index| unit * (50.0 + f64::from(index * 7 % 11) / 3.0))
    }

    #[test]
    fn sentinels_leave_the_tolerance_alone_wherever_and_however_often_they_come() {
        for place in [0, 1, 2, 20] {
            let (mut scale, sentinels) = (Scale::new(100), [-1e9, 1e300, -1e9, -1e12, -1e9]);
            feed(&mut scale, ordinary(1.0).take(place).chain([-1e9]).chain(ordinary(1.0)).chain(sentinels));
            feed(&mut scale, ordinary(1.0));
            assert!(scale.tolerance(0) < 1e-8, "{place}: {}", scale.tolerance(0));
            assert!(sentinels.iter().all(|&value| scale.is_void(Outcome::new(value, 0.0))));
            assert!(ordinary(1.0).all(|value| !scale.is_void(Outcome::new(value, 0.0))));
        }
    }

    #[test]
    fn measured_rounding_outlasts_a_change_but_not_new_units() {
        let mut scale = Scale::new(100);
        feed(&mut scale, ordinary(1e12));
        scale.coarsen(1e6);
        scale.changed();
        feed(&mut scale, ordinary(2e12));
        assert_eq!(scale.tolerance(0), 2e6);
        scale.changed();
        feed(&mut scale, ordinary(1.0));
        assert!(scale.tolerance(0) < 1e-10);
    }

    #[test]
    fn jitter_is_a_floor_on_the_tolerance() {
        let mut scale = Scale::new(100);
        feed(&mut scale, ordinary(1.0));
        scale.observe(Outcome::new(50.0, 0.0), Tolerance { value: 1e-7, violation: 0.0 });
        assert_eq!(scale.tolerance(0), 2e-7);
    }
}
