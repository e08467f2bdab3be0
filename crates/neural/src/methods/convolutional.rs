//! The convolutional network of Chang et al. (2020), alone and on principal components.

use flowsift_learn::{Error, PcaParams, check_range};
use serde::{Deserialize, Serialize};

use super::{MOST_HIDDEN, MOST_LAYERS, Workshop};
use crate::kernels::Convolution;
use crate::layer::Layer;
use crate::{Lesson, NeuralClassifier, Schedule};

/// 1-D convolutions along a row, each with ReLU and a max-pool of 2; then a dense layer with ReLU,
/// dropout and a softmax.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CnnParams {
    /// How many convolutions, from 1 to 16. The default is 3.
    pub layers: usize,
    /// Of each, from 1 to 1,024. The default is 64.
    pub filters: usize,
    /// The positions that a filter spans, from 1 to 31. The default is 3.
    pub kernel: usize,
    /// The units of the dense layer, from 1 to 4,096. The default is 128.
    pub hidden: usize,
    /// Whether logarithms are taken before min-max scaling, as they are by default.
    pub log: bool,
    /// How it is trained.
    #[serde(flatten)]
    pub schedule: Schedule,
}

impl Default for CnnParams {
    fn default() -> Self {
        let schedule = Schedule::default();
        Self { layers: 3, filters: 64, kernel: 3, hidden: 128, log: true, schedule }
    }
}

impl CnnParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("layers", self.layers, 1, MOST_LAYERS)?;
        check_range("filters", self.filters, 1, 1024)?;
        check_range("kernel", self.kernel, 1, 31)?;
        check_range("hidden", self.hidden, 1, MOST_HIDDEN)?;
        self.schedule.validate()
    }

    /// Trains it.
    pub fn fit(&self, lesson: &Lesson<'_>) -> Result<NeuralClassifier, Error> {
        self.fit_through(None, lesson)
    }

    fn fit_through(
        &self,
        pca: Option<&PcaParams>,
        lesson: &Lesson<'_>,
    ) -> Result<NeuralClassifier, Error> {
        self.validate()?;
        let workshop = Workshop::new(lesson, &self.schedule, self.log, pca)?;
        let Self { filters, kernel, .. } = *self;
        let (mut layers, mut length, mut channels) = (Vec::new(), workshop.inputs(), 1);
        for _ in 0..self.layers {
            layers.push(Layer::Convolution(Convolution { length, channels, filters, kernel }));
            (length, channels) = (length.div_ceil(2), filters);
        }
        layers.push(Layer::relu(length * channels, self.hidden));
        workshop.finish_with("CNN", layers)
    }
}

/// That network on principal components: the baseline of Patil et al. (2024).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PcaCnnParams {
    /// From 1 to 5,000, or as many as the rows have. The default is 32.
    pub components: usize,
    /// The network.
    #[serde(flatten)]
    pub cnn: CnnParams,
}

impl Default for PcaCnnParams {
    fn default() -> Self {
        Self { components: 32, cnn: CnnParams::default() }
    }
}

impl PcaCnnParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        self.pca().validate()?;
        self.cnn.validate()
    }

    /// Finds the components, and trains the network on them.
    pub fn fit(&self, lesson: &Lesson<'_>) -> Result<NeuralClassifier, Error> {
        self.cnn.fit_through(Some(&self.pca()), lesson)
    }

    fn pca(&self) -> PcaParams {
        PcaParams { components: Some(self.components) }
    }
}
