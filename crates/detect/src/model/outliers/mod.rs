//! The part of a model that finds outliers without labels.

mod cutoff;
mod training;

use flowsift_learn::{Error, Matrix, Scaling};
use serde::{Deserialize, Serialize};

use super::methods::Detector;
pub use cutoff::Cutoff;

/// The share of rows that are taken for outliers, as in the paper of DES-HBOS.
pub const CONTAMINATION: f64 = 0.01;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outliers {
    scaling: Scaling,
    pub detector: Detector,
    pub cutoff: Cutoff,
}

impl Outliers {
    /// In the detector's own unit.
    pub fn scores(&self, rows: &Matrix) -> Result<Vec<f32>, Error> {
        let scores = self.detector.get().score(&self.scaling.apply(rows.clone())?)?;
        Ok(scores.into_iter().map(|score| (score as f32).clamp(f32::MIN, f32::MAX)).collect())
    }

    pub fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        self.scaling.gather(&self.detector.get().contributions(&self.scaling.apply(rows.clone())?)?)
    }

    /// From 0 to 1, whatever the threshold: 0 up to the median, 0.5 where a row stands out, and 0.8
    /// at twice that.
    pub fn gravity(&self, score: f32) -> f64 {
        // Bell-shaped noise seldom reaches these. A sum of bounded terms has a shorter tail than a
        // distance has.
        let stands_out = match self.detector {
            Detector::Hbos(_) | Detector::DesHbos(_) | Detector::Iforest(_) => 0.85,
            _ => 1.3,
        };
        let excess = (self.cutoff.extremity(score) / stands_out).powi(2);
        excess / (excess + 1.0)
    }

    pub fn is_whole(&self, width: usize) -> bool {
        self.scaling.columns() == width
            && self.scaling.width() == self.detector.get().columns()
            && self.cutoff.is_whole()
    }
}
