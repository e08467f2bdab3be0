//! Outlier scores from principal components.

use serde::{Deserialize, Serialize};

use crate::error::check_columns;
use crate::lanes::{Lanes, standardise, transpose};
use crate::simd::simd;
use crate::{Error, Matrix, OutlierDetector, Pca, PcaParams};

/// Any component that has variance has a greater share than this.
const NO_SHARE: f64 = 1e-15;

/// The settings of [`PcaOutlier`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PcaOutlierParams {
    /// How many components to use, those with the most variance first, from 1 to 5,000. Those with
    /// no variance are never used. The default is all the others.
    pub components: Option<usize>,
}

impl PcaOutlierParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        PcaParams { components: self.components }.validate()
    }

    /// Finds the components of `training`, which needs at least one row and may have up to 5,000
    /// columns.
    pub fn fit(&self, training: &Matrix) -> Result<PcaOutlier, Error> {
        self.validate()?;
        let pca = Pca::with_every_axis(training)?;
        Ok(PcaOutlier {
            pca: if self.components.is_some() { pca.keeping(self.components) } else { pca },
        })
    }
}

/// An outlier detector that gives the scores of PyOD's `PCA`.
///
/// A row is standardised, and its score is the sum of its distances to the components' unit
/// vectors, each divided by that component's share of the variance. These are distances between
/// points, not projections, so the score mostly grows with the row's distance from the mean.
///
/// A gap counts as its column's mean, and a column that was constant adds nothing. The score is
/// shared among the columns in proportion to their squared standardised values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PcaOutlier {
    pca: Pca,
}

impl PcaOutlier {
    /// Adds the weighted distances of a block of raw rows to their `scores`.
    #[inline(always)]
    fn add_distances(&self, block: &mut [Lanes], weights: &[f64], scores: &mut [f64]) {
        standardise(self.pca.standardiser(), 0.0, block);
        let mut squares = Lanes::ZERO;
        for column in &*block {
            squares = Lanes::from_fn(|i| squares[i] + column[i] * column[i]);
        }
        for (axis, weight) in self.pca.axes().zip(weights) {
            let mut along = Lanes::ZERO;
            for (column, part) in block.iter().zip(axis) {
                along = Lanes::from_fn(|i| along[i] + column[i] * part);
            }
            // For a unit vector v, |x − v|² = |x|² − 2 x·v + 1.
            let distances = Lanes::from_fn(|i| (squares[i] - 2.0 * along[i] + 1.0).abs().sqrt());
            for (score, &distance) in scores.iter_mut().zip(&distances.0) {
                *score += weight * f64::from(distance);
            }
        }
    }
}

impl OutlierDetector for PcaOutlier {
    fn columns(&self) -> usize {
        self.pca.columns()
    }

    fn score(&self, rows: &Matrix) -> Result<Vec<f64>, Error> {
        check_columns(self.columns(), rows.columns())?;
        let weight = |share: f64| if share > NO_SHARE { share.recip() } else { 0.0 };
        let weights: Vec<f64> = self.pca.shares().into_iter().map(weight).collect();
        Ok(rows.score_blocks(
            || vec![Lanes::ZERO; self.columns()],
            |block, values, scores| {
                transpose(values.chunks_exact(self.columns()), block);
                simd!(self.add_distances(block, &weights, scores));
            },
        ))
    }

    fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let standardised = self.pca.standardiser().apply(rows)?;
        let mut shares = Vec::with_capacity(rows.values().len());
        for (row, score) in standardised.iter_rows().zip(self.score(rows)?) {
            let squares = || row.iter().map(|&value| f64::from(value).powi(2));
            let total = squares().sum::<f64>().max(f64::MIN_POSITIVE);
            shares.extend(squares().map(|square| (square / total * score) as f32));
        }
        Matrix::new(self.columns(), shares)
    }
}
