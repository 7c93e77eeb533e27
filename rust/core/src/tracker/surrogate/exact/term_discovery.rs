//! Looks for points that the model mispredicts, and bisects each down to the term that is missing.

use serde::{Deserialize, Serialize};

use super::polynomial::Polynomial;
use super::residual::{Fit, fit, is_void};
use crate::bits::{self, Row};
use crate::estimate::Estimate;
use crate::outcome::Outcome;
use crate::random::Random;
use crate::strategy::Solution;
use crate::tracker::linkage::bisection::{Bisection, Progress};
use crate::tracker::linkage::groups::Bits;
use crate::tracker::shared::Shared;

/// Bisections at once: enough to fill a batch.
const MOST_BISECTIONS: usize = 32;
/// Test points that change this share of the variables are distant; those that change half as many go far.
const DISTANT: f64 = 0.5;
/// The factors on that share after a miss and after a hit. It settles where about 40% miss.
const REACH_FACTORS: (f64, f64) = (0.8, 1.15);
/// Test points over which its mean is within about a tenth.
const REACH_MEMORY: f64 = 64.0;
/// A failure that needs more indicators is likelier one point than a region, and a term of k costs 2^k to measure.
const LARGEST_VOID: usize = 6;
/// A distant point leaves alone a half of the variables, a quarter, and so on, in so many steps.
const DENSITIES: usize = 4;

/// The search for the cause of one misprediction.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Case {
    bisection: Bisection,
    /// The smallest point so far that shows it, with its outcome.
    evidence: (Row, Outcome),
    /// A wrong value, or none.
    symptom: Fit,
    /// The model has changed since the evidence was last checked against it.
    outdated: bool,
    waiting: bool,
}

impl Case {
    fn explained(&self, model: &Polynomial, shared: &mut Shared) -> bool {
        fit(model, &self.evidence.0, self.evidence.1, shared) != self.symptom
    }
}

pub enum Cause {
    Unknown,
    Term(Bits),
    /// Wrong values that no term of a few variables accounts for.
    TooLarge,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TermDiscovery {
    slots: Vec<Option<Case>>,
    /// The share of the variables that a test point changes. A smaller set is quicker to bisect.
    reach: f64,
    mean_reach: Estimate,
    /// Distant points predicted in a row.
    streak: usize,
    witness: Option<Solution>,
}

impl TermDiscovery {
    pub fn streak(&self) -> usize {
        self.streak
    }

    /// Whether points that differ from the anchor in a good part of their variables are often predicted.
    pub fn far_reaching(&self) -> bool {
        self.reach > DISTANT / 2.0
    }

    /// How many pairs it would take for test points of the usual reach to miss as often as they do.
    pub fn missing_pairs(&self, model: &Polynomial) -> f64 {
        0.5 / (self.mean_reach.mean + 1.0 / model.basis().modelled().len() as f64).powi(2)
    }

    /// A distant point that was predicted well, and that therefore shows almost any change.
    pub fn witness(&self) -> Option<Solution> {
        self.witness.clone()
    }

    pub fn clear(&mut self) {
        *self = Self { reach: self.reach, mean_reach: self.mean_reach, ..Self::default() };
    }

    /// A weight has changed.
    pub fn recheck(&mut self) {
        self.slots.iter_mut().flatten().for_each(|case| case.outdated = true);
        self.streak = 0;
    }

    /// Begins to bisect a point that the model does not fit.
    pub fn open(&mut self, point: Row, outcome: Outcome, symptom: Fit, random: &mut Random) {
        let mut suspects: Bits = bits::ones(&point).collect();
        random.shuffle(&mut suspects);
        let case = (!suspects.is_empty()).then(|| Case {
            bisection: Bisection::new(suspects),
            evidence: (point, outcome),
            symptom,
            outdated: false,
            waiting: false,
        });
        match self.slots.iter().position(Option::is_none) {
            Some(slot) => self.slots[slot] = case,
            None if self.slots.len() < MOST_BISECTIONS => self.slots.push(case),
            None => {}
        }
        if symptom == Fit::Missed {
            self.streak = 0;
        }
    }

    /// The next row of a bisection, and its slot.
    pub fn next(&mut self, model: &Polynomial, shared: &mut Shared) -> Option<(Row, usize)> {
        for (index, slot) in self.slots.iter_mut().enumerate() {
            slot.take_if(|case| !case.waiting && std::mem::take(&mut case.outdated) && case.explained(model, shared));
            if let Some(case) = slot.as_mut().filter(|case| !case.waiting) {
                case.waiting = true;
                return Some((model.basis().row(case.bisection.trial()), index));
            }
        }
        None
    }

    /// A random row. At full reach it changes a half or more, since a term shows only if all its indicators are on.
    pub fn test_point(&self, model: &Polynomial, random: &mut Random) -> Row {
        let (basis, variables) = (model.basis(), model.basis().modelled().len());
        let count = if self.reach < DISTANT {
            2 + (self.reach * variables as f64) as usize
        } else {
            variables - (variables >> (1 + random.below(DENSITIES)))
        };
        let mut point = basis.point_with(&basis.sample(count, random));
        if basis.len() > variables && random.below(2) == 0 {
            prefer_strong_levels(&mut point, model, random);
        }
        // It spares what bisections have found, so as to come upon other terms, and what is known to have no value.
        self.culprits().for_each(|culprit| basis.choose(&mut point, basis.variable(culprit), None));
        for indicator in bits::ones(&point.clone()).filter(|_| model.barrier > 0.0) {
            if model.forbids(model.slope(&point, Some(indicator))) {
                bits::flip(&mut point, indicator);
            }
        }
        basis.row(bits::ones(&point))
    }

    fn culprits(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().flatten().flat_map(|case| case.bisection.culprits()).copied()
    }

    pub fn take_test_point(&mut self, row: &[u64], outcome: Outcome, model: &Polynomial, shared: &mut Shared) -> Fit {
        let point = model.basis().point(row);
        let fit = fit(model, &point, outcome, shared);
        if fit == Fit::Missed {
            self.open(point, outcome, fit, &mut shared.random);
            self.reach *= REACH_FACTORS.0;
        } else if fit == Fit::Predicted {
            if self.reach >= DISTANT {
                self.streak += 1;
                self.witness = Some(Solution::new(row, outcome)).filter(|_| !is_void(outcome, shared));
            }
            self.reach = (REACH_FACTORS.1 * self.reach + 0.5 / model.basis().modelled().len() as f64).min(1.0);
        }
        self.mean_reach.add(self.reach, REACH_MEMORY);
        fit
    }

    pub fn take(&mut self, slot: usize, outcome: Outcome, model: &Polynomial, shared: &mut Shared) -> Cause {
        let Some(mut case) = self.slots[slot].take() else { return Cause::Unknown };
        let mut trial: Bits = case.bisection.trial().collect();
        let point = model.basis().point_with(&trial);
        let fit = fit(model, &point, outcome, shared);
        if fit == case.symptom {
            case.evidence = (point, outcome);
        } else if fit == Fit::Void {
            // If this is the term's own point, every bisection would end here.
            trial.sort_unstable();
            let last_step = (1..=case.bisection.culprits().len() + 1).contains(&trial.len());
            return if last_step && model.find(&trial).is_none() { Cause::Term(trial) } else { Cause::Unknown };
        }
        match case.bisection.record(fit == case.symptom) {
            // Two bisections with a culprit in common are probably after the same term.
            Progress::Testing
                if case.bisection.culprits().last().is_some_and(|&last| self.culprits().any(|other| other == last)) =>
            {
                Cause::Unknown
            }
            Progress::Testing => {
                self.slots[slot] = Some(Case { waiting: false, ..case });
                Cause::Unknown
            }
            _ if case.explained(model, shared) => Cause::Unknown,
            Progress::Found(term) if case.symptom == Fit::Void && term.len() > LARGEST_VOID => Cause::Unknown,
            Progress::Found(term) => Cause::Term(term),
            Progress::TooMany if case.symptom == Fit::Missed => Cause::TooLarge,
            Progress::TooMany => Cause::Unknown,
        }
    }
}

/// Effect heredity: the levels with the greatest effects of their own are the likeliest to interact. Each variable
/// that is changed takes the strongest of as many draws as it has indicators.
fn prefer_strong_levels(point: &mut [u64], model: &Polynomial, random: &mut Random) {
    let (basis, strength) = (model.basis(), |indicator: &usize| model.terms()[*indicator].weight.abs());
    for variable in bits::ones(&Row::from_slice(point)).map(|indicator| basis.variable(indicator)) {
        let indicators = basis.indicators(variable);
        let draws = indicators.clone().map(|_| indicators.start + random.below(indicators.len()));
        basis.choose(point, variable, draws.max_by(|a, b| strength(a).total_cmp(&strength(b))));
    }
}
