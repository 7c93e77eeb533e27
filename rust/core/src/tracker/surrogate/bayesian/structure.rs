//! Finds the interactions that deserve a term of their own, by a score test on what the model leaves unexplained.

use ecga_linalg::Matrix;

use super::covariance::{Family, Sum, Term, Weight};
use super::derivatives::Evidence;
use super::features::{Feature, Metric};
use super::inputs::Inputs;
use super::posterior::Posterior;
use super::regression::Regression;
use crate::random::Random;

/// Candidates that one fit screens by a sum over the records, and how many of them it tests in full.
const SCREENED: usize = 600;
const TESTED: usize = 16;
const MOST_DISCOVERED: usize = 96;
/// The width of a function of the difference of two ordered variables.
const PAIR_WIDTH: f64 = 0.17;
/// The most combinations of levels in a joint term.
pub const LARGEST_TABLE: f64 = 64.0;
/// Records that show whether a costly family of terms is of use, and what each member must explain on average.
const SETTLED: usize = 250;
const LEAST_IN_FAMILY: f64 = 0.15;
/// What a discovered term must explain to stay; one degree of freedom explains about 1.
const LEAST: f64 = 0.5;
/// The log likelihood that a new term must gain, and what is added for each logarithm of the number of variables.
const ADMISSION: (f64, f64) = (2.5, 0.7);
/// One fit admits a term for so many records, since candidates often explain the same residuals.
const RECORDS_PER_TERM: usize = 40;
/// A new term's median variance, beside a variable's; and its first, beside what would suit it best by itself.
const MEDIAN: f64 = 0.1;
const FIRST_SHARE: f64 = 0.7;
/// The screening sums residuals in so many bins. A term that fills more explains more by chance, by about this power.
const BINS: usize = 61;
const CHANCE_POWER: f64 = 0.7;

fn candidate(feature: Feature, inputs: &Inputs) -> Term {
    let metric = match &feature {
        Feature::Equal(..) => Metric::Match { chance: 0.5 },
        Feature::Joint(members) => Metric::Match { chance: 1.0 / inputs.combinations(members) },
        Feature::Difference(..) => Metric::Smooth { width: PAIR_WIDTH },
        _ => Metric::Smooth { width: PAIR_WIDTH / 2.0 },
    };
    Term { feature, metric, weight: Weight::new(MEDIAN / inputs.variables() as f64, Family::Discovered) }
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
    // Row by row, from a random one on, so that a few fits cover all pairs.
    let (first, all) = (
        random.below(variables),
        (0..variables).flat_map(|step| (step + 1..variables).map(move |other| (step, other))),
    );
    let pairs = all.map(|(one, other)| ((one + first) % variables, (other + first) % variables));
    let mut features: Vec<_> =
        pairs.flat_map(|(a, b)| pairings(a.min(b), a.max(b), inputs)).flatten().take(SCREENED).collect();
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
    features.extend(unions.into_iter().take(SCREENED / 4));

    let precisions: Vec<f64> = (0..inverse.rows()).map(|index| inverse[(index, index)]).collect();
    let score = |term: &Term| {
        // A smooth term's bins are as wide as it is, and any other's values are hashed by a prime.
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
        explained / libm::pow(f64::max(filled - 1.0, 1.0), CHANCE_POWER)
    };
    let mut scored: Vec<(f64, Term)> =
        features.into_iter().map(|feature| candidate(feature, inputs)).map(|term| (score(&term), term)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut shortlist = Sum::default();
    for (_, term) in scored {
        if shortlist.0.len() < TESTED && terms.iter().chain(&shortlist.0).all(|other| other.feature != term.feature) {
            shortlist.0.push(term);
        }
    }
    shortlist
}

/// Drops the terms that no longer explain anything.
pub fn prune(regression: &mut Regression, evidence: &[Evidence]) {
    let terms = &mut regression.covariance.effects.0;
    let explained: Vec<f64> =
        terms.iter().zip(evidence).map(|(term, known)| known.explained * term.weight.value).collect();
    // These cost much to compute, and most objectives have no use for them.
    let idle = [Family::Partners, Family::Differences, Family::Loads].map(|family| {
        let members = terms.iter().zip(&explained).filter(|(term, _)| term.weight.family == family);
        let surplus: f64 = members.map(|(_, explained)| explained - LEAST_IN_FAMILY).sum();
        (regression.records.len() > SETTLED && surplus < 0.0).then_some(family)
    });
    let mut explained = explained.into_iter();
    terms.retain(|Term { weight, .. }| {
        let useful = explained.next().is_some_and(|explained| explained > LEAST);
        (useful || weight.family != Family::Discovered) && !idle.contains(&Some(weight.family))
    });
}

/// Admits the candidates that would explain most.
pub fn admit(
    regression: &mut Regression,
    inputs: &Inputs,
    posterior: &Posterior,
    candidates: Sum,
    evidence: &[Evidence],
) {
    let (terms, records) = (&mut regression.covariance.effects.0, regression.records.len());
    let misfit = posterior.whitened.iter().map(|z| z * z).sum::<f64>() / records as f64;
    // Without the term, `explained / expected` is a chi-square over its degrees of freedom.
    let gain = |(mut term, evidence): (Term, &Evidence)| {
        let (freedom, ratio) = (freedom(&term, inputs), evidence.explained / evidence.expected / misfit.max(1.0));
        term.weight.value = FIRST_SHARE * (ratio - 1.0) * freedom / evidence.expected;
        (ratio > 1.0 && evidence.expected > 0.0).then(|| (freedom / 2.0 * (ratio - 1.0 - libm::log(ratio)), term))
    };
    let mut gains: Vec<_> = candidates.0.into_iter().zip(evidence).filter_map(gain).collect();
    gains.sort_by(|a, b| b.0.total_cmp(&a.0));
    // The more pairs there are, the more of them look good by chance.
    let threshold = ADMISSION.0 + ADMISSION.1 * libm::log(inputs.variables() as f64);
    let discovered = terms.iter().filter(|term| term.weight.family == Family::Discovered).count();
    let room = MOST_DISCOVERED.saturating_sub(discovered).min(records / RECORDS_PER_TERM);
    terms.extend(gains.into_iter().take_while(|(gain, _)| *gain > threshold).take(room).map(|(_, term)| term));
}
