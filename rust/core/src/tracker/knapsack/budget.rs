//! A knapsack read from the scans of two opposite ends, and the bisection for its capacity.

use serde::{Deserialize, Serialize};

use super::packing::{self, Item};
use super::scan::Scan;
use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::linkage::groups::{Bits, flipped};
use crate::tracker::shared::Shared;

/// Enough to tell one unit from the next in a load of some millions.
const MOST_BISECTIONS: usize = 24;
/// With full effort, over the little that rough packings leave unused.
const REFINEMENTS: usize = 11;
/// Steps for a packing that only has to be near a load, and for one that may be the best: a few milliseconds.
const EFFORT: (usize, usize) = (1 << 11, 1 << 18);
/// The share by which a load that fits may miss its prediction, while the profits may be out of date.
const SLACK: f64 = 0.05;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Budget {
    pub light: Scan,
    /// Kept where the profits are not linear and the limit shows only in the value: a load then fits if this end
    /// predicts it worse.
    heavy: Option<Scan>,
    /// The profits add up to the value of the best solution. If not, a packing is only a guess.
    pub linear: bool,
    items: Vec<Item>,
    weights: Vec<f64>,
    /// The limit shows as a violation, and not in the value.
    explicit: bool,
    /// Profits and weights are from an earlier epoch.
    stale: bool,
    /// No load up to the first is worth a try, and the second is too much.
    bounds: (f64, f64),
    bisections: usize,
    /// A packing with full effort did not fit, so the rough ones had left the lower bound too high.
    refining: bool,
    /// The capacity, if a violation has shown it and it has not been tried.
    shown: Option<f64>,
    /// The load that the trial that is out was packed for.
    aim: Option<f64>,
    /// The heaviest point that fitted and the lightest that did not.
    witnesses: [Option<Solution>; 2],
}

impl Budget {
    pub fn between(a: &Scan, b: &Scan, shared: &Shared) -> Option<Self> {
        let (value, explicit) =
            (|outcome: Outcome| outcome.value, !(a.centre.outcome.feasible() && b.centre.outcome.feasible()));
        let Solution { row, outcome } = &shared.best;
        let tolerance = shared.scale.tolerance(shared.bits);
        let miss = |scan: &Scan| (scan.predict(row, value) - outcome.value).abs();
        let lighter = if explicit { a.centre.outcome > b.centre.outcome } else { miss(a) <= miss(b) };
        let (light, heavy) = if lighter { (a, b) } else { (b, a) };
        let linear = miss(light) <= tolerance;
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
        items.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
        let mut weights = vec![0.0; shared.bits];
        items.iter().for_each(|item| weights[item.bit] = item.weight);
        items.retain(|item| item.profit > 0.0);
        let (light, witnesses) = (light.clone(), [None, None]);
        let mut budget = Self {
            light,
            heavy: (!linear && !explicit).then(|| heavy.clone()),
            linear,
            items,
            weights,
            explicit,
            stale: false,
            bounds: (0.0, 0.0),
            bisections: 0,
            refining: false,
            shown: None,
            aim: None,
            witnesses,
        };
        budget.reopen();
        (!budget.items.is_empty()).then_some(budget)
    }

    fn reopen(&mut self) {
        (self.bounds, self.refining) = ((0.0, self.weights.iter().sum()), false);
        (self.bisections, self.shown, self.aim, self.witnesses) = (MOST_BISECTIONS, None, None, [None, None]);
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
        if let Some(heavy) = &self.heavy {
            return (predicted - outcome.value).abs() < (heavy.predict(row, part) - outcome.value).abs();
        }
        let gains = self.witnesses[0].as_ref().is_none_or(|fitting| outcome >= fitting.outcome);
        let slack = if self.stale && gains { SLACK * (predicted - part(self.light.centre.outcome)).abs() } else { 0.0 };
        self.explicit && outcome.feasible()
            || (predicted - part(outcome)).abs() <= shared.scale.tolerance(shared.bits) + slack
    }

    /// Halves the range of loads, and at last packs the largest that fits with full effort.
    pub fn next(&mut self) -> Option<Row> {
        if self.aim.is_some() || !self.bisecting() {
            return None;
        }
        self.bisections -= 1;
        let (low, high) = self.bounds;
        let capacity = self.shown.take().or((self.bisections == 0).then_some(low));
        let (aim, effort) = (
            capacity.unwrap_or((low + high) / 2.0),
            if self.refining || capacity.is_some() { EFFORT.1 } else { EFFORT.0 },
        );
        self.aim = Some(aim);
        let chosen = self.items.iter().zip(packing::pack(&self.items, aim, effort)).filter(|(_, chosen)| *chosen);
        Some(flipped(&self.light.centre.row, &chosen.map(|(item, _)| item.bit).collect::<Bits>()))
    }

    pub fn take(&mut self, row: &[u64], outcome: Outcome, shared: &Shared) {
        let (Some(aim), (low, high)) = (self.aim.take(), self.bounds) else { return };
        let (fits, load) = (self.fits(row, outcome, shared), self.load(row));
        self.bounds = if fits { (aim, high) } else { (low, load.max(low)) };
        if !fits && self.explicit && self.witnesses[1].is_none() {
            self.shown = Some(load - outcome.violation).filter(|&capacity| capacity >= low);
        }
        if let Some(fitting) = self.witnesses[0].as_ref().filter(|_| !fits && !self.bisecting() && !self.refining) {
            (self.bounds, self.bisections, self.refining) = ((self.load(&fitting.row), load), REFINEMENTS, true);
        }
        self.witnesses[usize::from(!fits)] = Some(Solution::new(row, outcome));
    }
}
