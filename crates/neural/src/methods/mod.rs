//! The methods, each a choice of layers over the same loop.

mod convolutional;
mod dense;
mod ensemble;

use burn::tensor::Tensor;
use flowsift_learn::{Error, Matrix, PcaParams};

use crate::attribution::origins;
use crate::classifier::Parts;
use crate::front::Front;
use crate::layer::Layer;
use crate::network::{Network, Stack};
use crate::training::Trainer;
use crate::training::objectives::Classification;
use crate::{Lesson, Member, NeuralClassifier, Schedule};
pub use convolutional::{CnnParams, PcaCnnParams};
pub use dense::{MlpParams, SaeParams};
pub use ensemble::{EnsembleParams, Members};

const MOST_HIDDEN: usize = 4096;
const MOST_LAYERS: usize = 16;

/// A classifier in the making.
struct Workshop<'a> {
    trainer: Trainer<'a>,
    /// As the networks see them.
    rows: Matrix,
    /// Each row's class, as an output.
    places: Vec<usize>,
    parts: Parts,
}

impl<'a> Workshop<'a> {
    fn new(
        lesson: &'a Lesson<'a>,
        schedule: &'a Schedule,
        is_logged: bool,
        pca: Option<&PcaParams>,
    ) -> Result<Self, Error> {
        let (front, scaled) = Front::fit(lesson.rows(), is_logged, pca)?;
        let (origins, sizes) = (origins(lesson, &scaled), lesson.class_sizes());
        let seen: Vec<u32> = (0..).zip(&sizes).filter(|it| *it.1 > 0).map(|it| it.0).collect();
        let place = |class: &u32| seen.partition_point(|other| other < class);
        Ok(Self {
            trainer: Trainer::new(lesson, schedule),
            rows: Matrix::new(front.outputs(), front.projected(scaled.into_values())?)?,
            places: lesson.classes().iter().map(place).collect(),
            parts: Parts { front, class_count: sizes.len(), seen, origins, members: Vec::new() },
        })
    }

    fn inputs(&self) -> usize {
        self.rows.columns()
    }

    /// Trains `layers` under a softmax. The first ones start from the `pretrained` weights.
    fn train(
        &mut self,
        job: &str,
        mut layers: Vec<Layer>,
        pretrained: Vec<Tensor<2>>,
    ) -> Result<Member, Error> {
        let last = layers.last().map_or(self.inputs(), Layer::outputs);
        layers.push(Layer::linear(last, self.parts.seen.len()));
        let (stack, trainer) = (Stack(layers), &mut self.trainer);
        let mut weights = stack.start(&mut trainer.random, trainer.venue.device)?;
        weights.iter_mut().zip(pretrained).for_each(|(fresh, pretrained)| *fresh = pretrained);
        let objective = Classification::new(&stack, &self.rows, &self.places, trainer.schedule);
        let (weights, history) = trainer.train(job, &objective, weights)?;
        Ok(Member { network: Network::new(stack, weights)?, histories: vec![history] })
    }

    fn finish(self, members: Vec<Member>) -> NeuralClassifier {
        NeuralClassifier(Parts { members, ..self.parts })
    }

    fn finish_with(mut self, job: &str, layers: Vec<Layer>) -> Result<NeuralClassifier, Error> {
        let member = self.train(job, layers, Vec::new())?;
        Ok(self.finish(vec![member]))
    }
}

/// Dense layers with ReLU, one of each size.
fn dense_layers(inputs: usize, sizes: impl IntoIterator<Item = usize>) -> Vec<Layer> {
    let layer = |inputs: &mut usize, size| Some(Layer::relu(std::mem::replace(inputs, size), size));
    sizes.into_iter().scan(inputs, layer).collect()
}
