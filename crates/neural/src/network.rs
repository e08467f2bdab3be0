//! A stack of layers, with or without its weights.

use burn::tensor::Tensor;
use flowsift_learn::{Error, require};
use rand::Rng;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use crate::Device;
use crate::device::values;
use crate::layer::Layer;

const MOST_WEIGHTS: usize = 50_000_000;
/// Such a task repays its share of the overheads, and its values stay in the cache.
const MULTIPLICATIONS_PER_TASK: usize = 32_000_000;
const ROWS_PER_TASK: [usize; 2] = [64, 256];

/// Unless it [`is_joined`](Self::is_joined), its owner says how the layers are wired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Stack(pub Vec<Layer>);

/// While training, this share of the last layer's inputs is left out.
pub struct Dropout<'a>(pub f64, pub &'a mut Pcg64);

impl Stack {
    pub fn check(&self) -> Result<(), Error> {
        if !self.0.iter().all(Layer::is_sound) {
            return Err(Error::TooLarge("4 million units in a layer"));
        } else if self.weight_count() > MOST_WEIGHTS {
            return Err(Error::TooLarge("50 million weights"));
        }
        require(!self.0.is_empty(), "a network has no layers")
    }

    /// Whether each layer takes what the one before it gives.
    pub fn is_joined(&self) -> bool {
        self.0.is_sorted_by(|one, next| one.outputs() == next.inputs())
    }

    pub fn inputs(&self) -> usize {
        self.0.first().map_or(0, Layer::inputs)
    }

    pub fn outputs(&self) -> usize {
        self.0.last().map_or(0, Layer::outputs)
    }

    pub fn weight_count(&self) -> usize {
        let counts = self.0.iter().map(|it| it.shape().into_iter().fold(1, usize::saturating_mul));
        counts.fold(0, usize::saturating_add)
    }

    /// How many rows one thread takes at a time: a power of two, so that usual batches divide evenly.
    pub fn rows_per_task(&self) -> usize {
        let cost = self.0.iter().map(Layer::cost).fold(1, usize::saturating_add);
        1 << (MULTIPLICATIONS_PER_TASK / cost).clamp(ROWS_PER_TASK[0], ROWS_PER_TASK[1]).ilog2()
    }

    pub fn start(&self, random: &mut Pcg64, device: &Device) -> Result<Vec<Tensor<2>>, Error> {
        self.check()?;
        Ok(self
            .0
            .iter()
            .map(|layer| device.tensor(layer.start(random), layer.shape()[1]))
            .collect())
    }

    pub fn forward(
        &self,
        weights: &[Tensor<2>],
        input: Tensor<2>,
        mut dropout: Option<Dropout<'_>>,
    ) -> Tensor<2> {
        self.0.iter().zip(weights).enumerate().fold(input, |mut rows, (place, (layer, weights))| {
            if let Some(dropout) = dropout.take_if(|it| it.0 > 0.0 && place + 1 == self.0.len()) {
                rows = dropout.apply(rows);
            }
            layer.apply(rows, weights.clone())
        })
    }
}

impl Dropout<'_> {
    /// Burn's own draws from one generator for the whole process, in whatever order threads come.
    pub fn apply(self, rows: Tensor<2>) -> Tensor<2> {
        let (Self(share, random), [count, columns]) = (self, rows.dims());
        let mut draws = vec![0; 2 * count * columns];
        random.fill_bytes(&mut draws);
        let (least, gain) = ((share * 65_536.0) as u16, (1.0 - share).recip() as f32);
        let factor = |&draw: &[u8; 2]| f32::from(u16::from_le_bytes(draw) >= least) * gain;
        let factors = draws.as_chunks().0.iter().map(factor).collect();
        Device::of(&rows).tensor(factors, columns).autodiff() * rows
    }
}

/// A stack with its trained weights, which are stored the same from any device.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Network {
    stored: Stored,
    tensors: Vec<Tensor<2>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Stored {
    layers: Stack,
    weights: Vec<Vec<f32>>,
}

impl Network {
    pub fn new(layers: Stack, tensors: Vec<Tensor<2>>) -> Result<Self, Error> {
        let weights = tensors.iter().cloned().map(values).collect::<Result<_, _>>()?;
        Ok(Self { stored: Stored { layers, weights }, tensors })
    }

    pub fn stack(&self) -> &Stack {
        &self.stored.layers
    }

    pub fn move_to(&mut self, device: &Device) {
        let layers = self.stack().0.iter().zip(&self.stored.weights);
        self.tensors =
            layers.map(|(layer, it)| device.tensor(it.clone(), layer.shape()[1])).collect();
    }

    pub fn weights(&self) -> &[Tensor<2>] {
        &self.tensors
    }

    pub fn device(&self) -> Device {
        Device::of(&self.tensors[0])
    }

    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.stack().forward(&self.tensors, input, None)
    }
}

impl Serialize for Network {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

impl TryFrom<Stored> for Network {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self, Error> {
        stored.layers.check()?;
        let counts =
            stored.layers.0.iter().map(|layer| layer.shape().into_iter().product::<usize>());
        let is_whole = counts.eq(stored.weights.iter().map(Vec::len))
            && stored.weights.iter().flatten().all(|weight| weight.is_finite());
        require(is_whole, "a network's weights do not fit its layers")?;
        let mut network = Self { stored, tensors: Vec::new() };
        network.move_to(&Device::cpu());
        Ok(network)
    }
}
