//! A sparse Walsh expansion, fitted to uniform samples. Those make its functions nearly orthogonal, so coordinate
//! descent converges in a few sweeps, and a missing term shows in its correlation with the residuals.

use serde::{Deserialize, Serialize};

use super::design::{Design, mean_product};
use crate::bits::{self, Rows};
use crate::space::Space;
use crate::statistics::quantile;
use crate::tracker::linkage::groups::Bits;
use crate::tracker::surrogate::exact::{Basis, Polynomial};

/// These bound a fit to about a tenth of a second.
const MOST_TERMS: usize = 1500;
const LARGEST_TERM: usize = 7;
const SWEEPS: usize = 4;
/// Terms are looked for while the squared error is so many times the variance of the noise.
const MISFIT: f64 = 1.15;
/// Errors are clipped at so many times their median size, as in Huber's regression: four standard deviations.
const CLIPPING: f64 = 6.0;
/// Standard errors by which a coefficient must differ from its prior to move, and from zero to outlast a change.
const SIGNIFICANT: f64 = 2.0;
/// The same for a new term: one all of whose facets are terms, and one of the thousands of others.
const EXPECTED_TERM: f64 = 2.5;
const SURPRISING_TERM: f64 = 3.8;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Coefficient {
    value: f64,
    /// Its value before the last change, which most changes leave as it is.
    prior: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Expansion {
    /// The terms, and the same function in powers of the bits, in which it is searched.
    polynomial: Polynomial,
    mean: f64,
    coefficients: Vec<Coefficient>,
    /// Of a coefficient.
    standard_error: f64,
    /// The share of the samples' variance that it cannot predict.
    pub unexplained: f64,
}

impl Expansion {
    pub fn new(space: &Space) -> Self {
        let polynomial = Polynomial::new(Basis::new(space, &bits::zeros(space.bits()), 0));
        let coefficients = vec![Coefficient::default(); space.bits()];
        Self { polynomial, mean: 0.0, coefficients, standard_error: 0.0, unexplained: 1.0 }
    }

    pub fn polynomial(&self) -> &Polynomial {
        &self.polynomial
    }

    pub fn terms(&self) -> usize {
        self.coefficients.len()
    }

    /// Makes the fit the prior, without the terms that have not proved themselves.
    pub fn settle(&mut self) {
        let mut settled = Self { mean: self.mean, ..Self::new(self.polynomial.basis().space()) };
        let terms = || self.polynomial.terms().iter().zip(&self.coefficients);
        for (term, _) in terms().filter(|(_, each)| each.value.abs() > SIGNIFICANT * self.standard_error) {
            settled.insert(&term.indicators);
        }
        for (term, &Coefficient { value, .. }) in terms() {
            let id = settled.polynomial.find(&term.indicators);
            id.into_iter().for_each(|id| settled.coefficients[id] = Coefficient { value, prior: value });
        }
        *self = settled;
        self.write_polynomial();
    }

    fn insert(&mut self, term: &[usize]) {
        self.polynomial.insert(term);
        self.coefficients.resize(self.polynomial.terms().len(), Coefficient::default());
    }

    /// Returns whether it has found new terms. Residuals are in units of the noise, which single precision holds.
    pub fn fit(&mut self, rows: &Rows, values: &[f64], noise: f64) -> bool {
        let (design, count) = (Design::new(rows, self.polynomial.basis().len()), values.len() as f64);
        let predictions: Vec<f64> = rows.iter().map(|row| self.polynomial.predict(row)).collect();
        let errors: Vec<f64> = values.iter().zip(&predictions).map(|(value, prediction)| value - prediction).collect();
        let offset = quantile(&mut errors.clone(), 0.5);
        let bound = CLIPPING
            * quantile(&mut errors.iter().map(|error| (error - offset).abs()).collect::<Vec<_>>(), 0.5).max(noise);
        let errors = errors.iter().map(|error| (error - offset).clamp(-bound, bound) / noise);
        let mut residuals: Vec<f32> = errors.map(|error| error as f32).collect();
        let clipped =
            || predictions.iter().zip(&residuals).map(|(mean, &error)| (mean - self.mean) / noise + f64::from(error));
        let average = clipped().sum::<f64>() / count;
        let variance = clipped().map(|value| (value - average).powi(2)).sum::<f64>() / count;
        self.mean += offset;
        (0..SWEEPS).for_each(|_| self.sweep(&design, &mut residuals, noise));
        let known = self.terms();
        if self.prediction_error(&residuals) > MISFIT {
            self.grow(&design, &residuals);
        }
        (0..if self.terms() > known { SWEEPS } else { 0 }).for_each(|_| self.sweep(&design, &mut residuals, noise));
        self.unexplained = self.prediction_error(&residuals) / variance;
        self.write_polynomial();
        self.terms() > known
    }

    /// The mean square to expect at new points, by generalised cross-validation.
    fn prediction_error(&self, residuals: &[f32]) -> f64 {
        let moved = self.coefficients.iter().filter(|each| each.value != each.prior).count();
        mean_product(residuals, residuals) / (1.0 - moved as f64 / residuals.len() as f64).max(0.0).powi(2)
    }

    /// Coordinate descent, in which Breiman's garrote shrinks each coefficient towards its prior.
    fn sweep(&mut self, design: &Design, residuals: &mut [f32], noise: f64) {
        let ones = vec![1.0; residuals.len()];
        let offset = mean_product(residuals, &ones);
        residuals.iter_mut().for_each(|residual| *residual -= offset as f32);
        self.mean += noise * offset;
        self.standard_error = noise * (mean_product(residuals, residuals) / residuals.len() as f64).sqrt();
        let (threshold, mut signs) = (SIGNIFICANT * self.standard_error, ones.clone());
        for (term, Coefficient { value, prior }) in self.polynomial.terms().iter().zip(&mut self.coefficients) {
            signs.copy_from_slice(design.column(term.indicators[0]));
            design.multiply(&mut signs, &term.indicators[1..]);
            let shift = *value - *prior + noise * mean_product(residuals, &signs);
            let shrunk = if shift.abs() > threshold { shift * (1.0 - (threshold / shift).powi(2)) } else { 0.0 };
            let step = ((*prior + shrunk - std::mem::replace(value, *prior + shrunk)) / noise) as f32;
            residuals.iter_mut().zip(&signs).for_each(|(residual, sign)| *residual -= step * sign);
        }
    }

    /// Adds the terms that the residuals call for, among those with one bit more than a term that counts.
    fn grow(&mut self, design: &Design, residuals: &[f32]) {
        let error = (mean_product(residuals, residuals) / residuals.len() as f64).sqrt();
        let (model, mut signed, mut found) = (&self.polynomial, residuals.to_vec(), Vec::new());
        for (id, term) in model.terms().iter().enumerate().filter(|(_, term)| term.indicators.len() < LARGEST_TERM) {
            if term.indicators.len() > 1 && self.coefficients[id].value == 0.0 {
                continue;
            }
            signed.copy_from_slice(residuals);
            design.multiply(&mut signed, &term.indicators);
            for bit in 0..model.basis().len() {
                let evidence = mean_product(&signed, design.column(bit)).abs() / error;
                if evidence > EXPECTED_TERM && !term.indicators.contains(&bit) && model.extend(id, bit).is_none() {
                    let expected =
                        !term.facets.is_empty() && term.facets.iter().all(|&facet| model.extend(facet, bit).is_some());
                    if expected || evidence > SURPRISING_TERM {
                        found.push((evidence, term.indicators.iter().copied().chain([bit]).collect::<Bits>()));
                    }
                }
            }
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, mut term) in found {
            if self.terms() < MOST_TERMS {
                term.sort_unstable();
                self.insert(&term);
            }
        }
    }

    /// Multiplies out the factor `1 - 2x` of each bit in turn.
    fn write_polynomial(&mut self) {
        let mut weights: Vec<f64> = self.coefficients.iter().map(|coefficient| coefficient.value).collect();
        let mut holding = vec![Vec::new(); self.polynomial.basis().len()];
        for (id, term) in self.polynomial.terms().iter().enumerate() {
            let places = term.indicators.iter().enumerate();
            places.for_each(|(place, &bit)| holding[bit].push((id, term.facets.get(place).copied())));
        }
        self.polynomial.constant = self.mean;
        for (id, facet) in holding.into_iter().flatten() {
            let weight = weights[id];
            *facet.map_or(&mut self.polynomial.constant, |facet| &mut weights[facet]) += weight;
            weights[id] = -2.0 * weight;
        }
        weights.into_iter().enumerate().for_each(|(id, weight)| self.polynomial.set_weight(id, weight));
    }
}
