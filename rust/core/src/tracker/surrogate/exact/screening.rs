//! Locates the indicators whose weights have changed, by group testing: one evaluation turns on many, and only a
//! pool that the model mispredicts is halved. The cost then follows the change, and not the size of the problem.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::coefficient_update::{CoefficientUpdate, Queue};
use super::polynomial::Polynomial;
use super::residual::{Fit, fit, is_void, point_tolerance};
use crate::outcome::Outcome;
use crate::tracker::shared::Shared;

/// A pool that fits makes the next so much larger, and one that does not halves it: about a third then do not.
const GROWTH: f64 = 1.5;
/// A smaller pool saves nothing, since a single test gives a weight and perhaps a gain.
const SMALLEST_POOL: usize = 4;
/// A move counts as costing at least this share of the mean, so that neutral ones do not always go first.
const LEAST_COST: f64 = 1.0 / 16.0;

/// Indicators that were on together, with the merit that was measured or follows by subtraction.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Evidence {
    members: Vec<usize>,
    merit: f64,
}

impl Evidence {
    /// Against the model as it is now, which may have caught up with the cause.
    fn residual(&self, model: &Polynomial) -> f64 {
        self.merit - model.predict(&model.basis().point_with(&self.members))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pool {
    pub members: Vec<usize>,
    /// The pool that it is the first half of.
    whole: Option<Evidence>,
}

pub enum Test {
    /// One indicator that nothing is known of, and one that a pool has pointed to.
    Single(usize),
    Located(usize),
    Pool(Pool),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Screening {
    untested: VecDeque<usize>,
    mispredicted: Vec<Evidence>,
    size: f64,
    /// Half the variables, or none in a model that has never been measured.
    largest: usize,
    /// For each indicator, the epochs in a row that have ended before it was measured.
    waited: Vec<u32>,
}

impl Screening {
    /// `update` is still that of the last epoch.
    pub fn begin(&mut self, model: &Polynomial, update: &CoefficientUpdate, shared: &mut Shared) {
        let (basis, weight) = (model.basis(), |indicator: usize| model.terms()[indicator].weight);
        let mut order: Vec<usize> = (0..basis.len()).collect();
        shared.random.shuffle(&mut order);
        let wait = |each| if update.measured(each) { 0 } else { self.waited.get(each).unwrap_or(&0).saturating_add(1) };
        let waited: Vec<u32> = (0..basis.len()).map(wait).collect();
        // Moves that cost least are likeliest to gain now. Waiting makes up for cost, so that each has its turn
        // however short the epochs.
        let least = LEAST_COST * order.iter().map(|&each| weight(each).abs()).sum::<f64>() / order.len() as f64;
        let promise = |each: usize| (weight(each) - least) / (f64::from(waited[each]) + 1.0).powi(2);
        order.sort_by(|&a, &b| promise(b).total_cmp(&promise(a)));
        let largest = if order.iter().any(|&each| weight(each) != 0.0) { basis.modelled().len() / 2 } else { 0 };
        *self = Self { untested: order.into(), mispredicted: Vec::new(), size: 1.0, largest, waited };
    }

    pub fn finished(&self) -> bool {
        self.untested.is_empty() && self.mispredicted.is_empty()
    }

    pub fn next(&mut self, model: &Polynomial, update: &mut CoefficientUpdate, shared: &Shared) -> Option<Test> {
        while let Some(evidence) = self.mispredicted.pop() {
            let members = &evidence.members;
            let explained = evidence.residual(model).abs() <= point_tolerance(members.len(), shared);
            if explained || !members.iter().any(|&member| update.stale(member)) {
                members.iter().for_each(|&member| update.enqueue(Queue::Rest, member));
            } else if let [member] = members[..] {
                return Some(Test::Located(member));
            } else {
                return Some(Test::Pool(Pool {
                    members: members[..members.len() / 2].to_vec(),
                    whole: Some(evidence),
                }));
            }
        }
        let (basis, size) = (model.basis(), (self.size as usize).min(self.largest));
        let (mut members, mut point) = (Vec::new(), basis.point_with(&[]));
        let mut passed_over = 0;
        while members.len() + passed_over < size.max(1)
            && let Some(indicator) = self.untested.pop_front()
        {
            if !update.stale(indicator) {
                continue;
            }
            if size < SMALLEST_POOL {
                return Some(Test::Single(indicator));
            }
            if model.forbids(model.terms()[indicator].weight) {
                update.enqueue(Queue::Adjacent, indicator);
            } else if basis.current(&point, basis.variable(indicator)).is_some() {
                self.untested.push_back(indicator);
                passed_over += 1;
            } else {
                basis.choose(&mut point, basis.variable(indicator), Some(indicator));
                members.push(indicator);
            }
        }
        (!members.is_empty()).then_some(Test::Pool(Pool { members, whole: None }))
    }

    /// Takes the result of a test of `size` indicators that nothing was known of.
    pub fn adapt(&mut self, size: usize, changed: bool) {
        let size = if size == 1 { self.size.min(SMALLEST_POOL as f64) } else { size as f64 };
        self.size = if changed { self.size.min(size / 2.0).max(1.0) } else { self.size.max(GROWTH * size) };
    }

    /// Returns whether the pool was predicted.
    pub fn take(&mut self, pool: Pool, outcome: Outcome, model: &Polynomial, shared: &mut Shared) -> bool {
        let Pool { members, whole } = pool;
        let (size, fit) = (members.len(), fit(model, &model.basis().point_with(&members), outcome, shared));
        if is_void(outcome, shared) && (fit == Fit::Void || model.barrier > 0.0) {
            self.untested.extend(whole.map_or(members, |whole| whole.members));
            self.size = (self.size.min(size as f64) / 2.0).max(1.0);
            return false;
        }
        let evidence = Evidence { members, merit: shared.scale.merit(outcome) };
        match whole {
            None => self.adapt(size, fit == Fit::Missed),
            Some(mut rest) => {
                let residual = rest.residual(model) - evidence.residual(model);
                rest.members.drain(..size);
                rest.merit += residual - rest.residual(model);
                self.mispredicted.push(rest);
            }
        }
        self.mispredicted.push(evidence);
        fit == Fit::Predicted
    }
}
