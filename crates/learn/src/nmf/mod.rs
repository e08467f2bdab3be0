//! Non-negative matrix factorisation.

mod alternation;
mod descent;
mod fit;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{check_columns, deserialize_checked, require};
use crate::lanes::LANES;
use crate::pca::dot;
use crate::{Error, Matrix, credit};
use descent::{Basis, Block};
pub use fit::NmfParams;

/// Sums of squares of such values stay finite in single precision.
const LARGEST: f32 = 1e9;
const MOST_COMPONENTS: usize = 256;

/// A few non-negative components, whose non-negative sums come near to the training rows by least
/// squares.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Nmf(Parts);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parts {
    columns: usize,
    /// A unit vector for each component, one after another.
    axes: Vec<f32>,
    error: f64,
    iterations: usize,
    #[serde(skip)]
    basis: std::sync::OnceLock<Basis>,
}

impl Nmf {
    /// The width of the training rows.
    pub fn columns(&self) -> usize {
        self.0.columns
    }

    /// What each component is made of, as a unit vector over the columns. There is at least one,
    /// and the one that holds most of the training rows is first.
    pub fn axes(&self) -> std::slice::ChunksExact<'_, f32> {
        self.0.axes.chunks_exact(self.0.columns)
    }

    /// The Frobenius norm of what it left of the training rows, over that of the rows.
    pub fn error(&self) -> f64 {
        self.0.error
    }

    /// How many it took.
    pub fn iterations(&self) -> usize {
        self.0.iterations
    }

    /// How much of each component a row has, by non-negative least squares.
    pub fn transform(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        check_values(rows)?;
        let (basis, components) = (self.basis(), self.axes().len());
        let mut all = vec![0.0; rows.rows() * components];
        let blocks = rows.values().par_chunks(LANES * self.columns());
        blocks.zip(all.par_chunks_mut(LANES * components)).for_each(|(rows, out)| {
            let amounts = basis.solve(&basis.overlaps(rows));
            out.copy_from_slice(&descent::as_rows(&amounts)[..out.len()]);
        });
        Matrix::new(components, all)
    }

    /// Adds what each component contributes to a verdict on `row` to the `credits` of the columns,
    /// by how far the component moves when a column alone takes its `usual` value.
    pub(crate) fn pass_to_columns(
        &self,
        row: &[f32],
        usual: &[f32],
        of_components: &[f32],
        credits: &mut [f32],
    ) {
        let (basis, columns) = (self.basis(), self.columns());
        let overlaps = basis.overlaps(row);
        let mut terms = vec![vec![0.0; columns]; overlaps.len()];
        // The last lane holds the row as it is.
        for first in (0..columns).step_by(LANES - 1) {
            let changed = first..columns.min(first + LANES - 1);
            let vary = |(overlap, axis): (&Block, &[f32])| {
                let mut lanes = [overlap[0]; LANES];
                for (lane, column) in lanes.iter_mut().zip(changed.clone()) {
                    *lane += axis[column] * (usual[column] - row[column]);
                }
                lanes
            };
            let varied: Vec<Block> = overlaps.iter().zip(self.axes()).map(vary).collect();
            for (terms, amounts) in terms.iter_mut().zip(basis.solve(&varied)) {
                for (term, without) in terms[changed.clone()].iter_mut().zip(amounts) {
                    *term = amounts[LANES - 1] - without;
                }
            }
        }
        for ((axis, terms), &contribution) in self.axes().zip(&terms).zip(of_components) {
            credit::add(contribution, axis, terms, credits);
        }
    }

    fn basis(&self) -> &Basis {
        self.0.basis.get_or_init(|| Basis::new(&self.0.axes, self.0.columns))
    }
}

fn check_values(rows: &Matrix) -> Result<(), Error> {
    let are_fit = |values: &[f32]| {
        values.iter().fold(true, |all, value| all & (0.0..=LARGEST).contains(value))
    };
    rows.values().par_chunks(1 << 16).all(are_fit).then_some(()).ok_or(Error::Negative)
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        let is_sound = self.columns > 0
            && self.axes.len().is_multiple_of(self.columns)
            && (1..=MOST_COMPONENTS).contains(&(self.axes.len() / self.columns))
            && self.axes.iter().all(|&weight| weight >= 0.0)
            && self.axes.chunks(self.columns).all(|axis| (dot(axis, axis) - 1.0).abs() < 0.01);
        require(is_sound, "the NMF components do not fit together")
    }
}

deserialize_checked!(Nmf, Parts);
