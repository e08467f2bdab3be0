//! Networks that turn rows, and what surrounds them, into vectors and scores.

mod adversaries;
mod contrast;
mod graph;
mod joint;
mod temporal;

use burn::tensor::Tensor;
use flowsift_learn::{Error, Matrix, check_columns};

use crate::device::values;
use crate::layer::Layer;
use crate::network::{Network, Stack};
use crate::training::{Objective, Trainer};
use crate::{Device, Member};
pub use adversaries::{CycleGan, CycleGanParams};
pub use contrast::{Augmentation, SimClr, SimClrParams};
pub use graph::{Aggregator, GraphSage};
pub use joint::{Context, Joint, JointParams};
pub use temporal::Temporal;

const MOST_UNITS: usize = 1024;
/// Scaled columns span 1, and most vary little within that. This brings their variance nearer to 1.
const GAIN: f32 = 4.0;

/// Some layers with their weights, to be wired up by whoever listed them.
#[derive(Clone, Copy)]
struct Wiring<'a> {
    layers: &'a [Layer],
    weights: &'a [Tensor<2>],
}

impl<'a> Wiring<'a> {
    fn of(member: &'a Member) -> Self {
        Self { layers: &member.network.stack().0, weights: member.network.weights() }
    }

    /// Takes the first layers off.
    fn take(&mut self, count: usize) -> Self {
        let (layers, weights) = (self.layers.split_at(count), self.weights.split_at(count));
        (self.layers, self.weights) = (layers.1, weights.1);
        Self { layers: layers.0, weights: weights.0 }
    }

    fn apply(&self, layer: usize, input: Tensor<2>) -> Tensor<2> {
        self.layers[layer].apply(input, self.weights[layer].clone())
    }

    /// Through all of them in turn.
    fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        (0..self.layers.len()).fold(input, |rows, layer| self.apply(layer, rows))
    }

    /// Scaled rows, as the first layer takes them.
    fn rows(&self, scaled: &Matrix) -> Result<Tensor<2>, Error> {
        check_columns(self.layers[0].inputs(), scaled.columns())?;
        if scaled.rows() == 0 {
            return Err(Error::NoRows);
        }
        Ok(self.input(scaled.values().to_vec(), scaled.columns()))
    }

    /// Of scaled values.
    fn input(&self, mut values: Vec<f32>, columns: usize) -> Tensor<2> {
        values.iter_mut().for_each(|value| *value *= GAIN);
        self.tensor(values, columns)
    }

    fn tensor(&self, values: Vec<f32>, columns: usize) -> Tensor<2> {
        Device::of(&self.weights[0]).tensor(values, columns)
    }
}

fn matrix(tensor: Tensor<2>) -> Result<Matrix, Error> {
    Matrix::new(tensor.dims()[1], values(tensor)?)
}

/// From fresh weights.
fn train(
    mut trainer: Trainer<'_>,
    job: &str,
    layers: &[Layer],
    objective: &impl Objective,
) -> Result<Member, Error> {
    let stack = Stack(layers.to_vec());
    let weights = stack.start(&mut trainer.random, trainer.venue.device)?;
    let (weights, history) = trainer.train(job, objective, weights)?;
    Ok(Member { network: Network::new(stack, weights)?, histories: vec![history] })
}
