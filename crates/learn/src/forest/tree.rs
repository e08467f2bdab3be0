//! One tree, in the form that is stored.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::require;

/// Bounds the memory that an explanation needs, which grows with the square of the depth.
pub const MOST_DEPTH: usize = 1_000;

/// Values above the threshold go right.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub column: u32,
    pub threshold: f32,
    pub gaps_go_right: bool,
}

pub enum Node {
    Split(Split),
    /// A range of the tree's classes and weights.
    Leaf(Range<usize>),
}

/// The nodes are in preorder: a split, then all that is left of it, then all that is right of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tree {
    /// For each node, how many classes it holds as a leaf, or 0 if it is a split.
    leaf_sizes: Vec<u16>,
    // For each split.
    columns: Vec<u32>,
    thresholds: Vec<f32>,
    gaps_go_right: Vec<bool>,
    // For each class of each leaf. A weight is a number of bootstrap rows.
    classes: Vec<u8>,
    weights: Vec<u32>,
}

impl Tree {
    pub fn push_split(&mut self, split: Split) {
        self.leaf_sizes.push(0);
        self.columns.push(split.column);
        self.thresholds.push(split.threshold);
        self.gaps_go_right.push(split.gaps_go_right);
    }

    pub fn push_leaf(&mut self, weights: impl ExactSizeIterator<Item = (u8, u32)>) {
        self.leaf_sizes.push(weights.len() as u16);
        for (class, weight) in weights {
            self.classes.push(class);
            self.weights.push(weight);
        }
    }

    pub fn len(&self) -> usize {
        self.leaf_sizes.len()
    }

    pub fn splits(&self) -> impl Iterator<Item = Split> {
        (0..self.columns.len()).map(|index| Split {
            column: self.columns[index],
            threshold: self.thresholds[index],
            gaps_go_right: self.gaps_go_right[index],
        })
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        let (mut splits, mut end) = (self.splits(), 0);
        self.leaf_sizes.iter().map_while(move |&size| {
            let start = end;
            end += usize::from(size);
            if size == 0 { splits.next().map(Node::Split) } else { Some(Node::Leaf(start..end)) }
        })
    }

    /// For each node, how many bootstrap rows reached it.
    pub fn node_weights(&self) -> Vec<f64> {
        let (mut weights, mut subtrees) = (vec![0.0; self.len()], Vec::new());
        let mut end = self.weights.len();
        for (weight, &size) in weights.iter_mut().zip(&self.leaf_sizes).rev() {
            let start = end - usize::from(size);
            *weight = match size {
                0 => subtrees.drain(subtrees.len() - 2..).sum(),
                _ => self.leaf_weight(start..end),
            };
            subtrees.push(*weight);
            end = start;
        }
        weights
    }

    fn leaf_weight(&self, leaf: Range<usize>) -> f64 {
        self.weights[leaf].iter().copied().map(f64::from).sum()
    }

    /// Each class of a leaf, with its share of the leaf's vote.
    pub fn votes(&self, leaf: Range<usize>) -> impl Iterator<Item = (u8, f32)> {
        let total = self.leaf_weight(leaf.clone());
        leaf.map(move |at| (self.classes[at], (f64::from(self.weights[at]) / total) as f32))
    }

    pub fn check(&self, columns: usize, class_count: usize) -> Result<(), Error> {
        let splits = self.leaf_sizes.iter().filter(|&&size| size == 0).count();
        let votes: usize = self.leaf_sizes.iter().map(|&size| usize::from(size)).sum();
        let sound = [self.columns.len(), self.thresholds.len(), self.gaps_go_right.len()]
            == [splits; 3]
            && [self.classes.len(), self.weights.len()] == [votes; 2]
            && splits + votes <= i32::MAX as usize
            && self.columns.iter().all(|&column| (column as usize) < columns)
            && self.thresholds.iter().all(|threshold| threshold.is_finite())
            && self.classes.iter().all(|&class| usize::from(class) < class_count)
            && !self.weights.contains(&0)
            && self.is_one_whole_tree();
        require(sound, "a tree's parts do not fit together")
    }

    fn is_one_whole_tree(&self) -> bool {
        let mut awaited_depths = vec![0];
        for &size in &self.leaf_sizes {
            match awaited_depths.pop() {
                Some(_) if size > 0 => {}
                Some(depth) if depth < MOST_DEPTH => awaited_depths.extend([depth + 1; 2]),
                _ => return false,
            }
        }
        awaited_depths.is_empty()
    }
}
