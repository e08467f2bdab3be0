//! The kinds of layers that a network is a stack of.

use std::fmt;

use burn::tensor::Tensor;
use rand::RngExt;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use crate::kernels::{self, Convolution, Dense, Embedding, Kernel, Lstm, Operation};

/// Of any one size of a layer, so that products of them cannot overflow.
const MOST_UNITS: usize = 1 << 22;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Dense(Dense),
    Embedding(Embedding),
    Convolution(Convolution),
    Lstm(Lstm),
}

macro_rules! with_kernel {
    ($layer:expr, $kernel:ident => $work:expr) => {
        match $layer {
            Layer::Dense($kernel) => $work,
            Layer::Embedding($kernel) => $work,
            Layer::Convolution($kernel) => $work,
            Layer::Lstm($kernel) => $work,
        }
    };
}

impl Layer {
    pub fn relu(inputs: usize, outputs: usize) -> Self {
        Self::Dense(Dense { inputs, outputs, has_relu: true })
    }

    pub fn linear(inputs: usize, outputs: usize) -> Self {
        Self::Dense(Dense { inputs, outputs, has_relu: false })
    }

    pub fn inputs(&self) -> usize {
        with_kernel!(self, kernel => kernel.inputs())
    }

    pub fn outputs(&self) -> usize {
        with_kernel!(self, kernel => kernel.outputs())
    }

    /// The rows and columns of its weights.
    pub fn shape(&self) -> [usize; 2] {
        with_kernel!(self, kernel => kernel.shape())
    }

    pub fn start(&self, random: &mut Pcg64) -> Vec<f32> {
        with_kernel!(self, kernel => kernel.start(&mut |bound| random.random_range(-bound..bound)))
    }

    pub fn apply(&self, input: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
        with_kernel!(self, kernel => kernels::apply(kernel, input, weights))
    }

    /// The multiplications for one row.
    pub fn cost(&self) -> usize {
        let uses = match self {
            Self::Dense(_) | Self::Embedding(_) => 1,
            Self::Convolution(convolution) => convolution.length,
            Self::Lstm(lstm) => lstm.steps,
        };
        self.shape().into_iter().fold(uses, usize::saturating_mul)
    }

    /// Whether its sizes are all at least 1, and what it holds for a row is within bounds.
    pub fn is_sound(&self) -> bool {
        let fit = |sizes: &[usize]| {
            (1..=MOST_UNITS).contains(&sizes.iter().copied().fold(1, usize::saturating_mul))
        };
        match self {
            Self::Dense(it) => fit(&[it.inputs]) && fit(&[it.outputs]),
            Self::Embedding(it) => {
                it.steps.iter().all(|&width| fit(&[width])) && fit(&[it.steps.len(), it.size])
            }
            Self::Convolution(it) => {
                fit(&[it.length, it.filters]) && fit(&[it.length, it.channels]) && fit(&[it.kernel])
            }
            Self::Lstm(it) => fit(&[it.steps, it.size]) && fit(&[it.steps, it.hidden]),
        }
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dense(it) => write!(out, "dense {}", it.outputs),
            Self::Embedding(it) => write!(out, "embedding {} x {}", it.steps.len(), it.size),
            Self::Convolution(it) => write!(out, "convolution {} x {}", it.length, it.filters),
            Self::Lstm(it) => write!(out, "LSTM {}", it.hidden),
        }
    }
}
