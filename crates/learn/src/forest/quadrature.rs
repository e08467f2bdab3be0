//! Gauss-Legendre integration from 0 to 1.

use std::f64::consts::PI;

/// From the usual first guess, Newton's method has converged well before this.
const NEWTON_STEPS: usize = 6;

#[derive(Clone, Debug)]
pub struct Quadrature {
    pub points: Vec<f32>,
    pub weights: Vec<f32>,
}

impl Quadrature {
    /// The fewest points that are exact for polynomials with this many coefficients.
    pub fn exact_for(coefficients: usize) -> Self {
        let order = coefficients.div_ceil(2);
        let point = |index: usize| {
            let mut root = (PI * (index as f64 + 0.75) / (order as f64 + 0.5)).cos();
            let mut slope = 1.0;
            for _ in 0..NEWTON_STEPS {
                let value;
                (value, slope) = legendre(order, root);
                root -= value / slope;
            }
            (((1.0 - root) / 2.0) as f32, ((1.0 - root * root) * slope * slope).recip() as f32)
        };
        let (points, weights) = (0..order).map(point).unzip();
        Self { points, weights }
    }
}

/// The value and the slope of a Legendre polynomial.
fn legendre(order: usize, x: f64) -> (f64, f64) {
    let (mut value, mut previous) = (1.0, 0.0);
    for n in (1..=order).map(|n| n as f64) {
        (value, previous) = (((2.0 * n - 1.0) * x * value - (n - 1.0) * previous) / n, value);
    }
    (value, order as f64 * (x * value - previous) / (x * x - 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_are_integrated_exactly() {
        for coefficients in [1, 2, 3, 8, 41, 1_000] {
            let Quadrature { points, weights } = Quadrature::exact_for(coefficients);
            for power in 0..coefficients as i32 {
                let term = |(&t, &w): (&f32, &f32)| f64::from(t).powi(power) * f64::from(w);
                let integral: f64 = points.iter().zip(&weights).map(term).sum();
                assert!((integral * f64::from(power + 1) - 1.0).abs() < 2e-5, "{power}");
            }
        }
    }
}
