//! Training.

use hessboost::objective::Multiclass;
use hessboost::prelude::*;

use super::{Boost, BoostParams, Stored, gaps_as_nan};
use crate::{Error, Labelled};

/// A class that weighs less than this many rows lowers `min_leaf_weight` in proportion.
const AMPLE_CLASS_WEIGHT: f64 = 20.0;

impl BoostParams {
    /// Learns from rows that all count the same, but for [`balance`](Self::balance).
    pub fn fit(&self, data: &Labelled) -> std::result::Result<Boost, Error> {
        self.fit_weighted(data, &vec![1.0; data.classes.len()])
    }

    /// Learns from rows that count in proportion to `weights`.
    pub fn fit_weighted(
        &self,
        data: &Labelled,
        weights: &[f32],
    ) -> std::result::Result<Boost, Error> {
        self.validate()?;
        if weights.len() != data.classes.len()
            || weights.iter().any(|w| !(w.is_finite() && *w >= 0.0))
            || weights.iter().all(|&w| w == 0.0)
        {
            return Err(Error::BadLabels("each row needs a finite weight of 0 or more"));
        }
        let sizes = data.class_sizes();
        let w: Vec<f64> = weights
            .iter()
            .zip(data.classes)
            .map(|(&w, &c)| f64::from(w) * (sizes[c as usize] as f64).powf(-self.balance))
            .collect();
        let mean = w.iter().sum::<f64>() / w.len() as f64;
        let w: Vec<f32> = w.iter().map(|w| (w / mean) as f32).collect();
        let mut totals = vec![0.0; data.class_count];
        w.iter().zip(data.classes).for_each(|(&w, &c)| totals[c as usize] += f64::from(w));
        let learned: Vec<u32> =
            (0..data.class_count as u32).filter(|&c| totals[c as usize] > 0.0).collect();
        let lightest =
            learned.iter().map(|&c| totals[c as usize]).fold(AMPLE_CLASS_WEIGHT, f64::min);
        let labels: Vec<f32> =
            data.classes.iter().map(|c| learned.binary_search(c).unwrap_or(0) as f32).collect();
        let grow = || -> Result<String> {
            let table = DMatrix::from_dense_vec(
                gaps_as_nan(data.rows.values()),
                data.rows.rows(),
                data.rows.columns(),
            )?
            .with_labels(&labels)?
            .with_weights(&w)?;
            let objective = if learned.len() == 2 {
                Objective::BinaryLogistic(RegLoss::default())
            } else {
                Objective::Softprob(Multiclass::new(learned.len())?)
            };
            let params = TrainingParams::builder()
                .objective(objective)
                .tree_method(TreeMethod::Hist)
                .max_depth(self.depth)
                .eta(self.rate)
                .min_child_weight(self.min_leaf_weight * lightest / AMPLE_CLASS_WEIGHT)
                .subsample(self.row_share)
                .colsample_bytree(self.column_share)
                .seed(self.seed)
                .build()?;
            Ok(String::from_utf8_lossy(
                &train(&params, &table, self.trees)?.encode(ModelFormat::XgboostJson)?,
            )
            .into_owned())
        };
        let xgboost_json = (learned.len() > 1)
            .then(grow)
            .transpose()
            .map_err(|_| Error::BadLabels("no trees could be grown from these rows"))?;
        Boost::open(Stored {
            columns: data.rows.columns(),
            class_count: data.class_count,
            learned,
            xgboost_json,
        })
    }
}
