//! Samples as columns of signs, whose products are the Walsh functions.

use crate::bits::{self, Rows};

/// Partial sums, in a fixed order, so that a dot product is vectorised and yet the same on every processor.
const LANES: usize = 16;

pub struct Design {
    /// For each bit, 1 in the samples where it is off and -1 where it is on.
    columns: Vec<Vec<f32>>,
}

impl Design {
    pub fn new(rows: &Rows, bits: usize) -> Self {
        let column = |bit| rows.iter().map(|row| if bits::get(row, bit) { -1.0 } else { 1.0 }).collect();
        Self { columns: (0..bits).map(column).collect() }
    }

    pub fn column(&self, bit: usize) -> &[f32] {
        &self.columns[bit]
    }

    /// Multiplies each sample's value by the Walsh function of a term.
    pub fn multiply(&self, values: &mut [f32], term: &[usize]) {
        for &bit in term {
            values.iter_mut().zip(&self.columns[bit]).for_each(|(value, sign)| *value *= sign);
        }
    }
}

pub fn mean_product(a: &[f32], b: &[f32]) -> f64 {
    let ((whole_a, rest_a), (whole_b, rest_b)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in whole_a.iter().zip(whole_b) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    let rest = rest_a.iter().zip(rest_b).map(|(a, b)| a * b);
    sums.into_iter().chain(rest).map(f64::from).sum::<f64>() / a.len() as f64
}
