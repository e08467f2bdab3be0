//! From settings and training rows to a model.

use rand::seq::index;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::competence::Competence;
use super::detector::Detector;
use super::ensemble::Ensemble;
use super::neighbours::Neighbours;
use super::{DesHbos, DesHbosParams};
use crate::{Error, Hbos, Matrix, hbos};

impl DesHbosParams {
    /// Fits the ensemble to `training`, which needs at least one row and no labels.
    ///
    /// The histograms count every row; only the neighbour search is limited to a sample.
    pub fn fit(&self, training: &Matrix) -> Result<DesHbos, Error> {
        self.validate()?;
        let extents = hbos::extents(training)?;
        let mut random = Pcg64::seed_from_u64(self.seed);

        let bin_counts: Vec<usize> = (0..self.detectors)
            .map(|_| random.random_range(self.min_bins..=self.max_bins))
            .collect();
        // The sample comes shuffled, so that ties in distance favour no part of the input.
        let sampled = self.reference_rows.min(training.rows());
        let reference: Vec<&[f32]> = index::sample(&mut random, training.rows(), sampled)
            .into_iter()
            .map(|index| training.row(index))
            .collect();

        let (detectors, reference_scores): (Vec<_>, Vec<Vec<f32>>) = bin_counts
            .into_par_iter()
            .map(|bins| {
                let hbos = Hbos::count(training, &extents, bins);
                let detector = Detector::standardise(hbos, training);
                let score = |row: &&[f32]| detector.contributions(row).sum::<f64>() as f32;
                let scores = reference.iter().map(score).collect();
                (detector, scores)
            })
            .unzip();

        Ok(DesHbos(Ensemble {
            detectors,
            kept: self.kept_detectors(),
            region: self.region.min(sampled),
            neighbours: Neighbours::new(training.columns(), &reference),
            competence: Competence::new(sampled, &reference_scores),
        }))
    }
}
