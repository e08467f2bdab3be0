//! The settings, and where the components start from.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::alternation::{Fit, alternate, squares, sum_over_shards};
use super::{MOST_COMPONENTS, Nmf, Parts, check_values};
use crate::error::check_range;
use crate::product::{Strided, add_product};
use crate::{Error, Matrix, splits};

/// Of a column's square, rounding leaves about this share unexplained by its own copy.
const NOISE: f64 = 1e-4;
/// Starts end in different local minima, so a large table tries several on a sample. A trial is
/// made for every so many rows, which keeps their cost that of about 20 iterations.
const ROWS_PER_TRIAL: usize = 12_000;
const MOST_TRIALS: usize = 12;
const TRIAL_ROWS: usize = 3000;
const TRIAL_ITERATIONS: usize = 80;
/// A random start must lower the error by this much, since the columns are easier to read.
const WORTH_MIXING: f64 = 0.002;

/// The settings of [`Nmf`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NmfParams {
    /// From 1 to 256; the default is 16. There are no more than the rows have independent columns.
    pub components: usize,
    /// The most, from 1 to 100,000. The default is 200.
    pub iterations: usize,
    /// It stops once ten iterations lower [`Nmf::error`] by less. The default is 0.0001.
    pub tolerance: f64,
    /// Decides the starts that a large table tries. The default is 0.
    pub seed: u64,
}

impl Default for NmfParams {
    fn default() -> Self {
        Self { components: 16, iterations: 200, tolerance: 1e-4, seed: 0 }
    }
}

impl NmfParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("nmf_components", self.components, 1, MOST_COMPONENTS)?;
        check_range("iterations", self.iterations, 1, 100_000)?;
        check_range("tolerance", self.tolerance, 0.0, 1.0)
    }

    /// Factorises `rows`, whose values must be from 0 to 1e9.
    pub fn fit(&self, rows: &Matrix) -> Result<Nmf, Error> {
        self.validate()?;
        check_values(rows)?;
        if rows.rows() == 0 {
            return Err(Error::NoRows);
        }
        let fit = alternate(rows, self.start(rows), self.iterations, self.tolerance);
        let (axes, Fit { error, iterations, .. }) = (fit.tidied(), fit);
        Ok(Nmf(Parts {
            columns: rows.columns(),
            axes,
            error,
            iterations,
            basis: Default::default(),
        }))
    }

    fn start(&self, rows: &Matrix) -> Vec<f32> {
        let unit = |anchor: usize| (0..rows.columns()).map(move |it| f32::from(it == anchor));
        let first: Vec<f32> = anchors(rows, self.components).into_iter().flat_map(unit).collect();
        let sample = rows.select(&splits::sample(rows.rows(), TRIAL_ROWS, self.seed));
        let trial = |index: usize| {
            let mut random = Pcg64::seed_from_u64(self.seed ^ index as u64);
            let axes = first.iter().map(|&it| if index == 0 { it } else { random.random() });
            let fit = alternate(&sample, axes.collect(), TRIAL_ITERATIONS, self.tolerance);
            (fit.error + if index == 0 { 0.0 } else { WORTH_MIXING }, fit.axes)
        };
        let trials = (rows.rows() / ROWS_PER_TRIAL).min(MOST_TRIALS);
        let ends: Vec<_> = (0..trials).into_par_iter().map(trial).collect();
        ends.into_iter().min_by(|one, other| one.0.total_cmp(&other.0)).map_or(first, |it| it.1)
    }
}

/// The columns of the first start: each is the one that those before it explain least.
/// This is a Cholesky factorisation with pivots, of the columns' dot products.
fn anchors(rows: &Matrix, most: usize) -> Vec<usize> {
    let (columns, squares) = (rows.columns(), squares(rows));
    let (mut left, mut anchors, mut factors) = (squares.clone(), vec![], Vec::<Vec<f64>>::new());
    while anchors.len() < most {
        let open = (0..columns).rev().filter(|&column| left[column] > NOISE * squares[column]);
        let Some(anchor) = open.max_by(|&a, &b| left[a].total_cmp(&left[b])) else { break };
        let mut factor = sum_over_shards(rows, |values, sums| {
            add_product(
                Strided::windows(&values[anchor..], 1, columns).transposed(),
                values,
                columns,
                sums,
            );
        });
        let length = left[anchor].sqrt();
        for (column, value) in factor.iter_mut().enumerate() {
            let known: f64 = factors.iter().map(|earlier| earlier[anchor] * earlier[column]).sum();
            *value = (*value - known) / length;
            left[column] -= *value * *value;
        }
        left[anchor] = 0.0;
        anchors.push(anchor);
        factors.push(factor);
    }
    if anchors.is_empty() { vec![0] } else { anchors }
}
