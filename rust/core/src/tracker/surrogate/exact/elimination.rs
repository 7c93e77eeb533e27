//! Maximises a polynomial exactly over a region of its variables, the others held, by variable elimination.

use super::polynomial::{Polynomial, Term, sum_over_subsets};
use crate::bits;

/// A set of places in a region.
type Mask = u128;

pub const LARGEST_REGION: usize = Mask::BITS as usize;
/// Sizes of tables are logarithms, counted in these parts of a bit.
const BIT: u32 = 8;
/// A region with at most 4,096 points is solved whole, however its variables interact.
const SMALL_REGION: u32 = 12 * BIT;
/// Rough nanoseconds for a region, for each of its variables and terms, and for each entry of a table.
const WORK: (usize, usize, usize) = (500, 100, 4);

fn places(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(place)
    })
}

/// The size of a table over some places.
struct Sizes {
    each: Vec<u32>,
    uniform: bool,
}

impl Sizes {
    fn new(radices: impl Iterator<Item = usize>) -> Self {
        let each: Vec<u32> = radices.map(|radix| (radix as u128).pow(BIT).next_power_of_two().ilog2()).collect();
        Self { uniform: each.iter().all(|&size| size == each[0]), each }
    }

    #[inline]
    fn of(&self, mask: Mask) -> u32 {
        if self.uniform { mask.count_ones() * self.each[0] } else { places(mask).map(|place| self.each[place]).sum() }
    }
}

/// Connected variables around a seed. One value serves for region after region, so each costs only its own size.
#[derive(Debug, Clone, Default)]
pub struct Region {
    pub variables: Vec<usize>,
    /// For each indicator of the model, the place of its variable, where that has one.
    place: Vec<Option<u8>>,
    /// No interaction leads out of the region, and none of it had to be held.
    pub closed: bool,
}

impl Region {
    pub fn grow(&mut self, seed: usize, size: usize, model: &Polynomial) {
        let basis = model.basis();
        self.place.resize(basis.len(), None);
        self.variables.drain(..).for_each(|variable| self.place[basis.indicators(variable)].fill(None));
        self.admit(seed, model);
        self.closed = true;
        let mut visited = 0;
        while self.closed && visited < self.variables.len() {
            let terms = basis.indicators(self.variables[visited]).flat_map(|indicator| model.interactions(indicator));
            for &indicator in terms.flat_map(|term| &term.indicators) {
                if self.place[indicator].is_none() && self.variables.len() == size {
                    self.closed = false;
                } else if self.place[indicator].is_none() {
                    self.admit(basis.variable(indicator), model);
                }
            }
            visited += 1;
        }
    }

    fn admit(&mut self, variable: usize, model: &Polynomial) {
        self.place[model.basis().indicators(variable)].fill(Some(self.variables.len() as u8));
        self.variables.push(variable);
    }

    /// The places of a term's indicators, unless one that has none is off.
    #[inline]
    fn mask(term: &Term, point: &[u64], place: impl Fn(usize) -> Option<u8>) -> Option<Mask> {
        term.indicators.iter().try_fold(0, |mask: Mask, &indicator| match place(indicator) {
            Some(place) => Some(mask | 1 << place),
            None => bits::get(point, indicator).then_some(mask),
        })
    }

    /// The interactions that the variables outside leave alive.
    fn terms<'a>(&self, point: &[u64], model: &'a Polynomial) -> Vec<(Mask, &'a Term)> {
        let mut terms = Vec::new();
        for indicator in self.variables.iter().flat_map(|&variable| model.basis().indicators(variable)) {
            for term in model.interactions(indicator) {
                if term.indicators.iter().find(|&&other| self.place[other].is_some()) == Some(&indicator) {
                    terms.extend(Self::mask(term, point, |other| self.place[other]).map(|mask| (mask, term)));
                }
            }
        }
        terms
    }

    /// Gives the region its best levels in `point`, with `bias(on)` added to the weight of each indicator. Variables
    /// that would need a table of more than about `2^width` entries are held too. Returns the work done.
    pub fn maximize(
        &mut self,
        point: &mut [u64],
        model: &Polynomial,
        width: u32,
        mut bias: impl FnMut(bool) -> f64,
    ) -> usize {
        let (basis, terms) = (model.basis(), self.terms(point, model));
        let radix = |variable: usize| basis.indicators(variable).len() + 1;
        let order = elimination_order(&Sizes::new(self.variables.iter().copied().map(radix)), &terms, width);
        self.closed &= order.len() == self.variables.len();

        // From here on a variable goes by its turn, so that the lowest place of a mask is the first to be eliminated.
        let mut turns = [None; LARGEST_REGION];
        order.iter().enumerate().for_each(|(turn, &place)| turns[place] = Some(turn as u8));
        let turn = |indicator: usize| turns[usize::from(self.place[indicator]?)];
        let variables: Vec<usize> = order.iter().map(|&place| self.variables[place]).collect();
        let radices: Vec<usize> = variables.iter().copied().map(radix).collect();
        let mut buckets: Vec<_> =
            (0..order.len()).map(|turn| Bucket { scope: 1 << turn, ..Bucket::default() }).collect();
        for &(_, term) in &terms {
            if let Some(mask @ 1..) = Self::mask(term, point, turn) {
                let bucket = &mut buckets[mask.trailing_zeros() as usize];
                bucket.scope |= mask;
                bucket.terms.push(term);
            }
        }
        let mut strides = [0; LARGEST_REGION];
        for (index, &variable) in variables.iter().enumerate() {
            let bucket = &mut buckets[index];
            let size = places(bucket.scope).fold(1, |stride, turn| {
                strides[turn] = stride;
                stride * radices[turn]
            });
            bucket.values = vec![0.0; size];
            for (value, indicator) in bucket.values[1..].iter_mut().zip(basis.indicators(variable)) {
                *value = model.terms()[indicator].weight + bias(bits::get(point, indicator));
            }
            let offset = |&indicator: &usize| {
                let turn = usize::from(turn(indicator)?);
                Some(strides[turn] * (1 + indicator - basis.indicators(variables[turn]).start))
            };
            for term in &bucket.terms {
                bucket.values[term.indicators.iter().filter_map(offset).sum::<usize>()] += term.weight;
            }
            let (rest, message) = bucket.eliminate(&radices);
            if let Some(bucket) = buckets.get_mut(rest.trailing_zeros() as usize) {
                bucket.scope |= rest;
                bucket.messages.push((rest, message));
            }
        }
        let mut digits = vec![0; order.len()];
        for (index, bucket) in buckets.iter().enumerate().rev() {
            let (first, _) = places(bucket.scope)
                .fold((0, 1), |(cell, stride), turn| (cell + stride * digits[turn], stride * radices[turn]));
            let values = &bucket.values[first..first + radices[index]];
            digits[index] =
                (1..values.len()).fold(0, |best, other| if values[other] > values[best] { other } else { best });
            let chosen = digits[index].checked_sub(1).and_then(|nth| basis.indicators(variables[index]).nth(nth));
            basis.choose(point, variables[index], chosen);
        }
        let entries: usize = buckets.iter().map(|bucket| bucket.values.len()).sum();
        WORK.0 + WORK.1 * (self.variables.len() + terms.len()) + WORK.2 * entries
    }
}

/// Least table first. When even that is too large, the place with the largest is left out.
fn elimination_order(sizes: &Sizes, terms: &[(Mask, &Term)], width: u32) -> Vec<usize> {
    let count = sizes.each.len();
    // Variables of many levels get more room, or hardly any two could interact.
    let width = (width - 1) * BIT + sizes.each.iter().max().unwrap_or(&BIT);
    let largest_term = terms.iter().map(|&(mask, _)| sizes.of(mask)).max().unwrap_or(0).min(SMALL_REGION);
    let width = if sizes.each.iter().sum::<u32>() <= SMALL_REGION { SMALL_REGION } else { width.max(largest_term) };

    let mut neighbours: Vec<Mask> = (0..count).map(|place| 1 << place).collect();
    terms.iter().for_each(|&(mask, _)| places(mask).for_each(|place| neighbours[place] |= mask));
    let degree = |place: usize, neighbours: Mask| sizes.of(neighbours & !(1 << place));
    let mut degrees: Vec<u32> = (0..count).map(|place| degree(place, neighbours[place])).collect();
    let (mut left, mut order): (Vec<usize>, _) = ((0..count).collect(), Vec::new());
    while let Some(&least) = left.iter().min_by_key(|&&place| degrees[place]) {
        let kept = degrees[least] <= width;
        let most = || left.iter().copied().filter(|&place| place > 0).max_by_key(|&place| degrees[place]);
        let gone = if kept { least } else { most().unwrap_or(least) };
        order.extend(kept.then_some(gone));
        left.retain(|&place| place != gone);
        let clique = neighbours[gone];
        for place in places(clique) {
            neighbours[place] = (neighbours[place] | if kept { clique } else { 0 }) & !(1 << gone);
            degrees[place] = degree(place, neighbours[place]);
        }
    }
    order
}

/// All that depends on one variable when its turn comes.
#[derive(Default)]
struct Bucket<'a> {
    scope: Mask,
    terms: Vec<&'a Term>,
    messages: Vec<(Mask, Vec<f64>)>,
    /// The weights of the terms, and then the sum of all, for each combination of levels.
    values: Vec<f64>,
}

impl Bucket<'_> {
    /// Tabulates the sum, and returns its maximum over the first variable for each combination of the others.
    fn eliminate(&mut self, radices: &[usize]) -> (Mask, Vec<f64>) {
        sum_over_subsets(&mut self.values, places(self.scope).map(|turn| radices[turn]));
        for (scope, message) in self.messages.drain(..) {
            let (mut sources, mut stride) = (Vec::with_capacity(self.values.len()), 1);
            sources.push(0);
            for turn in places(self.scope) {
                let (length, shared) = (sources.len(), scope >> turn & 1 == 1);
                for digit in 1..radices[turn] {
                    sources.extend_from_within(..length);
                    if shared {
                        sources[digit * length..].iter_mut().for_each(|source| *source += digit * stride);
                    }
                }
                stride *= if shared { radices[turn] } else { 1 };
            }
            self.values.iter_mut().zip(sources).for_each(|(value, source)| *value += message[source]);
        }
        let lines = self.values.chunks_exact(radices[self.scope.trailing_zeros() as usize]);
        let greatest = |line: &[f64]| line[1..].iter().fold(line[0], |most, &value| most.max(value));
        (self.scope & (self.scope - 1), lines.map(greatest).collect())
    }
}
