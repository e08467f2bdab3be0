//! The settings of boosting, and their limits.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::{check_range, check_share};

// These stop a mistyped setting from exhausting memory or time.
const MOST_TREES: usize = 100_000;
pub(super) const MOST_DEPTH: usize = 16;

/// The settings of [`Boost`](crate::Boost).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoostParams {
    /// How many rounds to boost, from 1 to 100,000. A round adds one tree for two classes, and one
    /// for each class if there are more. The default is 200.
    pub trees: usize,
    /// The most splits from a tree's root to a leaf, from 1 to 16. The default is 6.
    pub depth: usize,
    /// How much of each tree's correction is applied, above 0 and at most 1. Above 0.2, no leaf
    /// may add more than 2 to a sum. The default is 0.1.
    pub rate: f64,
    /// From 0 to 1. Each row is weighted by its class's size to the power of minus this, so at 1
    /// all classes weigh the same. The default is 0.
    pub balance: f64,
    /// The least sum of second derivatives in a leaf (XGBoost's `min_child_weight`), from 0 to
    /// 1,000,000. It shrinks in proportion where the lightest class weighs less than 20 rows, which
    /// could otherwise never fill a leaf. The default is 1.
    pub min_leaf_weight: f64,
    /// The share of rows that each tree sees, above 0 and at most 1. The default is 1.
    pub row_share: f64,
    /// The share of columns that each tree sees, above 0 and at most 1. The default is 1.
    pub column_share: f64,
    /// Decides which rows and columns those are. The default is 0.
    pub seed: u64,
}

impl Default for BoostParams {
    fn default() -> Self {
        Self {
            trees: 200,
            depth: 6,
            rate: 0.1,
            balance: 0.0,
            min_leaf_weight: 1.0,
            row_share: 1.0,
            column_share: 1.0,
            seed: 0,
        }
    }
}

impl BoostParams {
    /// Checks that every setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("trees", self.trees, 1, MOST_TREES)?;
        check_range("depth", self.depth, 1, MOST_DEPTH)?;
        check_share("rate", self.rate)?;
        check_range("balance", self.balance, 0.0, 1.0)?;
        check_range("min_leaf_weight", self.min_leaf_weight, 0.0, 1e6)?;
        check_share("row_share", self.row_share)?;
        check_share("column_share", self.column_share)
    }
}
