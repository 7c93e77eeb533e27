//! Once little is left to learn around the optimum, the search holds one variable at another value for a while, and
//! lets the others adapt to it. The model alone would not go there, as it has seen that value only where it is bad.

use serde::{Deserialize, Serialize};

use super::covariance::Covariance;
use super::inputs::Inputs;
use crate::random::Random;

/// The worth of a trial, as a share of the optimum's lead over a random point, below which it has little to teach.
const SETTLED: f64 = 0.01;
/// An excursion is given up when its trials are worth less than this share of what it is behind.
const HOPELESS: f64 = 0.07;
/// Trials in a row that must be worth little.
const PATIENCE: usize = 3;
/// The first trials of an excursion do not count, since the model expects too little of them.
const SHORTEST: usize = 6;
/// Two values of an ordered variable are alike within this share of its range.
const ALIKE: f64 = 0.25;
/// So many excursions are remembered, and each makes its like this many times less likely.
const REMEMBERED: usize = 64;
const AVOIDANCE: usize = 8;

/// A variable, and the coordinate at which it is held.
pub type Focus = (usize, f64);

/// What a pool says of its next trial, in transformed units.
pub struct Prospect {
    pub worth: f64,
    /// The leader's lead over a random point, and over the best point in focus.
    pub range: f64,
    pub behind: f64,
    /// The best point in focus is expected to fail or to break a constraint.
    pub barred: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Excursions {
    pub focus: Option<Focus>,
    /// Trials in a row that were worth little.
    idle: usize,
    trials: usize,
    /// The latest that were made.
    made: Vec<Focus>,
}

impl Excursions {
    pub fn note(&mut self, Prospect { worth, range, behind, barred }: Prospect) {
        let little = worth < (SETTLED * range).max(HOPELESS * behind);
        self.trials += 1;
        let little = little && (self.focus.is_none() || self.trials > SHORTEST);
        self.idle = if little { self.idle + 1 } else { 0 };
        if self.focus.is_some() && (behind == 0.0 || barred) {
            self.idle = PATIENCE;
        }
    }

    /// Whether it is time to set out or to come back.
    pub fn due(&self) -> bool {
        self.idle >= PATIENCE
    }

    /// The variables that matter most are the likeliest to decide what is best for the others.
    pub fn turn(&mut self, optimum: &[f64], covariance: &Covariance, inputs: &Inputs, random: &mut Random) {
        (self.idle, self.trials) = (0, 0);
        if self.focus.take().is_some() {
            return;
        }
        let mut weights = vec![0.0; inputs.time() + 1];
        for term in &covariance.separation.0 {
            term.feature
                .reads()
                .into_iter()
                .for_each(|variable| weights[variable] += term.weight.value / term.weight.median);
        }
        let mut draws = Vec::new();
        for variable in inputs.active(optimum) {
            let (domain, coordinate) = (inputs.domains[variable], inputs.random_coordinate(variable, random));
            let apart = |other: f64| (coordinate - other).abs() > if domain.ordered { ALIKE } else { 0.0 };
            let made = self.made.iter().filter(|&&(other, at)| other == variable && !apart(at)).count();
            if apart(optimum[variable]) {
                // The largest of these keys is a draw in proportion to the weights (Efraimidis and Spirakis 2006).
                let weight = weights[variable].powi(2) / (1 + AVOIDANCE * made) as f64;
                draws.push((libm::log(random.unit()) / weight, (variable, coordinate)));
            }
        }
        self.focus = draws.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, focus)| focus);
        self.made.drain(..self.made.len().saturating_sub(REMEMBERED));
        self.made.extend(self.focus);
    }
}
