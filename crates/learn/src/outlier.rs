//! What every outlier detector can do once fitted.

use crate::{Error, Matrix};

/// A detector that was fitted without labels. What it says of a row never depends on the other rows
/// of the batch.
pub trait OutlierDetector: Sync {
    /// The width of the training rows.
    fn columns(&self) -> usize;

    /// One finite score for each row, in the detector's own unit. Higher is odder.
    fn score(&self, rows: &Matrix) -> Result<Vec<f64>, Error>;

    /// For each row, how much each column raises its score (positive) or lowers it (negative). A
    /// gap does neither.
    fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error>;

    /// How many training rows it holds.
    fn held_rows(&self) -> usize {
        0
    }
}
