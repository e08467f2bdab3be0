//! Principal component analysis of standardised columns.

mod fit;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{check_columns, deserialize_checked, require};
use crate::simd::vectorised;
use crate::{Error, Matrix, Standardiser, credit};
pub use fit::PcaParams;
pub(crate) use fit::{correlations, eigen};

const ROWS_PER_TASK: usize = 256;

/// Sums run in this many parts on every processor, so that all round alike.
const LANES: usize = 8;

/// The directions in which standardised rows vary most: the leading eigenvectors of the correlation
/// matrix. A gap counts as its column's mean. Each component's largest weight is positive.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Pca(Parts);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts {
    standardiser: Standardiser,
    /// Of each standardised column: 1, but less where there were gaps, and 0 if it is constant.
    variances: Vec<f64>,
    eigenvalues: Vec<f64>,
    /// A unit vector for each kept component, one after another.
    axes: Vec<f32>,
}

impl Pca {
    /// The width of the training rows.
    pub fn columns(&self) -> usize {
        self.0.standardiser.columns()
    }

    /// How many components are kept, which is at least 1.
    pub fn components(&self) -> usize {
        self.axes().len()
    }

    /// The variance of every component, kept or not, from the largest down: one for each column.
    pub fn eigenvalues(&self) -> &[f64] {
        &self.0.eigenvalues
    }

    /// Each eigenvalue's share of their sum. All are 0 if no column varies.
    pub fn shares(&self) -> Vec<f64> {
        let total = self.eigenvalues().iter().sum::<f64>().max(f64::MIN_POSITIVE);
        self.eigenvalues().iter().map(|eigenvalue| eigenvalue / total).collect()
    }

    /// The correlation of each column with a kept component, counted from 0. A constant column has
    /// 0. Past the last kept component the list is empty.
    pub fn loadings(&self, component: usize) -> Vec<f64> {
        let loading = |(&weight, &variance): (&f32, &f64)| {
            let ratio = self.eigenvalues()[component] / variance;
            if ratio.is_finite() {
                (f64::from(weight) * ratio.sqrt()).clamp(-1.0, 1.0)
            } else {
                0.0
            }
        };
        let axis = self.axes().nth(component).unwrap_or_default();
        axis.iter().zip(&self.0.variances).map(loading).collect()
    }

    /// The kept components of each row.
    pub fn transform(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        let (columns, components) = (self.columns(), self.components());
        let mut scores = vec![0.0; rows.rows() * components];
        let tasks = rows.values().par_chunks(ROWS_PER_TASK * columns);
        tasks.zip(scores.par_chunks_mut(ROWS_PER_TASK * components)).for_each(|(rows, scores)| {
            vectorised(
                #[inline(always)]
                || self.project(rows, scores),
            );
        });
        Matrix::new(components, scores)
    }

    /// Shares what each component contributes to a verdict among the columns that moved it.
    pub fn pass_to_columns(&self, rows: &Matrix, of_components: &Matrix) -> Result<Matrix, Error> {
        let standardised = self.standardiser().apply(rows)?;
        let mut credits = vec![0.0; rows.values().len()];
        credits.par_chunks_mut(rows.columns()).enumerate().for_each(|(index, credits)| {
            let mut terms = Vec::new();
            for (axis, &contribution) in self.axes().zip(of_components.row(index)) {
                terms.clear();
                terms.extend(axis.iter().zip(standardised.row(index)).map(|(w, value)| w * value));
                credit::add(contribution, axis, &terms, credits);
            }
        });
        Matrix::new(rows.columns(), credits)
    }

    #[inline(always)]
    fn project(&self, rows: &[f32], scores: &mut [f32]) {
        let mut standardised = vec![0.0; self.columns()];
        let scores = scores.chunks_exact_mut(self.components());
        for (row, scores) in rows.chunks_exact(self.columns()).zip(scores) {
            self.standardiser().apply_to(row, &mut standardised);
            for (score, axis) in scores.iter_mut().zip(self.axes()) {
                *score = dot(axis, &standardised);
            }
        }
    }

    pub(crate) fn standardiser(&self) -> &Standardiser {
        &self.0.standardiser
    }

    /// The weights of each kept component.
    pub(crate) fn axes(&self) -> std::slice::ChunksExact<'_, f32> {
        self.0.axes.chunks_exact(self.columns())
    }
}

#[inline(always)]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// In double precision.
#[inline]
pub(crate) fn wide_dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        require(self.is_sound(), "the principal components do not fit together")
    }

    fn is_sound(&self) -> bool {
        let columns = self.standardiser.columns();
        let is_variance = |value: &f64| (0.0..=f64::from(f32::MAX)).contains(value);
        [self.variances.len(), self.eigenvalues.len()] == [columns; 2]
            && self.axes.len().is_multiple_of(columns)
            && (1..=columns.saturating_mul(columns)).contains(&self.axes.len())
            && self.standardiser.is_sound()
            && self.variances.iter().chain(&self.eigenvalues).all(is_variance)
            && self.axes.chunks(columns).all(|axis| (dot(axis, axis) - 1.0).abs() < 0.01)
    }
}

deserialize_checked!(Pca, Parts);
