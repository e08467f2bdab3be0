//! Gradient-boosted trees. No other module knows the `hessboost` crate, which grows them.

mod fit;
mod lesson;
mod odds;
mod params;
mod trees;

use hessboost::prelude::{BoostedModel, DMatrix};
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize};

use crate::classifier::check_questions;
use crate::error::check_columns;
use crate::{Classifier, Error, MOST_CLASSES, Matrix};
pub use params::BoostParams;
use trees::narrowed;

const DAMAGED: Error = Error::DamagedModel("the boosted trees do not suit the columns and classes");
/// Few enough for a task's copy of its rows to stay in cache.
const ROWS_PER_TASK: usize = 256;
/// Every class is explained at once, so this many contributions are held at a time.
const CONTRIBUTIONS_PER_BATCH: usize = 1 << 22;

/// Gradient-boosted trees, grown as XGBoost's `hist` method grows them: with logistic loss for two
/// classes that have rows, and softmax for more. Each split learns where gaps should go.
/// Unlike XGBoost, it trains on a weighted sample of the rows that it has already learned, in any
/// class of more than 512 distinct rows.
///
/// Its contributions are TreeSHAP values of the sum of the class's trees. For two classes that sum
/// is the log-odds. Of columns that were equal in training, the first gets all the credit.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Boost {
    stored: Stored,
    /// There are no trees where one class has all the rows.
    #[serde(skip)]
    trees: Option<BoostedModel>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stored {
    columns: usize,
    class_count: usize,
    /// The classes that the trees know, in rising order.
    learned: Vec<u32>,
    /// The columns that the trees know, in rising order.
    used: Vec<u32>,
    xgboost_json: Option<String>,
}

impl Boost {
    fn open(stored: Stored) -> Result<Self, Error> {
        let Stored { columns, class_count, learned, used, xgboost_json } = &stored;
        let rise_below = |indices: &[u32], end: usize| {
            indices.is_sorted_by(|a, b| a < b)
                && indices.last().is_some_and(|&last| (last as usize) < end)
        };
        if *class_count > MOST_CLASSES
            || !rise_below(learned, *class_count)
            || !rise_below(used, *columns)
            || xgboost_json.is_some() != (learned.len() > 1)
        {
            return Err(DAMAGED);
        }
        let read = |json| trees::from_json(json, used.len(), learned.len()).ok_or(DAMAGED);
        let trees = xgboost_json.as_deref().map(read).transpose()?;
        Ok(Self { stored, trees })
    }

    /// For each row, the log-odds of `class` against all others; 0 if it has no rival, or no rows.
    pub fn log_odds(&self, rows: &Matrix, class: u32) -> Result<Matrix, Error> {
        let place = self.place_of(class);
        self.sums(rows)?.map_rows(1, |sums, out| {
            out[0] = place.map_or(0.0, |place| odds::log_odds(sums, place));
        })
    }

    fn place_of(&self, class: u32) -> Option<usize> {
        self.stored.learned.binary_search(&class).ok()
    }

    /// What the trees add up to for each row.
    fn sums(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        let Some(trees) = &self.trees else { return Matrix::new(1, vec![0.0; rows.rows()]) };
        let mut sums = vec![0.0; rows.rows() * trees.n_outputs()];
        (rows.values().par_chunks(ROWS_PER_TASK * self.columns()))
            .zip(sums.par_chunks_mut(ROWS_PER_TASK * trees.n_outputs()))
            .try_for_each(|(rows, sums)| {
                let rows = narrowed(rows.chunks(self.columns()), &self.stored.used);
                trees
                    .predict_margin_rows(&rows, ..)
                    .map(|found| sums.copy_from_slice(found.as_slice()))
            })
            .map_err(|_| DAMAGED)?;
        Matrix::new(trees.n_outputs(), sums)
    }

    fn explain(
        &self,
        trees: &BoostedModel,
        rows: &[f32],
        classes: &[u32],
        out: &mut [f32],
    ) -> Option<()> {
        let used = &self.stored.used;
        let rows = narrowed(rows.chunks(self.columns()), used);
        let table = DMatrix::from_dense_vec(rows, classes.len(), used.len()).ok()?;
        let all = trees.predict_contribs(&table, ..).ok()?;
        for (row, (out, &class)) in out.chunks_mut(self.columns()).zip(classes).enumerate() {
            let Some(place) = self.place_of(class) else { continue };
            let (output, sign) = odds::output_of(place, trees.n_outputs());
            for (&column, value) in used.iter().zip(all.get(row, output)?) {
                // A stored tree's weights can be so uneven as to overflow.
                out[column as usize] = if value.is_finite() { sign * value } else { 0.0 };
            }
        }
        Some(())
    }
}

impl Classifier for Boost {
    fn columns(&self) -> usize {
        self.stored.columns
    }

    fn class_count(&self) -> usize {
        self.stored.class_count
    }

    fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let learned = &self.stored.learned;
        (self.sums(rows)?)
            .map_rows(self.class_count(), |sums, out| odds::fill_shares(sums, learned, out))
    }

    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        check_questions(self, rows, classes)?;
        let mut values = vec![0.0; rows.values().len()];
        if let Some(trees) = &self.trees {
            let batch = CONTRIBUTIONS_PER_BATCH.div_ceil(trees.n_outputs() * trees.n_features());
            let cells = batch.saturating_mul(self.columns());
            let batches = rows.values().chunks(cells).zip(classes.chunks(batch));
            for ((rows, classes), out) in batches.zip(values.chunks_mut(cells)) {
                self.explain(trees, rows, classes, out).ok_or(DAMAGED)?;
            }
        }
        Matrix::new(self.columns(), values)
    }
}

impl PartialEq for Boost {
    fn eq(&self, other: &Self) -> bool {
        self.stored == other.stored
    }
}

// Written out so that a damaged model is refused when loaded, and cannot panic when scoring.
impl<'de> Deserialize<'de> for Boost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::open(Stored::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
