//! The histogram-based outlier score.

mod histogram;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{check_columns, check_range};
use crate::{Error, Matrix};
use histogram::{Extent, Histogram, Tally};

/// Far more than is useful; it stops a mistyped setting from exhausting memory.
pub(crate) const MOST_BINS: usize = 10_000;

/// The settings of [`Hbos`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HbosParams {
    /// Bins of equal width per column, from 2 to 10,000. The default is 10.
    pub bins: usize,
}

impl Default for HbosParams {
    fn default() -> Self {
        Self { bins: 10 }
    }
}

impl HbosParams {
    /// Builds one histogram per column of `training`, which needs at least one row.
    pub fn fit(&self, training: &Matrix) -> Result<Hbos, Error> {
        check_range("bins", self.bins, 2, MOST_BINS)?;
        Ok(Hbos::count(training, &extents(training)?, self.bins))
    }
}

/// An outlier detector that takes the columns to be independent.
///
/// Each column has a histogram whose tallest bin is scaled to 1, and a row's score is the sum of
/// ln(1 / height) over its values. The bins are frozen by `fit`.
///
/// - An empty bin counts as half a row.
/// - A value outside the training range scores as the emptiest bin, plus ln(1 + its distance from
///   the range in bin widths).
/// - A missing value scores as the column's average.
/// - A column that was constant or wholly missing in training adds nothing, whatever it holds later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hbos {
    histograms: Vec<Option<Histogram>>,
}

impl Hbos {
    /// One score per row: 0 when every value is in its tallest bin, and higher for odder rows.
    pub fn score(&self, matrix: &Matrix) -> Result<Vec<f64>, Error> {
        check_columns(self.columns(), matrix.columns())?;
        let rows = (0..matrix.rows()).into_par_iter();
        Ok(rows.map(|i| self.score_row(matrix.row(i))).collect())
    }

    fn score_row(&self, row: &[f32]) -> f64 {
        self.per_column(row, Histogram::oddness).sum()
    }

    pub(crate) fn count(training: &Matrix, extents: &[Extent], bins: usize) -> Self {
        let mut tallies: Vec<_> = extents.iter().map(|&e| Tally::new(e, bins)).collect();
        for row in training.iter_rows() {
            for (tally, &value) in tallies.iter_mut().zip(row) {
                if let Some(tally) = tally {
                    tally.add(value);
                }
            }
        }
        let histograms = tallies.into_iter().map(|t| t.map(Tally::finish)).collect();
        Self { histograms }
    }

    pub(crate) fn columns(&self) -> usize {
        self.histograms.len()
    }

    /// Each column's part of the score, less its training average. Their sum is the centred score.
    #[inline]
    pub(crate) fn excesses(&self, row: &[f32]) -> impl Iterator<Item = f64> {
        self.per_column(row, Histogram::excess)
    }

    #[inline]
    fn per_column(
        &self,
        row: &[f32],
        measure: impl Fn(&Histogram, f32) -> f64,
    ) -> impl Iterator<Item = f64> {
        let columns = self.histograms.iter().zip(row);
        columns
            .map(move |(histogram, &value)| histogram.as_ref().map_or(0.0, |h| measure(h, value)))
    }
}

/// The range of each column, found apart from counting so that an ensemble finds it once.
pub(crate) fn extents(training: &Matrix) -> Result<Vec<Extent>, Error> {
    if training.rows() == 0 {
        return Err(Error::NoRows);
    }
    let mut extents = vec![Extent::EMPTY; training.columns()];
    for row in training.iter_rows() {
        for (extent, &value) in extents.iter_mut().zip(row) {
            extent.include(value);
        }
    }
    Ok(extents)
}
