//! Gradient-boosted trees. No other module knows the `hessboost` crate, which grows them.

mod fit;
mod params;

use hessboost::prelude::{BoostedModel, DMatrix, Iterations, ModelFormat};
use serde::{Deserialize, Deserializer, Serialize};

use crate::classifier::check_questions;
use crate::error::{check_columns, check_count};
use crate::{Classifier, Error, Matrix};
pub use params::BoostParams;

const DAMAGED: Error = Error::DamagedModel("the boosted trees cannot be used");

/// Gradient-boosted trees, as in XGBoost.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Boost {
    stored: Stored,
    #[serde(skip)]
    model: Option<BoostedModel>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Stored {
    columns: usize,
    class_count: usize,
    learned: Vec<u32>,
    xgboost_json: Option<String>,
}

impl Boost {
    fn open(stored: Stored) -> Result<Self, Error> {
        let model = stored
            .xgboost_json
            .as_ref()
            .map(|json| BoostedModel::decode(json, ModelFormat::XgboostJson))
            .transpose()
            .map_err(|_| DAMAGED)?;
        Ok(Self { stored, model })
    }

    fn sums(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        let Some(model) = &self.model else { return Matrix::new(1, vec![0.0; rows.rows()]) };
        let sums = model
            .predict_margin_rows(&gaps_as_nan(rows.values()), Iterations::Best)
            .map_err(|_| DAMAGED)?
            .into_vec();
        let width = self.stored.learned.len();
        Matrix::new(
            width,
            if width == 2 { sums.iter().flat_map(|&sum| [0.0, sum]).collect() } else { sums },
        )
    }

    /// For each row, the log-odds of `class`.
    pub fn margins(&self, rows: &Matrix, class: u32) -> Result<Vec<f32>, Error> {
        check_count("class", class as usize, 0, self.class_count() - 1)?;
        let at = self.stored.learned.binary_search(&class);
        Ok(self
            .sums(rows)?
            .iter_rows()
            .map(|sums| {
                let Ok(at) = at else { return -100.0 };
                let others = || sums[..at].iter().chain(&sums[at + 1..]).copied();
                let Some(top) = others().reduce(f32::max) else { return 100.0 };
                sums[at] - top - others().map(|sum| (sum - top).exp()).sum::<f32>().ln()
            })
            .collect())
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
        self.sums(rows)?.map_rows(self.class_count(), |sums, shares| {
            let top = sums.iter().copied().fold(f32::MIN, f32::max);
            self.stored
                .learned
                .iter()
                .zip(sums)
                .for_each(|(&class, sum)| shares[class as usize] = (sum - top).exp());
            let total: f32 = shares.iter().sum();
            shares.iter_mut().for_each(|share| *share /= total);
        })
    }
    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        check_questions(self, rows, classes)?;
        let mut values = vec![0.0; rows.values().len()];
        if let Some(model) = self.model.as_ref().filter(|_| rows.rows() > 0) {
            let table =
                DMatrix::from_dense_vec(gaps_as_nan(rows.values()), rows.rows(), rows.columns())
                    .map_err(|_| DAMAGED)?;
            let all = model.predict_contribs(&table, Iterations::Best).map_err(|_| DAMAGED)?;
            for (row, (out, class)) in values.chunks_mut(rows.columns()).zip(classes).enumerate() {
                let Ok(at) = self.stored.learned.binary_search(class) else { continue };
                let (output, sign) =
                    if all.n_outputs() == 1 { (0, 2.0 * at as f32 - 1.0) } else { (at, 1.0) };
                out.iter_mut()
                    .zip(all.get(row, output).unwrap_or_default())
                    .for_each(|(out, value)| *out = sign * value);
            }
        }
        Matrix::new(rows.columns(), values)
    }
}

fn gaps_as_nan(values: &[f32]) -> Vec<f32> {
    values.iter().map(|&value| if value.is_finite() { value } else { f32::NAN }).collect()
}

impl<'de> Deserialize<'de> for Boost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::open(Stored::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
