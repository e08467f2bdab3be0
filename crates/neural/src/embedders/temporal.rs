//! The temporal convolutional transformer: a causal convolution, and then one block of causal
//! self-attention and a feed-forward layer, each added to its input.
//!
//! Only the last few steps' states are wanted, so only those are worked out. Each attends to all
//! that came before it, and time grows in line with a sequence's length.

use burn::tensor::Tensor;
use flowsift_learn::{Error, Lists, check_range};
use serde::{Deserialize, Serialize};

use super::{MOST_UNITS, Wiring};
use crate::kernels::{self, Attention};
use crate::layer::Layer;

/// The shape of the network. An item must tell its own place or time, if that is to count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Temporal {
    /// The values of an item.
    pub channels: usize,
    /// The items under the convolution, from 1 to 32.
    pub kernel: usize,
    /// Of the attention, from 1 to 16.
    pub heads: usize,
    /// From 1 to 64.
    pub head_size: usize,
    /// How many of the last items get a state, from 1 to 100.
    pub steps: usize,
}

impl Temporal {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("channels", self.channels, 1, MOST_UNITS)?;
        check_range("kernel", self.kernel, 1, 32)?;
        check_range("heads", self.heads, 1, 16)?;
        check_range("head_size", self.head_size, 1, 64)?;
        check_range("steps", self.steps, 1, 100)
    }

    /// Of a state.
    pub fn size(&self) -> usize {
        self.heads * self.head_size
    }

    pub(super) fn layers(&self) -> Vec<Layer> {
        let size = self.size();
        vec![
            Layer::relu(self.kernel * self.channels, size),
            Layer::linear(size, size),
            Layer::linear(size, 2 * size),
            Layer::linear(size, size),
            Layer::relu(size, size),
            Layer::linear(size, size),
        ]
    }

    /// A row of `steps` states for each sequence. An empty one has the average item, of zeros.
    pub(super) fn embed(&self, wiring: Wiring<'_>, sequences: &Lists) -> Tensor<2> {
        let &Self { channels, steps, heads, head_size, .. } = self;
        let width = self.kernel * channels;
        let length = |list: &[f32]| (list.len() / channels).max(1);
        let lengths: Vec<usize> = sequences.iter().map(length).collect();
        let mut all = Vec::with_capacity(lengths.iter().sum::<usize>() * width);
        let mut last = Vec::with_capacity(lengths.len() * steps * width);
        for (list, &length) in sequences.iter().zip(&lengths) {
            for end in (1..=length).map(|items| list.len().min(items * channels)) {
                all.resize(all.len() + width.saturating_sub(end), 0.0);
                all.extend_from_slice(&list[end.saturating_sub(width)..end]);
            }
            last.resize(last.len() + steps.saturating_sub(length) * width, 0.0);
            last.extend_from_slice(&all[all.len() - steps.min(length) * width..]);
        }
        let [all, last] = [all, last].map(|windows| wiring.apply(0, wiring.input(windows, width)));
        let (queries, items) = (wiring.apply(1, last.clone()), wiring.apply(2, all));
        let attention = Attention { lengths, steps, heads, head_size };
        let states = wiring.apply(3, kernels::apply(&attention, queries, items)) + last;
        let states = wiring.apply(5, wiring.apply(4, states.clone())) + states;
        states.reshape([sequences.count(), steps * self.size()])
    }
}
