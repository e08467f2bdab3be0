//! A 1-D convolution, with ReLU and a max-pool of 2.
//!
//! A row holds the channels of each position in turn. Rows are laid end to end with zeros between
//! them, so that overlapping windows on that one strip are the left side of a single product.

use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use flowsift_learn::product::{Strided, add_product, transposed};
use flowsift_learn::simd;
use serde::{Deserialize, Serialize};

use super::{Kernel, Operation, Pass, Slopes, affine};

/// Keeps a strip in the cache.
const POSITIONS_PER_STRIP: usize = 256;

/// Zeros at both ends keep the length, and an odd last position is pooled alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Convolution {
    pub length: usize,
    pub channels: usize,
    pub filters: usize,
    pub kernel: usize,
}

impl Convolution {
    /// The positions from one row of a strip to the next.
    fn pitch(&self) -> usize {
        self.length + self.kernel - 1
    }

    fn rows_per_strip(&self) -> usize {
        POSITIONS_PER_STRIP.div_ceil(self.pitch())
    }

    /// The zeros before a row.
    fn margin(&self) -> usize {
        self.kernel / 2
    }

    fn strip(&self, rows: &[f32]) -> Vec<f32> {
        let mut strip = Vec::with_capacity(rows.len() / self.length * self.pitch());
        for (done, row) in (1..).zip(rows.chunks_exact(self.inputs())) {
            strip.resize(strip.len() + self.margin() * self.channels, 0.0);
            strip.extend_from_slice(row);
            strip.resize(done * self.pitch() * self.channels, 0.0);
        }
        strip
    }

    fn windows<'a>(&self, strip: &'a [f32], channels: usize) -> Strided<'a> {
        Strided::windows(strip, self.kernel * channels, channels)
    }

    /// The weights of the convolution that turns slopes by the sums into slopes by the input.
    fn reversed(&self, weights: &[f32]) -> Vec<f32> {
        let taps = weights.chunks_exact(self.channels * self.filters).take(self.kernel);
        taps.rev().map(|tap| transposed(tap, self.filters)).collect::<Vec<_>>().concat()
    }

    /// Where in a strip's sums each pair to be pooled is. An odd last one is paired with itself.
    #[inline(always)]
    fn pair(&self, pooled: usize) -> [usize; 2] {
        let half = self.length.div_ceil(2);
        let (row, first) = (pooled / half * self.pitch(), pooled % half * 2);
        [row + first, row + (first + 1).min(self.length - 1)].map(|at| at * self.filters)
    }
}

impl Kernel for Convolution {
    fn inputs(&self) -> usize {
        self.length * self.channels
    }

    fn shape(&self) -> [usize; 2] {
        [self.kernel * self.channels + 1, self.filters]
    }

    fn start(&self, draw: &mut dyn FnMut(f32) -> f32) -> Vec<f32> {
        affine::start(self.kernel * self.channels, self.filters, draw)
    }
}

impl Operation for Convolution {
    /// For each output, whether the second of its pair was the larger.
    type Memory = Vec<bool>;

    fn outputs(&self) -> usize {
        self.length.div_ceil(2) * self.filters
    }

    fn composed(&self, input: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
        let (rows, &Self { length, channels, filters, kernel }) = (input.dims()[0], self);
        let zeros = |positions, width| Tensor::zeros([rows, positions, width], &weights.device());
        let padded = vec![
            zeros(kernel, channels),
            input.reshape([rows, length, channels]),
            zeros(kernel, channels),
        ];
        let padded = Tensor::cat(padded, 1);
        let tap = |tap: usize| padded.clone().narrow(1, kernel - self.margin() + tap, length);
        let windows = Tensor::cat((0..kernel).map(tap).collect(), 2);
        let sums =
            affine::composed(windows.reshape([rows * length, kernel * channels]), weights.clone());
        let active =
            Tensor::cat(vec![relu(sums).reshape([rows, length, filters]), zeros(1, filters)], 1);
        let half = length.div_ceil(2);
        let pairs = active.narrow(1, 0, 2 * half).reshape([rows * half, 2 * filters]);
        let [first, second] = [0, filters].map(|start| pairs.clone().narrow(1, start, filters));
        first.max_pair(second).reshape([rows, self.outputs()])
    }

    fn forward(&self, input: &[f32], weights: &[f32]) -> (Vec<f32>, Vec<bool>) {
        let (count, filters) = (input.len() / self.inputs() * self.outputs(), self.filters);
        let (mut output, mut seconds) = (vec![0.0; count], vec![false; count]);
        let [taken, given] = [self.inputs(), self.outputs()].map(|it| it * self.rows_per_strip());
        let results = output.chunks_mut(given).zip(seconds.chunks_mut(given));
        for (rows, (output, seconds)) in input.chunks(taken).zip(results) {
            let sums = affine::forward(self.windows(&self.strip(rows), self.channels), weights);
            let results = output.chunks_exact_mut(filters).zip(seconds.chunks_exact_mut(filters));
            simd!(for (pooled, (output, seconds)) in results.enumerate() {
                let [first, second] = self.pair(pooled).map(|at| &sums[at..][..filters]);
                for (((output, is_second), &first), &second) in
                    output.iter_mut().zip(seconds).zip(first).zip(second)
                {
                    *is_second = second > first;
                    let larger = if *is_second { second } else { first };
                    *output = if larger > 0.0 { larger } else { 0.0 };
                }
            });
        }
        (output, seconds)
    }

    fn backward(&self, pass: Pass<'_, Vec<bool>>, mut wanted: Slopes<'_>) {
        let Self { channels, filters, kernel, .. } = *self;
        let [taken, given] = [self.inputs(), self.outputs()].map(|it| it * self.rows_per_strip());
        let reversed = self.reversed(pass.weights);
        for (index, rows) in pass.input.chunks(taken).enumerate() {
            // Slopes by the sums, after enough zeros for the first window on the way back.
            let (count, lead) = (rows.len() / self.inputs(), (kernel - 1) * filters);
            let mut strip = vec![0.0; lead + count * self.pitch() * filters];
            simd!(for pooled in 0..count * self.length.div_ceil(2) {
                let at = index * given + pooled * filters;
                let outputs = pass.output[at..][..filters].iter().zip(&pass.memory[at..]);
                let pooled_slopes = pass.slopes[at..][..filters].iter().zip(outputs);
                // The first comes last, as a lone one is also its own second.
                let [first, second] = self.pair(pooled);
                for (place, wins_if) in [(second, true), (first, false)] {
                    for (to, (&slope, (&output, &is_second))) in
                        strip[lead + place..][..filters].iter_mut().zip(pooled_slopes.clone())
                    {
                        *to = if (output > 0.0) & (is_second == wins_if) { slope } else { 0.0 };
                    }
                }
            });
            if let Some(of_weights) = &mut wanted.of_weights {
                let input = self.strip(rows);
                affine::add_weight_slopes(
                    self.windows(&input, channels),
                    &strip[lead..],
                    of_weights,
                );
            }
            if let Some(of_input) = &mut wanted.of_input {
                let mut padded = vec![0.0; count * self.pitch() * channels];
                add_product(self.windows(&strip, filters), &reversed, channels, &mut padded);
                let places = of_input[index * taken..].chunks_exact_mut(self.inputs());
                for (padded, place) in padded.chunks_exact(self.pitch() * channels).zip(places) {
                    place.copy_from_slice(&padded[self.margin() * channels..][..self.inputs()]);
                }
            }
        }
    }
}
