//! Training, in stages that each leave out most of the rows that are already learned.
//!
//! Soon nearly every row of traffic has next to no gradient, yet costs as much as any other. A stage
//! keeps such a row with a chance in proportion to its gradient, and divides its weight by that
//! chance, so the sums that decide a split are still right on average.

use hessboost::config::MaxDeltaStep;
use hessboost::data::ViewCuts;
use hessboost::objective::Multiclass;
use hessboost::prelude::{
    BoostedModel, DMatrix, HessboostError, Objective, RegLoss, Trainer, TrainingParams, TreeMethod,
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::lesson::Lesson;
use super::odds::log_odds;
use super::{Boost, BoostParams, Stored, trees};
use crate::{Error, Labelled};

const NOT_GROWN: Error = Error::BadLabels("no trees could be grown from these rows");

/// A class that weighs less than this many rows lowers `min_leaf_weight` in proportion.
const AMPLE_CLASS_WEIGHT: f64 = 20.0;
/// A row with this much gradient is always kept. No row stands in for more, and that is little
/// beside the penalty of 1 on each leaf, so the sampling adds little noise at any size.
const FULL_GRADIENT: f32 = 0.15;
/// However well it is learned, a class keeps about this many rows, and this share of its rows.
const LEAST_ROWS: f32 = 512.0;
const LEAST_SHARE: f32 = 1.0 / 64.0;
/// Above this rate the steps for rare classes can overshoot until training diverges, so no leaf
/// may add more than `LONGEST_STEP`. Lower rates are spared the bound, which slows training.
const SAFE_RATE: f64 = 0.2;
const LONGEST_STEP: f64 = 2.0;

impl BoostParams {
    /// Learns from rows that all count the same, but for [`balance`](Self::balance).
    pub fn fit(&self, data: &Labelled) -> Result<Boost, Error> {
        self.fit_weighted(data, &vec![1.0; data.classes.len()])
    }

    /// Learns from rows that count in proportion to `weights`, times the effect of
    /// [`balance`](Self::balance). Only their ratios matter. A row of weight 0 is left out.
    pub fn fit_weighted(&self, data: &Labelled, weights: &[f32]) -> Result<Boost, Error> {
        self.validate()?;
        let mut lesson = Lesson::new(data, weights, self.balance)?;
        let xgboost_json = match lesson.learned.len() {
            1 => None,
            _ => Some(self.grow(&mut lesson).ok().and_then(trees::to_json).ok_or(NOT_GROWN)?),
        };
        let Lesson { learned, used, .. } = lesson;
        let (columns, class_count) = (data.rows.columns(), data.class_count);
        Boost::open(Stored { columns, class_count, learned, used, xgboost_json })
    }

    fn grow(&self, lesson: &mut Lesson) -> Result<BoostedModel, HessboostError> {
        let params = self.for_hessboost(lesson)?;
        let labels: Vec<f32> = lesson.labels.iter().map(|&label| label as f32).collect();
        let values = std::mem::take(&mut lesson.values);
        let table = DMatrix::from_dense_vec(values, labels.len(), lesson.used.len())?
            .with_labels(&labels)?
            .with_weights(&lesson.weights)?;

        let mut model = Trainer::new(&params, &table, self.stage_after(0)).train()?.model;
        let mut sums = model.base_scores().repeat(labels.len());
        let (mut summed, mut random) = (0, Pcg64::seed_from_u64(self.seed));
        while model.num_boost_rounds() < self.trees {
            let latest = model.predict_margin(&table, summed..)?.into_vec();
            let bases = model.base_scores().iter().cycle();
            sums.iter_mut()
                .zip(latest)
                .zip(bases)
                .for_each(|((sum, new), base)| *sum += new - base);
            summed = model.num_boost_rounds();

            let (rows, weights) = draw(lesson, &sums, &mut random);
            let sample = table.select_rows_with_cuts(&rows, ViewCuts::Source)?;
            let sample = sample.with_weights(&weights)?;
            let stage = Trainer::new(&params, &sample, self.stage_after(summed));
            model = stage.init_model(&model).train()?.model;
        }
        Ok(model)
    }

    /// How many rounds share a sample. Gradients change more slowly as the trees add up.
    fn stage_after(&self, rounds: usize) -> usize {
        (self.rate.recip().ceil() as usize).max(rounds / 4).min(self.trees - rounds)
    }

    fn for_hessboost(&self, lesson: &Lesson) -> Result<TrainingParams, HessboostError> {
        let objective = match lesson.learned.len() {
            2 => Objective::BinaryLogistic(RegLoss::default()),
            classes => Objective::Softprob(Multiclass::new(classes)?),
        };
        let bound = (self.rate > SAFE_RATE).then(|| LONGEST_STEP / self.rate);
        TrainingParams::builder()
            .objective(objective)
            .tree_method(TreeMethod::Hist)
            .max_depth(self.depth)
            .eta(self.rate)
            .max_delta_step(bound.map_or(MaxDeltaStep::Unbounded, MaxDeltaStep::Bounded))
            .min_child_weight(
                self.min_leaf_weight * (lesson.lightest / AMPLE_CLASS_WEIGHT).min(1.0),
            )
            .subsample(self.row_share)
            .colsample_bytree(self.column_share)
            .seed(self.seed)
            .build()
    }
}

/// The rows of the next stage with their weights, given what the trees so far sum to for each row.
fn draw(lesson: &Lesson, sums: &[f32], random: &mut Pcg64) -> (Vec<usize>, Vec<f32>) {
    let mut sizes = vec![0_usize; lesson.learned.len()];
    lesson.labels.iter().for_each(|&label| sizes[label] += 1);
    let chance = |(row, sums): (usize, &[f32])| {
        let label = lesson.labels[row];
        let gradient = lesson.weights[row] / (1.0 + log_odds(sums, label).exp());
        (gradient / FULL_GRADIENT).max(LEAST_ROWS / sizes[label] as f32).clamp(LEAST_SHARE, 1.0)
    };
    let by_row = sums.par_chunks(sums.len() / lesson.labels.len());
    let chances: Vec<f32> = by_row.enumerate().map(chance).collect();
    let kept =
        chances.into_iter().enumerate().filter(|&(_, chance)| random.random::<f32>() < chance);
    kept.map(|(row, chance)| (row, lesson.weights[row] / chance)).unzip()
}
