//! Finding the bulk, and weighing the distances from it.

use serde::{Deserialize, Serialize};

use super::{Bulk, Member, Parts, Whitening};
use crate::error::{check_range, check_share};
use crate::{Error, Knn, KnnDistance, KnnParams, Matrix, OutlierDetector, splits};

/// The bulk has settled by then.
const ROUNDS: usize = 3;
/// The shares of the bulk, and of the whole sample, that are a row's near neighbours.
const NEAR_SHARES: [f64; 2] = [0.01, 0.02];
/// The two near distances together count as much as the wide one.
const NEAR_WEIGHT: f64 = 0.5;
/// Enough to find correlations by.
const MOST_WHITENED: usize = 2000;
/// Where all sampled rows are alike, this much stands for the spread of their distances.
const LEAST_SPREAD: f64 = 1e-3;

/// The settings of [`Bulk`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BulkParams {
    /// How many training rows to sample, from 2 to 20,000. The default is 1,024.
    pub sample: usize,
    /// The share of the sample that is the bulk, above 0 and at most 1. The default is 0.7.
    pub kept_share: f64,
    /// The share of the bulk that the wide distance is measured to, likewise. The default is 0.15.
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
    pub fn fit(&self, training: &Matrix) -> Result<Bulk, Error> {
        self.validate()?;
        let sample = training.select(&splits::sample(training.rows(), self.sample, self.seed));
        let bulk = sample.select(&self.find_bulk(&sample)?);
        let whitening =
            Whitening::fit(&bulk.select(&splits::sample(bulk.rows(), MOST_WHITENED, self.seed)))?;
        let (white_bulk, white_sample) = (whitening.apply(&bulk)?, whitening.apply(&sample)?);
        let near = |rows: &Matrix, share: f64| {
            let member = Member::fit(mean_distance(rows, share)?, &white_sample, NEAR_WEIGHT)?;
            Ok::<_, Error>(Member { is_whitened: true, ..member })
        };
        let members = vec![
            Member::fit(mean_distance(&bulk, self.neighbour_share)?, &sample, 1.0)?,
            near(&white_bulk, NEAR_SHARES[0])?,
            near(&white_sample, NEAR_SHARES[1])?,
        ];
        Ok(Bulk(Parts { whitening, members }))
    }

    /// In each round all rows are measured afresh, against those that the last one kept.
    fn find_bulk(&self, sample: &Matrix) -> Result<Vec<usize>, Error> {
        let all: Vec<usize> = (0..sample.rows()).collect();
        let mut kept = all.clone();
        for _ in 0..ROUNDS {
            let scores =
                mean_distance(&sample.select(&kept), self.neighbour_share)?.score(sample)?;
            kept.clone_from(&all);
            kept.sort_by(|&one, &other| scores[one].total_cmp(&scores[other]));
            kept.truncate((all.len() as f64 * self.kept_share).ceil() as usize);
        }
        Ok(kept)
    }
}

fn mean_distance(rows: &Matrix, share: f64) -> Result<Knn, Error> {
    let neighbours = ((rows.rows() as f64 * share) as usize).clamp(1, 1000);
    KnnParams { neighbours, distance: KnnDistance::Mean, ..KnnParams::default() }.fit(rows)
}

impl Member {
    fn fit(distance: Knn, sample: &Matrix, weight: f64) -> Result<Self, Error> {
        let mut scores = distance.score(sample)?;
        scores.sort_unstable_by(f64::total_cmp);
        let centre = scores[scores.len() / 2];
        let spread =
            scores.iter().map(|score| (score - centre).abs()).sum::<f64>() / scores.len() as f64;
        Ok(Self { distance, is_whitened: false, centre, weight: weight / spread.max(LEAST_SPREAD) })
    }
}
