//! The two dense networks of Chang, Lee, Chu and Su, "Application-Based Online Traffic
//! Classification with Deep Learning Models on SDN Networks", Advances in Technology Innovation
//! 5(4), 2020.

use flowsift_learn::{Error, check_range};
use serde::{Deserialize, Serialize};

use super::{MOST_HIDDEN, MOST_LAYERS, Workshop, dense_layers};
use crate::layer::Layer;
use crate::network::Stack;
use crate::training::objectives::Reconstruction;
use crate::{Lesson, NeuralClassifier, Schedule};

/// A multi-layer perceptron: dense layers with ReLU, dropout and a softmax.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MlpParams {
    /// From 1 to 16. The default is 3.
    pub layers: usize,
    /// The units of each, from 1 to 4,096. The default is 256.
    pub hidden: usize,
    /// Whether logarithms are taken before min-max scaling, as they are by default.
    pub log: bool,
    /// How it is trained.
    #[serde(flatten)]
    pub schedule: Schedule,
}

impl Default for MlpParams {
    fn default() -> Self {
        Self { layers: 3, hidden: 256, log: true, schedule: Schedule::default() }
    }
}

impl MlpParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("layers", self.layers, 1, MOST_LAYERS)?;
        check_range("hidden", self.hidden, 1, MOST_HIDDEN)?;
        self.schedule.validate()
    }

    /// Trains it.
    pub fn fit(&self, lesson: &Lesson<'_>) -> Result<NeuralClassifier, Error> {
        self.validate()?;
        let workshop = Workshop::new(lesson, &self.schedule, self.log, None)?;
        let layers = dense_layers(workshop.inputs(), vec![self.hidden; self.layers]);
        workshop.finish_with("MLP", layers)
    }
}

/// An autoencoder that first learns to give its rows back. Its encoder is then fine-tuned under a
/// softmax.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SaeParams {
    /// The units of the encoder, from 1 to 4,096. The default is 32.
    pub hidden: usize,
    /// Whether logarithms are taken before min-max scaling, as they are by default.
    pub log: bool,
    /// How each of the two stages is trained. There is no dropout by default.
    #[serde(flatten)]
    pub schedule: Schedule,
}

impl Default for SaeParams {
    fn default() -> Self {
        Self { hidden: 32, log: true, schedule: Schedule { dropout: 0.0, ..Default::default() } }
    }
}

impl SaeParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("hidden", self.hidden, 1, MOST_HIDDEN)?;
        self.schedule.validate()
    }

    /// Trains it.
    pub fn fit(&self, lesson: &Lesson<'_>) -> Result<NeuralClassifier, Error> {
        self.validate()?;
        let mut workshop = Workshop::new(lesson, &self.schedule, self.log, None)?;
        let encoder = Layer::relu(workshop.inputs(), self.hidden);
        let stack = Stack(vec![encoder.clone(), Layer::linear(self.hidden, workshop.inputs())]);
        let weights = stack.start(&mut workshop.trainer.random, &lesson.device)?;
        let objective = Reconstruction { stack: &stack, rows: &workshop.rows };
        let (mut weights, history) = workshop.trainer.train("autoencoder", &objective, weights)?;
        weights.truncate(1);
        let mut member = workshop.train("SAE", vec![encoder], weights)?;
        member.histories.insert(0, history);
        Ok(workshop.finish(vec![member]))
    }
}
