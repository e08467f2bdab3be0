//! A fully connected layer.

use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use flowsift_learn::product::{Strided, add_product};
use flowsift_learn::simd;
use serde::{Deserialize, Serialize};

use super::{Kernel, Operation, Pass, Slopes, affine};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dense {
    pub inputs: usize,
    pub outputs: usize,
    pub has_relu: bool,
}

impl Kernel for Dense {
    fn inputs(&self) -> usize {
        self.inputs
    }

    fn shape(&self) -> [usize; 2] {
        [self.inputs + 1, self.outputs]
    }

    fn start(&self, draw: &mut dyn FnMut(f32) -> f32) -> Vec<f32> {
        affine::start(self.inputs, self.outputs, draw)
    }
}

impl Operation for Dense {
    type Memory = ();

    fn outputs(&self) -> usize {
        self.outputs
    }

    fn composed(&self, input: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
        let output = affine::composed(input, weights);
        if self.has_relu { relu(output) } else { output }
    }

    fn forward(&self, input: &[f32], weights: &[f32]) -> (Vec<f32>, ()) {
        let mut output = affine::forward(Strided::rows(input, self.inputs), weights);
        if self.has_relu {
            simd!(output.iter_mut().for_each(|value| *value = value.max(0.0)));
        }
        (output, ())
    }

    fn backward(&self, pass: Pass<'_, ()>, wanted: Slopes<'_>) {
        let mut slopes = pass.slopes.to_vec();
        if self.has_relu {
            simd!(for (slope, &output) in slopes.iter_mut().zip(pass.output) {
                *slope = if output > 0.0 { *slope } else { 0.0 };
            });
        }
        if let Some(of_weights) = wanted.of_weights {
            affine::add_weight_slopes(Strided::rows(pass.input, self.inputs), &slopes, of_weights);
        }
        if let Some(of_input) = wanted.of_input {
            let reversed = affine::reversed(pass.weights, self.outputs);
            add_product(Strided::rows(&slopes, self.outputs), &reversed, self.inputs, of_input);
        }
    }
}
