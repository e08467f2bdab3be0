//! The two networks of Patil, Pandit, Gupta and Singh, "Network Security by Modified Teacher
//! Learning Optimized Features and Ensemble Model", Communications on Applied Nonlinear Analysis
//! 31(8s), 2024.

use flowsift_learn::{Error, check_range};
use serde::{Deserialize, Serialize};

use super::{MOST_HIDDEN, Workshop, dense_layers};
use crate::kernels::{Embedding, Lstm};
use crate::layer::Layer;
use crate::{Lesson, NeuralClassifier, Schedule};

/// Which networks an ensemble has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Members {
    /// The two.
    Both,
    /// Only the LSTM.
    Lstm,
    /// Only the feed-forward network.
    Dense,
}

/// An LSTM that steps over a row's features, and a feed-forward network. They are trained apart, and
/// their class probabilities are averaged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EnsembleParams {
    /// `both` (the default), `lstm` or `dense`.
    pub networks: Members,
    /// The features are dealt, in order, into this many steps at most. From 1 to 1,000; the default
    /// is 8.
    pub steps: usize,
    /// The size of the vector that a number or a category becomes, from 1 to 4,096. The default is 32.
    pub embedding: usize,
    /// The units of the LSTM, from 1 to 2,048. The feed-forward network has a layer of twice as
    /// many, and one of as many. The default is 64.
    pub hidden: usize,
    /// Whether logarithms are taken before min-max scaling, as they are by default.
    pub log: bool,
    /// How each is trained. By default, `balance` is 0.25 and `dropout` 0.1.
    #[serde(flatten)]
    pub schedule: Schedule,
}

impl Default for EnsembleParams {
    fn default() -> Self {
        let schedule = Schedule { balance: 0.25, dropout: 0.1, ..Default::default() };
        Self { networks: Members::Both, steps: 8, embedding: 32, hidden: 64, log: true, schedule }
    }
}

impl EnsembleParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("steps", self.steps, 1, 1000)?;
        check_range("embedding", self.embedding, 1, MOST_HIDDEN)?;
        check_range("hidden", self.hidden, 1, MOST_HIDDEN / 2)?;
        self.schedule.validate()
    }

    /// Trains them.
    pub fn fit(&self, lesson: &Lesson<'_>) -> Result<NeuralClassifier, Error> {
        self.validate()?;
        let mut workshop = Workshop::new(lesson, &self.schedule, self.log, None)?;
        let mut members = Vec::new();
        if self.networks != Members::Dense {
            members.push(workshop.train("LSTM", self.recurrent_layers(lesson), Vec::new())?);
        }
        if self.networks != Members::Lstm {
            let layers = dense_layers(workshop.inputs(), [2 * self.hidden, self.hidden]);
            members.push(workshop.train("feed-forward network", layers, Vec::new())?);
        }
        Ok(workshop.finish(members))
    }

    fn recurrent_layers(&self, lesson: &Lesson<'_>) -> Vec<Layer> {
        let (features, size) = (lesson.features(), self.embedding);
        let steps = self.steps.min(features.len());
        let start = |step: usize| {
            features
                .get(step * features.len() / steps)
                .map_or(lesson.rows().columns(), |it| it.start)
        };
        let widths = (0..steps).map(|step| start(step + 1) - start(step)).collect();
        vec![
            Layer::Embedding(Embedding { steps: widths, size }),
            Layer::Lstm(Lstm { steps, size, hidden: self.hidden }),
        ]
    }
}
