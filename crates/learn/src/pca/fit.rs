//! Finds the components, and decides how many to keep.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par};
use serde::{Deserialize, Serialize};

use super::{Parts, Pca};
use crate::error::check_range;
use crate::{Error, Matrix, Standardiser};

/// Memory grows with the square of the columns, and time with the cube.
const MOST_COLUMNS: usize = 5_000;
const ROWS_PER_PRODUCT: usize = 512;

/// Rounding moves an eigenvalue of 0 or 1 by less than these.
const NOISE_AT_ZERO: f64 = 1e-10;
const NOISE_AT_ONE: f64 = 1e-6;
const RULE_SHARE: f64 = 0.8;

/// The settings of [`Pca`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PcaParams {
    /// How many components to keep, from 1 to 5,000. Those with no variance are never kept. The
    /// default is the fewest that include every eigenvalue above 1 and hold over 80% of the
    /// variance.
    pub components: Option<usize>,
}

impl PcaParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("components", self.components.unwrap_or(1), 1, MOST_COLUMNS)
    }

    /// Finds the components of `rows`, which may have up to 5,000 columns.
    pub fn fit(&self, rows: &Matrix) -> Result<Pca, Error> {
        self.validate()?;
        Ok(Pca::with_every_axis(rows)?.keeping(self.components))
    }
}

impl Pca {
    pub(crate) fn with_every_axis(rows: &Matrix) -> Result<Self, Error> {
        check_range("columns", rows.columns(), 1, MOST_COLUMNS)?;
        if rows.rows() == 0 {
            return Err(Error::NoRows);
        }
        let (standardiser, correlations) = correlations(rows);
        let variances: Vec<f64> = correlations.diagonal().column_vector().iter().copied().collect();
        let (values, vectors) = eigen(&correlations)?;

        let falling = || (0..rows.columns()).rev();
        let denoised = |value: f64| if value > NOISE_AT_ZERO { value } else { 0.0 };
        let eigenvalues: Vec<f64> = falling().map(|index| denoised(values[index])).collect();
        let rank = eigenvalues.partition_point(|&value| value > 0.0).max(1);
        let axes = falling().take(rank).flat_map(|index| signed(vectors.col_as_slice(index)));
        Ok(Self(Parts { standardiser, variances, eigenvalues, axes: axes.collect() }))
    }

    /// A copy with no more than this many components, or than the rule asks for.
    pub(crate) fn keeping(&self, components: Option<usize>) -> Self {
        let kept = components.unwrap_or_else(|| self.count_by_rule()).clamp(1, self.components());
        let mut parts = self.0.clone();
        parts.axes = parts.axes[..kept * self.columns()].to_vec();
        Self(parts)
    }

    fn count_by_rule(&self) -> usize {
        let mut held = 0.0;
        let needed = self.eigenvalues().iter().zip(self.shares()).take_while(|&(&value, share)| {
            let is_needed = value > 1.0 + NOISE_AT_ONE || held <= RULE_SHARE;
            held += share;
            is_needed
        });
        needed.count()
    }
}

/// Of the columns of at least one row.
pub(crate) fn correlations(rows: &Matrix) -> (Standardiser, Mat<f64>) {
    let (standardiser, size) = (Standardiser::fit(rows), rows.columns());
    let lower = sum_of_products(&standardiser, rows.values()) / rows.rows() as f64;
    (standardiser, Mat::from_fn(size, size, |one, other| lower[(one.max(other), one.min(other))]))
}

/// The lower triangle of the standardised rows' products. The rows are halved by their number
/// alone, so that the threads do not decide the order of the sums.
fn sum_of_products(standardiser: &Standardiser, values: &[f32]) -> Mat<f64> {
    let columns = standardiser.columns();
    let rows = values.len() / columns;
    if rows > ROWS_PER_PRODUCT.max(columns) {
        let (first, second) = values.split_at(rows / 2 * columns);
        let (mut sum, rest) = rayon::join(
            || sum_of_products(standardiser, first),
            || sum_of_products(standardiser, second),
        );
        sum += rest;
        return sum;
    }
    let (mut block, mut standardised) = (Mat::zeros(columns, rows), vec![0.0; columns]);
    for (index, row) in values.chunks_exact(columns).enumerate() {
        standardiser.apply_to(row, &mut standardised);
        let places = block.col_as_slice_mut(index).iter_mut();
        places.zip(&standardised).for_each(|(place, &value)| *place = f64::from(value));
    }
    let mut sum = Mat::zeros(columns, columns);
    let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    matmul(&mut sum, lower, Accum::Replace, &block, whole, block.transpose(), whole, 1.0, Par::Seq);
    sum
}

/// From the smallest eigenvalue up. Only the lower triangle is read.
pub(crate) fn eigen(symmetric: &Mat<f64>) -> Result<(Diag<f64>, Mat<f64>), Error> {
    let size = symmetric.nrows();
    let (mut values, mut vectors) = (Diag::zeros(size), Mat::zeros(size, size));
    let scratch = self_adjoint_evd_scratch::<f64>(
        size,
        ComputeEigenvectors::Yes,
        Par::Seq,
        Default::default(),
    );
    self_adjoint_evd(
        symmetric.as_ref(),
        values.as_mut(),
        Some(vectors.as_mut()),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .map_err(|_| Error::NoConvergence)?;
    Ok((values, vectors))
}

/// With its largest weight positive. Of weights that only rounding tells apart, the first counts.
fn signed(axis: &[f64]) -> impl Iterator<Item = f32> {
    let largest = axis.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
    let leader = axis.iter().find(|weight| weight.abs() >= largest - NOISE_AT_ONE);
    let sign = leader.map_or(1.0, |weight| weight.signum());
    axis.iter().map(move |w| if w.abs() > NOISE_AT_ZERO { (w * sign) as f32 } else { 0.0 })
}
