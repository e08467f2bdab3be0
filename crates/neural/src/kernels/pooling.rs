//! A dense layer on each item of some lists, and then each list's largest values.

use burn::tensor::Tensor;
use flowsift_learn::simd;

use super::{Dense, Operation, Pass, Slopes, padded};

#[derive(Clone, Debug)]
pub struct MaxPool {
    pub dense: Dense,
    /// None is 0.
    pub lengths: Vec<usize>,
}

impl Operation for MaxPool {
    /// The dense layer's output.
    type Memory = Vec<f32>;

    fn outputs(&self) -> usize {
        self.dense.outputs
    }

    fn composed(&self, input: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
        let (lists, longest) =
            (self.lengths.len(), self.lengths.iter().copied().fold(1, usize::max));
        let items = padded(self.dense.composed(input, weights), &self.lengths, longest);
        items.reshape([lists, longest, self.outputs()]).max_dim(1).reshape([lists, self.outputs()])
    }

    fn forward(&self, input: &[f32], weights: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let (all, width) = (self.dense.forward(input, weights).0, self.outputs());
        let (mut output, mut items) =
            (vec![f32::MIN; self.lengths.len() * width], all.chunks_exact(width));
        simd!(for (largest, &length) in output.chunks_exact_mut(width).zip(&self.lengths) {
            for item in items.by_ref().take(length) {
                for (largest, &value) in largest.iter_mut().zip(item) {
                    *largest = if value > *largest { value } else { *largest };
                }
            }
        });
        (output, all)
    }

    fn backward(&self, pass: Pass<'_, Vec<f32>>, wanted: Slopes<'_>) {
        let (width, mut slopes) = (self.outputs(), vec![0.0; pass.memory.len()]);
        let mut items = pass.memory.chunks_exact(width).zip(slopes.chunks_exact_mut(width));
        // Of equal items, the first takes the slope.
        let mut unclaimed = pass.slopes.to_vec();
        let lists = pass.output.chunks_exact(width).zip(unclaimed.chunks_exact_mut(width));
        simd!(for ((largest, unclaimed), &length) in lists.zip(&self.lengths) {
            for (item, slopes) in items.by_ref().take(length) {
                for ((slope, left), (value, largest)) in
                    slopes.iter_mut().zip(&mut *unclaimed).zip(item.iter().zip(largest))
                {
                    *slope = if value == largest { *left } else { 0.0 };
                    *left -= *slope;
                }
            }
        });
        let Pass { input, weights, memory, .. } = pass;
        let pass = Pass { input, weights, output: &memory, memory: (), slopes: &slopes };
        self.dense.backward(pass, wanted);
    }
}
