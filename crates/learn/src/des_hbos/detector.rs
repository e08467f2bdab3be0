//! One member of the ensemble: an HBOS whose scores are standardised.

use serde::{Deserialize, Serialize};

use crate::{Hbos, Matrix};

/// Flat histograms give training scores that hardly vary, and dividing by their deviation would
/// turn noise into huge scores. For scale, one bell-shaped column has a deviation of 0.7.
const LEAST_DEVIATION: f64 = 0.25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Detector {
    hbos: Hbos,
    /// One over the standard deviation of the training scores.
    scale: f64,
}

impl Detector {
    pub(super) fn standardise(hbos: Hbos, training: &Matrix) -> Self {
        let centred = training.iter_rows().map(|row| hbos.excesses(row).sum());
        let squares: f64 = centred.map(|score: f64| score * score).sum();
        let deviation = (squares / training.rows() as f64).sqrt();
        let scale = deviation.max(LEAST_DEVIATION).recip();
        Self { hbos, scale }
    }

    pub(super) fn columns(&self) -> usize {
        self.hbos.columns()
    }

    /// One share per column; their sum is the standardised score.
    #[inline]
    pub(super) fn contributions(&self, row: &[f32]) -> impl Iterator<Item = f64> {
        self.hbos.excesses(row).map(|excess| excess * self.scale)
    }
}
