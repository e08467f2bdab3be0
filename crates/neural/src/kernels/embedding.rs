//! Turns a row into a sequence of vectors.

use std::ops::Range;

use burn::tensor::Tensor;
use flowsift_learn::product::{Strided, add_product};
use serde::{Deserialize, Serialize};

use super::{Kernel, Operation, Pass, Slopes, affine};

/// Each column has a learned vector. A step's output is the sum of its columns' vectors, each times
/// the column's value, and a bias that marks the step. So a category's 1 looks up its own vector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Embedding {
    /// How many columns each step takes.
    pub steps: Vec<usize>,
    pub size: usize,
}

impl Embedding {
    /// Each step's columns, and its rows of the weights.
    fn places(&self) -> impl Iterator<Item = [Range<usize>; 2]> {
        self.steps.iter().enumerate().scan(0, |end, (step, width)| {
            let start = std::mem::replace(end, *end + width);
            Some([start..*end, start + step..*end + step + 1])
        })
    }

    fn span(&self, rows: Range<usize>) -> Range<usize> {
        rows.start * self.size..rows.end * self.size
    }

    fn part<'a>(&self, input: &'a [f32], columns: &Range<usize>) -> Strided<'a> {
        Strided::windows(&input[columns.start..], columns.len(), self.inputs())
    }
}

impl Kernel for Embedding {
    fn inputs(&self) -> usize {
        self.steps.iter().sum()
    }

    fn shape(&self) -> [usize; 2] {
        [self.inputs() + self.steps.len(), self.size]
    }

    fn start(&self, draw: &mut dyn FnMut(f32) -> f32) -> Vec<f32> {
        // Few of a step's columns are far from 0 at once, however many it has.
        (0..self.shape()[0] * self.size).map(|_| draw(1.0)).collect()
    }
}

impl Operation for Embedding {
    type Memory = ();

    fn outputs(&self) -> usize {
        self.steps.len() * self.size
    }

    fn composed(&self, input: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
        let step = |[columns, rows]: [Range<usize>; 2]| {
            let input = input.clone().narrow(1, columns.start, columns.len());
            affine::composed(input, weights.clone().narrow(0, rows.start, rows.len()))
        };
        Tensor::cat(self.places().map(step).collect(), 1)
    }

    fn forward(&self, input: &[f32], weights: &[f32]) -> (Vec<f32>, ()) {
        let mut output = vec![0.0; input.len() / self.inputs() * self.outputs()];
        for (step, [columns, rows]) in self.places().enumerate() {
            let vectors = affine::forward(self.part(input, &columns), &weights[self.span(rows)]);
            let places = output.chunks_exact_mut(self.size).skip(step).step_by(self.steps.len());
            places.zip(vectors.chunks_exact(self.size)).for_each(|(to, it)| to.copy_from_slice(it));
        }
        (output, ())
    }

    fn backward(&self, pass: Pass<'_, ()>, mut wanted: Slopes<'_>) {
        for (step, [columns, rows]) in self.places().enumerate() {
            let own = pass.slopes.chunks_exact(self.size).skip(step).step_by(self.steps.len());
            let (slopes, span) = (own.collect::<Vec<_>>().concat(), self.span(rows));
            if let Some(of_weights) = &mut wanted.of_weights {
                let input = self.part(pass.input, &columns);
                affine::add_weight_slopes(input, &slopes, &mut of_weights[span.clone()]);
            }
            if let Some(of_input) = &mut wanted.of_input {
                let reversed = affine::reversed(&pass.weights[span], self.size);
                for (slopes, row) in
                    slopes.chunks(self.size).zip(of_input.chunks_mut(self.inputs()))
                {
                    let out = &mut row[columns.clone()];
                    add_product(Strided::rows(slopes, self.size), &reversed, columns.len(), out);
                }
            }
        }
    }
}
