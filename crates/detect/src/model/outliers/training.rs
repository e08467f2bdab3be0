//! Fitting a detector to rows that may hold outliers themselves.

use flowsift_learn::{Categories, Matrix, Scale, Scaling, splits};

use super::{CONTAMINATION, Cutoff, Outliers};
use crate::model::features::{Encoder, Form};
use crate::model::methods::{Detector, DetectorParams, fields};
use crate::model::{
    Alarm, Classes, Data, Judgement, Model, ModelError, Reading, Recipe, Recollection,
};

/// Enough to find the threshold for 1 row in 10,000.
const MOST_SCORED: usize = 100_000;
/// How far histograms reach on the robust scale.
const BINNED: f32 = 5.0;

impl DetectorParams {
    /// The paper's rivals take numbers as they are, or standardised if they measure distances.
    pub fn usual_scale(&self) -> Scale {
        match self {
            Self::Bulk(_) | Self::DesHbos(_) => Scale::Robust,
            Self::Knn(_) | Self::Lof(_) | Self::Ocsvm(_) => Scale::Standard,
            Self::Hbos(_) | Self::Pca(_) | Self::Iforest(_) => Scale::None,
        }
    }

    fn fit_scaled(
        &self,
        encoder: &Encoder,
        data: &Data<'_>,
        rows: &[usize],
        scale: Scale,
    ) -> Result<(Scaling, Detector), ModelError> {
        let has_bins = matches!(self, Self::Hbos(_) | Self::DesHbos(_));
        let categories = if has_bins { Categories::Codes } else { Categories::Columns };
        let (encoded, is_category) = (encoder.bind(data)?.encode(rows)?, encoder.are_categories());
        let scaling = Scaling::fit(&encoded, &is_category, scale, categories)?;
        Encoder::check_size(scaling.width(), rows.len())?;
        let mut scaled = scaling.apply(encoded)?;
        if has_bins && scale == Scale::Robust {
            keep_within_bins(&mut scaled, &is_category);
        }
        let detector = match self {
            Self::Hbos(it) => Detector::Hbos(it.fit_mixed(&scaled, &is_category)?.into()),
            Self::DesHbos(it) => Detector::DesHbos(it.fit_mixed(&scaled, &is_category)?.into()),
            other => other.fit(&scaled)?,
        };
        Ok((scaling, detector))
    }
}

/// Keeps far values from widening the bins. When scored, they are outside them, and so the further
/// the odder.
fn keep_within_bins(rows: &mut Matrix, is_category: &[bool]) {
    rows.update_rows(|row| {
        let numbers = row.iter_mut().zip(is_category).filter(|(_, is_category)| !**is_category);
        numbers.for_each(|(value, _)| *value = value.clamp(-BINNED, BINNED));
    });
}

impl Model {
    /// Learns from all rows without their labels, and judges those same rows.
    pub fn survey(
        recipe: &Recipe,
        data: &Data<'_>,
        reading: Reading,
    ) -> Result<(Self, Vec<Judgement>), ModelError> {
        let rows = data.all_rows();
        let (model, scores) = Self::fit_outliers(recipe, data, &rows, &rows, reading)?;
        let judged = model.judge_outliers(data, &rows, &scores);
        Ok((model, judged))
    }

    pub(in crate::model) fn train_outliers(
        recipe: &Recipe,
        data: &Data<'_>,
        rows: &[usize],
        reading: Reading,
    ) -> Result<Self, ModelError> {
        // With another seed, or it would favour the rows that a detector samples.
        let scored = splits::sample_of(rows, MOST_SCORED, !recipe.seed);
        let (mut model, _) = Self::fit_outliers(recipe, data, rows, &scored, reading)?;
        let all_normal: Vec<_> = rows.iter().map(|&row| (row, 0)).collect();
        model.recollection = Recollection::of(data, &all_normal, true);
        Ok(model)
    }

    /// The threshold is set on the `scored` rows, whose scores are also returned.
    fn fit_outliers(
        given: &Recipe,
        data: &Data<'_>,
        rows: &[usize],
        scored: &[usize],
        reading: Reading,
    ) -> Result<(Self, Vec<f32>), ModelError> {
        let (recipe, params, scale) = given.without_labels()?;
        let share = recipe.false_alarms.unwrap_or(CONTAMINATION);
        Alarm::check(share)?;
        if rows.is_empty() {
            return Err(ModelError::NoRows);
        }
        let data = &Data { windows: data.windows.filter(|_| recipe.needs().windows), ..*data };
        let encoder = Encoder::fit(data, rows, rows, Form::Codes)?.of_flows(reading.is_of_flows);
        let (scaling, detector) = params.fit_scaled(&encoder, data, rows, scale)?;
        let most_rows = fields(&params).get("max_rows").and_then(|most| most.as_u64());
        let mut model = Self {
            outliers: Some(Outliers { scaling, detector, cutoff: Cutoff::default() }),
            sampled_rows: most_rows.map(|most| most as usize).filter(|&most| most < rows.len()),
            settings: recipe.settings(),
            ..Self::untrained(given, reading, Classes::all_normal(rows.len()), encoder)
        };
        let scores = model.set_cutoff(data, scored, share)?;
        Ok((model, scores))
    }

    /// Returns the scores of `rows`.
    pub(in crate::model) fn set_cutoff(
        &mut self,
        data: &Data<'_>,
        rows: &[usize],
        share: f64,
    ) -> Result<Vec<f32>, ModelError> {
        let scores = self.part_scores(data, rows)?.concat();
        self.outliers.iter_mut().for_each(|it| it.cutoff = Cutoff::fit(scores.clone(), share));
        Ok(scores)
    }
}
