//! From settings and training rows to a model.

use rand::seq::index;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::ensemble::{Ensemble, LEAST_DEVIATION, Stored};
use super::{DesHbos, DesHbosParams};
use crate::hbos::Histograms;
use crate::lanes::LANES;
use crate::{Error, Matrix};

/// Fixed, so that the threads do not decide the order of the sums.
const ROWS_PER_SUM: usize = 8 * LANES;

impl DesHbosParams {
    /// Fits the ensemble to `training`, which needs at least one row and no labels.
    ///
    /// The histograms count every row; only the neighbour search is limited to a sample.
    pub fn fit(&self, training: &Matrix) -> Result<DesHbos, Error> {
        self.fit_mixed(training, &vec![false; training.columns()])
    }

    /// As [`fit`](Self::fit), given for each column whether it is a category. Those hold whole
    /// codes from 0 to 65,535, or gaps.
    pub fn fit_mixed(&self, training: &Matrix, is_category: &[bool]) -> Result<DesHbos, Error> {
        self.validate()?;
        let mut random = Pcg64::seed_from_u64(self.seed);
        let draw = |_| random.random_range(self.min_bins..=self.max_bins);
        let bin_counts = (0..self.detectors).map(draw).collect();
        let histograms = Histograms::fit(training, is_category, bin_counts, 0.0)?;

        // The sample comes shuffled, so that ties in distance favour no part of the input.
        let sampled = self.reference_rows.min(training.rows());
        let sample = index::sample(&mut random, training.rows(), sampled);
        let values = sample.into_iter().flat_map(|index| training.row(index));
        Ok(DesHbos(Ensemble::new(Stored {
            deviations: deviations(&histograms, training),
            histograms,
            kept: self.kept_detectors(),
            region: self.region.min(sampled),
            reference: values.map(|&value| value.is_finite().then_some(value)).collect(),
        })))
    }
}

/// The standard deviation of each detector's training scores, but no less than the least.
fn deviations(histograms: &Histograms, training: &Matrix) -> Vec<f64> {
    let (columns, averages) = (training.columns(), histograms.averages());
    let parts = training.values().par_chunks(ROWS_PER_SUM * columns).map_init(
        || histograms.buffers(),
        |buffers, values| {
            let mut squares = vec![0.0; averages.len()];
            for values in values.chunks(LANES * columns) {
                let scores = histograms.scores(values, buffers);
                for ((sum, scores), average) in squares.iter_mut().zip(scores).zip(&averages) {
                    let scores = scores.iter().take(values.len() / columns);
                    *sum += scores.map(|score| (score - average).powi(2)).sum::<f64>();
                }
            }
            squares
        },
    );
    let parts: Vec<Vec<f64>> = parts.collect();
    let deviation = |detector: usize| {
        let squares: f64 = parts.iter().map(|squares| squares[detector]).sum();
        (squares / training.rows() as f64).sqrt().max(LEAST_DEVIATION)
    };
    (0..averages.len()).map(deviation).collect()
}
