//! NMF as a stage ahead of a classifier.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{check_columns, deserialize_checked, require};
use crate::{Error, Matrix, Nmf, NmfParams, Standardiser, UnitScale};

/// Puts [`Nmf`] components in place of the columns of numbers, which go through a [`UnitScale`]
/// first and so may be negative or have gaps. The other columns follow the components, unchanged.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Factors(Parts);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parts {
    are_numbers: Vec<bool>,
    scale: UnitScale,
    nmf: Nmf,
    /// The mean of the normal rows' scaled numbers.
    usual: Vec<f32>,
}

impl Factors {
    /// `are_numbers` says of each column whether it is factorised. At least one must be. A column
    /// will be said to have moved by its distance from the mean of the `normal` rows.
    pub fn fit(
        params: &NmfParams,
        rows: &Matrix,
        are_numbers: &[bool],
        normal: &[usize],
    ) -> Result<Self, Error> {
        check_columns(are_numbers.len(), rows.columns())?;
        let numbers = rows.select_columns(&places(are_numbers, true))?;
        let scale = UnitScale::fit(&numbers, true);
        let scaled = scale.apply(&numbers)?;
        let usual = Standardiser::fit(&scaled.select(normal))
            .moments()
            .map(|(mean, _)| mean as f32)
            .collect();
        Ok(Self(Parts { are_numbers: are_numbers.into(), scale, nmf: params.fit(&scaled)?, usual }))
    }

    /// The factorisation of the scaled numbers.
    pub fn nmf(&self) -> &Nmf {
        &self.0.nmf
    }

    /// The columns that it factorises.
    pub fn numbers(&self) -> Vec<usize> {
        places(&self.0.are_numbers, true)
    }

    /// The columns that it passes on.
    pub fn others(&self) -> Vec<usize> {
        places(&self.0.are_numbers, false)
    }

    /// The width of the training rows.
    pub fn columns(&self) -> usize {
        self.0.are_numbers.len()
    }

    /// The width of what [`transform`](Self::transform) gives.
    pub fn outputs(&self) -> usize {
        self.columns() - self.nmf().columns() + self.nmf().axes().len()
    }

    /// Each row's components, and then its other columns.
    pub fn transform(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let amounts = self.nmf().transform(&self.scaled(rows)?)?;
        let others = self.others();
        let mut values = Vec::with_capacity(rows.rows() * self.outputs());
        for (amounts, row) in amounts.iter_rows().zip(rows.iter_rows()) {
            values.extend(amounts);
            values.extend(others.iter().map(|&column| row[column]));
        }
        Matrix::new(self.outputs(), values)
    }

    /// Shares what each output contributes to a verdict among the columns that moved it.
    pub fn pass_to_columns(&self, rows: &Matrix, of_outputs: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.outputs(), of_outputs.columns())?;
        let (scaled, usual) = (self.scaled(rows)?, &self.0.usual);
        let order = [self.numbers(), self.others()].concat();
        let mut all = vec![0.0; rows.values().len()];
        let given = of_outputs.values().par_chunks(self.outputs()).enumerate();
        all.par_chunks_mut(self.columns()).zip(given).for_each(|(out, (row, given))| {
            let (of_components, of_others) = given.split_at(self.nmf().axes().len());
            let mut credits = vec![0.0; usual.len()];
            self.nmf().pass_to_columns(scaled.row(row), usual, of_components, &mut credits);
            for (&column, &credit) in order.iter().zip(credits.iter().chain(of_others)) {
                out[column] = credit;
            }
        });
        Matrix::new(self.columns(), all)
    }

    fn scaled(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        self.0.scale.apply(&rows.select_columns(&self.numbers())?)
    }
}

fn places(are_numbers: &[bool], wanted: bool) -> Vec<usize> {
    (0..are_numbers.len()).filter(|&column| are_numbers[column] == wanted).collect()
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        let numbers = places(&self.are_numbers, true).len();
        let is_whole = [self.scale.columns(), self.nmf.columns(), self.usual.len()] == [numbers; 3]
            && self.usual.iter().all(|mean| (0.0..=1.0).contains(mean));
        require(is_whole, "NMF does not fit the columns")
    }
}

deserialize_checked!(Factors, Parts);
