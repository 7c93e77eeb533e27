//! How many of the evaluations the model gets, and how much it computes for each.

use serde::{Deserialize, Serialize};

use super::model::Model;
use crate::estimate::Estimate;
use crate::situation::Situation;
use crate::tracker::scheduler::{Claim, DECISIVE, URGENT, fading};
use crate::tracker::shared::Shared;

/// With more variables, its records are too few to tell their effects apart.
const MOST_VARIABLES: usize = 256;
/// An exact objective is left to the cheaper proposers if its budget is larger; or, if that is unknown, once it has
/// had twice as many evaluations, or if it has more variables.
const SMALL_BUDGET: u64 = 1000;
const MOST_EXACT_VARIABLES: usize = 80;
/// Evaluations for which it leads in any case, where variables are ordered or a log has come in.
const OPENING: u64 = 100;
/// On an exact objective it gives way after this many evaluations without a gain, and one for each variable.
const PATIENCE: f64 = 100.0;
/// After this share of that, its weight leaves hill climbing a part, in case the model is wrong about the neighbours.
const UNCHALLENGED: f64 = 0.12;
const CHALLENGED: f64 = 3.0 * URGENT;
/// Under noise, it begins to fade after so many evaluations without a jump. A larger budget says that evaluations are
/// cheap: then it fades sooner, and rounds are rarer by a factor.
const STRETCH: f64 = 1500.0;
const LARGE_BUDGET: u64 = 5000;
const CHEAP_STRETCH: f64 = 600.0;
const THRIFT: f64 = 2.0;
/// Results hold for as long as the effects keep this correlation.
const HOLDING: f64 = 0.8;
/// However it fades, this many trials fit in the time for which results hold: half of its records.
const FEWEST_TRIALS: f64 = 150.0;
/// While it fades, it affords a round for so many trials, and so many in a row, as it takes to find a jump.
const TRIALS_PER_ROUND: f64 = 12.0;
const MOST_DEBT: f64 = 4.0;
/// Noise of this many times a trial's own variance drowns it. It is then repeated once more for each stretch of this length.
const DROWNING: f64 = 5.0;
const DROWNED_STRETCH: f64 = 600.0;
/// With a smaller share of the evaluations, it leaves the recommendation to the race.
const LEADING_SHARE: f64 = 0.4;
/// Once it fades, it leaves the rest of this share for linkage detection, whose claims and the walks' add up to about so much.
const MOST_SHARE: f64 = 0.7;
const OTHER_CLAIMS: f64 = 20.0;

/// Whether it reads the history and keeps its fit current. `logged_at` is when the last log came in.
pub fn engaged(logged_at: Option<u64>, shared: &Shared) -> bool {
    let Shared { space, situation, clock, .. } = shared;
    if shared.noise.is_some() || logged_at.is_some_and(|then| clock - then < OPENING) {
        return space.len() <= MOST_VARIABLES;
    }
    if *clock >= 2 * SMALL_BUDGET || shared.facts.model.trusted {
        return false;
    }
    match situation.horizon {
        Some(horizon) if horizon <= SMALL_BUDGET => space.len() <= MOST_VARIABLES,
        Some(_) => {
            *clock < OPENING && space.len() <= MOST_EXACT_VARIABLES && (0..space.len()).any(|v| space.domain(v).ordered)
        }
        None => space.len() <= MOST_EXACT_VARIABLES,
    }
}

/// Under noise, it makes one trial for ever more evaluations while nothing changes. It fills them with repeats of the
/// trial as far as noise is what limits it, and leaves the rest to the other proposers.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Effort {
    /// Evaluations for each trial, less one.
    slack: f64,
    /// Evaluations whose results still hold.
    age: f64,
    /// Rounds that it has taken beyond what fading allows.
    debt: f64,
    /// The logarithm of the noise's variance over that of a trial's outcome without it.
    noise_ratio: Estimate,
    /// Whether the run is so long that evaluations must be cheap.
    plentiful: bool,
}

impl Effort {
    pub fn review(&mut self, model: &Model, situation: &Situation) {
        let age = situation.history.now() as f64
            - model.regressions().map(|regression| regression.certain).fold(0.0, f64::max);
        self.plentiful = situation.horizon.is_some_and(|horizon| horizon > LARGE_BUDGET && horizon < u64::MAX);
        let stretch = if self.plentiful { CHEAP_STRETCH } else { STRETCH };
        // Under drift, only so many of the evaluations still hold.
        let mut lags = std::iter::successors(Some(stretch / 4.0), |lag| Some(lag * 1.2)).take_while(|&lag| lag < age);
        let age = lags.find(|&lag| model.objective.covariance.persistence(lag) < HOLDING).unwrap_or(age);
        (self.age, self.debt) = (age, if self.fading() { self.debt + 1.0 } else { 0.0 });
        self.slack = (age / stretch).powi(3).min(age / FEWEST_TRIALS);
    }

    /// After a change.
    pub fn renew(&mut self) {
        (self.slack, self.age, self.debt) = (0.0, 0.0, 0.0);
    }

    pub fn note_trial(&mut self, noise_ratio: Option<f64>) {
        noise_ratio.into_iter().for_each(|ratio| self.noise_ratio.add(libm::log(ratio), 32.0));
    }

    pub fn note_evaluation(&mut self) {
        self.debt = (self.debt - 1.0 / (TRIALS_PER_ROUND * (1.0 + self.slack))).max(0.0);
    }

    pub fn affords_round(&self) -> bool {
        self.debt < MOST_DEBT
    }

    pub fn fading(&self) -> bool {
        self.slack >= 1.0
    }

    fn useful_replicates(&self) -> f64 {
        libm::exp(self.noise_ratio.mean).clamp(1.0, 1.0 + self.slack)
    }

    pub fn replicates(&self) -> usize {
        // Where noise drowns a trial, repeats lose nothing, and let the records reach further back.
        let drowned = libm::exp(self.noise_ratio.mean) / DROWNING;
        self.useful_replicates().max(drowned.min(1.0 + self.age / DROWNED_STRETCH)) as usize
    }

    /// Whether it has enough of the evaluations to know best which point to recommend.
    pub fn leads(&self) -> bool {
        self.useful_replicates() >= LEADING_SHARE * (1.0 + self.slack)
    }

    /// The factor by which rounds are rarer.
    pub fn thrift(&self) -> f64 {
        if self.plentiful { THRIFT } else { 1.0 }
    }

    pub fn claim(&self, alarmed: bool, shared: &Shared) -> Claim {
        if shared.noise.is_none() {
            let patience = PATIENCE + shared.space.len() as f64;
            let stagnation = shared.stagnation() as f64 / patience;
            let weight = if stagnation < UNCHALLENGED { 2.0 * DECISIVE } else { CHALLENGED };
            return Claim::routine(weight * fading(stagnation).powi(3));
        }
        if alarmed && self.affords_round() || !self.fading() {
            return Claim::routine(10.0 * DECISIVE);
        }
        let share = (self.replicates() as f64 / (1.0 + self.slack)).min(MOST_SHARE);
        Claim::routine(OTHER_CLAIMS * share / (1.0 - share))
    }
}
