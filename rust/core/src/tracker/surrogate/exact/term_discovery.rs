//! Looks for points that the model mispredicts, and shrinks each to the term that is missing.

use serde::{Deserialize, Serialize};

use super::polynomial::Polynomial;
use crate::bits::{self, Row};
use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::linkage::bisection::{Bisection, Progress};
use crate::tracker::linkage::groups::{Bits, difference, flipped};
use crate::tracker::shared::Shared;

const MOST_HUNTS: usize = 32;
/// The slot of a request that only looks for a misprediction.
const SCOUT: usize = MOST_HUNTS;
/// Distant points predicted in a row after which the model is trusted.
const CONVINCING: usize = 16;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Hunt {
    bisection: Bisection,
    /// The smallest mispredicted point so far, with its merit.
    evidence: (Row, f64),
    /// The model has changed since the evidence was last checked against it.
    outdated: bool,
    waiting: bool,
}

pub enum Catch {
    Nothing,
    /// A model that was trusted has mispredicted.
    Surprise,
    Term(Bits),
    /// The cause is too large for a term, or has no finite value.
    Failure,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TermDiscovery {
    slots: Vec<Option<Hunt>>,
    /// The share of the bits that a scout flips. It settles where a fair part of them are mispredicted, since a
    /// smaller set is quicker to shrink.
    reach: f64,
    streak: usize,
    witness: Option<Solution>,
}

fn mispredicts(model: &Polynomial, row: &[u64], merit: f64, shared: &Shared) -> bool {
    let flips = bits::xor(row, model.anchor());
    let count: u32 = flips.iter().map(|word| word.count_ones()).sum();
    (merit - model.predict(&flips)).abs() > shared.scale.tolerance(4 * count as usize + 64)
}

impl TermDiscovery {
    pub fn fruitless(&self) -> bool {
        self.streak >= CONVINCING
    }

    /// Whether points that differ from the anchor in a good part of their bits are often predicted.
    pub fn far_reaching(&self) -> bool {
        self.reach > 0.25
    }

    /// A distant point that was predicted well, and that therefore shows almost any change.
    pub fn witness(&self) -> Option<Solution> {
        self.witness.clone()
    }

    pub fn clear(&mut self) {
        *self = Self { reach: self.reach, ..Self::default() };
    }

    pub fn recheck(&mut self) {
        self.slots.iter_mut().flatten().for_each(|hunt| hunt.outdated = true);
    }

    /// Starts a hunt if the point is mispredicted, and returns whether it is.
    pub fn pursue(&mut self, row: &[u64], merit: f64, model: &Polynomial, shared: &mut Shared) -> bool {
        if !merit.is_finite() || !mispredicts(model, row, merit, shared) {
            return false;
        }
        let mut suspects = difference(row, model.anchor());
        shared.random.shuffle(&mut suspects);
        let evidence = (Row::from_slice(row), merit);
        let hunt = (!suspects.is_empty()).then(|| Hunt {
            bisection: Bisection::new(suspects),
            evidence,
            outdated: false,
            waiting: false,
        });
        match self.slots.iter().position(Option::is_none) {
            Some(slot) => self.slots[slot] = hunt,
            None if self.slots.len() < MOST_HUNTS => self.slots.push(hunt),
            None => {}
        }
        self.streak = 0;
        true
    }

    /// The next point of a hunt and its slot; failing that, with `scout`, a random point.
    pub fn next(&mut self, scout: bool, model: &Polynomial, shared: &mut Shared) -> Option<(Row, usize)> {
        for (index, slot) in self.slots.iter_mut().enumerate() {
            slot.take_if(|Hunt { evidence: (row, merit), outdated, waiting, .. }| {
                !*waiting && std::mem::take(outdated) && !mispredicts(model, row, *merit, shared)
            });
            if let Some(hunt) = slot.as_mut().filter(|hunt| !hunt.waiting) {
                hunt.waiting = true;
                let mut row = model.anchor().clone();
                hunt.bisection.trial().for_each(|bit| bits::flip(&mut row, bit));
                return Some((row, index));
            }
        }
        scout.then(|| (self.scout(model, shared), SCOUT))
    }

    /// At full reach it flips a half or more, since a term shows only if all its bits are flipped. It spares the bits
    /// that hunts have found, so as to come upon other terms.
    fn scout(&self, model: &Polynomial, shared: &mut Shared) -> Row {
        if self.reach < 0.5 {
            return flipped(model.anchor(), &shared.random_bits(2 + (self.reach * shared.bits as f64) as usize));
        }
        let mut flips = shared.random_row();
        for _ in 0..shared.random.below(4) {
            flips.iter_mut().zip(shared.random_row()).for_each(|(word, more)| *word |= more);
        }
        for bit in self.culprits() {
            if bits::get(&flips, bit) {
                bits::flip(&mut flips, bit);
            }
        }
        bits::xor(model.anchor(), &flips)
    }

    fn culprits(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().flatten().flat_map(|hunt| hunt.bisection.culprits()).copied()
    }

    pub fn take(
        &mut self,
        slot: usize,
        row: &[u64],
        outcome: Outcome,
        model: &Polynomial,
        shared: &mut Shared,
    ) -> Catch {
        let merit = shared.scale.merit(outcome);
        if slot == SCOUT {
            let was_trusted = self.fruitless();
            if self.pursue(row, merit, model, shared) {
                self.reach *= 0.8;
                return if was_trusted { Catch::Surprise } else { Catch::Nothing };
            }
            if self.reach >= 0.5 && merit.is_finite() {
                self.streak += 1;
                self.witness = Some(Solution::new(row, outcome));
            }
            self.reach = (1.15 * self.reach + 0.5 / shared.bits as f64).min(1.0);
            return Catch::Nothing;
        }
        let Some(mut hunt) = self.slots[slot].take().filter(|_| merit.is_finite()) else { return Catch::Failure };
        let shows = mispredicts(model, row, merit, shared);
        if shows {
            hunt.evidence = (Row::from_slice(row), merit);
        }
        match hunt.bisection.record(shows) {
            // Two hunts with a culprit in common are probably after the same term.
            Progress::Testing
                if hunt.bisection.culprits().last().is_some_and(|&bit| self.culprits().any(|other| other == bit)) =>
            {
                Catch::Nothing
            }
            Progress::Testing => {
                self.slots[slot] = Some(Hunt { waiting: false, ..hunt });
                Catch::Nothing
            }
            _ if !mispredicts(model, &hunt.evidence.0, hunt.evidence.1, shared) => Catch::Nothing,
            Progress::Found(term) => Catch::Term(term),
            Progress::TooMany => Catch::Failure,
        }
    }
}
