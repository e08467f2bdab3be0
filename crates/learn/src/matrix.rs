//! The input of every model.

use std::ops::Range;
use std::slice::ChunksExact;

use rayon::prelude::*;

use crate::Error;
use crate::lanes::LANES;

const LEAST_ROWS_PER_TASK: usize = 64;
/// Enough to repay a thread's setting up of its buffers.
const LEAST_BLOCKS_PER_TASK: usize = 2;

/// A dense table of numbers, stored row by row. NaN and the infinities mean "missing".
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    columns: usize,
    values: Vec<f32>,
}

impl Matrix {
    /// Cuts `values` into rows of `columns` each. There may be no rows.
    pub fn new(columns: usize, values: Vec<f32>) -> Result<Self, Error> {
        if columns == 0 {
            return Err(Error::NoColumns);
        }
        if !values.len().is_multiple_of(columns) {
            let values = values.len();
            return Err(Error::PartialRow { values, columns });
        }
        Ok(Self { columns, values })
    }

    /// The columns of each in turn, for as many rows as all have.
    pub fn beside(parts: &[&Self]) -> Result<Self, Error> {
        let columns = parts.iter().map(|part| part.columns).sum();
        let rows = parts.iter().map(|part| part.rows()).min().unwrap_or(0);
        let mut values = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            parts.iter().for_each(|part| values.extend_from_slice(part.row(row)));
        }
        Self::new(columns, values)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The number of columns, which is at least 1.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The row at `index`. Past the last row it is empty, which every model refuses.
    pub fn row(&self, index: usize) -> &[f32] {
        self.iter_rows().nth(index).unwrap_or_default()
    }

    /// Each row in turn.
    pub fn iter_rows(&self) -> ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns)
    }

    /// All values, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The same, without a copy.
    pub fn into_values(self) -> Vec<f32> {
        self.values
    }

    /// A copy of these rows, in this order. Indices past the last row are left out.
    pub fn select(&self, rows: &[usize]) -> Self {
        let mut values = Vec::with_capacity(rows.len() * self.columns);
        rows.iter().for_each(|&row| values.extend_from_slice(self.row(row)));
        Self { columns: self.columns, values }
    }

    /// A copy of these columns, in this order. Indices past the last column give gaps.
    pub fn select_columns(&self, columns: &[usize]) -> Result<Self, Error> {
        self.map_rows(columns.len(), |row, out| {
            for (out, &column) in out.iter_mut().zip(columns) {
                *out = row.get(column).copied().unwrap_or(f32::NAN);
            }
        })
    }

    /// A copy of these neighbouring columns. Those past the last are left out.
    pub fn narrow(&self, columns: Range<usize>) -> Result<Self, Error> {
        let columns = columns.start..columns.end.min(self.columns);
        self.map_rows(columns.len(), |row, out| out.copy_from_slice(&row[columns.clone()]))
    }

    /// A matrix of `columns` columns, with a row for each of these. `fill` starts from zeros, and
    /// runs on all threads.
    pub fn map_rows(
        &self,
        columns: usize,
        fill: impl Fn(&[f32], &mut [f32]) + Sync,
    ) -> Result<Self, Error> {
        let mut mapped = Self::new(columns, vec![0.0; self.rows() * columns])?;
        (self.values.par_chunks(self.columns).zip(mapped.values.par_chunks_mut(columns)))
            .with_min_len(LEAST_ROWS_PER_TASK)
            .for_each(|(row, out)| fill(row, out));
        Ok(mapped)
    }

    /// Rewrites each row in place, on all threads.
    pub fn update_rows(&mut self, update: impl Fn(&mut [f32]) + Sync) {
        self.values
            .par_chunks_mut(self.columns)
            .with_min_len(LEAST_ROWS_PER_TASK)
            .for_each(&update);
    }

    /// A score for each row, on all threads. `fill` is given buffers that it may use as it likes,
    /// the values of up to [`LANES`] rows, and a zero for each of those rows.
    pub(crate) fn score_blocks<Buffers>(
        &self,
        buffers: impl Fn() -> Buffers + Sync,
        fill: impl Fn(&mut Buffers, &[f32], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let mut scores = vec![0.0; self.rows()];
        (self.values().par_chunks(LANES * self.columns()).zip(scores.par_chunks_mut(LANES)))
            .with_min_len(LEAST_BLOCKS_PER_TASK)
            .for_each_init(&buffers, |buffers, (values, scores)| fill(buffers, values, scores));
        scores
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_cut_into_rows() {
        let matrix = Matrix::new(2, vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
        assert_eq!((matrix.rows(), matrix.columns()), (3, 2));
        assert_eq!(matrix.row(1), [3.0, 4.0]);
        assert!(matrix.row(3).is_empty());
        assert!(matrix.row(usize::MAX).is_empty());
    }

    #[test]
    fn impossible_shapes_are_refused() {
        assert_eq!(Matrix::new(0, vec![]).unwrap_err(), Error::NoColumns);
        assert_eq!(
            Matrix::new(2, vec![0.0; 3]).unwrap_err().to_string(),
            "3 values do not fill whole rows of 2 columns"
        );
    }
}
