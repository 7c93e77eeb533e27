//! Finds the interactions that deserve a term of their own, by a score test on what the model leaves unexplained.

use ecga_linalg::Matrix;

use super::covariance::{Covariance, Family, Sum, Term, Weight};
use super::features::{Feature, Metric};
use super::fit::Evidence;
use super::inputs::Inputs;
use super::posterior::Posterior;
use super::regression::Regression;
use super::tune;
use crate::random::Random;

/// Candidates that one fit screens by a sum over the records, and how many of them it tests in full.
const SCREENED: usize = 600;
const TESTED: usize = 16;
const MOST_DISCOVERED: usize = 96;
/// The most combinations of levels in a joint term.
pub const LARGEST_TABLE: f64 = 64.0;
/// Of a difference or a mean of two ordered variables, in their range.
const WIDTH: f64 = 0.2;
/// Records that show whether a family of terms is of use.
const SETTLED: usize = 250;
const BINS: usize = 61;

fn candidate(feature: Feature, inputs: &Inputs) -> Term {
    let metric = match &feature {
        Feature::Equal(..) => Metric::Match { chance: 0.5 },
        Feature::Joint(members) => Metric::Match { chance: 1.0 / inputs.combinations(members) },
        Feature::Difference(..) => Metric::Smooth { width: tune!("dwidth", 0.17) },
        _ => Metric::Smooth { width: tune!("dwidth", 0.17) / 2.0 },
    };
    Term {
        feature,
        metric,
        weight: Weight::new(tune!("discmedian", 0.1) / inputs.variables() as f64, Family::Discovered),
    }
}

/// About how many numbers a term has to learn.
fn freedom(term: &Term, inputs: &Inputs) -> f64 {
    match &term.feature {
        Feature::Equal(..) => 1.0,
        Feature::Joint(members) => inputs.combinations(members) / 3.0,
        _ => 3.0,
    }
}

fn joint(mut members: Vec<usize>, inputs: &Inputs) -> Option<Feature> {
    members.sort_unstable();
    members.dedup();
    (members.len() > 1 && inputs.combinations(&members) <= LARGEST_TABLE).then_some(Feature::Joint(members))
}

/// The ways in which two variables may interact.
fn pairings(one: usize, other: usize, inputs: &Inputs) -> [Option<Feature>; 2] {
    let [first, second] = [one, other].map(|variable| inputs.domains[variable]);
    if first.ordered && second.ordered {
        return [Some(Feature::Difference(one, other)), Some(Feature::Mean(one, other))];
    }
    let bits = first.last == 1 && second.last == 1;
    let equal = (bits || first.class == second.class).then_some(Feature::Equal(one, other));
    [equal, joint(vec![one, other], inputs).filter(|_| !bits)]
}

/// The candidates that the residuals favour most.
pub fn shortlist(
    regression: &Regression,
    inputs: &Inputs,
    posterior: &Posterior,
    inverse: &Matrix,
    random: &mut Random,
) -> Sum {
    let (variables, terms) = (inputs.variables(), &regression.covariance.effects.0);
    let screened = tune!("screened", SCREENED as f64) as usize;
    // Row by row, from a random one on, so that a few fits cover all pairs.
    let (first, all) = (
        random.below(variables),
        (0..variables).flat_map(|step| (step + 1..variables).map(move |other| (step, other))),
    );
    let pairs = all.map(|(one, other)| ((one + first) % variables, (other + first) % variables));
    let mut features: Vec<_> =
        pairs.flat_map(|(a, b)| pairings(a.min(b), a.max(b), inputs)).flatten().take(screened).collect();
    // Terms that overlap may be parts of a larger one.
    let linked: Vec<Vec<usize>> = terms.iter().filter_map(|term| term.feature.linked()).collect();
    let overlaps = linked.iter().enumerate().flat_map(|(index, one)| {
        linked[..index]
            .iter()
            .filter(|other| other.iter().any(|v| one.contains(v)))
            .map(|other| [&one[..], other].concat())
    });
    let mut unions: Vec<_> = overlaps.filter_map(|members| joint(members, inputs)).collect();
    random.shuffle(&mut unions);
    features.extend(unions.into_iter().take(screened / 4));

    let precisions: Vec<f64> = (0..inverse.rows()).map(|index| inverse[(index, index)]).collect();
    let score = |term: &Term| {
        let scale = if let Metric::Smooth { width } = term.metric { 0.7 / width } else { 97.0 };
        let mut bins = [(0.0, 0.0); BINS];
        for ((record, weight), precision) in regression.records.iter().zip(&posterior.weights).zip(&precisions) {
            let bin = &mut bins[((term.feature.at(&record.point) + 1.0) * scale) as usize % BINS];
            *bin = (bin.0 + weight, bin.1 + precision);
        }
        let (explained, filled) = bins
            .iter()
            .filter(|bin| bin.1 > 0.0)
            .fold((0.0, 0.0), |(sum, count), bin| (sum + bin.0 * bin.0 / bin.1, count + 1.0));
        explained / f64::max(filled - 1.0, 1.0).powf(tune!("screenpower", 0.7))
    };
    let mut scored: Vec<(f64, Term)> =
        features.into_iter().map(|feature| candidate(feature, inputs)).map(|term| (score(&term), term)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut shortlist = Sum::default();
    for (_, term) in scored {
        if shortlist.0.len() < tune!("tested", TESTED as f64) as usize
            && terms.iter().chain(&shortlist.0).all(|other| other.feature != term.feature)
        {
            shortlist.0.push(term);
        }
    }
    shortlist
}

/// Drops the discovered terms that no longer explain anything, and admits the candidates that would.
pub fn revise(
    covariance: &mut Covariance,
    inputs: &Inputs,
    known: &[Evidence],
    candidates: Sum,
    tested: &[Evidence],
    records: usize,
    misfit: f64,
) {
    let explained: Vec<f64> =
        covariance.effects.0.iter().zip(known).map(|(term, known)| known.explained * term.weight.value).collect();
    let family = |family: Family| {
        covariance.effects.0.iter().zip(&explained).filter(move |(term, _)| term.weight.family == family)
    };
    // These cost much to compute, and most objectives have no use for them.
    let idle = [Family::Partners, Family::Differences, Family::Loads].map(|kind| {
        let (explained, members) =
            family(kind).fold((0.0, 0.0), |(sum, count), (_, explained)| (sum + explained, count + 1.0));
        (records > SETTLED && explained < tune!("idle", 0.15) * members).then_some(kind)
    });
    let mut explained = explained.into_iter();
    covariance.effects.0.retain(|Term { weight, .. }| {
        let useful = explained.next().is_some_and(|explained| explained > tune!("prune", 0.5));
        (useful || weight.family != Family::Discovered) && !idle.contains(&Some(weight.family))
    });
    let discovered = covariance.effects.0.iter().filter(|term| term.weight.family == Family::Discovered).count();
    // Without the term, `explained / expected` is a chi-square over its degrees of freedom.
    let gain = |(mut term, evidence): (Term, &Evidence)| {
        let (freedom, ratio) = (freedom(&term, inputs), evidence.explained / evidence.expected / misfit.max(1.0));
        term.weight.value = tune!("admitshare", 0.7) * (ratio - 1.0) * freedom / evidence.expected;
        (ratio > 1.0 && evidence.expected > 0.0).then(|| (freedom / 2.0 * (ratio - 1.0 - libm::log(ratio)), term))
    };
    let mut gains: Vec<_> = candidates.0.into_iter().zip(tested).filter_map(gain).collect();
    gains.sort_by(|a, b| b.0.total_cmp(&a.0));
    // The more pairs there are, the more of them look good by chance.
    let threshold = tune!("admit", 1.5) * libm::log(inputs.variables() as f64);
    let room = (MOST_DISCOVERED.saturating_sub(discovered)).min(records / tune!("perterm", 40.0) as usize);
    covariance
        .effects
        .0
        .extend(gains.into_iter().take_while(|(gain, _)| *gain > threshold).take(room).map(|(_, term)| term));
}
