//! Shares a row's distance from its neighbours among the columns.

use rayon::prelude::*;

use super::{Neighbour, Neighbours};
use crate::error::{check_columns, check_parameter};
use crate::{Error, Matrix};

impl Neighbours {
    /// Each row's mean distance from its neighbours, shared among the columns by their squared
    /// differences. `found` has equally many for each row, as [`nearest`](Self::nearest) gives
    /// them. A gap's share is left out.
    pub fn contributions(&self, rows: &Matrix, found: &[Neighbour]) -> Result<Matrix, Error> {
        let columns = self.reference.columns();
        check_columns(columns, rows.columns())?;
        let is_even = found.len().is_multiple_of(rows.rows());
        check_parameter("neighbours", found.len(), is_even, "equally many for each row")?;
        let mut shares = vec![0.0; rows.values().len()];
        if !found.is_empty() {
            let each = found.par_chunks(found.len() / rows.rows());
            (rows.values().par_chunks(columns).zip(each).zip(shares.par_chunks_mut(columns)))
                .for_each(|((row, found), shares)| self.share(row, found, shares));
        }
        Matrix::new(columns, shares)
    }

    fn share(&self, row: &[f32], found: &[Neighbour], shares: &mut [f32]) {
        // In single precision, the squares of large values would overflow.
        let mut sums = vec![0.0; row.len()];
        for neighbour in found.iter().filter(|neighbour| neighbour.distance > 0.0) {
            let other = self.reference.row(neighbour.row as usize);
            let weight = 1.0 / (f64::from(neighbour.distance) * found.len() as f64);
            for ((sum, &value), &other) in sums.iter_mut().zip(row).zip(other) {
                *sum += (f64::from(value) - f64::from(other)).powi(2) * weight;
            }
        }
        for ((share, sum), value) in shares.iter_mut().zip(sums).zip(row) {
            *share = if value.is_finite() { (sum as f32).min(f32::MAX) } else { 0.0 };
        }
    }
}
