//! The settings of the training loop, and the record that it keeps.

use flowsift_learn::{Error, check_parameter, check_range};
use serde::{Deserialize, Serialize};

/// How a network is trained, with Adam. The defaults are those of Chang et al. (2020), and where
/// they have none, ours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// The most passes over the rows, from 1 to 100,000. The default is 100.
    pub epochs: usize,
    /// The most rows in a step, from 1 to 65,536. The default is 512. An epoch has 8 steps at least.
    pub batch: usize,
    /// The learning rate, above 0 and at most 1,000. The default is 0.01.
    pub rate: f64,
    /// The rate rises to its full value over this many steps, 400 by default, or over half of all.
    /// Adam's first steps move every weight by the whole rate, which can silence a layer for good.
    pub warm_up: usize,
    /// The rate is multiplied by this after every 3 epochs without progress. From 0.01 to 1; the
    /// default is 0.5.
    pub decay: f64,
    /// Training stops after this many epochs without progress, at least 1. The default is 10.
    pub patience: usize,
    /// The share of each class that judges progress and is not learned from, up to 0.5. The default
    /// is 0.1. If that makes under 20 rows, all are learned from, and the training loss judges.
    pub validation: f64,
    /// A row's weight is its class's size to the power of minus this, from 0 (the default) to 1.
    pub balance: f64,
    /// The share of the last layer's inputs that each step leaves out, up to 0.9. The default is 0.2.
    pub dropout: f64,
    /// Decides the first weights, the validation rows, the batches and the dropout. The default is 0.
    pub seed: u64,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            epochs: 100,
            batch: 512,
            rate: 0.01,
            warm_up: 400,
            decay: 0.5,
            patience: 10,
            validation: 0.1,
            balance: 0.0,
            dropout: 0.2,
            seed: 0,
        }
    }
}

impl Schedule {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("epochs", self.epochs, 1, 100_000)?;
        check_range("batch", self.batch, 1, 65_536)?;
        let is_rate = self.rate > 0.0 && self.rate <= 1000.0;
        check_parameter("rate", self.rate, is_rate, "above 0 and at most 1000")?;
        check_range("decay", self.decay, 0.01, 1.0)?;
        check_range("patience", self.patience, 1, 100_000)?;
        check_range("validation", self.validation, 0.0, 0.5)?;
        check_range("balance", self.balance, 0.0, 1.0)?;
        check_range("dropout", self.dropout, 0.0, 0.9)
    }

    /// For classes of these sizes: their weights, whose mean over the rows is 1, and the
    /// cross-entropy of the best guess that ignores the row.
    pub(crate) fn class_weights(&self, sizes: &[f64]) -> (Vec<f32>, f32) {
        let sizes = || sizes.iter().map(|size| size.max(1.0));
        let mass = |size: f64| size.powf(1.0 - self.balance);
        let (rows, total): (f64, f64) = (sizes().sum(), sizes().map(mass).sum());
        let shares = || sizes().map(|size| mass(size) / total);
        let weights = shares().zip(sizes()).map(|(share, size)| (share * rows / size) as f32);
        (weights.collect(), shares().map(|share| -share * share.ln()).sum::<f64>() as f32)
    }
}

/// How one run of the training loop went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// What was trained.
    pub job: String,
    /// All that were run.
    pub epochs: Vec<Epoch>,
    /// The epoch whose weights were kept, from 1.
    pub kept: usize,
    /// The loss of the best guess that ignores the row.
    pub plain_loss: f32,
}

impl History {
    /// Whether there was something to learn, and no epoch did a hundredth better than that guess.
    pub fn is_fruitless(&self) -> bool {
        self.plain_loss > 0.0 && self.epochs.iter().all(|it| it.loss() > 0.99 * self.plain_loss)
    }
}

/// One pass over the training rows. A loss is a mean over rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// During the pass, with dropout.
    pub training_loss: f32,
    /// After it, if there are validation rows.
    pub validation_loss: Option<f32>,
    /// Its learning rate, but for the warm-up.
    pub rate: f64,
}

impl Epoch {
    /// The one that judges progress.
    pub fn loss(&self) -> f32 {
        self.validation_loss.unwrap_or(self.training_loss)
    }
}
