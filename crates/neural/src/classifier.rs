//! Trained networks as one classifier.

use flowsift_learn::simd::exp;
use flowsift_learn::{
    Classifier, Error, MOST_CLASSES, Matrix, Pca, check_columns, check_questions,
    deserialize_checked, require,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::attribution::{POINTS, add_contributions, moves};
use crate::device::values;
use crate::front::Front;
use crate::network::Network;
use crate::{Device, History};

/// The mean of one or more networks' softmaxes. Its contributions are integrated gradients, in
/// log-odds, from the mean of the normal class or else of all other classes.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct NeuralClassifier(pub(crate) Parts);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub front: Front,
    pub class_count: usize,
    /// The classes that had rows, in rising order. A network has an output for each.
    pub seen: Vec<u32>,
    /// For each class, a scaled row to explain its rows against.
    pub origins: Vec<f32>,
    pub members: Vec<Member>,
}

/// One trained network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub(crate) network: Network,
    pub(crate) histories: Vec<History>,
}

impl Member {
    /// Each in a few words.
    pub fn layers(&self) -> Vec<String> {
        self.network.stack().0.iter().map(ToString::to_string).collect()
    }

    /// Biases included.
    pub fn weight_count(&self) -> usize {
        self.network.stack().weight_count()
    }

    /// Of any pre-training, and then of the training.
    pub fn histories(&self) -> &[History] {
        &self.histories
    }
}

impl NeuralClassifier {
    /// At least one.
    pub fn members(&self) -> &[Member] {
        &self.0.members
    }

    /// The projection that the networks see the rows through, if any.
    pub fn pca(&self) -> Option<&Pca> {
        self.0.front.pca()
    }

    /// It runs there from now on. One that was loaded is on the CPU.
    pub fn move_to(&mut self, device: &Device) {
        self.0.members.iter_mut().for_each(|member| member.network.move_to(device));
    }

    /// Rows of `width` results. `work` is given a few rows at a time, scaled, and where they begin. A
    /// row makes `points` rows for a network.
    fn in_tasks(
        &self,
        rows: &Matrix,
        [width, points]: [usize; 2],
        work: impl Fn(usize, Vec<f32>, &mut [f32]) -> Result<(), Error> + Sync,
    ) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        let counts = self.networks().map(|it| it.device().rows_at_once(it.stack().rows_per_task()));
        let count = counts.min().unwrap_or(points) / points;
        let mut all = vec![0.0; rows.rows() * width];
        let tasks = rows.values().par_chunks(count * rows.columns()).enumerate();
        tasks.zip(all.par_chunks_mut(count * width)).try_for_each(|((task, rows), out)| {
            work(task * count, self.0.front.scaled(rows), out)
        })?;
        Matrix::new(width, all)
    }

    fn networks(&self) -> impl Iterator<Item = &Network> {
        self.members().iter().map(|member| &member.network)
    }

    fn member_weight(&self) -> f32 {
        (self.members().len() as f32).recip()
    }
}

impl Classifier for NeuralClassifier {
    fn columns(&self) -> usize {
        self.0.front.columns()
    }

    fn class_count(&self) -> usize {
        self.0.class_count
    }

    fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let Parts { front, class_count, seen, .. } = &self.0;
        self.in_tasks(rows, [*class_count, 1], |_, scaled, sums| {
            let copies = std::iter::repeat_n(front.projected(scaled)?, self.members().len());
            for (network, inputs) in self.networks().zip(copies) {
                let mut logits =
                    values(network.forward(network.device().tensor(inputs, front.outputs())))?;
                for (shares, sums) in
                    logits.chunks_mut(seen.len()).zip(sums.chunks_mut(*class_count))
                {
                    softmax(shares);
                    for (&class, share) in seen.iter().zip(shares) {
                        sums[class as usize] += *share * self.member_weight();
                    }
                }
            }
            Ok(())
        })
    }

    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        check_questions(self, rows, classes)?;
        let (Parts { front, seen, origins, .. }, columns) = (&self.0, self.columns());
        self.in_tasks(rows, [columns, POINTS], |first, scaled, out| {
            let classes = &classes[first..][..scaled.len() / columns];
            let places: Vec<_> = classes.iter().map(|it| seen.binary_search(it).ok()).collect();
            let origin = |&class: &u32| &origins[class as usize * columns..][..columns];
            let origins = classes.iter().map(origin).collect::<Vec<_>>().concat();
            let moved = moves(&origins, &scaled);

            let origins = front.projected(origins)?;
            let line = [&origins[..], &moves(&origins, &front.projected(scaled)?)];
            let mut of_inputs = vec![0.0; origins.len()];
            for network in self.networks() {
                add_contributions(network, line, &places, self.member_weight(), &mut of_inputs)?;
            }
            out.copy_from_slice(&front.pass_to_columns(moved, of_inputs)?);
            Ok(())
        })
    }
}

/// Gives shares that add up to 1, whatever the logits are.
pub(crate) fn softmax(logits: &mut [f32]) {
    logits.iter_mut().for_each(|it| *it = if it.is_nan() { 0.0 } else { it.clamp(-1e30, 1e30) });
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    logits.iter_mut().for_each(|logit| *logit = exp(*logit - largest));
    let total: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|share| *share /= total);
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        let fits = |Member { network, .. }: &Member| {
            network.stack().is_joined()
                && [network.stack().inputs(), network.stack().outputs()]
                    == [self.front.outputs(), self.seen.len()]
        };
        let is_whole = self.front.is_whole()
            && self.class_count <= MOST_CLASSES
            && self.origins.len() == self.class_count * self.front.columns()
            && self.origins.iter().all(|value| value.abs() <= 2.0)
            && self.seen.is_sorted_by(|one, next| one < next)
            && self.seen.last().is_some_and(|&last| (last as usize) < self.class_count)
            && !self.members.is_empty()
            && self.members.iter().all(fits);
        require(is_whole, "its networks do not fit its columns and classes")
    }
}

deserialize_checked!(NeuralClassifier, Parts);
