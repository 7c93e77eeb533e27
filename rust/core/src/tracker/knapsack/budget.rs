//! A knapsack read from the scans of two opposite ends, and the bisection for its capacity.

use serde::{Deserialize, Serialize};

use super::packing::{self, Item};
use super::scan::Scan;
use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::linkage::groups::{Bits, flipped};
use crate::tracker::shared::Shared;

const MOST_BISECTIONS: usize = 24;
/// The share by which a load that fits may miss its prediction, while the profits may be out of date.
const SLACK: f64 = 0.05;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Budget {
    pub light: Scan,
    items: Vec<Item>,
    weights: Vec<f64>,
    /// The limit shows as a violation, and not in the value.
    explicit: bool,
    /// Profits and weights are from an earlier epoch.
    stale: bool,
    /// No load up to the first is worth a try, and the second is too much.
    bounds: (f64, f64),
    bisections: usize,
    waiting: bool,
    /// The heaviest point that fitted and the lightest that did not.
    witnesses: [Option<Solution>; 2],
}

impl Budget {
    pub fn between(a: &Scan, b: &Scan, shared: &Shared) -> Option<Self> {
        let (value, explicit) =
            (|outcome: Outcome| outcome.value, !(a.centre.outcome.feasible() && b.centre.outcome.feasible()));
        let Solution { row, outcome } = &shared.best;
        let tolerance = shared.scale.tolerance(shared.bits);
        let is_light = |scan: &Scan, other: &Scan| match explicit {
            true => scan.centre.outcome.value <= other.centre.outcome.value,
            false => (scan.predict(row, value) - outcome.value).abs() <= tolerance,
        };
        let (light, heavy) = [(a, b), (b, a)].into_iter().find(|(light, heavy)| is_light(light, heavy))?;
        // A penalty that is subtracted from the value leaves the profit in what is measured at the heavy end.
        let subtracted = !explicit && heavy.predict(row, value) >= outcome.value - tolerance;
        let item = |bit: usize| {
            let (from, to) = (heavy.centre.outcome, heavy.flips[bit]);
            let profit = light.flips[bit].value - light.centre.outcome.value;
            let relief = if explicit { from.violation - to.violation } else { to.value - from.value };
            Item { bit, profit, weight: if subtracted { relief + profit } else { relief } }
        };
        let mut items: Vec<Item> = bits::ones(&bits::xor(&a.centre.row, &b.centre.row)).map(item).collect();
        items.retain(|item| item.weight > 0.0 && (item.profit + item.weight).is_finite());
        items.sort_by(|a, b| (b.profit / b.weight).total_cmp(&(a.profit / a.weight)));
        let mut weights = vec![0.0; shared.bits];
        items.iter().for_each(|item| weights[item.bit] = item.weight);
        let (light, witnesses) = (light.clone(), [None, None]);
        let mut budget = Self {
            light,
            items,
            weights,
            explicit,
            stale: false,
            bounds: (0.0, 0.0),
            bisections: 0,
            waiting: false,
            witnesses,
        };
        budget.reopen();
        Some(budget)
    }

    fn reopen(&mut self) {
        self.bounds = (0.0, self.weights.iter().sum());
        (self.bisections, self.waiting, self.witnesses) = (MOST_BISECTIONS, false, [None, None]);
    }

    pub fn changed(&mut self) {
        self.reopen();
        self.stale = true;
    }

    pub fn bisecting(&self) -> bool {
        self.bisections > 0
    }

    /// The witness that an evaluation contradicts, by lying on the wrong side of the capacity.
    pub fn contradicted(&self, row: &[u64], outcome: Outcome, shared: &Shared) -> Option<&Solution> {
        let [Some(fitting), Some(excessive)] = &self.witnesses else { return None };
        if self.bisecting() || self.stale || outcome.failed() {
            None
        } else if self.fits(row, outcome, shared) {
            (self.load(row) >= self.load(&excessive.row)).then_some(excessive)
        } else {
            (self.load(row) <= self.load(&fitting.row)).then_some(fitting)
        }
    }

    fn load(&self, row: &[u64]) -> f64 {
        bits::ones(&bits::xor(row, &self.light.centre.row)).map(|bit| self.weights[bit]).sum()
    }

    fn fits(&self, row: &[u64], outcome: Outcome, shared: &Shared) -> bool {
        let part = if self.explicit { |outcome: Outcome| outcome.violation } else { |outcome: Outcome| outcome.value };
        let predicted = self.light.predict(row, part);
        let gains = self.witnesses[0].as_ref().is_none_or(|fitting| outcome >= fitting.outcome);
        let slack = if self.stale && gains { SLACK * (predicted - part(self.light.centre.outcome)).abs() } else { 0.0 };
        self.explicit && outcome.feasible()
            || (predicted - part(outcome)).abs() <= shared.scale.tolerance(shared.bits) + slack
    }

    fn middle(&self) -> f64 {
        (self.bounds.0 + self.bounds.1) / 2.0
    }

    pub fn next(&mut self) -> Option<Row> {
        self.bisections = self.bisections.checked_sub(1).filter(|_| !self.waiting)?;
        self.waiting = true;
        let chosen: Bits =
            packing::pack(&self.items, self.middle()).iter().map(|&index| self.items[index].bit).collect();
        Some(flipped(&self.light.centre.row, &chosen))
    }

    pub fn take(&mut self, row: &[u64], outcome: Outcome, shared: &Shared) {
        let fits = self.fits(row, outcome, shared);
        self.bounds =
            if fits { (self.middle(), self.bounds.1) } else { (self.bounds.0, self.load(row).max(self.bounds.0)) };
        self.witnesses[usize::from(!fits)] = Some(Solution::new(row, outcome));
        self.waiting = false;
    }
}
