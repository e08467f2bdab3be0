//! Standardising, so that a column's unit does not decide its weight.

use serde::{Deserialize, Serialize};

use crate::error::check_columns;
use crate::simd::simd;
use crate::{Error, Matrix};

/// In standard deviations. Further out, one column's square would round the others away.
const FARTHEST: f64 = 1_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaler {
    pub mean: f64,
    /// Zero for a column that does not vary.
    pub scale: f64,
}

impl Scaler {
    pub fn of_columns<'a>(
        columns: usize,
        rows: impl Iterator<Item = &'a [f32]> + Clone,
    ) -> Vec<Self> {
        let zeros = vec![0.0; columns];
        let counts = sums(rows.clone(), &zeros, |_| 1.0);
        let average = |sums: Vec<f64>| -> Vec<f64> {
            sums.iter().zip(&counts).map(|(sum, count)| sum / count.max(1.0)).collect()
        };
        let means = average(sums(rows.clone(), &zeros, |value| value));
        let variances = average(sums(rows, &means, |gap| gap * gap));
        let scaler = |(mean, variance): (f64, f64)| Self {
            mean,
            scale: if variance > 0.0 { variance.sqrt().recip() } else { 0.0 },
        };
        means.into_iter().zip(variances).map(scaler).collect()
    }

    #[inline(always)]
    pub fn apply(&self, value: f32) -> Option<f32> {
        let standardised = (f64::from(value) - self.mean) * self.scale;
        value.is_finite().then_some(standardised.clamp(-FARTHEST, FARTHEST) as f32)
    }
}

/// For each column, the sum of `term` over its values' distances from its centre.
fn sums<'a>(
    rows: impl Iterator<Item = &'a [f32]>,
    centres: &[f64],
    term: impl Fn(f64) -> f64,
) -> Vec<f64> {
    let mut sums = vec![0.0; centres.len()];
    simd!(for row in rows {
        for ((sum, centre), &value) in sums.iter_mut().zip(centres).zip(row) {
            *sum += if value.is_finite() { term(f64::from(value) - centre) } else { 0.0 };
        }
    });
    sums
}

/// Gives each column a mean of 0 and a variance of 1. Gaps and constant columns become 0, and no
/// value goes beyond 1,000.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Standardiser(pub(crate) Vec<Scaler>);

impl Standardiser {
    /// Measures the columns of `rows`.
    pub fn fit(rows: &Matrix) -> Self {
        Self(Scaler::of_columns(rows.columns(), rows.iter_rows()))
    }

    /// The width of the training rows.
    pub fn columns(&self) -> usize {
        self.0.len()
    }

    /// Each column's mean and standard deviation.
    pub fn moments(&self) -> impl Iterator<Item = (f64, f64)> {
        self.0.iter().map(|it| (it.mean, if it.scale > 0.0 { it.scale.recip() } else { 0.0 }))
    }

    /// A standardised copy.
    pub fn apply(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        rows.map_rows(self.columns(), |row, out| self.apply_to(row, out))
    }

    /// Whether a stored one can be applied.
    pub(crate) fn is_sound(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|it| it.mean.is_finite() && it.scale.is_finite())
    }

    #[inline(always)]
    pub(crate) fn apply_to(&self, row: &[f32], out: &mut [f32]) {
        for ((out, scaler), &value) in out.iter_mut().zip(&self.0).zip(row) {
            *out = scaler.apply(value).unwrap_or_default();
        }
    }
}
