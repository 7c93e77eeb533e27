//! Description lengths in fixed point, so that sums, and so ties, do not depend on the order of their terms.

use std::cell::RefCell;
use std::sync::Arc;

/// More than any entropy, and small enough to add to a few.
const PROHIBITIVE: i64 = 1 << 60;

/// The two parts of the description length of a sample of one size.
pub struct Costs {
    size: usize,
    /// `c * log2(c)` for each count `c` up to the size. Its length is a power of two, so a mask checks an index.
    terms: Vec<i64>,
    /// The term of the size itself.
    whole: i64,
    /// `log2(size + 1)`, the cost of storing one frequency.
    frequency: i64,
}

impl Costs {
    /// Every generation asks for the same size, so the last answer is kept.
    pub fn of(size: usize) -> Arc<Self> {
        thread_local!(static LAST: RefCell<Option<Arc<Costs>>> = const { RefCell::new(None) });
        LAST.with_borrow_mut(|last| {
            last.take_if(|costs| costs.size != size);
            Arc::clone(last.get_or_insert_with(|| Arc::new(Self::new(size))))
        })
    }

    /// Only the logarithms of primes are rounded, and the others are sums of those. Lengths that are equal on paper
    /// are then equal here, even if they come from different counts.
    fn new(size: usize) -> Self {
        let one = (1u64 << (52 - size.ilog2()).min(46)) as f64;
        let mut logarithms = vec![0; size + 2];
        for prime in 2..logarithms.len() {
            if logarithms[prime] == 0 {
                let logarithm = (libm::log2(prime as f64) * one).round() as i64;
                for factor in 1..=(size + 1) / prime {
                    logarithms[factor * prime] = logarithms[factor] + logarithm;
                }
            }
        }
        let mut terms: Vec<_> = (0..=size).map(|count| count as i64 * logarithms[count]).collect();
        terms.resize(terms.len().next_power_of_two(), 0);
        Self { size, whole: terms[size], terms, frequency: logarithms[size + 1] }
    }

    /// The sum of `c * log2(c)` over four counts.
    #[inline(always)]
    pub fn terms(&self, counts: [u32; 4]) -> i64 {
        let last = self.terms.len() - 1;
        let [a, b, c, d] = counts.map(|count| self.terms[count as usize & last]);
        a + b + c + d
    }

    /// `N * H` of a distribution, from the [`Costs::terms`] of its counts.
    #[inline(always)]
    pub fn entropy(&self, terms: i64) -> i64 {
        self.whole - terms
    }

    /// What merging groups of these sizes adds to the length of the model.
    #[inline(always)]
    pub fn penalty(&self, first: usize, second: usize) -> i64 {
        (((1i64 << first) - 1) * ((1 << second) - 1)).saturating_mul(self.frequency).min(PROHIBITIVE)
    }
}

/// The description length, in bits, of one group of `size` bits whose values occur `counts` times.
pub fn description_length(size: usize, counts: impl Iterator<Item = f64> + Clone) -> f64 {
    let total: f64 = counts.clone().sum();
    let data: f64 = counts.filter(|&count| count > 0.0).map(|count| count * libm::log2(total / count)).sum();
    libm::log2(total + 1.0) * (libm::exp2(size as f64) - 1.0) + data
}
