//! The process given its records (Rasmussen and Williams 2006, algorithm 2.1).

use ecga_linalg::{Cholesky, Matrix};

use super::features::LANES;
use super::regression::Regression;

/// The prior variance of a regime's offset, which is to say that it is unknown.
pub const OFFSET: f64 = 10.0;

#[derive(Debug)]
pub struct Posterior {
    pub factor: Cholesky,
    /// The targets times the inverse of the factor, and times the inverse of the covariance.
    pub whitened: Vec<f64>,
    pub weights: Vec<f64>,
    /// What was taken from the targets of each regime.
    pub medians: Vec<f64>,
}

impl Posterior {
    /// The regression's Gram matrix must be up to date.
    pub fn new(regression: &Regression) -> Self {
        let Regression { regimes, gram, .. } = regression;
        let (size, correlations, ranges) = (regression.records.len(), regimes.correlations(), regression.ranges());
        let assemble = |jitter: f64| {
            let mut matrix = Matrix::zeros(size, size);
            for (column, record) in regression.records.iter().enumerate() {
                let own = regimes.at(record.time());
                for (other, range) in ranges.iter().enumerate().skip(own) {
                    let (rows, kept) = (range.start.max(column)..range.end, correlations[own][other]);
                    let offset = if other == own { OFFSET } else { 0.0 };
                    let parts =
                        gram.effects.column(column)[rows.clone()].iter().zip(&gram.level.column(column)[rows.clone()]);
                    for (cell, (effects, level)) in matrix.column_mut(column)[rows].iter_mut().zip(parts) {
                        *cell = effects * kept + level + offset;
                    }
                }
                matrix[(column, column)] +=
                    regression.covariance.noise.value / record.count + record.excess + record.vagueness + jitter;
            }
            matrix
        };
        // Rounding can leave an exact objective's matrix short of positive definite.
        let mut jitters = std::iter::successors(Some(1e-9), |jitter| Some(jitter * 100.0)).take(16);
        let factor = jitters.find_map(|jitter| assemble(jitter).factorize()).expect("the weights are bounded");
        let (mut whitened, medians) = regression.bounded_targets(regression.standardization);
        factor.whiten_vector(&mut whitened);
        let mut weights = whitened.clone();
        factor.finish_solving(&mut weights);
        weights.resize(size.next_multiple_of(LANES), 0.0);
        Self { factor, whitened, weights, medians }
    }

    /// The log marginal likelihood, up to a constant.
    pub fn evidence(&self) -> f64 {
        -self.factor.diagonal().zip(&self.whitened).map(|(pivot, z)| libm::log(pivot) + z * z / 2.0).sum::<f64>()
    }
}
