//! The stored form of a linear model.

use serde::{Deserialize, Serialize};

use crate::lanes::{LANES, Lanes};
use crate::schema::{Schema, check_numbers};
use crate::{Error, Matrix};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Planes {
    pub schema: Schema,
    /// For each place, a weight for each column and then an intercept.
    pub weights: Vec<f32>,
}

impl Planes {
    pub fn check(&self) -> Result<(), Error> {
        self.schema.check()?;
        check_numbers(&self.weights, self.schema.seen.len() * (self.schema.columns() + 1))
    }

    pub fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        self.schema.contributions(rows, classes, |row, place, out| {
            self.schema.standardiser.apply_to(row, out);
            let weights = &self.weights[place * (row.len() + 1)..];
            out.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
        })
    }
}

/// Each plane's score for each row of a block.
#[inline(always)]
pub(super) fn score(weights: &[f32], block: &[Lanes], scores: &mut [Lanes]) {
    for (plane, score) in weights.chunks_exact(block.len() + 1).zip(scores) {
        let mut sums = Lanes([plane[block.len()]; LANES]);
        for (weight, column) in plane.iter().zip(block) {
            sums = Lanes::from_fn(|i| sums[i] + weight * column[i]);
        }
        *score = sums;
    }
}
