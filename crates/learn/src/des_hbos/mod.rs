//! Dynamic selection among histogram detectors.

mod competence;
mod detector;
mod ensemble;
mod fit;
mod neighbours;
mod params;

use pulp::Arch;
use rayon::prelude::*;
use serde::Serialize;

use crate::error::{check_columns, deserialize_checked};
use crate::{Error, Explanation, Matrix};
use ensemble::{Ensemble, Scorer};
pub use params::DesHbosParams;

/// Enough rows to repay a thread's setting up of its buffers.
const LEAST_ROWS_PER_TASK: usize = 128;

/// An outlier detector that picks, row by row, the best of many [`Hbos`](crate::Hbos) detectors.
///
/// The method is from Zheng, Yang, Xin and Tian, "The Credit Card Anti-fraud Detection Model in the
/// Context of Dynamic Integration Selection Algorithm", Frontiers in Computing and Intelligent
/// Systems 6(3), 2023.
///
/// Each detector draws its own number of bins. Its training scores are standardised, and their mean
/// over the detectors is a row's pseudo-label. To score a new row, the detectors are ranked by the
/// Pearson correlation of their scores with the pseudo-labels in the row's region, and the best are
/// averaged. If the pseudo-labels do not vary there, all are averaged.
///
/// As in LSCP (Zhao et al., 2019), the region is the nearest training rows. They are sought in a
/// seeded sample, by Euclidean distance over the standardised columns that the new row has.
///
/// **The model holds that sample.** Up to [`reference_rows`](DesHbosParams::reference_rows) training
/// rows can be recovered from a stored model, so guard it as you would the data.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct DesHbos(Ensemble);

impl DesHbos {
    /// One finite score per row, in standard deviations of the training scores: about 0 for a
    /// typical row, and higher for an odder one. A deviation below 0.25 is taken as 0.25, so that
    /// training rows which are all equally usual all score near 0.
    pub fn score(&self, matrix: &Matrix) -> Result<Vec<f64>, Error> {
        check_columns(self.0.columns(), matrix.columns())?;
        Ok((0..matrix.rows())
            .into_par_iter()
            .with_min_len(LEAST_ROWS_PER_TASK)
            .map_init(
                || Scorer::new(&self.0, Arch::new()),
                |scorer, index| scorer.contributions(matrix.row(index)).iter().sum(),
            )
            .collect())
    }

    /// The score of one row, split among its columns by the detectors that gave it.
    pub fn explain(&self, row: &[f32]) -> Result<Explanation, Error> {
        check_columns(self.0.columns(), row.len())?;
        let mut scorer = Scorer::new(&self.0, Arch::new());
        let contributions = scorer.contributions(row).to_vec();
        Ok(Explanation { score: contributions.iter().sum(), contributions })
    }
}

deserialize_checked!(DesHbos, Ensemble);
