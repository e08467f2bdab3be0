//! Causal attention with several heads, for the last few steps of sequences of any length.
//!
//! The first input has `steps` queries for each sequence, and the second a key and a value for each
//! of its items. A query from before the start of its sequence sees the first item.
//!
//! Each head of each query is a *probe*: the query, with zeros for the other heads. Scores and their
//! softmax then run along all of a sequence's probes at once, which fills the vectors.

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use flowsift_learn::product::{Strided, add_product};
use flowsift_learn::simd;
use flowsift_learn::simd::exp;

use super::{Operation, Pass, Slopes, padded};
use crate::Device;

/// The score of an item that comes after the query.
const HIDDEN: f32 = -1e30;
/// Probes are filled up with empty ones to whole vectors of this many.
const LANES: usize = 16;

#[derive(Clone, Debug)]
pub struct Attention {
    /// None is 0.
    pub lengths: Vec<usize>,
    pub steps: usize,
    pub heads: usize,
    pub head_size: usize,
}

impl Attention {
    fn probe_count(&self) -> usize {
        (self.steps * self.heads).next_multiple_of(LANES)
    }

    fn gain(&self) -> f32 {
        (self.head_size as f32).sqrt().recip()
    }

    /// How many of the first steps come before this item.
    fn blind_steps(&self, item: usize, length: usize) -> usize {
        if item == 0 { 0 } else { (item + self.steps).saturating_sub(length) }
    }

    /// Where each head of one sequence's steps lies among its probes.
    fn places(&self) -> impl Iterator<Item = usize> {
        let Self { heads, head_size, .. } = *self;
        (0..self.steps * heads).map(move |probe| (probe * heads + probe % heads) * head_size)
    }

    fn probes(&self, steps: &[f32], gain: f32) -> Vec<f32> {
        let mut probes = vec![0.0; self.probe_count() * self.outputs()];
        for (place, head) in self.places().zip(steps.chunks_exact(self.head_size)) {
            probes[place..].iter_mut().zip(head).for_each(|(to, value)| *to = value * gain);
        }
        probes
    }

    /// The products of each item's key, or of its value, with each of the steps' probes.
    fn matches(&self, from_half: &[f32], steps: &[f32], gain: f32) -> Vec<f32> {
        let (size, count) = (self.outputs(), self.probe_count());
        let mut turned = vec![0.0; size * count];
        for (probe, head) in steps.chunks_exact(self.head_size).enumerate() {
            let places = turned[probe % self.heads * self.head_size * count..].chunks_mut(count);
            places.zip(head).for_each(|(to, value)| to[probe] = value * gain);
        }
        let items = Strided::windows(from_half, size, 2 * size);
        let mut products = vec![0.0; items.shape()[0] * count];
        add_product(items, &turned, count, &mut products);
        products
    }

    /// Sums the items' keys, or their values, by each probe's `shares`, and keeps its own head.
    fn gather(&self, from_half: &[f32], shares: &[f32], gain: f32, steps: &mut [f32]) {
        let size = self.outputs();
        let items: Vec<&[f32]> = from_half.chunks(size).step_by(2).collect();
        let mut sums = vec![0.0; self.probe_count() * size];
        let shares = Strided::windows(shares, self.steps * self.heads, self.probe_count());
        add_product(shares.transposed(), &items.concat(), size, &mut sums);
        for (place, head) in self.places().zip(steps.chunks_exact_mut(self.head_size)) {
            head.iter_mut().zip(&sums[place..]).for_each(|(to, sum)| *to = sum * gain);
        }
    }

    /// The items of each sequence, of `width` values each.
    fn spans(&self, width: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.lengths
            .iter()
            .scan(0, move |end, length| Some(std::mem::replace(end, *end + length * width)..*end))
    }
}

impl Operation for Attention {
    /// For each sequence, each item's share of each probe.
    type Memory = Vec<Vec<f32>>;

    fn outputs(&self) -> usize {
        self.heads * self.head_size
    }

    fn composed(&self, queries: Tensor<2>, items: Tensor<2>) -> Tensor<2> {
        let &Self { steps, heads, head_size, .. } = self;
        let (rows, longest) =
            (self.lengths.len(), self.lengths.iter().copied().fold(1, usize::max));
        let is_seen = |length, step, item| item < length && step >= self.blind_steps(item, length);
        let masks = self.lengths.iter().flat_map(|&length| {
            let seen =
                (0..steps * longest).map(move |at| is_seen(length, at / longest, at % longest));
            seen.map(|is_seen| if is_seen { 0.0 } else { HIDDEN })
        });
        let masks = Device::of(&items).tensor(masks.collect(), longest);
        let items = padded(items, &self.lengths, longest);
        let by_head =
            |all: Tensor<2>, count| all.reshape([rows, count, heads, head_size]).swap_dims(1, 2);
        let [keys, values] = [0, self.outputs()]
            .map(|first| by_head(items.clone().narrow(1, first, self.outputs()), longest));
        let scores = by_head(queries, steps).matmul(keys.swap_dims(2, 3)) * self.gain();
        let shares = softmax(scores + masks.reshape([rows, 1, steps, longest]), 3);
        shares.matmul(values).swap_dims(1, 2).reshape([rows * steps, self.outputs()])
    }

    fn forward(&self, queries: &[f32], items: &[f32]) -> (Vec<f32>, Self::Memory) {
        let (size, count, mut output) =
            (self.outputs(), self.probe_count(), vec![0.0; queries.len()]);
        let steps = queries.chunks(self.steps * size).zip(output.chunks_mut(self.steps * size));
        let attend = |((queries, output), span): ((&[f32], &mut [f32]), std::ops::Range<usize>)| {
            let items = &items[span];
            let mut shares = self.matches(items, queries, self.gain());
            let length = shares.len() / count;
            for (item, scores) in shares.chunks_exact_mut(count).enumerate() {
                scores[..self.blind_steps(item, length) * self.heads].fill(HIDDEN);
            }
            simd!(softmax_down(&mut shares, count));
            self.gather(&items[size..], &shares, 1.0, output);
            shares
        };
        let memory = steps.zip(self.spans(2 * size)).map(attend).collect();
        (output, memory)
    }

    fn backward(&self, pass: Pass<'_, Self::Memory>, mut wanted: Slopes<'_>) {
        let (size, count) = (self.outputs(), self.probe_count());
        for (row, (span, shares)) in self.spans(2 * size).zip(pass.memory).enumerate() {
            let steps = row * self.steps * size..(row + 1) * self.steps * size;
            let (items, slopes) = (&pass.weights[span.clone()], &pass.slopes[steps.clone()]);
            let mut of_scores = self.matches(&items[size..], slopes, 1.0);
            simd!(through_softmax(&shares, &mut of_scores, count));
            if let Some(of_queries) = &mut wanted.of_input {
                self.gather(items, &of_scores, self.gain(), &mut of_queries[steps.clone()]);
            }
            let Some(of_items) = &mut wanted.of_weights else { continue };
            let halves = [
                (&of_scores, self.probes(&pass.input[steps], self.gain())),
                (&shares, self.probes(slopes, 1.0)),
            ];
            for (half, (factors, probes)) in halves.into_iter().enumerate() {
                let mut sums = vec![0.0; items.len() / 2];
                let factors = Strided::windows(factors, self.steps * self.heads, count);
                add_product(factors, &probes, size, &mut sums);
                let places = of_items[span.clone()].chunks_exact_mut(size).skip(half).step_by(2);
                places.zip(sums.chunks_exact(size)).for_each(|(to, it)| to.copy_from_slice(it));
            }
        }
    }
}

/// Of each column of rows of `width` values.
#[inline(always)]
fn softmax_down(scores: &mut [f32], width: usize) {
    let (scores, groups) = (scores.as_chunks_mut::<LANES>().0, width / LANES);
    for group in 0..groups {
        let (mut largest, mut totals) = ([f32::MIN; LANES], [0.0; LANES]);
        for row in scores[group..].iter().step_by(groups) {
            for lane in 0..LANES {
                largest[lane] = if row[lane] > largest[lane] { row[lane] } else { largest[lane] };
            }
        }
        for row in scores[group..].iter_mut().step_by(groups) {
            for lane in 0..LANES {
                row[lane] = exp(row[lane] - largest[lane]);
                totals[lane] += row[lane];
            }
        }
        for row in scores[group..].iter_mut().step_by(groups) {
            for lane in 0..LANES {
                row[lane] /= totals[lane];
            }
        }
    }
}

/// Turns the slopes by the shares into those by the scores.
#[inline(always)]
fn through_softmax(shares: &[f32], slopes: &mut [f32], width: usize) {
    let mut means = vec![0.0; width];
    for (shares, slopes) in shares.chunks_exact(width).zip(slopes.chunks_exact(width)) {
        for ((mean, share), slope) in means.iter_mut().zip(shares).zip(slopes) {
            *mean += share * slope;
        }
    }
    for (shares, slopes) in shares.chunks_exact(width).zip(slopes.chunks_exact_mut(width)) {
        for ((slope, share), mean) in slopes.iter_mut().zip(shares).zip(&means) {
            *slope = share * (*slope - mean);
        }
    }
}
