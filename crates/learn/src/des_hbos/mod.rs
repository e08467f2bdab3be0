//! Dynamic selection among histogram detectors.

mod competence;
mod ensemble;
mod fit;
mod neighbours;
mod params;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::check_columns;
use crate::lanes::LANES;
use crate::{Error, Explanation, Matrix, OutlierDetector};
use ensemble::{Chooser, Ensemble};
pub use params::DesHbosParams;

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
/// seeded sample, by Euclidean distance over the standardised columns that the new row has. In a
/// category, different codes are √2 apart, as two random standardised numbers typically are.
///
/// A score is in standard deviations of the training scores: about 0 for a typical row. A deviation
/// below 0.25 is taken as 0.25, so that training rows which are all equally usual all score near 0.
/// A row's contributions add up to its score.
///
/// **The model holds that sample.** Up to [`reference_rows`](DesHbosParams::reference_rows) training
/// rows can be recovered from a stored model, so guard it as you would the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DesHbos(Ensemble);

impl DesHbos {
    /// The score of one row, split among its columns by the detectors that gave it.
    pub fn explain(&self, row: &[f32]) -> Result<Explanation, Error> {
        check_columns(self.columns(), row.len())?;
        let (mut score, mut contributions) = ([0.0], vec![0.0; row.len()]);
        let mut chooser = Chooser::new(&self.0);
        chooser.score(row, &mut self.0.stored.histograms.buffers(), &mut score);
        chooser.share_out(row, |column, share| contributions[column] = share);
        Ok(Explanation { score: score[0], contributions })
    }
}

impl OutlierDetector for DesHbos {
    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn score(&self, rows: &Matrix) -> Result<Vec<f64>, Error> {
        check_columns(self.columns(), rows.columns())?;
        Ok(rows.score_blocks(
            || (Chooser::new(&self.0), self.0.stored.histograms.buffers()),
            |(chooser, buffers), values, scores| chooser.score(values, buffers, scores),
        ))
    }

    fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        let (mut shares, block) = (vec![0.0; rows.values().len()], LANES * self.columns());
        rows.values().par_chunks(block).zip(shares.par_chunks_mut(block)).for_each_init(
            || Chooser::new(&self.0),
            |chooser, (values, shares)| {
                chooser.share_out(values, |place, share| shares[place] = share as f32);
            },
        );
        Matrix::new(self.columns(), shares)
    }

    fn held_rows(&self) -> usize {
        self.0.stored.rows()
    }
}
