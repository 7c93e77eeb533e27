//! Values that the model did not expect: an outlier is one alone, and a jump is a run of them that a new regime explains.

use ecga_linalg::{Matrix, View};

use super::features::LANES;
use super::inputs::Inputs;
use super::pieces::Piece;
use super::posterior::Posterior;
use super::regimes::Regime;
use super::regression::{Record, Regression};
use crate::kernel::Kernel;
use crate::statistics::quantile;

/// The latest records, among which a jump is looked for.
pub const TAIL: usize = 64;
/// Beyond this many standard deviations, one residual adds little to the evidence for a jump.
const TYPICAL: f64 = 3.0;
/// The log likelihood ratio that a jump needs. It grows with each of a few that no repeats bore out.
const DECISIVE: f64 = 5.5;
const WARINESS: f64 = 1.5;
const MOST_UNCONFIRMED: f64 = 8.0;
/// The ratio that moves a change in time, and the one below which a jump is retracted.
const DATING: f64 = 1.0;
const RETRACTING: f64 = 4.0;
/// In records: the other starts that are tried for a young regime.
const SHIFTS: [isize; 6] = [-3, -1, 1, 2, 3, 5];
/// Records that a regime needs before a misfit of it means anything.
const SETTLED: usize = 20;
/// A start is tested in full if the squared standard scores from it on, less an allowance each, add up to so much.
/// Each allowance names so many starts. The larger finds a clear jump that follows a stretch of slight misfit.
const ALLOWANCES: [(f64, usize); 2] = [(1.5, 4), (5.0, 2)];
const SUSPICIOUS: f64 = 6.0;
/// Instead of a jump, the model may be too sure by these factors: throughout, or only of late, at a cost in likelihood.
const WIDER: [f64; 2] = [1.7, 3.0];
const ROUGHER: [f64; 2] = [2.0, 8.0];
const ROUGHNESS_COST: f64 = 6.0;
const WITNESSES: usize = 3;
/// The most that one repeat's squared standard score counts for. It takes more than that to report a jump.
const MOST_FROM_ONE: f64 = 16.0;
/// What is taken off each: thrice its mean without a jump, since the noise may be underrated.
const BY_CHANCE: f64 = 3.0;
/// Contexts are alike within this share of each variable's range.
const FAMILIAR: f64 = 0.1;
const FEWEST_AFTER: usize = 3;
/// The correlations with its parent that are tried for a regime.
const KEPT: [f64; 5] = [0.2, 0.55, 0.8, 0.93, 0.99];
/// Earlier regimes that are tried as the parent, and the correlation of one that has come back.
const OLDEST_PARENT: usize = 6;
const RECURRING: f64 = 0.97;

/// The latest records, given all before them.
#[derive(Clone)]
struct Tail {
    first: usize,
    residuals: Vec<f64>,
    covariance: Matrix,
}

/// A record against its prediction from those before it.
struct Step {
    likelihood: f64,
    /// Of its standard score.
    square: f64,
    variance: f64,
    excess: f64,
}

impl Tail {
    /// Predicts each record from those before it.
    fn filter(mut self, regression: &Regression) -> Vec<Step> {
        let size = self.residuals.len();
        let step = |index: usize| {
            let (residual, variance) = (self.residuals[index], self.covariance[(index, index)].max(1e-12));
            let excess = regression.excess(self.first + index, residual, variance);
            let (done, rest) = self.covariance.cells_mut().split_at_mut((index + 1) * size);
            let column = &done[index * size..];
            Kernel::best().run(
                #[inline(always)]
                |_| {
                    for (later, cells) in (index + 1..).zip(rest.chunks_exact_mut(size)) {
                        let (gain, first) = (column[later] / (variance + excess), later / LANES * LANES);
                        self.residuals[later] -= gain * residual;
                        cells[first..]
                            .iter_mut()
                            .zip(&column[first..])
                            .for_each(|(cell, shared)| *cell -= gain * shared);
                    }
                },
            );
            // Beyond the typical, the density falls as a power of the residual.
            let (score, limit) = (residual * residual / variance, TYPICAL * TYPICAL);
            let surprise = if score > limit { limit + 3.0 * libm::log(score / limit) } else { score };
            Step { likelihood: -(libm::log(variance) + surprise) / 2.0, square: score, variance, excess }
        };
        (0..size).map(step).collect()
    }
}

pub struct Finding {
    /// When a new regime began, and what it kept of the last.
    pub jump: Option<(f64, f64)>,
    pub outliers: bool,
}

/// Holds the latest records against their predictions, and marks the outliers among the fresh ones.
pub fn examine(regression: &mut Regression, inputs: &Inputs, posterior: &Posterior) -> Finding {
    if regression.cold() {
        regression.records.iter_mut().for_each(|record| record.fresh = false);
        return Finding { jump: None, outliers: false };
    }
    let size = TAIL.min(regression.records.len());
    let (first, corner) = (regression.records.len() - size, posterior.factor.corner(size));
    let residuals = corner.view().times(View::column(&posterior.whitened[first..])).cells().to_vec();
    let mut tail = Tail { first, residuals, covariance: corner.view().times(corner.view().transposed()) };
    (0..size).for_each(|index| tail.covariance[(index, index)] -= regression.records[first + index].excess);
    let steady = tail.clone().filter(regression);
    let mut outliers = false;
    for (record, &Step { excess, .. }) in
        regression.records[first..].iter_mut().zip(&steady).filter(|(record, _)| record.fresh)
    {
        (record.fresh, record.excess) = (false, excess);
        outliers |= excess > 0.0;
    }
    let jump = likeliest_jump(regression, &tail, &steady).filter(|&(start, _)| familiar(regression, inputs, start));
    Finding { jump: jump.filter(|_| regression.pieces.has(Piece::Jumps)), outliers }
}

/// Whether the present context was known before a time. If not, it explains a surprise as well as a jump does.
fn familiar(regression: &Regression, inputs: &Inputs, time: f64) -> bool {
    let (records, context) = (&regression.records, inputs.variables()..inputs.time());
    let earlier = &records[..records.partition_point(|record| record.time() < time).saturating_sub(FEWEST_AFTER)];
    let now = &records[records.len() - 1].point;
    let alike = |record: &&Record| context.clone().all(|index| (record.point[index] - now[index]).abs() <= FAMILIAR);
    earlier.iter().filter(alike).count() >= FEWEST_AFTER
}

fn likeliest_jump(regression: &Regression, tail: &Tail, steady: &[Step]) -> Option<(f64, f64)> {
    let (size, announced) = (steady.len(), regression.announced.is_some());
    let first = (regression.ranges().pop()?.start + SETTLED).saturating_sub(tail.first);
    let starts = first..(size + 1).saturating_sub(if announced { 1 } else { FEWEST_AFTER });
    // Page's (1954) cumulative sum points to the few starts that are worth a full test.
    let suspects = |(allowance, count): (f64, usize)| {
        let surplus = |step: &Step| step.square.min(TYPICAL * TYPICAL) - allowance;
        let sums = starts.clone().map(|start| (steady[start..].iter().map(surplus).sum::<f64>(), start));
        let mut sums: Vec<_> = sums.filter(|&(sum, _)| sum > SUSPICIOUS).collect();
        sums.sort_by(|a, b| b.0.total_cmp(&a.0));
        sums.into_iter().take(count).map(|(_, start)| start)
    };
    let mut starts: Vec<usize> = ALLOWANCES.into_iter().flat_map(suspects).collect();
    let &likeliest = starts.first()?;
    starts.sort_unstable();
    starts.dedup();
    let likelihood = |change: &dyn Fn(&mut Matrix)| {
        let mut tail = tail.clone();
        change(&mut tail.covariance);
        tail.filter(regression).iter().map(|step| step.likelihood).sum::<f64>()
    };
    let wider = WIDER
        .map(|factor| likelihood(&|covariance| covariance.cells_mut().iter_mut().for_each(|cell| *cell *= factor)));
    let rougher = ROUGHER.map(|factor| {
        likelihood(&|covariance| (likeliest..size).for_each(|at| covariance[(at, at)] += factor * steady[at].variance))
            - ROUGHNESS_COST
    });
    let without = wider.into_iter().chain(rougher).fold(steady.iter().map(|step| step.likelihood).sum(), f64::max);
    let needed = if announced { DATING } else { DECISIVE + WARINESS * regression.unconfirmed.min(MOST_UNCONFIRMED) };
    let (mut best, mut jump) = (without + needed, None);
    for start in starts {
        let shift = quantile(&mut tail.residuals[start..].to_vec(), 0.5);
        for kept in KEPT {
            let likelihood = likelihood(&|covariance| {
                for (row, column) in (start..size).flat_map(|column| (column..size).map(move |row| (row, column))) {
                    let effects = regression.gram.effects[(tail.first + row, tail.first + column)];
                    covariance[(row, column)] += 2.0 * (1.0 - kept) * effects + shift * shift;
                }
            });
            if likelihood > best {
                // An outlier just before it was its first sign.
                let start = (start.saturating_sub(FEWEST_AFTER).max(first)..start)
                    .find(|&at| steady[at].excess > 0.0)
                    .unwrap_or(start);
                (best, jump) = (likelihood, Some((regression.records[tail.first + start].time(), kept)));
            }
        }
    }
    jump
}

/// Whether the present regime has gained enough records to choose its parent again.
pub fn worth_comparing(records: usize, last_time: usize) -> bool {
    records >= FEWEST_AFTER.max(last_time * 7 / 4) && last_time < 2 * TAIL
}

/// Gives the present regime its likeliest parent and the expected correlation with it, or retracts the jump.
pub fn choose_parent(regression: &mut Regression) {
    let Some(Regime { start, .. }) = regression.regimes.0.pop() else { return };
    let (earlier, steady) = (regression.regimes.0.len(), Posterior::new(regression).evidence());
    let mut evidence = |back, kept| {
        regression.regimes.0.push(Regime { start, back, kept });
        let evidence = Posterior::new(regression).evidence();
        regression.regimes.0.pop();
        evidence
    };
    let following = KEPT.map(|kept| evidence(1, kept));
    let most = following.into_iter().fold(f64::MIN, f64::max);
    let odds = following.map(|evidence| libm::exp(evidence - most));
    let kept = odds.iter().zip(KEPT).map(|(odds, kept)| odds * kept).sum::<f64>() / odds.iter().sum::<f64>();
    let returning = (2..=earlier.min(OLDEST_PARENT)).map(|back| (evidence(back, RECURRING), back, RECURRING));
    let (best, back, kept) = returning.fold((most, 1, kept), |best, other| if other.0 > best.0 { other } else { best });
    if best > steady + RETRACTING {
        regression.regimes.0.push(Regime { start, back, kept });
    }
}

/// A likelier start of the present regime. The first date rests on a record or two, and a wrong one makes outliers of the next.
pub fn redate(regression: &mut Regression) -> Option<f64> {
    let ranges = regression.ranges();
    let [.., before, after] = &ranges[..] else { return None };
    let shifted =
        SHIFTS.into_iter().filter(|_| after.len() < TAIL / 2).filter_map(|by| after.start.checked_add_signed(by));
    let firsts = shifted.filter(|&first| first > before.start && first + 1 < after.end);
    let (present, start) = (ranges.len() - 1, regression.regimes.current().start);
    let starts = firsts.map(|first| regression.records[first].time());
    let starts: Vec<f64> = starts.filter(|&other| other > regression.regimes.0[present - 1].start).collect();
    let (mut most, mut likeliest) = (None, None);
    for other in starts {
        let most = most.get_or_insert_with(|| Posterior::new(regression).evidence() + DATING);
        regression.regimes.0[present].start = other;
        let evidence = Posterior::new(regression).evidence();
        regression.regimes.0[present].start = start;
        if evidence > *most {
            (*most, likeliest) = (evidence, Some(other));
        }
    }
    likeliest
}

/// Points to evaluate again after a jump, to see whether it was one: the latest before it that were no outliers.
pub fn witnesses(regression: &Regression) -> impl Iterator<Item = &Record> {
    let start = regression.regimes.current().start;
    let before = regression.records.iter().rev().skip_while(move |record| record.time() >= start);
    // The start is not sure to the record.
    before.skip(2).filter(|record| record.excess == 0.0).step_by(3).take(WITNESSES)
}

/// Whether repeats bear out the latest jump. A misfit of the model can look like one too, but not in a repeat.
pub fn borne_out(regression: &Regression) -> bool {
    let (ranges, Regression { records, covariance, standardization, .. }) = (regression.ranges(), regression);
    let [.., before, after] = &ranges[..] else { return false };
    let score = |now: &Record| {
        // A record from before the last certain jump would only show that one again.
        let mut earlier = records[before.clone()].iter().rev().take_while(|then| then.time() >= regression.certain);
        let then = earlier.find(|then| then.place() == now.place() && then.excess == 0.0)?;
        let difference = standardization.apply(now.value) - standardization.apply(then.value);
        let spread = 1.0 / now.count + 1.0 / then.count;
        let variance = covariance.noise.value * spread + covariance.wander_over(now.time() - then.time(), 1.0);
        // A model that misfits can have too little noise, or a transform that magnifies it at the best values.
        let measured = ((now.value - then.value) / regression.measured_noise).powi(2) / spread;
        Some((difference * difference / variance).min(measured).min(MOST_FROM_ONE) - BY_CHANCE)
    };
    records[after.clone()].iter().take(TAIL).filter_map(score).sum::<f64>() > MOST_FROM_ONE
}
