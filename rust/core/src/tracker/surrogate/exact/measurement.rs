//! Turns the outcome at a term's own point into its weight.
//!
//! If that point has no value, the term is measured again with an unrelated indicator on as well. That finds the
//! weight where one point fails, and otherwise shows a region to keep out of.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Surrogate;
use super::residual::{is_void, term_tolerance};
use crate::outcome::Outcome;
use crate::tracker::linkage::groups::Bits;
use crate::tracker::shared::Shared;

/// Draws in search of an unrelated indicator, of which the first half must have been measured in this epoch.
const DRAWS: usize = 16;
/// The barrier is so many typical steps for each variable, which no sum of ordinary terms reaches.
const BARRIER: f64 = 64.0;
/// Further points of a term that must fail to show a region. One may by chance, and the barrier would be for good.
const REGION: u8 = 2;
/// Finding a term of up to so many variables is progress, which justifies about what its bisection has cost. Larger
/// ones also turn up without end in an objective that is no sum.
const SMALL_TERM: usize = 3;
const DISCOVERY: usize = 12;
/// The objective has been multiplied by a factor if so many scattered weights have, and none has stayed.
const SAME_FACTOR: usize = 3;
/// After so many scattered weights, it has not.
const MOST_FACTORS: usize = 16;
/// How far two such factors may differ: small weights that were rounded must pass.
const FACTOR_PRECISION: f64 = 1e-2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Measurement {
    id: usize,
    /// The term's, and perhaps an unrelated one.
    pub indicators: Bits,
    /// It is a single indicator that was not chosen for being suspect.
    scattered: bool,
}

/// What this epoch's measurements have left open.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Anomalies {
    /// Terms whose own points had no value: what they returned, how many outcomes had had one by then, and how
    /// many other points have failed too.
    void: FxHashMap<usize, (f64, u64, u8)>,
    /// Until that has been decided: new weights over old ones, with the old sizes; the scattered ones, and all.
    scattered_factors: Vec<(f64, f64)>,
    factors: Vec<(f64, f64)>,
    factor_decided: bool,
    /// The anchor's merit over what the last epoch's model gave it.
    pub anchor_factor: f64,
}

impl Surrogate {
    pub(super) fn measurement(&self, id: usize, scattered: bool, shared: &mut Shared) -> Measurement {
        let (model, mut indicators) = (&self.model, self.model.terms()[id].indicators.clone());
        if self.anomalies.void.contains_key(&id) {
            let unrelated = |&(draw, other): &(usize, usize)| {
                let (variable, weight) = (model.basis().variable(other), model.terms()[other].weight);
                let mut related = indicators.iter().flat_map(|&each| model.partners(model.basis().variable(each)));
                (self.coefficient_update.measured(other) || draw >= DRAWS / 2)
                    && weight != 0.0
                    && !model.forbids(weight)
                    && related.all(|partner| partner != variable)
            };
            let found = (0..DRAWS).map(|draw| (draw, shared.random.below(model.basis().len()))).find(unrelated);
            indicators.extend(found.map(|(_, other)| other));
        }
        Measurement { id, indicators, scattered }
    }

    /// Returns whether the weight was confirmed.
    pub(super) fn weigh(&mut self, measurement: Measurement, outcome: Outcome, shared: &mut Shared) -> bool {
        let Measurement { id, indicators, scattered } = measurement;
        let others = self.model.predict_without(&self.model.basis().point_with(&indicators), id);
        let (old, tolerance) = (self.model.terms()[id].weight, term_tolerance(indicators.len(), shared));
        let mut weight = shared.scale.merit(outcome) - others;
        if is_void(outcome, shared) && !(0.0..=tolerance).contains(&(weight - old).abs()) {
            let first = self.anomalies.void.get(&id).copied();
            // Unless others have had values meanwhile, this may be an outage.
            let again = |valid: u64| valid < self.trust.valid && self.trust.voids_in_a_row <= 1;
            let repeats = first.map_or(0, |(_, valid, repeats)| repeats + u8::from(again(valid)));
            match first {
                _ if self.model.forbids(others + old - self.model.constant) => weight = old,
                // A huge value that moves with an unrelated variable is no sentinel.
                Some((value, ..)) if weight.is_finite() && value.is_finite() && value != outcome.value => {}
                _ if repeats >= REGION => {
                    let least = BARRIER * shared.scale.step().max(f64::MIN_POSITIVE) * self.model.basis().len() as f64;
                    self.model.barrier = if self.model.barrier > 0.0 { self.model.barrier } else { least };
                    weight = self.model.constant - self.model.barrier - others;
                }
                _ => {
                    self.anomalies.void.insert(id, (outcome.value, self.trust.valid, repeats));
                    self.coefficient_update.repeat(id);
                    return false;
                }
            }
        }
        let (changed, weight) = ((weight - old).abs() > tolerance, if weight.abs() > tolerance { weight } else { 0.0 });
        self.set_weight(id, weight, changed, shared);
        self.coefficient_update.record(id, changed, &self.model);
        if scattered {
            self.screening.adapt(1, changed);
        }
        if !self.anomalies.factor_decided && old != 0.0 {
            self.anomalies.factors.push((weight / old, old.abs()));
            if scattered {
                self.note_factor(weight / old, old.abs(), changed);
            }
        }
        !changed
    }

    fn set_weight(&mut self, id: usize, weight: f64, changed: bool, shared: &mut Shared) {
        let term = &self.model.terms()[id];
        if term.weight == 0.0 && weight != 0.0 && !term.facets.is_empty() && !self.model.forbids(weight) {
            self.candidate_terms.follow(id);
            self.additivity.note_term(weight, shared);
            if term.indicators.len() <= SMALL_TERM && !self.dense() {
                self.trust.forgive(DISCOVERY);
                shared.confirmed = true;
            }
        }
        if changed {
            self.search.attend(self.model.basis().variable(term.indicators[0]));
            self.term_discovery.recheck();
            self.journal.note_update(id, term.weight, shared.clock);
        }
        self.model.set_weight(id, weight);
    }

    /// An objective in new units has all its weights multiplied by one factor, which need not be measured for each.
    fn note_factor(&mut self, factor: f64, size: f64, changed: bool) {
        let Anomalies { scattered_factors, factors, factor_decided, anchor_factor, .. } = &mut self.anomalies;
        scattered_factors.push((factor, size));
        let alike = |other: f64| (other - factor).abs() < FACTOR_PRECISION * factor;
        let sizes = || scattered_factors.iter().filter(|other| alike(other.0)).map(|other| other.1);
        // Equal weights may be copies of one term, which any change moves alike, so the anchor must agree with them.
        let general = alike(*anchor_factor) || sizes().any(|other| (other - size).abs() > FACTOR_PRECISION * size);
        let found = changed && general && sizes().count() >= SAME_FACTOR;
        *factor_decided = found || !changed || scattered_factors.len() == MOST_FACTORS;
        // The largest weight gives the factor most precisely.
        let largest = factors.iter().filter(|&&(other, _)| found && alike(other)).max_by(|a, b| a.1.total_cmp(&b.1));
        if let Some(&(factor, _)) = largest {
            self.model.barrier *= factor;
            for id in (0..self.model.terms().len()).filter(|&id| !self.coefficient_update.measured(id)) {
                self.model.set_weight(id, factor * self.model.terms()[id].weight);
            }
        }
    }
}
