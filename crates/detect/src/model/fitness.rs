//! How good a set of features is: the accuracy of a small model on rows that it did not learn from.

use std::ops::Range;

use flowsift_learn::{Classifier, Error, ForestParams, Labelled, Matrix, likeliest, splits};
use flowsift_neural::{EnsembleParams, Lesson, Members, Schedule};
use serde::{Deserialize, Serialize};

use super::{Data, Encoder, ModelError};

const TRAINING_SHARE: f64 = 2.0 / 3.0;
/// The LSTM is shown about this many rows in all, within these bounds on the epochs.
const ROWS_SHOWN: usize = 60_000;
const EPOCHS: [usize; 2] = [3, 30];

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fitness {
    Lstm,
    /// Cheaper.
    Forest,
}

pub(super) struct Exam {
    fitness: Fitness,
    seed: u64,
    /// Each feature's columns.
    places: Vec<Range<usize>>,
    training: (Matrix, Vec<u32>),
    validation: (Matrix, Vec<u32>),
}

impl Exam {
    /// On a sample of the `rows` in which rare classes are less rare, so that their features count.
    pub fn new(
        fitness: Fitness,
        most_rows: usize,
        seed: u64,
        (rows, classes): (&[usize], &[u32]),
        encoder: &Encoder,
        data: &Data<'_>,
    ) -> Result<Self, ModelError> {
        let sample = splits::softened_sample(classes, most_rows, seed);
        let classes: Vec<u32> = sample.iter().map(|&at| classes[at]).collect();
        let split = splits::stratified(&classes, TRAINING_SHARE, 1.0, seed);
        let take = |places: &[usize]| {
            let (rows, classes): (Vec<_>, _) =
                places.iter().map(|&at| (rows[sample[at]], classes[at])).unzip();
            Ok::<_, ModelError>((encoder.bind(data)?.encode(&rows)?, classes))
        };
        // Classes of one row each leave none over.
        let validation = take(if split.test.is_empty() { &split.train } else { &split.test })?;
        let places = encoder.places().collect();
        Ok(Self { fitness, seed, places, training: take(&split.train)?, validation })
    }

    pub fn mark(&self, mask: &[bool]) -> Result<f64, Error> {
        let places = || self.places.iter().zip(mask).filter(|it| *it.1).map(|it| it.0.clone());
        let columns: Vec<usize> = places().flatten().collect();
        let rows = self.training.0.select_columns(&columns)?;
        let classes = &self.training.1;
        let class_count = classes.iter().max().map_or(1, |&last| last as usize + 1);
        let examples = Labelled::new(&rows, classes, class_count)?;
        let model: Box<dyn Classifier> = match self.fitness {
            Fitness::Lstm => {
                let widths: Vec<usize> = places().map(|columns| columns.len()).collect();
                match self.lstm().fit(&Lesson { widths: &widths, ..Lesson::new(examples) }) {
                    // Its rate is not one that the user could change.
                    Err(Error::Diverged { .. }) => return Ok(0.0),
                    trained => Box::new(trained?),
                }
            }
            Fitness::Forest => Box::new(
                ForestParams { trees: 10, seed: self.seed, ..Default::default() }.fit(&examples)?,
            ),
        };
        let (rows, truth) = &self.validation;
        let shares = model.probabilities(&rows.select_columns(&columns)?)?;
        let right =
            shares.iter_rows().zip(truth).filter(|(shares, class)| likeliest(shares) == **class);
        Ok(right.count() as f64 / truth.len() as f64)
    }

    fn lstm(&self) -> EnsembleParams {
        let schedule = Schedule {
            epochs: (ROWS_SHOWN / self.training.1.len()).clamp(EPOCHS[0], EPOCHS[1]),
            batch: 128,
            rate: 0.02,
            warm_up: 0,
            validation: 0.0,
            dropout: 0.0,
            seed: self.seed,
            ..Default::default()
        };
        let networks = Members::Lstm;
        EnsembleParams {
            networks,
            steps: 4,
            embedding: 16,
            hidden: 32,
            schedule,
            ..Default::default()
        }
    }
}
