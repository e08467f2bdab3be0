//! Fitting a model of applications, and finding where `unknown` begins.

use std::ops::Range;

use flowsift_learn::{Classifier, ForestParams, Labelled, Matrix, splits};

use super::opening::is_circumstantial;
use super::samples::Samples;
use super::{Applications, Background, doubt, mean, pooled};
use crate::model::methods::{ClassifierParams, Params};
use crate::model::training::number_classes;
use crate::model::{
    Alarm, Classes, Data, Model, ModelError, Novelty, Reading, Recipe, Recollection, Truth,
};

/// The share of known flows that may be called unknown.
const UNKNOWN_BUDGET: f64 = 0.005;
/// A forest grows with its flows, and learns little from more.
const MOST_FLOWS_OF_A_CLASS: usize = 20_000;
const FOLDS: usize = 5;
/// No further fold is tried once this many flows have been.
const ENOUGH_FLOWS: usize = 2000;
/// Of those that distances are measured to.
const MOST_KEPT_FLOWS: usize = 10_000;

impl Model {
    pub(in crate::model) fn train_on_samples(
        recipe: &Recipe,
        samples: Samples,
        (data, truth): (&Data<'_>, &Truth<'_>),
        rows: &[usize],
        reading: Reading,
    ) -> Result<Self, ModelError> {
        let budget = recipe.false_alarms.unwrap_or(UNKNOWN_BUDGET);
        Alarm::check(budget)?;
        let (classes, labelled) = number_classes(Some(truth), rows, recipe.is_binary)?;
        if classes.has_benign {
            return Err(ModelError::SamplesWithBenign);
        }
        let mut by_class = vec![Vec::new(); classes.names.len()];
        labelled.iter().for_each(|&(row, class)| by_class[class as usize].push(row));
        let sample = |(rows, class): (&Vec<usize>, u32)| {
            splits::sample_of(rows, MOST_FLOWS_OF_A_CLASS, recipe.seed)
                .into_iter()
                .map(move |row| (row, class))
        };
        let (rows, flow_classes): (Vec<usize>, Vec<u32>) =
            by_class.iter().zip(0..).flat_map(sample).unzip();
        let drawn = samples.draw(data, &rows)?;
        let frame = drawn.frame.without(|name| data.ignores(name));
        let sample_data = Data::of(&frame);
        let of_samples = drawn.places.iter().zip(&flow_classes);
        let sample_classes: Vec<_> =
            of_samples.flat_map(|(place, &class)| vec![Some(class); place.len()]).collect();
        let truth = Truth { classes: &classes.names, has_benign: false, rows: &sample_classes };
        let inner = recipe.for_samples(samples)?;
        let model =
            Self::train(&inner, &sample_data, Some(&truth), &sample_data.all_rows(), reading)?;

        let forest = match inner.parts() {
            Ok((_, Params::Classifier(ClassifierParams::Forest(forest)))) => Some(forest),
            _ => None,
        };
        let lesson = Flows {
            samples: model.encoder.bind(&sample_data)?.encode(&sample_data.all_rows())?,
            passed_over: model
                .encoder
                .column_names()
                .iter()
                .map(|it| is_circumstantial(it))
                .collect(),
            places: &drawn.places,
            flow_classes: &flow_classes,
            classes: &classes,
            seed: recipe.seed,
        };
        let parts = lesson.scores_when_left_out(forest.as_ref())?;
        let mut background: Vec<_> =
            rows.iter().filter_map(|&row| Background::of(data.flow(row)?, samples)).collect();
        background.sort_unstable();
        background.dedup();
        Ok(Self {
            method: recipe.name().into(),
            sampled_rows: Some(rows.len())
                .filter(|&rows| rows < labelled.len())
                .or(model.sampled_rows),
            novelty: Some(lesson.novelty(&(0..rows.len()).collect::<Vec<_>>())?),
            alarm: Some(Alarm::fit(&parts, budget)?),
            recollection: Recollection::of(data, &labelled, false).with_rows_of(model.recollection),
            applications: Some(Applications { samples, background }),
            settings: model.settings.into_iter().filter(|(key, _)| key != "samples").collect(),
            classes,
            ..model
        })
    }
}

/// The training flows, as encoded samples.
struct Flows<'a> {
    samples: Matrix,
    /// The columns that distances leave out, or a flow would turn unknown as it grows.
    passed_over: Vec<bool>,
    places: &'a [Range<usize>],
    flow_classes: &'a [u32],
    classes: &'a Classes,
    seed: u64,
}

impl Flows<'_> {
    fn select(&self, flows: &[usize]) -> Matrix {
        let samples: Vec<_> = flows.iter().flat_map(|&flow| self.places[flow].clone()).collect();
        self.samples.select(&samples)
    }

    fn novelty(&self, flows: &[usize]) -> Result<Novelty, ModelError> {
        let most = MOST_KEPT_FLOWS * self.places.len() / self.samples.rows();
        let kept = self.select(&splits::sample_of(flows, most.max(1), self.seed));
        Ok(Novelty::fit(&kept, 1, &self.passed_over)?)
    }

    /// Each part's scores for flows that it has not seen. A network is sure of itself whatever it is
    /// shown, and slow to train again, so only a forest's doubt is a part.
    fn scores_when_left_out(
        &self,
        forest: Option<&ForestParams>,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let (mut doubts, mut distances) = (Vec::new(), Vec::new());
        let mut folds = splits::stratified_folds(self.flow_classes, FOLDS, self.seed);
        if folds.is_empty() {
            folds.push(splits::Split { train: vec![0], test: vec![0] });
        }
        for splits::Split { train, test } in folds {
            if distances.len() >= ENOUGH_FLOWS {
                break;
            }
            let test = splits::sample_of(&test, 10 * ENOUGH_FLOWS, self.seed);
            let tested = self.select(&test);
            let places = test.iter().scan(0, |end, &flow| {
                Some(std::mem::replace(end, *end + self.places[flow].len())..*end)
            });
            let all = self.novelty(&train)?.distances(&tested)?;
            distances.extend(places.clone().map(|place| mean(&all[place])));

            let Some(forest) = forest else { continue };
            let class = |&flow: &usize| vec![self.flow_classes[flow]; self.places[flow].len()];
            let (rows, classes) = (self.select(&train), train.iter().flat_map(class));
            let classes: Vec<u32> = classes.collect();
            let forest = forest.fit(&Labelled::new(&rows, &classes, self.classes.names.len())?)?;
            let shares = forest.probabilities(&tested)?;
            doubts.extend(places.map(|place| doubt(&pooled(&shares, place))));
        }
        Ok(forest.map(|_| doubts).into_iter().chain([distances]).collect())
    }
}
