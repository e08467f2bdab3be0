//! The one training loop.
//!
//! A batch is cut into shards by its size alone. Threads work out their gradients, which are then
//! added in order, so the weights come out the same on any number of threads.

mod course;
pub mod objectives;
mod schedule;

use burn::optim::{AdamConfig, AdamState, Optimizer};
use burn::tensor::Tensor;
use flowsift_learn::Error;
use flowsift_learn::splits::{self, Split};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use crate::device::values;
use crate::{Device, Lesson, Watcher};
use course::Course;
pub use schedule::{Epoch, History, Schedule};

const LEAST_VALIDATION_ROWS: usize = 20;
/// A small table has smaller batches, or patience would run out within a few steps.
const LEAST_STEPS_PER_EPOCH: usize = 8;
/// Each holds a gradient of all weights.
const MOST_SHARDS: usize = 16;

/// What a network is to become good at.
pub trait Objective: Sync {
    /// The sum of the losses of these rows. `random` is given while training, for dropout.
    fn loss(&self, weights: &[Tensor<2>], rows: &[usize], random: Option<&mut Pcg64>) -> Tensor<1>;

    /// The mean loss of the best answer that ignores the row.
    fn plain_loss(&self) -> f32;

    /// How many rows one thread should take at a time.
    fn rows_per_task(&self) -> usize;

    /// Whether its networks work against each other. Then the loss tells nothing of progress, and
    /// the last weights are kept.
    fn is_contest(&self) -> bool {
        false
    }
}

/// Where networks are trained, and who is told how it goes.
#[derive(Clone, Copy, Debug)]
pub struct Venue<'a> {
    /// What runs them.
    pub device: &'a Device,
    /// Is told of each epoch.
    pub watcher: &'a Watcher,
}

/// Trains any number of networks on the same rows.
pub struct Trainer<'a> {
    pub venue: Venue<'a>,
    pub schedule: &'a Schedule,
    pub random: Pcg64,
    split: Split,
    /// Of more training rows, each epoch draws this many afresh.
    rows_per_epoch: usize,
}

impl<'a> Trainer<'a> {
    pub fn new(lesson: &'a Lesson<'a>, schedule: &'a Schedule) -> Self {
        let Schedule { validation, seed, .. } = *schedule;
        let mut split = splits::stratified(lesson.classes(), 1.0 - validation, 1.0, seed);
        if split.test.len() < LEAST_VALIDATION_ROWS {
            split.train.append(&mut split.test);
        }
        Self::on(lesson.venue(), schedule, split, usize::MAX)
    }

    /// The test rows of `split` judge progress. It must have rows to train on.
    pub fn on(
        venue: Venue<'a>,
        schedule: &'a Schedule,
        split: Split,
        rows_per_epoch: usize,
    ) -> Self {
        Self { venue, schedule, random: Pcg64::seed_from_u64(schedule.seed), split, rows_per_epoch }
    }

    /// Returns the weights of the epoch with the least loss.
    pub fn train(
        &mut self,
        job: &str,
        objective: &impl Objective,
        weights: Vec<Tensor<2>>,
    ) -> Result<(Vec<Tensor<2>>, History), Error> {
        // With the usual momentum, adversaries circle each other.
        let momentum = if objective.is_contest() { 0.5 } else { 0.9 };
        let mut run = Run { moments: vec![None; weights.len()], weights, steps: 0, momentum };
        let mut course = Course::new(job, self.schedule, objective.plain_loss());
        course.is_contest = objective.is_contest();
        let mut best = run.weights.clone();
        while let Some(rate) = course.next_rate() {
            let losses = self.pass(objective, &mut run, rate)?;
            if course.record(&losses, self.validation_loss(objective, &run.weights)?)? {
                best.clone_from(&run.weights);
            }
            self.venue.watcher.tell(course.step());
        }
        Ok((best, course.finish()?))
    }

    /// Returns each batch's mean loss.
    fn pass(
        &mut self,
        objective: &impl Objective,
        run: &mut Run,
        rate: f64,
    ) -> Result<Vec<f32>, Error> {
        self.split.train.shuffle(&mut self.random);
        let rows = &self.split.train[..self.split.train.len().min(self.rows_per_epoch)];
        let steps = rows.len().div_ceil(self.schedule.batch).max(LEAST_STEPS_PER_EPOCH);
        // All of about one size, since a last batch of a few rows would make a wild step.
        let size = rows.len().div_ceil(steps);
        let shard_size = self.venue.device.rows_at_once(objective.rows_per_task());
        let shard_size = size.div_ceil(size.div_ceil(shard_size).min(MOST_SHARDS));
        let warm_up = self.schedule.warm_up.min(self.schedule.epochs * steps / 2);
        let step = |batch: &[usize]| {
            let seed = self.random.next_u64();
            let shard = |(index, rows): (usize, &[usize])| {
                let random = &mut Pcg64::seed_from_u64(seed ^ index as u64);
                let leaves: Vec<_> =
                    run.weights.iter().map(|it| it.clone().autodiff().require_grad()).collect();
                let loss = objective.loss(&leaves, rows, Some(random)) / batch.len() as f32;
                let mut found = loss.backward();
                (loss.inner(), leaves.iter().map(|leaf| leaf.grad_remove(&mut found)).collect())
            };
            let (losses, gradients) = batch.par_chunks(shard_size).enumerate().map(shard).unzip();
            run.steps += 1;
            run.descend(rate * (run.steps as f64 / warm_up as f64).min(1.0), gradients);
            Tensor::cat(losses, 0).sum()
        };
        // Read once for the whole pass, so that a GPU need not wait at each step.
        values(Tensor::cat(rows.chunks(size).map(step).collect(), 0))
    }

    fn validation_loss(
        &self,
        objective: &impl Objective,
        weights: &[Tensor<2>],
    ) -> Result<Option<f32>, Error> {
        let rows = &self.split.test;
        if rows.is_empty() {
            return Ok(None);
        }
        let shards = rows.par_chunks(self.venue.device.rows_at_once(objective.rows_per_task()));
        let losses = shards.map(|rows| objective.loss(weights, rows, None)).collect();
        Ok(Some(values(Tensor::cat(losses, 0))?.iter().sum::<f32>() / rows.len() as f32))
    }
}

struct Run {
    weights: Vec<Tensor<2>>,
    moments: Vec<Option<AdamState<2>>>,
    steps: usize,
    momentum: f32,
}

impl Run {
    /// Takes each shard's gradient for each tensor, where the loss depends on it.
    fn descend(&mut self, rate: f64, shards: Vec<Vec<Option<Tensor<2>>>>) {
        let mut by_tensor = vec![Vec::new(); self.weights.len()];
        for shard in shards {
            by_tensor.iter_mut().zip(shard).for_each(|(all, gradient)| all.extend(gradient));
        }
        let adam = AdamConfig::new().with_beta_1(self.momentum).with_epsilon(1e-8).build();
        let tensors = self.weights.par_iter_mut().zip(&mut self.moments).zip(by_tensor);
        tensors.for_each(|((weights, moments), gradients)| {
            if let Some(sum) = gradients.into_iter().reduce(|sum, next| sum + next) {
                (*weights, *moments) = adam.step(rate, weights.clone(), sum, moments.take());
            }
        });
    }
}
