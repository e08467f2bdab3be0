//! The settings of a forest, and their limits.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grow::Training;
use super::tree::MOST_DEPTH;
use super::{Forest, Stored};
use crate::error::check_range;
use crate::{Error, Labelled};

// These stop a mistyped setting from exhausting memory or time.
const MOST_TREES: usize = 10_000;
const MOST_COUNT: usize = 1_000_000_000;

/// How a split's two sides are judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Criterion {
    /// The chance that two rows of a side differ in class.
    #[default]
    Gini,
    /// The entropy of a side's classes.
    Entropy,
}

/// The settings of [`Forest`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForestParams {
    /// How many trees to grow, from 1 to 10,000. The default is 100.
    pub trees: usize,
    /// `gini` (the default) or `entropy`.
    pub criterion: Criterion,
    /// The most splits above a leaf, from 1 to 1,000. By default, trees grow until their leaves are
    /// pure or 1,000 deep.
    pub max_depth: Option<usize>,
    /// The fewest different rows in a leaf, at least 1. The default is 1.
    pub min_leaf: usize,
    /// How many columns each split tries, at least 1. Columns that are constant in the node do not
    /// count. The default is the square root of the number of columns, rounded down.
    pub features: Option<usize>,
    /// Whether each tree has a bootstrap sample of the rows, as by default, or all of them.
    pub bootstrap: bool,
    /// Decides the rows and columns drawn. The default is 0.
    pub seed: u64,
}

impl Default for ForestParams {
    fn default() -> Self {
        Self {
            trees: 100,
            criterion: Criterion::Gini,
            max_depth: None,
            min_leaf: 1,
            features: None,
            bootstrap: true,
            seed: 0,
        }
    }
}

impl ForestParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("trees", self.trees, 1, MOST_TREES)?;
        check_range("max_depth", self.max_depth.unwrap_or(1), 1, MOST_DEPTH)?;
        check_range("min_leaf", self.min_leaf, 1, MOST_COUNT)?;
        check_range("features", self.features.unwrap_or(1), 1, MOST_COUNT)
    }

    /// Grows the trees, on all threads.
    pub fn fit(&self, labelled: &Labelled) -> Result<Forest, Error> {
        self.validate()?;
        let columns = labelled.rows.columns();
        check_range("rows", labelled.rows.rows(), 1, MOST_COUNT)?;
        check_range("columns", columns, 1, MOST_COUNT)?;
        let mut random = Pcg64::seed_from_u64(self.seed);
        let seeds: Vec<u64> = (0..self.trees).map(|_| random.random()).collect();
        let training = Training::new(self, labelled);
        let trees = seeds.into_par_iter().with_max_len(1).map(|seed| training.grow(seed)).collect();
        Ok(Forest::new(Stored { columns, class_count: labelled.class_count, trees }))
    }
}
