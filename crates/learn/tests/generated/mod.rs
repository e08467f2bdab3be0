//! Seeded data with known outliers.

use std::f32::consts::TAU;

use flowsift_learn::Matrix;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

pub const COLUMNS: usize = 6;

pub fn is_outlier(row: usize) -> bool {
    row.is_multiple_of(20)
}

/// Two bell-shaped clusters. The outliers overlap them, so that no detector is perfect.
pub fn clusters(rows: usize, seed: u64) -> Matrix {
    let mut random = Pcg64::seed_from_u64(seed);
    let mut values = Vec::new();
    for row in 0..rows {
        let centre = if random.random_bool(0.3) { 3.0 } else { 0.0 };
        let deviation = if is_outlier(row) { 2.5 } else { 1.0 };
        values.extend((0..COLUMNS).map(|_| centre + deviation * normal(&mut random)));
    }
    Matrix::new(COLUMNS, values).unwrap()
}

/// By the Box-Muller transform.
fn normal(random: &mut Pcg64) -> f32 {
    let radius = (-2.0 * (1.0 - random.random::<f32>()).ln()).sqrt();
    radius * (TAU * random.random::<f32>()).cos()
}

/// The chance that an outlier scores above an inlier.
pub fn roc_auc(scores: &[f64]) -> f64 {
    let (outliers, inliers): (Vec<_>, Vec<_>) = (0..scores.len()).partition(|&i| is_outlier(i));
    let beaten = |&outlier: &usize| {
        let lower = inliers.iter().filter(|&&i| scores[i] < scores[outlier]);
        lower.count()
    };
    outliers.iter().map(beaten).sum::<usize>() as f64 / (outliers.len() * inliers.len()) as f64
}
