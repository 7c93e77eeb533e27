//! Maximises a polynomial exactly over a region of its bits, the others held, by variable elimination.

use super::polynomial::{Polynomial, sum_over_subsets};
use crate::bits;
use crate::tracker::linkage::groups::LARGEST_GROUP;

/// A set of places in a region.
type Mask = u128;

pub const LARGEST_REGION: usize = Mask::BITS as usize;

fn places(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(place)
    })
}

/// The index of `mask` in a table over `scope`.
fn compress(mask: Mask, scope: Mask) -> usize {
    places(mask & scope).map(|place| 1 << (scope & ((1 << place) - 1)).count_ones()).sum()
}

/// Connected bits around a seed.
pub struct Region {
    pub bits: Vec<usize>,
    /// The place of each bit of the string, where it has one.
    place: Vec<Option<u8>>,
    /// No interaction leads out of the region.
    pub closed: bool,
}

impl Region {
    pub fn around(seed: usize, size: usize, model: &Polynomial) -> Self {
        let mut region = Self { bits: vec![seed], place: vec![None; model.bits()], closed: true };
        region.place[seed] = Some(0);
        let mut visited = 0;
        while region.closed && visited < region.bits.len() {
            for &bit in model.interactions(region.bits[visited]).flat_map(|term| &term.bits) {
                if region.place[bit].is_none() && region.bits.len() == size {
                    region.closed = false;
                } else if region.place[bit].is_none() {
                    region.place[bit] = Some(region.bits.len() as u8);
                    region.bits.push(bit);
                }
            }
            visited += 1;
        }
        region
    }

    /// The interactions that the bits outside leave alive.
    fn terms(&self, flips: &[u64], model: &Polynomial) -> Vec<(Mask, f64)> {
        let mut terms = Vec::new();
        for &bit in &self.bits {
            for term in model
                .interactions(bit)
                .filter(|term| term.bits.iter().find(|&&b| self.place[b].is_some()) == Some(&bit))
            {
                let add = |mask: Mask, &other: &usize| match self.place[other] {
                    Some(place) => Some(mask | 1 << place),
                    None => bits::get(flips, other).then_some(mask),
                };
                terms.extend(term.bits.iter().try_fold(0, add).map(|mask| (mask, term.weight)));
            }
        }
        terms
    }

    /// Sets the region's `flips` to the best, with `bias(bit, flipped)` added to each single weight. Bits that would
    /// need a table over more than `width` others are held too. Returns the work done.
    pub fn maximize(
        &mut self,
        flips: &mut [u64],
        model: &Polynomial,
        width: usize,
        mut bias: impl FnMut(bool) -> f64,
    ) -> usize {
        let terms = self.terms(flips, model);
        let largest = terms.iter().map(|(mask, _)| mask.count_ones() as usize).max().unwrap_or(0);
        let width = if self.bits.len() <= LARGEST_GROUP { LARGEST_GROUP } else { width.max(largest) };
        let order = elimination_order(self.bits.len(), &terms, width);
        self.closed &= order.len() == self.bits.len();

        // From here on a bit goes by its turn, so that the lowest place of a mask is the first to be eliminated.
        let mut turn = vec![None; self.bits.len()];
        order.iter().enumerate().for_each(|(index, &place)| turn[place] = Some(index));
        let mut buckets: Vec<Bucket> = Vec::new();
        for (index, bit) in order.iter().map(|&place| self.bits[place]).enumerate() {
            let single = (1 << index, model.terms()[bit].weight + bias(bits::get(flips, bit)));
            buckets.push(Bucket { scope: single.0, terms: vec![single], messages: Vec::new(), values: Vec::new() });
        }
        for &(mask, weight) in &terms {
            let add = |mask: Mask, place: usize| match turn[place] {
                Some(index) => Some(mask | 1 << index),
                None => bits::get(flips, self.bits[place]).then_some(mask),
            };
            if let Some(mask @ 1..) = places(mask).try_fold(0, add) {
                let bucket = &mut buckets[mask.trailing_zeros() as usize];
                bucket.scope |= mask;
                bucket.terms.push((mask, weight));
            }
        }
        for index in 0..buckets.len() {
            let (rest, message) = buckets[index].eliminate();
            if let Some(bucket) = buckets.get_mut(rest.trailing_zeros() as usize) {
                bucket.scope |= rest;
                bucket.messages.push((rest, message));
            }
        }
        let mut chosen: Mask = 0;
        for (index, bucket) in buckets.iter().enumerate().rev() {
            let (without, bit) = (compress(chosen, bucket.scope), self.bits[order[index]]);
            let flipped = bucket.values[without + 1] > bucket.values[without];
            chosen |= Mask::from(flipped) << index;
            if flipped != bits::get(flips, bit) {
                bits::flip(flips, bit);
            }
        }
        100 * (self.bits.len() + terms.len()) + buckets.iter().map(|bucket| 4 * bucket.values.len()).sum::<usize>()
    }
}

/// Least degree first. When even that is above `width`, the place of most degree is left out.
fn elimination_order(count: usize, terms: &[(Mask, f64)], width: usize) -> Vec<usize> {
    let mut neighbours: Vec<Mask> = (0..count).map(|place| 1 << place).collect();
    terms.iter().for_each(|&(mask, _)| places(mask).for_each(|place| neighbours[place] |= mask));
    let mut degrees: Vec<u32> = neighbours.iter().map(|mask| mask.count_ones() - 1).collect();
    let (mut left, mut order): (Vec<usize>, _) = ((0..count).collect(), Vec::new());
    while let Some(&least) = left.iter().min_by_key(|&&place| degrees[place]) {
        let kept = degrees[least] as usize <= width;
        let most = || left.iter().copied().filter(|&place| place > 0).max_by_key(|&place| degrees[place]);
        let gone = if kept { least } else { most().unwrap_or(least) };
        order.extend(kept.then_some(gone));
        left.retain(|&place| place != gone);
        let clique = neighbours[gone];
        for place in places(clique) {
            neighbours[place] = (neighbours[place] | if kept { clique } else { 0 }) & !(1 << gone);
            degrees[place] = neighbours[place].count_ones().saturating_sub(1);
        }
    }
    order
}

/// All that depends on one bit when its turn comes.
struct Bucket {
    scope: Mask,
    terms: Vec<(Mask, f64)>,
    messages: Vec<(Mask, Vec<f64>)>,
    values: Vec<f64>,
}

impl Bucket {
    /// Tabulates the sum, and returns its maximum over the first bit for each pattern of the others.
    fn eliminate(&mut self) -> (Mask, Vec<f64>) {
        self.values = vec![0.0; 1 << self.scope.count_ones()];
        self.terms.iter().for_each(|&(mask, weight)| self.values[compress(mask, self.scope)] += weight);
        sum_over_subsets(&mut self.values);
        for (scope, message) in self.messages.drain(..) {
            let mut proposers = Vec::with_capacity(self.values.len());
            proposers.push(0);
            for stride in places(self.scope).map(|place| compress(1 << place, scope)) {
                let half = proposers.len();
                proposers.extend_from_within(..);
                proposers[half..].iter_mut().for_each(|source| *source += stride);
            }
            self.values.iter_mut().zip(proposers).for_each(|(value, source)| *value += message[source]);
        }
        (self.scope & (self.scope - 1), self.values.chunks_exact(2).map(|pair| pair[0].max(pair[1])).collect())
    }
}
