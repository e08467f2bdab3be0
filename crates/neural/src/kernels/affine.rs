//! Rows times weights, plus a bias: the core of every kernel. The bias is the weights' last row.

use burn::tensor::Tensor;
use flowsift_learn::product::{Strided, add_product, transposed};
use flowsift_learn::simd;

/// Weights within 1/√inputs, as is usual, and no bias.
pub fn start(inputs: usize, outputs: usize, draw: &mut dyn FnMut(f32) -> f32) -> Vec<f32> {
    let bound = (inputs as f32).sqrt().recip();
    let mut weights: Vec<f32> = (0..inputs * outputs).map(|_| draw(bound)).collect();
    weights.resize((inputs + 1) * outputs, 0.0);
    weights
}

pub fn composed(input: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
    let inputs = input.dims()[1];
    input.matmul(weights.clone().narrow(0, 0, inputs)) + weights.narrow(0, inputs, 1)
}

pub fn forward(input: Strided<'_>, weights: &[f32]) -> Vec<f32> {
    let [rows, inputs] = input.shape();
    let outputs = weights.len() / (inputs + 1);
    let mut output = weights[inputs * outputs..].repeat(rows);
    add_product(input, weights, outputs, &mut output);
    output
}

/// `slopes` are the loss's by each output.
pub fn add_weight_slopes(input: Strided<'_>, slopes: &[f32], of_weights: &mut [f32]) {
    let [rows, inputs] = input.shape();
    let outputs = of_weights.len() / (inputs + 1);
    add_product(input.transposed(), slopes, outputs, of_weights);
    let of_bias = &mut of_weights[inputs * outputs..];
    simd!(for slopes in slopes.chunks_exact(outputs).take(rows) {
        of_bias.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope);
    });
}

/// The matrix that turns slopes by the outputs into slopes by the inputs.
pub fn reversed(weights: &[f32], outputs: usize) -> Vec<f32> {
    transposed(&weights[..weights.len() - outputs], outputs)
}
