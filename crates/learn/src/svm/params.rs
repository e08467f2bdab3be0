//! The settings of the kernel SVM, and their limits.

use serde::{Deserialize, Serialize};

use crate::error::check_range;
use crate::schema::check_cost;
use crate::{Error, MOST_CLASSES};

/// The settings of [`Svm`](crate::Svm).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SvmParams {
    /// The cost of training errors against that of a narrow margin, from 1e-6 to 1e6. Fitting slows
    /// as it grows, and at the top may reach its limit of steps before the optimum. The default is 1.
    pub c: f64,
    /// How quickly the kernel falls with the squared distance between standardised rows, from 1e-9
    /// to 1e6. The default, `None`, is scikit-learn's "scale": about 1 over the number of columns
    /// that vary.
    pub gamma: Option<f64>,
    /// The most rows to learn from, from 256 to 10,000,000. Time grows with its square. Of more
    /// rows a random sample is taken, where each class is sure of an equal part of one quarter, so
    /// that rare ones stay whole. The default is 100,000.
    pub max_rows: usize,
    /// Decides that sample. The default is 0.
    pub seed: u64,
}

impl Default for SvmParams {
    fn default() -> Self {
        Self { c: 1.0, gamma: None, max_rows: 100_000, seed: 0 }
    }
}

impl SvmParams {
    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        check_cost(self.c)?;
        self.gamma.map_or(Ok(()), |gamma| check_range("gamma", gamma, 1e-9, 1e6))?;
        check_range("max_rows", self.max_rows, MOST_CLASSES, 10_000_000)
    }
}
