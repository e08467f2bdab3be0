//! Detectors that judge a row by its nearest training rows.

mod knn;
mod lof;

use crate::error::{check_columns, check_range, require};
use crate::{Error, Matrix, Neighbour, Neighbours, splits};
pub use knn::{Knn, KnnDistance, KnnParams};
pub use lof::{Lof, LofParams};

// These stop a mistyped setting from exhausting memory or time.
const MOST_NEIGHBOURS: usize = 1_000;
const MOST_ROWS: usize = 10_000_000;
const DEFAULT_MAX_ROWS: usize = 50_000;
/// Bounds the memory that the lists of neighbours take.
const ROWS_PER_SEARCH: usize = 8_192;

fn check_sizes(neighbours: usize, max_rows: usize) -> Result<(), Error> {
    check_range("neighbours", neighbours, 1, MOST_NEIGHBOURS)?;
    check_range("max_rows", max_rows, neighbours + 1, MOST_ROWS)
}

fn check_stored_count(neighbours: usize) -> Result<(), Error> {
    require((1..=MOST_NEIGHBOURS).contains(&neighbours), "its number of neighbours is out of range")
}

/// The value with 0 for a gap, and for -0, so that equal rows have equal bits.
pub(crate) fn filled(value: f32) -> f32 {
    if value.is_finite() { value + 0.0 } else { 0.0 }
}

/// At most `max_rows` of the training rows, with each value put through `prepare`.
pub(crate) fn sample(
    training: &Matrix,
    max_rows: usize,
    seed: u64,
    prepare: impl Fn(f32) -> f32,
) -> Result<Matrix, Error> {
    if training.rows() == 0 {
        return Err(Error::NoRows);
    }
    let rows = splits::sample(training.rows(), max_rows, seed);
    let mut values = Vec::with_capacity(rows.len() * training.columns());
    for row in rows {
        values.extend(training.row(row).iter().map(|&value| prepare(value)));
    }
    Matrix::new(training.columns(), values)
}

/// The neighbours of some rows, none of which is its own.
struct Others {
    /// How many each row has.
    count: usize,
    found: Vec<Neighbour>,
}

impl Others {
    /// A row that equals a held one leaves one such copy out, unless no other row is held.
    fn find(held: &Neighbours, rows: &Matrix, count: usize) -> Result<Self, Error> {
        let searched = (count + 1).min(held.reference().rows());
        let count = (searched - 1).max(1);
        let mut found = held.nearest(rows, searched)?;
        for row in 0..rows.rows() {
            let is_held = found[row * searched].distance == 0.0;
            let first = row * searched + usize::from(is_held && searched > count);
            found.copy_within(first..first + count, row * count);
        }
        found.truncate(rows.rows() * count);
        Ok(Self { count, found })
    }

    fn of_each_row(&self) -> impl Iterator<Item = &[Neighbour]> {
        self.found.chunks_exact(self.count)
    }
}

/// Joins what `work` makes of each batch of rows.
fn in_batches<T>(
    held: &Neighbours,
    rows: &Matrix,
    mut work: impl FnMut(Matrix) -> Result<Vec<T>, Error>,
) -> Result<Vec<T>, Error> {
    check_columns(held.reference().columns(), rows.columns())?;
    let mut all = Vec::new();
    for batch in rows.values().chunks(ROWS_PER_SEARCH * rows.columns()) {
        all.append(&mut work(Matrix::new(rows.columns(), batch.to_vec())?)?);
    }
    Ok(all)
}

/// Shares a total for each row among the columns, as they share its distance from `count`
/// neighbours. `total` is given the row's index and its neighbours.
pub(crate) fn share_out(
    held: &Neighbours,
    rows: &Matrix,
    count: usize,
    total: impl Fn(usize, &[Neighbour]) -> f64,
) -> Result<Matrix, Error> {
    let mut row = 0;
    let shares = in_batches(held, rows, |batch| {
        let others = Others::find(held, &batch, count)?;
        let distances = held.contributions(&batch, &others.found)?;
        let mut shares = Vec::with_capacity(distances.values().len());
        for (parts, own) in distances.iter_rows().zip(others.of_each_row()) {
            let whole = mean_distance(own);
            let factor = if whole > 0.0 { total(row, own) / whole } else { 0.0 };
            let scaled = parts.iter().map(|&part| f64::from(part) * factor);
            shares.extend(scaled.map(|share| (share as f32).min(f32::MAX)));
            row += 1;
        }
        Ok(shares)
    })?;
    Matrix::new(rows.columns(), shares)
}

fn mean(neighbours: &[Neighbour], value: impl Fn(&Neighbour) -> f64) -> f64 {
    neighbours.iter().map(value).sum::<f64>() / neighbours.len() as f64
}

fn mean_distance(neighbours: &[Neighbour]) -> f64 {
    mean(neighbours, |neighbour| neighbour.distance.into())
}
