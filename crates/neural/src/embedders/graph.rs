//! GraphSAGE (Hamilton, Ying and Leskovec, 2017). A node is known by its values and its neighbours'
//! alone, so one that training never saw is embedded like any other.

use burn::tensor::Tensor;
use flowsift_learn::{Error, Lists, check_range};
use serde::{Deserialize, Serialize};

use super::{MOST_UNITS, Wiring};
use crate::kernels::{self, Dense, Lstm, MaxPool};
use crate::layer::Layer;

/// How a node's neighbours become one vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aggregator {
    /// The mean of their values.
    Mean,
    /// The largest outputs of a dense layer on each.
    #[serde(alias = "pool", alias = "max-pool", alias = "max_pool", alias = "maxpool")]
    Max,
    /// An LSTM that steps over them.
    Lstm,
}

/// The shape of the network. It takes a list for each node: the node itself, and its neighbours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphSage {
    /// The values of a node.
    pub channels: usize,
    /// Only the last so many of a list are heard, from 1 to 100.
    pub neighbours: usize,
    /// How they are joined.
    pub aggregator: Aggregator,
    /// Of an embedding, from 4 to 1,024.
    pub size: usize,
}

impl GraphSage {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("channels", self.channels, 1, MOST_UNITS)?;
        check_range("neighbours", self.neighbours, 1, 100)?;
        check_range("embedding", self.size, 4, MOST_UNITS)
    }

    fn pooled(&self) -> Dense {
        Dense { inputs: self.channels, outputs: self.size / 2, has_relu: true }
    }

    pub(super) fn layers(&self) -> Vec<Layer> {
        let &Self { channels, neighbours, size, .. } = self;
        let aggregator = match self.aggregator {
            Aggregator::Mean => None,
            Aggregator::Max => Some(Layer::Dense(self.pooled())),
            Aggregator::Lstm => {
                Some(Layer::Lstm(Lstm { steps: neighbours, size: channels, hidden: size / 4 }))
            }
        };
        let heard = aggregator.as_ref().map_or(channels, Layer::outputs);
        aggregator.into_iter().chain([Layer::relu(channels + heard, size)]).collect()
    }

    /// A row for each node. One without neighbours has the average one, which is all zeros.
    pub(super) fn embed(&self, wiring: Wiring<'_>, nodes: &Lists) -> Tensor<2> {
        let (channels, average) = (self.channels, vec![0.0; self.channels]);
        let (own, others): (Vec<&[f32]>, Vec<&[f32]>) = (nodes.iter())
            .map(|list| {
                let (own, others) = list.split_at_checked(channels).unwrap_or((&average, &[]));
                let others = &others[others.len().saturating_sub(self.neighbours * channels)..];
                (own, if others.is_empty() { &average[..] } else { others })
            })
            .unzip();
        let heard = match self.aggregator {
            Aggregator::Mean => {
                let mut means = vec![0.0; others.len() * channels];
                for (means, list) in means.chunks_exact_mut(channels).zip(others) {
                    let share = channels as f32 / list.len() as f32;
                    for item in list.chunks_exact(channels) {
                        means.iter_mut().zip(item).for_each(|(mean, value)| *mean += share * value);
                    }
                }
                wiring.input(means, channels)
            }
            Aggregator::Max => {
                let lengths = others.iter().map(|list| list.len() / channels).collect();
                let items = wiring.input(others.concat(), channels);
                let pool = MaxPool { dense: self.pooled(), lengths };
                kernels::apply(&pool, items, wiring.weights[0].clone())
            }
            Aggregator::Lstm => {
                let width = self.neighbours * channels;
                let mut padded = vec![0.0; others.len() * width];
                for (row, list) in padded.chunks_exact_mut(width).zip(others) {
                    row[width - list.len()..].copy_from_slice(list);
                }
                wiring.apply(0, wiring.input(padded, width))
            }
        };
        let both = Tensor::cat(vec![wiring.input(own.concat(), channels), heard], 1);
        wiring.apply(wiring.layers.len() - 1, both)
    }
}
