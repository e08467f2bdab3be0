//! The losses that a stack of layers is trained on.

use burn::tensor::Tensor;
use burn::tensor::activation::log_softmax;
use flowsift_learn::Matrix;
use rand_pcg::Pcg64;

use super::Objective;
use crate::Device;
use crate::network::{Dropout, Stack};

/// Cross-entropy, with a weight for each class.
pub struct Classification<'a> {
    stack: &'a Stack,
    rows: &'a Matrix,
    /// Each row's class, as one of the stack's outputs.
    places: &'a [usize],
    dropout: f64,
    /// Their mean over the rows is 1.
    class_weights: Vec<f32>,
    entropy: f32,
}

impl<'a> Classification<'a> {
    /// Each output must be the class of some row.
    pub fn new(
        stack: &'a Stack,
        rows: &'a Matrix,
        places: &'a [usize],
        schedule: &super::Schedule,
    ) -> Self {
        let mut sizes = vec![0.0_f64; stack.outputs()];
        places.iter().for_each(|&place| sizes[place] += 1.0);
        let (class_weights, entropy) = schedule.class_weights(&sizes);
        Self { stack, rows, places, dropout: schedule.dropout, class_weights, entropy }
    }
}

impl Objective for Classification<'_> {
    fn loss(&self, weights: &[Tensor<2>], rows: &[usize], random: Option<&mut Pcg64>) -> Tensor<1> {
        let outputs = self.stack.outputs();
        let mut targets = vec![0.0; rows.len() * outputs];
        for (targets, &row) in targets.chunks_exact_mut(outputs).zip(rows) {
            targets[self.places[row]] = -self.class_weights[self.places[row]];
        }
        let dropout = random.map(|random| Dropout(self.dropout, random));
        let logits = self.stack.forward(weights, batch(self.rows, rows, weights), dropout);
        (log_softmax(logits, 1) * Device::of(&weights[0]).tensor(targets, outputs)).sum()
    }

    fn plain_loss(&self) -> f32 {
        self.entropy
    }

    fn rows_per_task(&self) -> usize {
        self.stack.rows_per_task()
    }
}

/// The squared distance between a row and what the stack makes of it. The columns' means are 0.
pub struct Reconstruction<'a> {
    pub stack: &'a Stack,
    pub rows: &'a Matrix,
}

impl Objective for Reconstruction<'_> {
    fn loss(&self, weights: &[Tensor<2>], rows: &[usize], _: Option<&mut Pcg64>) -> Tensor<1> {
        let input = batch(self.rows, rows, weights);
        (self.stack.forward(weights, input.clone(), None) - input).square().sum()
    }

    fn plain_loss(&self) -> f32 {
        let squares = self.rows.values().iter().map(|&value| f64::from(value * value));
        (squares.sum::<f64>() / self.rows.rows() as f64) as f32
    }

    fn rows_per_task(&self) -> usize {
        self.stack.rows_per_task()
    }
}

fn batch(all: &Matrix, rows: &[usize], weights: &[Tensor<2>]) -> Tensor<2> {
    Device::of(&weights[0]).tensor(all.select(rows).into_values(), all.columns())
}
