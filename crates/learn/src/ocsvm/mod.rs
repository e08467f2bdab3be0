//! A one-class support-vector machine with a radial kernel.

mod params;
mod support;

use serde::{Deserialize, Serialize};

use crate::error::{check_columns, deserialize_checked, require};
use crate::lanes::{Lanes, transpose};
use crate::proximity::{filled, share_out};
use crate::schema::check_numbers;
use crate::simd::simd;
use crate::{Error, Matrix, Neighbours, OutlierDetector};
pub use params::OcsvmParams;
use support::{Support, supports};

/// Values are cut off here, so that squared distances stay finite in single precision.
const FARTHEST: f32 = 1e15;
/// Below this share of the boundary's sum of kernels, rounding would soon tie all rows.
const FAINT: f64 = 1e-9;
/// How many support vectors a row is compared with. A few odd rows must not excuse each other.
const WITNESSES: usize = 50;

/// A one-class SVM (Schölkopf et al., 2001) with a radial (RBF) kernel, as PyOD's `OCSVM`. The score
/// is 0 on the boundary, and positive outside it. A gap counts as 0.
///
/// Far from all support vectors PyOD's score levels off, and rows tie. Here it goes on rising with
/// the distance, by less than a millionth of that level.
///
/// The score would be lowest if every kernel were 1. Contributions share its rise from there among
/// the columns, by their squared differences from the 50 nearest support vectors.
///
/// **The model holds training rows**, its support vectors, so guard it as you would the data.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Ocsvm(Machine);

deserialize_checked!(Ocsvm, Machine);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Machine {
    gamma: f32,
    /// The weighted sum of kernels of a row on the boundary.
    boundary: f64,
    vectors: Neighbours,
    weights: Vec<f32>,
}

fn bounded(value: f32) -> f32 {
    filled(value).clamp(-FARTHEST, FARTHEST)
}

impl Machine {
    fn check(&self) -> Result<(), Error> {
        let vectors = self.vectors.reference();
        check_numbers(vectors.values(), vectors.values().len())?;
        check_numbers(&self.weights, vectors.rows())?;
        let scales = [self.gamma, self.boundary as f32];
        check_numbers(&scales, scales.len())?;
        let are_positive = scales.iter().chain(&self.weights).all(|&number| number > 0.0);
        require(are_positive, "a number is not positive")
    }

    /// What `judge` makes of each row's support.
    fn map_supports(
        &self,
        rows: &Matrix,
        judge: impl Fn(&Support) -> f64 + Sync,
    ) -> Result<Vec<f64>, Error> {
        let columns = rows.columns();
        check_columns(self.vectors.reference().columns(), columns)?;
        Ok(rows.score_blocks(
            || vec![Lanes::ZERO; columns],
            |block, values, out| {
                transpose(values.chunks_exact(columns), block);
                block.iter_mut().for_each(|column| column.0 = column.0.map(bounded));
                let supports = simd!(supports(self, block));
                out.iter_mut().zip(&supports).for_each(|(out, support)| *out = judge(support));
            },
        ))
    }

    fn score(&self, support: &Support) -> f64 {
        let faint = FAINT * self.boundary;
        // The logarithm is infinite if there are no other vectors.
        let depth = (faint.ln() - support.log_of_others).min(f64::MAX);
        if depth <= 0.0 {
            return self.boundary - support.total();
        }
        // This meets the line above with the same slope, and never levels off.
        self.boundary - support.own + faint * (depth.ln_1p() - 1.0)
    }
}

impl OutlierDetector for Ocsvm {
    fn columns(&self) -> usize {
        self.0.vectors.reference().columns()
    }

    fn score(&self, rows: &Matrix) -> Result<Vec<f64>, Error> {
        self.0.map_supports(rows, |support| self.0.score(support))
    }

    fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let fullest: f64 = self.0.weights.iter().copied().map(f64::from).sum();
        let rises = self.0.map_supports(rows, |support| (fullest - support.total()).max(0.0))?;
        share_out(&self.0.vectors, rows, WITNESSES, |row, _| rises[row])
    }

    fn held_rows(&self) -> usize {
        self.0.weights.len()
    }
}
