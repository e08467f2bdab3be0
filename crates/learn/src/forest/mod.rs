//! Random forests of classification trees.

mod grow;
mod histogram;
mod keys;
mod params;
mod paths;
mod quadrature;
mod ranks;
mod sample;
mod shap;
mod tree;
mod walk;

use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::classifier::check_questions;
use crate::error::check_columns;
use crate::{Classifier, Error, MOST_CLASSES, Matrix};
use keys::Slots;
pub use params::{Criterion, ForestParams};
use paths::Paths;
use tree::Tree;
use walk::Walker;

/// A random forest (Breiman, 2001): CART trees, each grown on a bootstrap sample of the rows, with
/// a fresh draw of columns for each split.
///
/// Each tree has one vote, and the probabilities are the shares of the votes. A leaf that holds
/// several classes divides its vote as its rows are divided. Gaps go to the side that suited the
/// training gaps, or to the larger side where a split saw none.
///
/// The contributions are exact path-dependent TreeSHAP values (Lundberg et al., 2020). They add up
/// to the class's probability, less its mean share of the bootstrap samples.
#[derive(Clone, Debug)]
pub struct Forest {
    stored: Stored,
    slots: Slots,
    walkers: Vec<Walker>,
    /// Laid out for the first explanation, since many runs ask for none.
    paths: OnceLock<Vec<Paths>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Stored {
    columns: usize,
    class_count: usize,
    trees: Vec<Tree>,
}

impl Forest {
    fn new(stored: Stored) -> Self {
        let slots = Slots::new(&stored.trees);
        let walkers = stored.trees.par_iter().map(|tree| Walker::new(tree, &slots)).collect();
        Self { stored, slots, walkers, paths: OnceLock::new() }
    }

    /// How many trees vote.
    pub fn trees(&self) -> usize {
        self.stored.trees.len()
    }

    /// The forest that the same settings give with fewer trees.
    pub(crate) fn first_trees(&self, trees: usize) -> Self {
        Self::new(Stored { trees: self.stored.trees[..trees].to_vec(), ..self.stored })
    }
}

impl Classifier for Forest {
    fn columns(&self) -> usize {
        self.stored.columns
    }

    fn class_count(&self) -> usize {
        self.stored.class_count
    }

    fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        Matrix::new(self.class_count(), walk::vote_shares(self, rows))
    }

    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        check_questions(self, rows, classes)?;
        // Not in parallel: a thread that waits inside the lock could steal a task that needs it.
        let lay_out = || self.stored.trees.iter().map(|tree| Paths::new(tree, &self.slots));
        let trees = self.paths.get_or_init(|| lay_out().collect());
        Matrix::new(self.columns(), shap::contributions(trees, &self.slots, rows, classes))
    }
}

impl Stored {
    fn check(&self) -> Result<(), Error> {
        if self.trees.is_empty() || self.columns == 0 || self.class_count > MOST_CLASSES {
            return Err(Error::DamagedModel("a forest has an impossible size"));
        }
        self.trees.iter().try_for_each(|tree| tree.check(self.columns, self.class_count))
    }
}

impl Serialize for Forest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Forest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        stored.check().map_err(serde::de::Error::custom)?;
        Ok(Self::new(stored))
    }
}
