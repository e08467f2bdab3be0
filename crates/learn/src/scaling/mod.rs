//! Brings numbers of any unit and categories to one scale, for the outlier detectors.

mod curve;
mod levels;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{check_columns, deserialize_checked, require};
use crate::scale::Scaler;
use crate::{Error, Matrix, splits};
use curve::Curve;
use levels::Levels;

/// Plenty for a column's quantiles.
const MOST_SAMPLED: usize = 20_000;

/// How far out something lies that this share of the rows has. It makes rare categories and the
/// tails of numbers comparable: 3.5 for one row in a hundred, and 7 for one in ten thousand.
fn remoteness(share: f64) -> f64 {
    -0.75 * share.ln()
}

/// What is done to numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    /// They keep their units.
    None,
    /// A mean of 0 and a variance of 1.
    Standard,
    /// About as `Standard`, but a wild value does not set the scale, a long tail is drawn in, and
    /// what lies beyond a short tail is pushed out. Order is kept.
    Robust,
}

/// How a detector takes categories.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Categories {
    /// As they come.
    Codes,
    /// A column for each common one, and one for the rest. The rarer it is, the further out it lies.
    Columns,
}

/// A fitted scaling. A gap stays a gap.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Scaling(Parts);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts {
    columns: Vec<Column>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Column {
    Kept,
    Standard(Scaler),
    Curve(Curve),
    Levels(Levels),
}

impl Column {
    fn width(&self) -> usize {
        if let Self::Levels(levels) = self { levels.width() } else { 1 }
    }

    #[inline]
    fn apply(&self, value: f32, cells: &mut [f32]) {
        match self {
            _ if !value.is_finite() => cells.fill(f32::NAN),
            Self::Kept => cells[0] = value,
            Self::Standard(scaler) => cells[0] = scaler.apply(value).unwrap_or_default(),
            Self::Curve(curve) => cells[0] = curve.apply(value),
            Self::Levels(levels) => levels.apply(value, cells),
        }
    }
}

impl Scaling {
    /// Where a column `is_category`, it holds whole codes from 0 to 65,535.
    pub fn fit(
        training: &Matrix,
        is_category: &[bool],
        scale: Scale,
        categories: Categories,
    ) -> Result<Self, Error> {
        check_columns(training.columns(), is_category.len())?;
        let sample = splits::sample(training.rows(), MOST_SAMPLED, 0);
        // Detectors of distance take a gap as 0, which so has to be the centre.
        let keeps_numbers = scale == Scale::None && categories == Categories::Codes;
        let scalers = match scale == Scale::Robust || keeps_numbers {
            true => Vec::new(),
            false => Scaler::of_columns(training.columns(), training.iter_rows()),
        };
        let column = |(at, &is_category): (usize, &bool)| match (is_category, scale) {
            (true, _) if categories == Categories::Codes => Column::Kept,
            (true, _) => Column::Levels(Levels::fit(training.iter_rows().map(|row| row[at]))),
            _ if keeps_numbers => Column::Kept,
            (_, Scale::None) => Column::Curve(Curve::Centred { centre: scalers[at].mean }),
            (_, Scale::Standard) => Column::Standard(scalers[at]),
            (_, Scale::Robust) => {
                Column::Curve(Curve::fit(sample.iter().map(|&row| training.row(row)[at])))
            }
        };
        Ok(Self(Parts { columns: is_category.par_iter().enumerate().map(column).collect() }))
    }

    /// The width of the training rows.
    pub fn columns(&self) -> usize {
        self.0.columns.len()
    }

    /// The width of scaled rows.
    pub fn width(&self) -> usize {
        self.0.columns.iter().map(Column::width).sum()
    }

    /// It works in place where the width stays the same, since the rows may be many.
    pub fn apply(&self, mut rows: Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        let columns = &self.0.columns;
        if self.width() == self.columns() {
            rows.update_rows(|row| {
                for (column, cell) in columns.iter().zip(row) {
                    column.apply(*cell, std::slice::from_mut(cell));
                }
            });
            return Ok(rows);
        }
        rows.map_rows(self.width(), |row, mut out| {
            for (column, &value) in columns.iter().zip(row) {
                let cells;
                (cells, out) = out.split_at_mut(column.width());
                column.apply(value, cells);
            }
        })
    }

    /// Adds up what is said of scaled columns, such as contributions, for the columns that they
    /// came from.
    pub fn gather(&self, scaled: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.width(), scaled.columns())?;
        scaled.map_rows(self.columns(), |row, out| {
            let mut row = row.iter();
            for (column, sum) in self.0.columns.iter().zip(out) {
                *sum = row.by_ref().take(column.width()).sum();
            }
        })
    }
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        require(!self.columns.is_empty(), "its scaling has no columns")
    }
}

deserialize_checked!(Scaling, Parts);
