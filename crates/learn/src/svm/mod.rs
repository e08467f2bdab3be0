//! A support-vector machine with a radial kernel.

mod attribution;
mod fit;
pub(crate) mod kernel;
mod machines;
mod params;
mod smo;
pub(crate) mod solver;

use serde::Serialize;

use crate::classifier::check_questions;
use crate::error::deserialize_checked;
use crate::simd::simd;
use crate::{Classifier, Error, Matrix};
use machines::Machines;
pub use params::SvmParams;

/// A support-vector machine with a radial (RBF) kernel for each pair of classes, on standardised
/// columns, like scikit-learn's `SVC`. A gap counts as the column's mean.
///
/// The prediction is the class that wins most of its pairs. A tie goes to the highest sum of
/// decision values, as with `break_ties=True`. The shares rank rows and classes, but are not
/// calibrated: they are in proportion to m + √(1 + m²), where m is the class's lowest decision
/// value against any other. The prediction's share is raised to the top if it is not there.
///
/// Contributions are the integrated gradients (Sundararajan et al., 2017) of the class's mean
/// decision value, from the mean row. They add up to that value's change.
///
/// **The model holds training rows**, its support vectors, so guard it as you would the data.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Svm(Machines);

deserialize_checked!(Svm, Machines);

impl Svm {
    /// How many rows it learnt from: all of them, or [`max_rows`](SvmParams::max_rows).
    pub fn training_rows(&self) -> usize {
        self.0.training_rows
    }

    /// How many training rows it holds.
    pub fn support_vectors(&self) -> usize {
        self.0.vectors.len() / self.columns()
    }
}

impl Classifier for Svm {
    fn columns(&self) -> usize {
        self.0.schema.columns()
    }

    fn class_count(&self) -> usize {
        self.0.schema.class_count
    }

    fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let machines = &self.0;
        machines.schema.shares(rows, 0.0, |block, kernels, shares| {
            simd!(machines.vote(block, kernels, shares));
        })
    }

    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        check_questions(self, rows, classes)?;
        attribution::contributions(&self.0, rows, classes)
    }
}
