//! What the linear models, naive Bayes and the SVM keep about their columns and classes.
//!
//! They work on standardised columns, and only on the classes that had training rows. A *place* is
//! a position among those classes.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{check_columns, check_range, require};
use crate::lanes::{LANES, Lanes, standardise, transpose};
use crate::simd::simd;
use crate::{Error, Labelled, MOST_CLASSES, Matrix, Standardiser};

/// No fitted number comes near this, and sums of products of such numbers stay finite.
const LARGEST_STORED: f32 = 1e15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub standardiser: Standardiser,
    pub class_count: usize,
    /// The classes that had rows, in rising order.
    pub seen: Vec<u32>,
}

impl Schema {
    /// Also returns the place of each row's class.
    pub fn fit(data: &Labelled) -> (Self, Vec<u8>) {
        let sizes = data.class_sizes();
        let seen: Vec<u32> = (0..sizes.len() as u32).filter(|&c| sizes[c as usize] > 0).collect();
        let mut places = [0; MOST_CLASSES];
        seen.iter().enumerate().for_each(|(place, &class)| places[class as usize] = place as u8);
        let standardiser = Standardiser::fit(data.rows);
        let schema = Self { standardiser, class_count: data.class_count, seen };
        (schema, data.classes.iter().map(|&class| places[class as usize]).collect())
    }

    pub fn columns(&self) -> usize {
        self.standardiser.columns()
    }

    pub fn check(&self) -> Result<(), Error> {
        let scalers = &self.standardiser.0;
        let finite = scalers.iter().all(|s| s.mean.is_finite() && s.scale.is_finite());
        require(finite && !scalers.is_empty(), "its columns have no usable scale")?;
        let in_range = self.seen.last().is_some_and(|&last| (last as usize) < self.class_count);
        let rising = self.seen.is_sorted_by(|a, b| a < b);
        require(in_range && rising && self.class_count <= MOST_CLASSES, "its classes are amiss")
    }

    /// The shares of all classes. Given a standardised block with `gap` for missing values, and a
    /// buffer that it may use as it likes, `fill` writes the shares of each place.
    pub fn shares(
        &self,
        rows: &Matrix,
        gap: f32,
        fill: impl Fn(&[Lanes], &mut Vec<Lanes>, &mut [Lanes]) + Sync,
    ) -> Result<Matrix, Error> {
        let columns = self.columns();
        check_columns(columns, rows.columns())?;
        let mut all = vec![0.0; rows.rows() * self.class_count];
        let buffers = || (vec![Lanes::ZERO; columns], vec![], vec![Lanes::ZERO; self.seen.len()]);
        let blocks = rows.values().par_chunks(LANES * columns);
        blocks.zip(all.par_chunks_mut(LANES * self.class_count)).for_each_init(
            buffers,
            |(block, buffer, shares), (values, out)| {
                transpose(values.chunks_exact(columns), block);
                simd!(standardise(&self.standardiser, gap, block));
                fill(block, buffer, shares);
                for (lane, out) in out.chunks_exact_mut(self.class_count).enumerate() {
                    for (&class, share) in self.seen.iter().zip(&*shares) {
                        out[class as usize] = share[lane];
                    }
                }
            },
        );
        Matrix::new(self.class_count, all)
    }

    /// Calls `fill` with each raw row, the place of its class, and zeros to write over. Nothing
    /// speaks for a class that had no rows, or no rival.
    pub fn contributions(
        &self,
        rows: &Matrix,
        classes: &[u32],
        fill: impl Fn(&[f32], usize, &mut [f32]) + Sync,
    ) -> Result<Matrix, Error> {
        let columns = self.columns();
        let mut all = vec![0.0; rows.values().len()];
        let questions = rows.values().par_chunks(columns).zip(classes);
        questions.zip(all.par_chunks_mut(columns)).for_each(|((row, class), out)| {
            if let (Ok(place), 2..) = (self.seen.binary_search(class), self.seen.len()) {
                fill(row, place, out);
            }
        });
        Matrix::new(columns, all)
    }
}

/// Checks that a stored list has `count` numbers, none of which can overflow a sum.
pub(crate) fn check_numbers(numbers: &[f32], count: usize) -> Result<(), Error> {
    require(numbers.len() == count, "a list has the wrong length")?;
    require(numbers.iter().all(|x| x.abs() <= LARGEST_STORED), "a number is out of range")
}

/// Checks the cost of training errors, which the linear models and the SVM call `c`.
pub(crate) fn check_cost(c: f64) -> Result<(), Error> {
    check_range("c", c, 1e-6, 1e6)
}
