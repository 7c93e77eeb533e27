//! Follows a budget: a constraint, or a penalty, that stops a value from growing with every bit.
//!
//! Such an objective has two opposite ends, at each of which nearly every flip gains. The gains at the light end
//! are profits and those at the heavy end give weights, so all that is left to find is the capacity, by bisection.

use serde::{Deserialize, Serialize};

use super::context::{Context, Request, Source};
use super::knapsack::{self, Item};
use super::links::{Bits, flipped};
use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::strategy::Solution;

/// Scans to make before concluding that there are no such ends.
const MOST_SCANS: usize = 4;
/// Flips after which a scan can be judged hopeless.
const SAMPLE: usize = 12;
const MOST_BISECTIONS: usize = 24;
/// The share by which a load that fits may miss its prediction, while the profits may be out of date.
const SLACK: f64 = 0.05;

/// The outcomes of a point and of all its single flips.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Scan {
    centre: Solution,
    flips: Vec<Outcome>,
    order: Bits,
    asked: usize,
    told: usize,
}

impl Scan {
    fn new(row: &[u64], context: &mut Context) -> Self {
        let (centre, flips) = (Solution::new(row, Outcome::FAILED), vec![Outcome::FAILED; context.bits]);
        Self { centre, flips, order: context.random_bits(context.bits), asked: 0, told: 0 }
    }

    fn gaining(&self) -> Bits {
        (0..self.flips.len()).filter(|&bit| self.flips[bit] > self.centre.outcome).collect()
    }

    /// Extrapolates one part of the outcome linearly.
    fn predict(&self, row: &[u64], part: fn(Outcome) -> f64) -> f64 {
        let base = part(self.centre.outcome);
        base + bits::ones(&bits::xor(row, &self.centre.row)).map(|bit| part(self.flips[bit]) - base).sum::<f64>()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Budget {
    light: Scan,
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
    fn between(a: &Scan, b: &Scan, context: &Context) -> Option<Self> {
        let (value, explicit) =
            (|outcome: Outcome| outcome.value, !(a.centre.outcome.feasible() && b.centre.outcome.feasible()));
        let Solution { row, outcome } = &context.best;
        let tolerance = context.scale.tolerance(context.bits);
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
        let mut weights = vec![0.0; context.bits];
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

    fn load(&self, row: &[u64]) -> f64 {
        bits::ones(&bits::xor(row, &self.light.centre.row)).map(|bit| self.weights[bit]).sum()
    }

    fn fits(&self, row: &[u64], outcome: Outcome, context: &Context) -> bool {
        let part = if self.explicit { |outcome: Outcome| outcome.violation } else { |outcome: Outcome| outcome.value };
        let predicted = self.light.predict(row, part);
        let gains = self.witnesses[0].as_ref().is_none_or(|fitting| outcome >= fitting.outcome);
        let slack = if self.stale && gains { SLACK * (predicted - part(self.light.centre.outcome)).abs() } else { 0.0 };
        self.explicit && outcome.feasible()
            || (predicted - part(outcome)).abs() <= context.scale.tolerance(context.bits) + slack
    }

    fn middle(&self) -> f64 {
        (self.bounds.0 + self.bounds.1) / 2.0
    }

    fn next(&mut self) -> Option<Row> {
        self.bisections = self.bisections.checked_sub(1).filter(|_| !self.waiting)?;
        self.waiting = true;
        let chosen: Bits =
            knapsack::pack(&self.items, self.middle()).iter().map(|&index| self.items[index].bit).collect();
        Some(flipped(&self.light.centre.row, &chosen))
    }

    fn take(&mut self, row: &[u64], outcome: Outcome, context: &Context) {
        let fits = self.fits(row, outcome, context);
        self.bounds =
            if fits { (self.middle(), self.bounds.1) } else { (self.bounds.0, self.load(row).max(self.bounds.0)) };
        self.witnesses[usize::from(!fits)] = Some(Solution::new(row, outcome));
        self.waiting = false;
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Frontier {
    budget: Option<Budget>,
    scan: Option<Scan>,
    previous: Option<Scan>,
    scans: usize,
    /// Searches in a row that found no budget, and when to make the next.
    failures: u32,
    search_at: u64,
    /// Tells the tickets of this scan from those of an abandoned one.
    era: u64,
}

const BISECTION: u64 = u64::MAX;

impl Frontier {
    pub fn bisecting(&self) -> bool {
        self.budget.as_ref().is_some_and(|budget| budget.bisections > 0)
    }

    pub fn found(&self) -> bool {
        self.budget.is_some()
    }

    pub fn searching(&self, context: &Context) -> bool {
        context.clock >= self.search_at
    }

    /// Looks at any evaluation: one on the wrong side of the capacity suggests that the capacity has moved.
    pub fn observe(&mut self, row: &[u64], outcome: Outcome, context: &mut Context) {
        if let Some(budget @ Budget { bisections: 0, stale: false, witnesses: [Some(_), Some(_)], .. }) = &self.budget {
            let (load, fits) = (budget.load(row), budget.fits(row, outcome, context));
            if let Some(witness) = &budget.witnesses[usize::from(fits)]
                && if fits { load >= budget.load(&witness.row) } else { load <= budget.load(&witness.row) }
            {
                context.doubts.push(witness.clone());
            }
        }
    }

    fn conclude(&mut self, budget: Option<Budget>, context: &Context) {
        self.failures = if budget.is_some() { 0 } else { self.failures + 1 };
        let pause = (32 * context.bits as u64) << (2 * self.failures).min(12);
        *self = Self {
            budget,
            failures: self.failures,
            search_at: context.clock + pause,
            era: self.era + 1,
            ..Self::default()
        };
    }

    /// Jumps to where a finished scan points, until two scans point at each other.
    fn follow(&mut self, scan: Scan, context: &mut Context) {
        let target = flipped(&scan.centre.row, &scan.gaining());
        let opposed = |other: &Scan| 8 * bits::ones(&bits::xor(&target, &other.centre.row)).count() <= context.bits;
        if let Some(previous) = self.previous.as_ref().filter(|previous| opposed(previous)) {
            return self.conclude(Budget::between(previous, &scan, context), context);
        }
        self.scans += 1;
        if self.scans == MOST_SCANS {
            return self.conclude(None, context);
        }
        (self.scan, self.previous, self.era) = (Some(Scan::new(&target, context)), Some(scan), self.era + 1);
    }
}

impl Source for Frontier {
    fn next(&mut self, context: &mut Context) -> Option<Request> {
        if self.bisecting() {
            return self.budget.as_mut()?.next().map(|row| (row, BISECTION));
        }
        let scan = self.scan.get_or_insert_with(|| {
            let row =
                self.budget.as_ref().map_or_else(|| context.random_row(), |budget| budget.light.centre.row.clone());
            Scan::new(&row, context)
        });
        // The centre is asked first, under the ticket of the bit past the last.
        let bit = scan.asked.checked_sub(1).map_or(Some(context.bits), |index| scan.order.get(index).copied())?;
        scan.asked += 1;
        let row = if bit < context.bits { flipped(&scan.centre.row, &[bit]) } else { scan.centre.row.clone() };
        Some((row, self.era << 32 | bit as u64))
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, context: &mut Context) {
        if ticket == BISECTION {
            return self.budget.iter_mut().for_each(|budget| budget.take(row, outcome, context));
        }
        let Some(scan) = self.scan.as_mut().filter(|_| ticket >> 32 == self.era) else { return };
        *scan.flips.get_mut(ticket as u32 as usize).unwrap_or(&mut scan.centre.outcome) = outcome;
        scan.told += 1;
        if scan.told == SAMPLE && self.scans > 0 && 2 * scan.gaining().len() < SAMPLE {
            self.conclude(None, context);
        } else if let Some(scan) = self.scan.take_if(|scan| scan.told > context.bits) {
            self.follow(scan, context);
        }
    }

    /// The capacity is found again at once; profits and weights are measured again afterwards.
    fn changed(&mut self, context: &mut Context) {
        (self.scan, self.previous, self.scans) = (None, None, 0);
        if let Some(budget) = &mut self.budget {
            budget.reopen();
            budget.stale = true;
            self.search_at = context.clock;
        }
    }
}
