//! A tree laid out for explaining: what each edge asks of a row, and how many rows took it.

use std::ops::Range;

use super::keys::{Slots, key};
use super::quadrature::Quadrature;
use super::tree::{Node, Split, Tree};

/// The way into a node from its parent.
#[derive(Clone, Debug, Default)]
pub struct Edge {
    pub column: u32,
    pub slot: u32,
    pub threshold: i32,
    pub is_right: bool,
    /// The root, which has no real edge, is at 0.
    pub depth: u16,
    /// The depth of the nearest edge above that tests the same column, or 0.
    pub earlier: u16,
    /// The share of its parent's weight that the node has.
    pub share: f32,
    /// The first edge that is not below this one.
    pub end: u32,
    /// The [`class_bit`] of each class in the leaves below.
    pub classes: u64,
    /// A range of the tree's votes. It is empty for a split.
    pub votes: Range<u32>,
}

/// Classes may share a bit: that only costs time.
pub fn class_bit(class: u8) -> u64 {
    1 << (class % 64)
}

#[derive(Clone, Debug)]
pub struct Paths {
    /// In preorder.
    pub edges: Vec<Edge>,
    pub votes: Vec<(u8, f32)>,
    pub depth: usize,
    /// Exact for the path that tests the most different columns.
    pub quadrature: Quadrature,
}

impl Paths {
    pub fn new(tree: &Tree, slots: &Slots) -> Self {
        let (mut edges, mut votes) = (Vec::with_capacity(tree.len()), Vec::new());
        let (mut depth, mut most_columns) = (0, 0);
        let (mut awaited, mut path) = (vec![Edge::default()], Vec::<Edge>::new());
        for (index, node) in tree.nodes().enumerate() {
            let mut edge = awaited.pop().unwrap_or_default();
            path.truncate(edge.depth.into());
            path.push(edge.clone());
            match node {
                Node::Split(split) => {
                    let left = Edge::left_of(split, slots, &path[1..]);
                    awaited.extend([Edge { is_right: true, ..left.clone() }, left]);
                }
                Node::Leaf(leaf) => {
                    edge.votes = leaf.start as u32..leaf.end as u32;
                    votes.extend(tree.votes(leaf.clone()));
                    edge.classes = votes[leaf].iter().fold(0, |bits, v| bits | class_bit(v.0));
                    edge.end = index as u32 + 1;
                    let columns = path[1..].iter().filter(|edge| edge.earlier == 0).count();
                    most_columns = most_columns.max(columns);
                    depth = depth.max(edge.depth.into());
                }
            }
            edges.push(edge);
        }
        sum_up_from_leaves(&mut edges, &tree.node_weights());
        Self { edges, votes, depth, quadrature: Quadrature::exact_for(most_columns) }
    }
}

impl Edge {
    fn left_of(split: Split, slots: &Slots, above: &[Edge]) -> Self {
        let earlier = above.iter().rfind(|edge| edge.column == split.column);
        Self {
            column: split.column,
            slot: slots.of(split),
            threshold: key(split.threshold),
            depth: above.len() as u16 + 1,
            earlier: earlier.map_or(0, |edge| edge.depth),
            ..Self::default()
        }
    }
}

fn sum_up_from_leaves(edges: &mut [Edge], weights: &[f64]) {
    for index in (0..edges.len()).rev() {
        if edges[index].votes.is_empty() {
            let (left, right) = (index + 1, edges[index + 1].end as usize);
            edges[index].end = edges[right].end;
            edges[index].classes = edges[left].classes | edges[right].classes;
            for child in [left, right] {
                edges[child].share = (weights[child] / weights[index]) as f32;
            }
        }
    }
}
