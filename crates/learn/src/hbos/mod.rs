//! The histogram-based outlier score.

mod axis;
mod counts;
mod histogram;

use serde::{Deserialize, Serialize};

use crate::error::{check_columns, check_range, deserialize_checked, require};
use crate::simd::simd;
use crate::{Error, Matrix, OutlierDetector};
pub(crate) use axis::Extent;
pub(crate) use histogram::{Buffers, Histograms};

/// Far more than is useful; it stops a mistyped setting from exhausting memory.
pub(crate) const MOST_BINS: usize = 10_000;

/// The settings of [`Hbos`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HbosParams {
    /// Bins of equal width per column of numbers, from 2 to 10,000. The default is 10.
    pub bins: usize,
    /// Added to each bin's density, from 0 to 1. It softens rare bins, by an amount that depends on
    /// the column's unit. PyOD uses 0.1. The default is 0, as in the published formula.
    pub alpha: f64,
}

impl Default for HbosParams {
    fn default() -> Self {
        Self { bins: 10, alpha: 0.0 }
    }
}

impl HbosParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("bins", self.bins, 2, MOST_BINS)?;
        check_alpha(self.alpha)
    }

    /// Builds one histogram per column of `training`, which needs at least one row.
    pub fn fit(&self, training: &Matrix) -> Result<Hbos, Error> {
        self.fit_mixed(training, &vec![false; training.columns()])
    }

    /// As [`fit`](Self::fit), given for each column whether it is a category. Those hold whole
    /// codes from 0 to 65,535, or gaps.
    pub fn fit_mixed(&self, training: &Matrix, is_category: &[bool]) -> Result<Hbos, Error> {
        self.validate()?;
        Histograms::fit(training, is_category, vec![self.bins], self.alpha).map(Hbos)
    }
}

fn check_alpha(alpha: f64) -> Result<(), Error> {
    check_range("alpha", alpha, 0.0, 1.0)
}

/// An outlier detector that takes the columns to be independent.
///
/// Each column has a histogram whose tallest bin is scaled to 1, and a row's score is the sum of
/// ln(1 / height) over its values: 0 when every value is in its tallest bin. The bins are frozen by
/// `fit`. A column contributes what it adds to the score, less its training average.
///
/// - An empty bin counts as half a row.
/// - A number outside the training range scores as the emptiest bin, plus ln(1 + its distance from
///   the range in bin widths).
/// - A category has a bin for each code. Any value that training did not have is in an empty bin.
/// - A missing value scores as the column's average.
/// - A column that was constant or wholly missing in training adds nothing, whatever comes later.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Hbos(Histograms);

impl OutlierDetector for Hbos {
    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn score(&self, rows: &Matrix) -> Result<Vec<f64>, Error> {
        check_columns(self.columns(), rows.columns())?;
        Ok(rows.score_blocks(
            || self.0.buffers(),
            |buffers, values, scores| {
                scores.copy_from_slice(&self.0.scores(values, buffers)[0][..scores.len()]);
            },
        ))
    }

    fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        rows.map_rows(self.columns(), |row, out| {
            simd!(for (column, (out, &value)) in out.iter_mut().zip(row).enumerate() {
                *out = self.0.excess(column, value, &[(0, 1.0)]) as f32;
            });
        })
    }
}

impl Histograms {
    /// For a stored [`Hbos`].
    fn check(&self) -> Result<(), Error> {
        require(self.detectors() == 1, "it has more than one number of bins")
    }
}

deserialize_checked!(Hbos, Histograms);
