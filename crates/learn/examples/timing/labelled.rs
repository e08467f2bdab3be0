//! Rows with classes, as the benchmarks write them: `.rows` holds `f32` values row after row, and
//! `.classes` a `u32` for each row.

use std::path::Path;

use flowsift_learn::{Error, Matrix};

use crate::timing::{Outcome, words};

pub fn read(stem: &Path) -> Outcome<(Matrix, Vec<u32>)> {
    let [values, classes] = ["rows", "classes"].map(|ending| words(&stem.with_extension(ending)));
    let (values, classes) = (values?, classes?);
    let columns = values.len().checked_div(classes.len()).ok_or(Error::NoRows)?;
    Ok((Matrix::new(columns, values.into_iter().map(f32::from_bits).collect())?, classes))
}

pub fn accuracy(predicted: &[u32], truth: &[u32]) -> f64 {
    let right = predicted.iter().zip(truth).filter(|(found, wanted)| found == wanted).count();
    right as f64 / truth.len() as f64
}
