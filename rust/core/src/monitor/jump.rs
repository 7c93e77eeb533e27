//! Under noise, tells a jump of a point's level from chance and from outliers, by repeating what surprised.

use serde::{Deserialize, Serialize};

use super::contender::{Conditions, Contender};
use super::noise::Belief;
use super::sample::{Evaluation, Sample};
use super::steps::median;
use crate::estimate::update_rate;
use crate::statistics::root_sum;

/// In standard errors: a repeat this far off is repeated at once, and a mean this far off is a change.
const SURPRISE: f64 = 2.5;
const JUMP: f64 = 5.5;
/// Constraints can be many, so each has to be farther off to surprise.
const CONSTRAINT_LENIENCE: f64 = 1.4;
/// A jump takes so many surprises in a row that outliers would give them this rarely.
const FALSE_ALARMS: f64 = 1e-5;
const FEWEST: usize = 3;
const MOST: usize = 8;
/// Relative to a level: a difference that rounding explains, where a response has no noise.
const ROUNDING: f64 = 1e-7;

pub enum Ruling {
    /// The evaluation is held back until the point has been repeated.
    Open,
    /// These evaluations belong to the level as it was.
    Chance(Vec<Sample>),
    /// These evaluations are of a new level.
    Jump(Vec<Sample>),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct JumpTest {
    surprises: Vec<Sample>,
    /// How often a repeat surprises.
    rate: f64,
}

impl JumpTest {
    /// The point to repeat.
    pub fn suspect(&self) -> Option<&[u64]> {
        self.surprises.first().map(|surprise| &surprise.row[..])
    }

    /// How many surprises in a row are more than chance.
    pub fn run_needed(&self) -> usize {
        ((libm::log(FALSE_ALARMS) / libm::log(self.rate.clamp(1e-3, 0.5))).ceil() as usize).clamp(FEWEST, MOST)
    }

    pub fn take(&mut self, evaluation: Evaluation, contender: &Contender, conditions: &Conditions) -> Ruling {
        self.surprises.push(evaluation.to_sample());
        let count = self.surprises.len();
        let (mut surprised, mut jumped, mut resolvable) = (false, false, false);
        for (index, (level, noise)) in contender.beliefs(conditions).zip(&conditions.noises).enumerate() {
            let responses = self.surprises.iter().filter_map(|surprise| surprise.view().responses().nth(index));
            let (shift, scatter) = robust_shift(responses, level.mean);
            let each = [noise.deviation().max(scatter), ROUNDING * level.mean];
            let error = root_sum(each.map(|deviation| (1.0 / count as f64, deviation)));
            let distance = Belief { mean: shift, error }.lead(Belief { mean: 0.0, ..level });
            let outlier = index == 0 && conditions.beyond_fence(level.mean + shift, level);
            let lenience = if index == 0 { 1.0 } else { CONSTRAINT_LENIENCE };
            if outlier || noise.calibrated() && distance > SURPRISE * lenience {
                surprised = true;
                jumped |= distance > JUMP * noise.caution();
                // Repeats do not help once the doubt is about the old level.
                resolvable |= error > level.error / 2.0;
            }
        }
        if count == 1 {
            update_rate(&mut self.rate, surprised, 128.0);
        }
        let enough = count >= self.run_needed();
        if jumped && enough {
            Ruling::Jump(std::mem::take(&mut self.surprises))
        } else if surprised && count < MOST && (!enough || resolvable) {
            Ruling::Open
        } else {
            Ruling::Chance(std::mem::take(&mut self.surprises))
        }
    }

    pub fn forget(&mut self) {
        self.surprises.clear();
    }
}

/// How far samples lie from a level, by the least of three measures so that no outlier counts, and their scatter.
fn robust_shift(samples: impl Iterator<Item = f64>, level: f64) -> (f64, f64) {
    let mut offsets: Vec<f64> = samples.map(|sample| if sample == level { 0.0 } else { sample - level }).collect();
    let Some(&last) = offsets.last() else { return (0.0, 0.0) };
    let (mean, middle) =
        (offsets.iter().map(|offset| offset / offsets.len() as f64).sum::<f64>(), median(&mut offsets));
    let shift = mean.abs().min(middle.abs()).min(2.0 * last.abs());
    if offsets.len() < FEWEST || !middle.is_finite() {
        return (shift, 0.0);
    }
    offsets.iter_mut().for_each(|offset| *offset = (*offset - middle).abs());
    (shift, median(&mut offsets))
}
