//! Measures several independent moves with one evaluation, and bisects only if their sum leaves a doubt.

use serde::{Deserialize, Serialize};

/// The most moves whose every combination of gains is considered: beyond that, several nearly always fit.
const MOST_COMBINED: usize = 6;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GroupTest<T> {
    /// Each with the gain that is expected of it, and the one other that it may have, or else the same again.
    moves: Vec<(T, [f64; 2])>,
    /// The gain of all together, once it is known.
    total: Option<f64>,
}

pub enum Reading<T> {
    Gain(T, f64),
    Unresolved(GroupTest<T>),
}

impl<T> GroupTest<T> {
    pub fn new(moves: Vec<(T, [f64; 2])>) -> Self {
        Self { moves, total: None }
    }

    /// The moves to make together next: all at first, and then half.
    pub fn trial(&self) -> impl ExactSizeIterator<Item = &T> {
        self.moves[..self.moves.len() >> u8::from(self.total.is_some())].iter().map(|(made, _)| made)
    }

    /// A test of its own for each move.
    pub fn apart(self) -> impl Iterator<Item = Self> {
        self.moves.into_iter().map(|single| Self::new(vec![single]))
    }

    /// Takes the gain of that trial. The other half's follows by subtraction.
    pub fn resolve(mut self, gain: f64, tolerance: f64) -> Vec<Reading<T>> {
        let tried = self.trial().len();
        let rest = self.moves.split_off(tried);
        let mut readings = Vec::new();
        for (moves, total) in [(self.moves, gain), (rest, self.total.unwrap_or(gain) - gain)] {
            match split(&moves, total, tolerance) {
                Some(gains) => {
                    readings.extend(moves.into_iter().zip(gains).map(|((made, _), gain)| Reading::Gain(made, gain)))
                }
                None => readings.push(Reading::Unresolved(Self { moves, total: Some(total) })),
            }
        }
        readings
    }
}

/// Each move's share of the total: the expected ones, or else the only combination that fits.
fn split<T>(moves: &[(T, [f64; 2])], total: f64, tolerance: f64) -> Option<Vec<f64>> {
    if moves.len() < 2 {
        return Some(vec![total]);
    }
    let gains =
        |others: u64| moves.iter().enumerate().map(move |(place, (_, gains))| gains[(others >> place & 1) as usize]);
    let combinations = if moves.len() > MOST_COMBINED { vec![0, u64::MAX] } else { (0..1 << moves.len()).collect() };
    let mut fitting =
        combinations.into_iter().filter(|&others| (gains(others).sum::<f64>() - total).abs() <= tolerance);
    fitting.next().filter(|&others| others == 0 || fitting.next().is_none()).map(|others| gains(others).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that every gain is found, and returns the number of trials.
    fn trials(count: usize, truth: impl Fn(usize) -> f64, possible: impl Fn(usize) -> [f64; 2]) -> usize {
        let mut pools = vec![GroupTest::new((0..count).map(|index| (index, possible(index))).collect())];
        let (mut found, mut trials) = (vec![f64::NAN; count], 0);
        while let Some(pool) = pools.pop() {
            trials += 1;
            let gain = pool.trial().map(|&index| truth(index)).sum();
            for reading in pool.resolve(gain, 1e-9) {
                match reading {
                    Reading::Gain(index, gain) => found[index] = gain,
                    Reading::Unresolved(pool) => pools.push(pool),
                }
            }
        }
        assert_eq!(found, (0..count).map(truth).collect::<Vec<_>>());
        trials
    }

    #[test]
    fn each_surprise_costs_at_most_a_bisection() {
        for (surprises, cost) in [(vec![], 1), (vec![5], 5), (vec![0, 15], 8), ((0..16).collect(), 16)] {
            let truth = |index: usize| if surprises.contains(&index) { 1.0 + index as f64 } else { -1.0 };
            assert_eq!(trials(16, truth, |_| [-1.0; 2]), cost);
        }
    }

    #[test]
    fn a_sum_that_fits_one_combination_needs_no_bisection() {
        let signs = [1.0, -1.0, 1.0, 1.0];
        let size = |index: usize| f64::from(1 << index);
        assert_eq!(trials(4, |index| signs[index] * size(index), |index| [-size(index), size(index)]), 1);
        assert_eq!(trials(4, |index| signs[index], |_| [-1.0, 1.0]), 3);
    }
}
