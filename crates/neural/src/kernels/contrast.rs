//! NT-Xent, the loss of SimCLR: each view of a row must pick the other out of the whole batch, by
//! their cosine. The two inputs are the two views, and the result is the sum of all their losses.

use burn::tensor::Tensor;
use burn::tensor::activation::log_softmax;
use flowsift_learn::product::{Strided, add_product, transposed};
use flowsift_learn::simd;
use flowsift_learn::simd::exp;
use rayon::prelude::*;

use super::{Operation, Pass, Slopes};
use crate::Device;

/// Added to a squared length, so that a vector of zeros has a direction of zeros.
const LEAST_SQUARE: f32 = 1e-12;
const VIEWS_PER_TASK: usize = 48;

#[derive(Clone, Debug)]
pub struct NtXent {
    pub size: usize,
    /// At least 0.05, or the odds of opposite views would be lost.
    pub temperature: f32,
}

#[derive(Clone, Debug)]
pub struct Likeness {
    directions: Vec<f32>,
    lengths: Vec<f32>,
    /// Of each view with each other, against those of equal views.
    odds: Vec<f32>,
    totals: Vec<f32>,
}

fn twin(view: usize, views: usize) -> usize {
    (view + views / 2) % views
}

impl Operation for NtXent {
    type Memory = Likeness;

    fn outputs(&self) -> usize {
        1
    }

    fn composed(&self, one: Tensor<2>, other: Tensor<2>) -> Tensor<2> {
        let all = Tensor::cat(vec![one, other], 0);
        let (views, device) = (all.dims()[0], Device::of(&all));
        let directions = all.clone() / (all.square().sum_dim(1) + LEAST_SQUARE).sqrt();
        let marks = |value: f32, place: &dyn Fn(usize) -> usize| {
            let mut marks = vec![0.0; views * views];
            (0..views).for_each(|view| marks[view * views + place(view)] = value);
            device.tensor(marks, views)
        };
        let scores = directions.clone().matmul(directions.transpose()) / self.temperature;
        let chances = log_softmax(scores + marks(-1e9, &|view| view), 1);
        (chances * marks(-1.0, &|view| twin(view, views))).sum().reshape([1, 1])
    }

    fn forward(&self, one: &[f32], other: &[f32]) -> (Vec<f32>, Likeness) {
        let (mut directions, size) = ([one, other].concat(), self.size);
        let normalise = |view: &mut [f32]| {
            let length = (view.iter().map(|it| it * it).sum::<f32>() + LEAST_SQUARE).sqrt();
            view.iter_mut().for_each(|value| *value /= length);
            length
        };
        let lengths: Vec<f32> = directions.chunks_exact_mut(size).map(normalise).collect();
        let (views, turned) = (lengths.len(), transposed(&directions, size));
        let (mut odds, sharpness) = (vec![0.0; views * views], self.temperature.recip());
        let tasks = odds.par_chunks_mut(VIEWS_PER_TASK * views).enumerate();
        let totals = tasks.flat_map_iter(|(task, odds)| {
            let own = &directions[task * VIEWS_PER_TASK * size..][..odds.len() / views * size];
            add_product(Strided::rows(own, size), &turned, views, odds);
            simd!(for odds in odds.iter_mut() {
                *odds = exp((*odds - 1.0).min(0.0) * sharpness);
            });
            (task * VIEWS_PER_TASK..).zip(odds.chunks_exact_mut(views)).map(|(view, odds)| {
                odds[view] = 0.0;
                total(odds)
            })
        });
        let totals: Vec<f32> = totals.collect();
        let loss = |view: usize| (totals[view] / odds[view * views + twin(view, views)]).ln();
        (vec![(0..views).map(loss).sum()], Likeness { directions, lengths, odds, totals })
    }

    fn backward(&self, pass: Pass<'_, Likeness>, wanted: Slopes<'_>) {
        let (Likeness { directions, lengths, mut odds, totals }, size) = (pass.memory, self.size);
        let (views, gain) = (lengths.len(), pass.slopes[0] / self.temperature);
        let parts: Vec<f32> = totals.iter().map(|total| total.recip()).collect();
        let mut slopes = vec![0.0; directions.len()];
        let tasks = odds.par_chunks_mut(VIEWS_PER_TASK * views).enumerate();
        tasks.zip(slopes.par_chunks_mut(VIEWS_PER_TASK * size)).for_each(
            |((task, odds), slopes)| {
                // A cosine is in the losses of both its views.
                simd!(for (view, odds) in
                    (task * VIEWS_PER_TASK..).zip(odds.chunks_exact_mut(views))
                {
                    let own = parts[view];
                    odds.iter_mut().zip(&parts).for_each(|(odds, other)| *odds *= own + other);
                    odds[twin(view, views)] -= 2.0;
                });
                add_product(Strided::rows(odds, views), &directions, size, slopes);
                for (view, slopes) in (task * VIEWS_PER_TASK..).zip(slopes.chunks_exact_mut(size)) {
                    let direction = &directions[view * size..][..size];
                    let along: f32 = slopes.iter().zip(direction).map(|(a, b)| a * b).sum();
                    for (slope, part) in slopes.iter_mut().zip(direction) {
                        *slope = gain * (*slope - along * part) / lengths[view];
                    }
                }
            },
        );
        let halves = slopes.chunks(slopes.len() / 2);
        for (to, half) in [wanted.of_input, wanted.of_weights].into_iter().zip(halves) {
            to.into_iter().for_each(|to| to.copy_from_slice(half));
        }
    }
}

/// In 16 parts, so that the additions do not wait for each other.
fn total(values: &[f32]) -> f32 {
    let ((groups, rest), mut sums) = (values.as_chunks::<16>(), [0.0; 16]);
    groups.iter().for_each(|group| (0..16).for_each(|lane| sums[lane] += group[lane]));
    sums.iter().chain(rest).sum()
}
