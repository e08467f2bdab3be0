//! How far a measured figure can be trusted.

use std::f64::consts::FRAC_PI_2;

use serde::Serialize;

const CONFIDENCE: f64 = 0.95;
/// The standard normal distribution holds that share within this distance of 0.
const NORMAL_REACH: f64 = 1.959_963_984_540_054;

/// What repeated measurements say of a figure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// Their mean.
    pub mean: f64,
    /// Their sample standard deviation, if there are two or more.
    pub deviation: Option<f64>,
    /// The 95% confidence interval of the mean, by Student's t, if there are two or more.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// Leaves out values that are not finite. `None` if none remain.
    pub fn of(values: &[f64]) -> Option<Self> {
        let values: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
        let freedom = values.len().checked_sub(1)?;
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let deviation = (freedom > 0).then(|| (squares / freedom as f64).sqrt());
        let reach = deviation.map(|deviation| student_reach(freedom) * deviation / count.sqrt());
        Some(Self { mean, deviation, interval: reach.map(|reach| [mean - reach, mean + reach]) })
    }
}

/// Wilson's 95% interval for a rate. `None` without trials, or with more hits than trials.
pub fn wilson_interval(hits: u64, total: u64) -> Option<[f64; 2]> {
    let misses = total.checked_sub(hits).filter(|_| total > 0)?;
    let (total, square) = (total as f64, NORMAL_REACH * NORMAL_REACH);
    let reach = NORMAL_REACH * (hits as f64 * misses as f64 / total + square / 4.0).sqrt();
    // The lower root, in a form that is exactly 0 for a count of 0.
    let lower = |count: f64| count * count / (total * (count + square / 2.0 + reach));
    Some([lower(hits as f64), 1.0 - lower(misses as f64)])
}

/// The distance from 0 within which Student's distribution holds [`CONFIDENCE`], by bisection.
fn student_reach(freedom: usize) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = f64::midpoint(low, high);
        if student_share(freedom, middle) < CONFIDENCE { low = middle } else { high = middle }
    }
    (freedom as f64).sqrt() * high.tan()
}

/// The share within `sqrt(freedom) * tan(angle)` of 0. For whole degrees of freedom it is a finite
/// series in the angle's cosine.
fn student_share(freedom: usize, angle: f64) -> f64 {
    let (sine, cosine) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut sum, mut term) = (0.0, if is_odd { cosine } else { 1.0 });
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd { (angle + sine * sum) / FRAC_PI_2 } else { sine * sum }
}
