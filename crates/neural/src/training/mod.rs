//! The one training loop.
//!
//! A batch is cut into shards by its size alone. Threads work out their gradients, which are then
//! added in order, so the weights come out the same on any number of threads.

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
use crate::{Lesson, Step};
pub use schedule::{Epoch, History, Schedule};

const LEAST_VALIDATION_ROWS: usize = 20;
/// A smaller fall of the loss is no progress.
const LEAST_PROGRESS: f32 = 1e-4;
const EPOCHS_PER_DECAY: usize = 3;
/// A small table has smaller batches, or patience would run out within a few steps.
const LEAST_STEPS_PER_EPOCH: usize = 8;
/// Each holds a gradient of all weights.
const MOST_SHARDS: usize = 16;
/// A batch's loss has blown up at this many times the first one's, and the plain guess's.
const BLOWN_UP: f32 = 20.0;
/// Having blown up, a network has recovered if it gets below this share of the plain guess's loss.
const RECOVERED: f32 = 0.95;

/// What a network is to become good at.
pub trait Objective: Sync {
    /// The sum of the losses of these rows. `random` is given while training, for dropout.
    fn loss(&self, weights: &[Tensor<2>], rows: &[usize], random: Option<&mut Pcg64>) -> Tensor<1>;

    /// The mean loss of the best answer that ignores the row.
    fn plain_loss(&self) -> f32;

    /// How many rows one thread should take at a time.
    fn rows_per_task(&self) -> usize;
}

/// Trains any number of networks on the same rows.
pub struct Trainer<'a> {
    pub lesson: &'a Lesson<'a>,
    pub schedule: &'a Schedule,
    pub random: Pcg64,
    split: Split,
}

impl<'a> Trainer<'a> {
    pub fn new(lesson: &'a Lesson<'a>, schedule: &'a Schedule) -> Self {
        let Schedule { validation, seed, .. } = *schedule;
        let mut split = splits::stratified(lesson.classes(), 1.0 - validation, 1.0, seed);
        if split.test.len() < LEAST_VALIDATION_ROWS {
            split.train.append(&mut split.test);
        }
        Self { lesson, schedule, random: Pcg64::seed_from_u64(seed), split }
    }

    /// Returns the weights of the epoch with the least loss.
    pub fn train(
        &mut self,
        job: &str,
        objective: &impl Objective,
        weights: Vec<Tensor<2>>,
    ) -> Result<(Vec<Tensor<2>>, History), Error> {
        let (schedule, plain) = (self.schedule, objective.plain_loss());
        let diverged = |epoch| Error::Diverged { epoch, rate: schedule.rate.to_string() };
        let mut history = History { job: job.into(), epochs: Vec::new(), kept: 0 };
        let mut run =
            Run { moments: vec![None; weights.len()], weights, rate: schedule.rate, steps: 0 };
        let (mut best, mut least) = (run.weights.clone(), f32::INFINITY);
        let (mut to_beat, mut stalled, mut ceiling, mut blow_up) = (f32::INFINITY, 0, None, None);
        for number in 1..=schedule.epochs {
            let losses = self.pass(objective, &mut run)?;
            let epoch = Epoch {
                training_loss: losses.iter().sum::<f32>() / losses.len() as f32,
                validation_loss: self.validation_loss(objective, &run.weights)?,
                rate: run.rate,
            };
            history.epochs.push(epoch);
            let (loss, most) = (epoch.loss(), schedule.epochs);
            self.lesson.watcher.tell(Step {
                job,
                unit: "epoch",
                done: number,
                most,
                loss: Some(loss),
            });
            if !(epoch.training_loss + loss).is_finite() {
                return Err(diverged(number));
            }
            let ceiling = *ceiling.get_or_insert(BLOWN_UP * losses[0].max(plain));
            if losses.iter().chain([&loss]).any(|&loss| loss > ceiling) {
                blow_up.get_or_insert(number);
            }
            if loss < least {
                (best, least, history.kept) = (run.weights.clone(), loss, number);
            }
            (to_beat, stalled) =
                if loss < to_beat { (loss - LEAST_PROGRESS, 0) } else { (to_beat, stalled + 1) };
            if stalled >= schedule.patience {
                break;
            } else if stalled > 0 && stalled % EPOCHS_PER_DECAY == 0 {
                run.rate *= schedule.decay;
            }
        }
        match blow_up {
            Some(epoch) if least > RECOVERED * plain => Err(diverged(epoch)),
            _ => Ok((best, history)),
        }
    }

    /// Returns each batch's mean loss.
    fn pass(&mut self, objective: &impl Objective, run: &mut Run) -> Result<Vec<f32>, Error> {
        self.split.train.shuffle(&mut self.random);
        let rows = &self.split.train;
        let steps = rows.len().div_ceil(self.schedule.batch).max(LEAST_STEPS_PER_EPOCH);
        // All of about one size, since a last batch of a few rows would make a wild step.
        let size = rows.len().div_ceil(steps);
        let shard_size = self.lesson.device.rows_at_once(objective.rows_per_task());
        let shard_size = size.div_ceil(size.div_ceil(shard_size).min(MOST_SHARDS));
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
            run.descend(self.schedule.warm_up, gradients);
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
        let shards = rows.par_chunks(self.lesson.device.rows_at_once(objective.rows_per_task()));
        let losses = shards.map(|rows| objective.loss(weights, rows, None)).collect();
        Ok(Some(values(Tensor::cat(losses, 0))?.iter().sum::<f32>() / rows.len() as f32))
    }
}

struct Run {
    weights: Vec<Tensor<2>>,
    moments: Vec<Option<AdamState<2>>>,
    rate: f64,
    steps: usize,
}

impl Run {
    /// Takes each shard's gradient for each tensor, where the loss depends on it.
    fn descend(&mut self, warm_up: usize, shards: Vec<Vec<Option<Tensor<2>>>>) {
        let mut by_tensor = vec![Vec::new(); self.weights.len()];
        for shard in shards {
            by_tensor.iter_mut().zip(shard).for_each(|(all, gradient)| all.extend(gradient));
        }
        self.steps += 1;
        let rate = self.rate * (self.steps as f64 / warm_up as f64).min(1.0);
        let adam = AdamConfig::new().with_epsilon(1e-8).build();
        let tensors = self.weights.par_iter_mut().zip(&mut self.moments).zip(by_tensor);
        tensors.for_each(|((weights, moments), gradients)| {
            if let Some(sum) = gradients.into_iter().reduce(|sum, next| sum + next) {
                (*weights, *moments) = adam.step(rate, weights.clone(), sum, moments.take());
            }
        });
    }
}
