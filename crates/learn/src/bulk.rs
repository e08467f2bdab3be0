//! Distance from the bulk of the training rows.

use serde::{Deserialize, Serialize};

use crate::error::{check_range, check_share};
use crate::{Error, Knn, KnnDistance, KnnParams, Matrix, OutlierDetector, splits};

/// The bulk has settled by then.
const ROUNDS: usize = 3;

/// Fits a [`Knn`] that outliers in the training rows do not mislead, even where they come in groups.
///
/// The sampled rows that are furthest from their neighbours are set aside, and all are measured
/// again against those that remain. A row's score is its mean distance to the nearest of the last
/// remainder. Their number is a share, so that a small group is not its own neighbourhood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BulkParams {
    /// How many training rows to sample, from 2 to 20,000. The default is 1,024.
    pub sample: usize,
    /// The share of the sample that is the bulk, above 0 and at most 1. The default is 0.7.
    pub kept_share: f64,
    /// The share of the bulk that a row is measured against, likewise. The default is 0.15.
    pub neighbour_share: f64,
    /// Decides the sample. The default is 0.
    pub seed: u64,
}

impl Default for BulkParams {
    fn default() -> Self {
        Self { sample: 1024, kept_share: 0.7, neighbour_share: 0.15, seed: 0 }
    }
}

impl BulkParams {
    /// Refuses settings that are out of range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("sample", self.sample, 2, 20_000)?;
        check_share("kept_share", self.kept_share)?;
        check_share("neighbour_share", self.neighbour_share)
    }

    /// `training` needs at least one row, on one scale.
    pub fn fit(&self, training: &Matrix) -> Result<Knn, Error> {
        self.validate()?;
        let sample = training.select(&splits::sample(training.rows(), self.sample, self.seed));
        let kept = (sample.rows() as f64 * self.kept_share).ceil() as usize;
        let mut model = self.measure_against(&sample)?;
        for _ in 0..ROUNDS {
            let scores = model.score(&sample)?;
            let mut order: Vec<usize> = (0..sample.rows()).collect();
            order.sort_by(|&one, &other| scores[one].total_cmp(&scores[other]));
            order.truncate(kept);
            model = self.measure_against(&sample.select(&order))?;
        }
        Ok(model)
    }

    fn measure_against(&self, rows: &Matrix) -> Result<Knn, Error> {
        let neighbours = ((rows.rows() as f64 * self.neighbour_share) as usize).clamp(1, 1000);
        KnnParams { neighbours, distance: KnnDistance::Mean, ..KnnParams::default() }.fit(rows)
    }
}
