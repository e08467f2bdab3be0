//! What every classifier learns from, and what it can do once fitted.

use crate::{Error, Matrix};

/// More than any label column has, and few enough for a class to fit in a byte.
pub const MOST_CLASSES: usize = 256;

/// Training rows with their classes, which are numbered from 0. A class may have no rows.
#[derive(Clone, Copy, Debug)]
pub struct Labelled<'a> {
    pub(crate) rows: &'a Matrix,
    pub(crate) classes: &'a [u32],
    pub(crate) class_count: usize,
}

impl<'a> Labelled<'a> {
    /// Checks that there are rows, and that each has a class below `class_count`.
    pub fn new(rows: &'a Matrix, classes: &'a [u32], class_count: usize) -> Result<Self, Error> {
        crate::error::check_range("classes", class_count, 1, MOST_CLASSES)?;
        if rows.rows() == 0 {
            return Err(Error::NoRows);
        }
        if classes.len() != rows.rows() {
            return Err(Error::BadLabels("each row needs exactly one class"));
        }
        if classes.iter().any(|&class| class as usize >= class_count) {
            return Err(Error::BadLabels("a class is out of range"));
        }
        Ok(Self { rows, classes, class_count })
    }

    /// The rows.
    pub fn rows(&self) -> &'a Matrix {
        self.rows
    }

    /// Each row's class.
    pub fn classes(&self) -> &'a [u32] {
        self.classes
    }

    /// How many rows each class has.
    pub fn class_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.class_count];
        self.classes.iter().for_each(|&class| sizes[class as usize] += 1);
        sizes
    }
}

/// A fitted classifier. What it says of a row never depends on the other rows of the batch.
pub trait Classifier: Sync {
    /// The width of the training rows.
    fn columns(&self) -> usize;

    /// As given for training.
    fn class_count(&self) -> usize;

    /// For each row, a finite share for each class. They add up to 1, and the largest is the
    /// prediction. A class without training rows gets 0.
    fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error>;

    /// For each row, how much each column speaks for the class given for that row (positive) or
    /// against it (negative), compared with an average training row. The unit is the model's own.
    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error>;
}

/// The class with the largest share; the first, where several tie.
pub fn likeliest(shares: &[f32]) -> u32 {
    let best = (0..shares.len()).rev().max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
    best.unwrap_or(0) as u32
}

/// The check that opens [`Classifier::contributions`].
pub fn check_questions(
    model: &impl Classifier,
    rows: &Matrix,
    classes: &[u32],
) -> Result<(), Error> {
    crate::error::check_columns(model.columns(), rows.columns())?;
    if rows.rows() == 0 && classes.is_empty() {
        return Ok(());
    }
    Labelled::new(rows, classes, model.class_count()).map(drop)
}
