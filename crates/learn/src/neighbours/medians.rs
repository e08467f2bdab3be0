//! The middle of each column, which in flags and counts is the value that most rows have.

use crate::Matrix;

/// How many rows are looked at.
const SAMPLE: usize = 31;

#[derive(Clone, Debug)]
pub(super) struct Medians {
    pub values: Vec<f32>,
    /// In how many columns a row differs from them, on average.
    pub unusual: usize,
}

impl Medians {
    /// Estimated from some of these `rows`.
    pub fn of(reference: &Matrix, rows: &[u32]) -> Self {
        let sample = rows.iter().step_by(rows.len().div_ceil(SAMPLE));
        let sample: Vec<_> = sample.map(|&row| reference.row(row as usize)).collect();
        let mut differences = 0;
        let median = |column: usize| {
            let mut values: Vec<f32> = sample.iter().map(|row| row[column]).collect();
            let median = *values.select_nth_unstable_by(sample.len() / 2, f32::total_cmp).1;
            differences += values.iter().filter(|&&value| value != median).count();
            median
        };
        let values = (0..reference.columns()).map(median).collect();
        Self { values, unusual: differences / sample.len() }
    }
}
