//! The training rows, weighted, and rid of all that could not change a tree.

use std::collections::HashMap;

use super::trees::narrowed;
use crate::{Error, Labelled, Matrix};

const BAD_WEIGHTS: Error =
    Error::BadLabels("each row needs a finite weight of 0 or more, and some row more than 0");

pub(super) struct Lesson {
    /// The classes that have weight, in rising order.
    pub learned: Vec<u32>,
    /// The weight of the lightest of those, where an average row weighs 1.
    pub lightest: f64,
    /// The columns that vary and do not repeat an earlier one. It is the first if none varies.
    pub used: Vec<u32>,
    /// Distinct rows of those columns, with NaN for gaps.
    pub values: Vec<f32>,
    /// Each of these rows' place in `learned`.
    pub labels: Vec<usize>,
    /// The weight of each with all its copies.
    pub weights: Vec<f32>,
}

impl Lesson {
    pub fn new(data: &Labelled, weights: &[f32], balance: f64) -> Result<Self, Error> {
        let weights = balanced(data, weights, balance)?;
        let mut class_weights = vec![0.0; data.class_count];
        let (mut rows, mut merged) = (Vec::new(), Vec::new());
        for copies in data.rows.equal_rows(|row| data.classes[row]) {
            let weight = copies.iter().map(|&row| weights[row as usize]).sum::<f64>() as f32;
            if weight > 0.0 {
                class_weights[data.classes[copies[0] as usize] as usize] += f64::from(weight);
                rows.push(copies[0] as usize);
                merged.push(weight);
            }
        }
        let classes = 0..data.class_count as u32;
        let learned: Vec<u32> = classes.filter(|&at| class_weights[at as usize] > 0.0).collect();
        let place = |&row: &usize| learned.partition_point(|&class| class < data.classes[row]);
        let used = telling_columns(data.rows, &rows);
        Ok(Self {
            lightest: class_weights.into_iter().filter(|&sum| sum > 0.0).fold(f64::MAX, f64::min),
            values: narrowed(rows.iter().map(|&row| data.rows.row(row)), &used),
            labels: rows.iter().map(place).collect(),
            weights: merged,
            learned,
            used,
        })
    }
}

/// The weights times their class's size to the power of `-balance`, scaled to a mean of 1.
fn balanced(data: &Labelled, weights: &[f32], balance: f64) -> Result<Vec<f64>, Error> {
    if weights.len() != data.classes.len()
        || !weights.iter().all(|weight| (0.0..=f32::MAX).contains(weight))
        || weights.iter().all(|&weight| weight == 0.0)
    {
        return Err(BAD_WEIGHTS);
    }
    let sizes = data.class_sizes();
    let factors: Vec<f64> = sizes.iter().map(|&size| (size as f64).powf(-balance)).collect();
    let products = (weights.iter().zip(data.classes))
        .map(|(&weight, &class)| f64::from(weight) * factors[class as usize]);
    let mean = products.clone().sum::<f64>() / weights.len() as f64;
    Ok(products.map(|weight| weight / mean).collect())
}

/// The columns that vary among these rows and are not copies of earlier ones.
fn telling_columns(matrix: &Matrix, rows: &[usize]) -> Vec<u32> {
    let bits = |column: usize| rows.iter().map(move |&row| matrix.row(row)[column].to_bits());
    // Only columns with the same digest need comparing in full.
    let mut digests = vec![0_u32; matrix.columns()];
    for &row in rows {
        for (digest, value) in digests.iter_mut().zip(matrix.row(row)) {
            *digest = (digest.rotate_left(13) ^ value.to_bits()).wrapping_mul(0x9E37_79B9);
        }
    }
    let mut first_with = HashMap::new();
    let mut is_telling = |column: usize| {
        let first = *first_with.entry(digests[column]).or_insert(column);
        let top = bits(column).next();
        (first == column || bits(column).ne(bits(first))) && bits(column).any(|at| Some(at) != top)
    };
    let used: Vec<u32> =
        (0..matrix.columns() as u32).filter(|&at| is_telling(at as usize)).collect();
    if used.is_empty() { vec![0] } else { used }
}
