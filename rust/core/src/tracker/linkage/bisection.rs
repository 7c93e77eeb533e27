//! Finds the few members of a large set that cause something, by bisection, in about `log2(n)` tests each.

use serde::{Deserialize, Serialize};

use crate::tracker::linkage::groups::{Bits, LARGEST_GROUP};

/// The effect shows with `culprits` and all `suspects` changed, and not with only the first `cleared` suspects.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bisection {
    culprits: Bits,
    suspects: Bits,
    /// `None` until the culprits have been tested alone.
    cleared: Option<usize>,
}

pub enum Progress {
    Testing,
    Found(Bits),
    TooMany,
}

impl Bisection {
    /// The effect must show with all `suspects` changed, and not with none.
    pub fn new(suspects: Bits) -> Self {
        Self { culprits: Bits::new(), suspects, cleared: Some(0) }
    }

    pub fn culprits(&self) -> &[usize] {
        &self.culprits
    }

    fn prefix(&self) -> usize {
        self.cleared.map_or(0, |cleared| (cleared + self.suspects.len()).div_ceil(2))
    }

    /// The members to change in the next test.
    pub fn trial(&self) -> impl Iterator<Item = usize> + '_ {
        self.culprits.iter().chain(&self.suspects[..self.prefix()]).copied()
    }

    pub fn record(&mut self, shows: bool) -> Progress {
        if shows {
            self.suspects.truncate(self.prefix());
        } else {
            self.cleared = Some(self.prefix());
        }
        if self.cleared.is_some_and(|cleared| cleared + 1 >= self.suspects.len()) {
            self.culprits.extend(self.suspects.pop());
            self.cleared = None;
        }
        if self.culprits.len() > LARGEST_GROUP {
            Progress::TooMany
        } else if self.suspects.is_empty() {
            self.culprits.sort_unstable();
            Progress::Found(self.culprits.clone())
        } else {
            Progress::Testing
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn finds_exactly_the_bits_that_are_needed_in_logarithmic_time() {
        let mut random = Random::new(0);
        for (bits, needed) in [(1, 1), (2, 2), (100, 1), (100, 5), (1000, 12)] {
            let mut order: Bits = (0..bits).collect();
            random.shuffle(&mut order);
            let (mut bisection, mut tests) = (Bisection::new(order), 0);
            let found = loop {
                tests += 1;
                if let Progress::Found(found) =
                    bisection.record(bisection.trial().filter(|&bit| bit < needed).count() == needed)
                {
                    break found;
                }
            };
            assert_eq!(found, (0..needed).collect::<Bits>());
            assert!(tests <= needed * (bits.ilog2() as usize + 2));
        }
    }
}
