//! Undoes a transform of a sum: a power, a root, an exponential or a logarithm, with any offset and scale.
//!
//! Two independent moves add up in the sum. That gives one equation for the transform at each level of the value.

use serde::{Deserialize, Serialize};

/// The values of a point, of two single moves from it, and of both moves together.
pub type Face = [f64; 4];

/// How well a face must add up, as a share of the range of the values.
const FIT: f64 = 1e-9;
/// The share of the faces that must add up. The others may be those of linked variables.
const FITTING: f64 = 0.6;
/// The curves that are searched: up to a factor of about 1e7 in slope. Lopsided, so that no bisection meets zero.
const CURVES: (f64, f64) = (-16.0, 16.5);
/// The logarithms of `1 + bend` that are searched, in cells that each hold at most one solution, and avoid zero.
const STRETCHES: [f64; 11] = [-9.7, -7.7, -5.7, -3.7, -1.7, 0.3, 2.3, 4.3, 6.3, 8.3, 10.3];
/// Halvings that exhaust a double.
const HALVINGS: usize = 56;

/// `exp(curve * log(1 + bend * z))`, suitably scaled, of the value's place `z` in the range that it was fitted on.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Transform {
    lowest: f64,
    range: f64,
    bend: f64,
    curve: f64,
}

/// The point between the bounds where `sign` turns, if it differs at the two.
fn bisect(mut low: f64, mut high: f64, sign: impl Fn(f64) -> bool) -> Option<f64> {
    let at_low = sign(low);
    if at_low == sign(high) {
        return None;
    }
    for _ in 0..HALVINGS {
        let middle = (low + high) / 2.0;
        *if sign(middle) == at_low { &mut low } else { &mut high } = middle;
    }
    Some(low)
}

impl Transform {
    /// A transform under which most of the faces add up.
    pub fn fit(near: &[Face], far: &[Face]) -> Option<Self> {
        let values = || near.iter().chain(far).flatten().copied();
        let (lowest, highest) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
        let plain = Self { lowest, range: highest - lowest, bend: 0.0, curve: 0.0 };
        let explains = |transform: &Self| {
            let fitting = near.iter().chain(far).filter(|face| transform.defect(face).abs() <= FIT * transform.range);
            fitting.count() as f64 >= FITTING * (near.len() + far.len()) as f64
        };
        near.iter().zip(far).filter_map(|(near, far)| plain.through(near, far)).find(explains)
    }

    pub fn apply(&self, value: f64) -> f64 {
        let share = |function: fn(f64) -> f64, rate: f64, z: f64| {
            if rate == 0.0 { z } else { function(rate * z) / function(rate) }
        };
        self.range * share(libm::expm1, self.curve, share(libm::log1p, self.bend, (value - self.lowest) / self.range))
    }

    pub fn undo(&self, sum: f64) -> f64 {
        let place = |inverse: fn(f64) -> f64, whole: f64, rate: f64, share: f64| {
            if rate == 0.0 { share } else { inverse(share * whole) / rate }
        };
        let bent = place(libm::log1p, libm::expm1(self.curve), self.curve, sum / self.range);
        self.lowest + self.range * place(libm::expm1, libm::log1p(self.bend), self.bend, bent)
    }

    /// The error of the fit, which takes the place of rounding.
    pub fn precision(&self) -> f64 {
        FIT * self.range
    }

    fn defect(&self, face: &Face) -> f64 {
        let [neither, a, b, both] = face.map(|value| self.apply(value));
        neither + both - a - b
    }

    /// Each face gives a curve for any bend; the bend is right where two faces give the same.
    fn through(self, near: &Face, far: &Face) -> Option<Self> {
        let straightening = |face: &Face, stretch: f64| {
            let bend = libm::expm1(stretch);
            bisect(CURVES.0, CURVES.1, |curve| Self { bend, curve, ..self }.defect(face) > 0.0).map(|curve| Self {
                bend,
                curve,
                ..self
            })
        };
        let gap = |stretch: f64| Some(straightening(near, stretch)?.curve - straightening(far, stretch)?.curve);
        let cells = STRETCHES.windows(2).map(|cell| (cell[0], cell[1]));
        let mut solvable = cells.filter(|&(low, high)| gap(low).and(gap(high)).is_some());
        let stretch = solvable.find_map(|(low, high)| bisect(low, high, |stretch| gap(stretch) > Some(0.0)))?;
        straightening(near, stretch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(transform: fn(f64) -> f64) -> Option<Transform> {
        let faces = |level: f64| {
            [1.0, 0.7, 1.9, 0.4].map(|a| [0.0, -a, -1.3, -a - 1.3].map(|step| transform(level + a + step)))
        };
        Transform::fit(&faces(50.0), &faces(20.0))
    }

    #[test]
    fn straightens_powers_exponentials_and_logarithms_beyond_the_fitted_range() {
        let transforms: [fn(f64) -> f64; 6] = [
            |u| u.powi(3),
            |u| 7.0 - (90.0 - u).sqrt(),
            |u| (u / 15.0).exp(),
            |u| (u + 3.0).ln(),
            |u| -1.0 / u,
            |u| -(-u / 30.0).exp(),
        ];
        for transform in transforms {
            let fitted = fit(transform).expect("the transform is of the family");
            let [a, b, c] = [10.0, 35.0, 60.0].map(|sum| fitted.apply(transform(sum)));
            assert!(b > a && (a + c - 2.0 * b).abs() < 100.0 * fitted.precision());
            assert!((fitted.undo(b) - transform(35.0)).abs() < 1e-9 * fitted.range);
        }
    }

    #[test]
    fn fits_nothing_to_a_transform_of_another_kind() {
        assert!(fit(|u| (u / 30.0 - 1.0).tanh()).is_none());
    }
}
