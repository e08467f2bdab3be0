//! The settings of the one-class SVM, and its fitting.

use serde::{Deserialize, Serialize};

use super::{Machine, Ocsvm, bounded};
use crate::error::check_range;
use crate::proximity::sample;
use crate::svm::solver::{Weight, solve};
use crate::{Error, Matrix, Neighbours, Standardiser};

/// The settings of [`Ocsvm`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OcsvmParams {
    /// About the share of training rows that lie outside the boundary, and so become support
    /// vectors, from 0.0001 to 0.9999. The default is 0.5.
    pub nu: f64,
    /// How quickly the kernel falls with the squared distance, from 1e-9 to 1e6. The default,
    /// `None`, is 1 over the number of columns.
    pub gamma: Option<f64>,
    /// The most rows to learn from, from 2 to 10,000,000. Of more, a random sample is taken. Fitting
    /// time grows with its square, and scoring time with it. The default is 20,000.
    pub max_rows: usize,
    /// Decides that sample. The default is 0.
    pub seed: u64,
}

impl Default for OcsvmParams {
    fn default() -> Self {
        Self { nu: 0.5, gamma: None, max_rows: 20_000, seed: 0 }
    }
}

impl OcsvmParams {
    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("nu", self.nu, 0.0001, 0.9999)?;
        self.gamma.map_or(Ok(()), |gamma| check_range("gamma", gamma, 1e-9, 1e6))?;
        check_range("max_rows", self.max_rows, 2, 10_000_000)
    }

    /// Finds the boundary around the training rows.
    pub fn fit(&self, training: &Matrix) -> Result<Ocsvm, Error> {
        self.validate()?;
        let rows = sample(training, self.max_rows, self.seed, bounded)?;
        let gamma = self.gamma.unwrap_or(1.0 / rows.columns() as f64) as f32;
        // Equal rows make one point, which may take the weight of them all.
        let sets = outermost_first(&rows);
        let points: Vec<_> = sets.iter().map(|set| rows.row(set[0] as usize)).collect();
        let mut left = self.nu * rows.rows() as f64;
        let start = |set: &Vec<u32>| {
            let most = set.len() as f64;
            let value = left.min(most);
            left -= value;
            Weight { value, least: 0.0, most }
        };
        let mut weights: Vec<_> = sets.iter().map(start).collect();
        let intercept = solve(gamma, &points, &vec![0.0; points.len()], &mut weights);

        let terms = sets.iter().zip(weights).map(|(set, w)| (set[0] as usize, w.value as f32));
        let (support, weights): (Vec<_>, _) = terms.filter(|&(_, weight)| weight > 0.0).unzip();
        let vectors = Neighbours::new(rows.select(&support))?;
        Ok(Ocsvm(Machine { gamma, boundary: -intercept, vectors, weights }))
    }
}

/// The sets of equal rows, by falling distance from the mean. Most of the weight ends on the outer
/// ones, so starting it there leaves the solver little to move.
fn outermost_first(rows: &Matrix) -> Vec<Vec<u32>> {
    let means: Vec<f64> = Standardiser::fit(rows).moments().map(|(mean, _)| mean).collect();
    let mut sets = rows.equal_rows(|_| 0);
    sets.sort_by_cached_key(|set| {
        let values = rows.row(set[0] as usize).iter().zip(&means);
        let square: f64 = values.map(|(&value, mean)| (f64::from(value) - mean).powi(2)).sum();
        std::cmp::Reverse(square.to_bits())
    });
    sets
}
