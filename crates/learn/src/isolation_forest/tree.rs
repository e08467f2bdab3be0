//! An isolation tree as it is stored.

use std::f64::consts::EULER_GAMMA;

use serde::{Deserialize, Serialize};

/// In place of a leaf's size, it marks a cut.
pub(super) const CUT: u32 = 0;

/// The nodes come parent first, then all to its left, then all to its right.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tree {
    /// For each node, how many rows of the sample ended there. The other lists are for each cut.
    pub sizes: Vec<u32>,
    pub columns: Vec<u32>,
    /// Greater values go right.
    pub thresholds: Vec<f32>,
    pub gaps_go_right: Vec<bool>,
}

/// Rows that are not alone by this depth are not outliers, so the tree stops there.
pub(super) fn depth_limit(sample: usize) -> u32 {
    sample.next_power_of_two().ilog2()
}

/// The paper's c(n): the mean depth of a row in a tree that sets all of `rows` apart.
pub(super) fn usual_depth(rows: usize) -> f64 {
    let others = rows.saturating_sub(1) as f64;
    if rows <= 2 { others } else { 2.0 * (others.ln() + EULER_GAMMA - others / rows as f64) }
}
