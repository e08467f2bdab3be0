//! Undoes the correlations among columns, so that a row which breaks them is far from the others.

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::pca::{dot, eigen};
use crate::simd::simd;
use crate::{Error, Matrix, Standardiser};

/// Added to every variance, which bounds how much a direction is enlarged.
const RIDGE: f64 = 0.1;
/// The other directions share one variance. This keeps the time linear in the columns.
const MOST_AXES: usize = 100;
const FILLING_STEPS: usize = 8;

/// The symmetric whitening, in which each column stays as close to itself as it can.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Whitening {
    means: Vec<f32>,
    /// A unit vector for each leading direction, one after another.
    axes: Vec<f32>,
    /// For each axis, what its direction is multiplied by.
    gains: Vec<f32>,
    other_gain: f32,
}

impl Whitening {
    pub fn fit(rows: &Matrix) -> Result<Self, Error> {
        let (count, columns) = (rows.rows(), rows.columns());
        let means: Vec<f32> =
            Standardiser::fit(rows).moments().map(|(mean, _)| mean as f32).collect();
        let centred = Mat::from_fn(count, columns, |row, column| {
            let value = f64::from(rows.row(row)[column]);
            if value.is_finite() {
                (value - f64::from(means[column])) / (count as f64).sqrt()
            } else {
                0.0
            }
        });
        // The two products have the same eigenvalues, so the smaller will do.
        let is_wide = columns > count;
        let (values, vectors) = eigen(&if is_wide {
            &centred * centred.transpose()
        } else {
            centred.transpose() * &centred
        })?;
        let leading = (0..vectors.ncols()).rev().take(MOST_AXES);
        let total = centred.squared_norm_l2();
        let (mut axes, mut variances) = (Vec::new(), Vec::new());
        for index in leading.take_while(|&index| values[index] > total * 1e-9) {
            let own = vectors.col(index);
            let axis = if is_wide {
                centred.transpose() * own / values[index].sqrt()
            } else {
                own.to_owned()
            };
            axes.extend(axis.iter().map(|&weight| weight as f32));
            variances.push(values[index]);
        }
        let others = (columns - variances.len()).max(1) as f64;
        let other_variance = (total - variances.iter().sum::<f64>()).max(0.0) / others;
        let gain = |variance: f64| (variance + RIDGE).sqrt().recip() as f32;
        let gains = variances.into_iter().map(gain).collect();
        Ok(Self { means, axes, gains, other_gain: gain(other_variance) })
    }

    pub fn has_width(&self, columns: usize) -> bool {
        self.means.len() == columns
            && Some(self.axes.len()) == columns.checked_mul(self.gains.len())
    }

    /// A gap is given the value that the other columns suggest, or it would break a correlation.
    pub fn apply(&self, rows: &Matrix) -> Result<Matrix, Error> {
        rows.map_rows(rows.columns(), |row, out| {
            simd!({
                let centre = |(value, mean): (&f32, &f32)| {
                    if value.is_finite() { value - mean } else { 0.0 }
                };
                let mut centred: Vec<f32> = row.iter().zip(&self.means).map(centre).collect();
                let has_gaps = row.iter().any(|value| !value.is_finite());
                // Gradient steps towards the shortest whitened row.
                for _ in 0..if has_gaps { FILLING_STEPS } else { 0 } {
                    self.scale(&centred, |gain| RIDGE as f32 * gain * gain, out);
                    for ((own, step), value) in centred.iter_mut().zip(&*out).zip(row) {
                        *own -= if value.is_finite() { 0.0 } else { *step };
                    }
                }
                self.scale(&centred, |gain| gain, out);
            })
        })
    }

    /// Multiplies each direction of `row` by a `factor` of its gain.
    #[inline(always)]
    fn scale(&self, row: &[f32], factor: impl Fn(f32) -> f32, out: &mut [f32]) {
        let other = factor(self.other_gain);
        out.iter_mut().zip(row).for_each(|(out, value)| *out = other * value);
        for (axis, &gain) in self.axes.chunks_exact(row.len()).zip(&self.gains) {
            let more = (factor(gain) - other) * dot(axis, row);
            out.iter_mut().zip(axis).for_each(|(out, weight)| *out += more * weight);
        }
    }
}
