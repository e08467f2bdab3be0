//! Grows the tree, by cutting the rows in two again and again as a k-d tree does.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::tree::{Children, LANES, Lanes, Node, Tree};
use crate::Matrix;

/// How many rows are looked at to choose a cut.
const SAMPLE: usize = 64;
/// Below this many levels cuts are even, so that no data can make the tree much deeper.
const UNEVEN_LEVELS: usize = 6;

pub(super) fn tree(reference: &Matrix) -> Tree {
    let mut next_copy = vec![0; reference.rows()];
    let mut rows = Vec::new();
    for copies in reference.equal_rows(|_| 0) {
        rows.push(copies[0]);
        copies.windows(2).for_each(|pair| next_copy[pair[0] as usize] = pair[1]);
    }
    let root = grow(reference, &mut rows.clone(), 0).settle(0..reference.columns() as u32);
    Tree { root, distinct: rows, next_copy }
}

/// A node that does not yet know which columns vary in its parent.
struct Grown {
    node: Node,
    extent: Extent,
}

impl Grown {
    fn settle(mut self, varying_above: impl Iterator<Item = u32>) -> Node {
        let settled = varying_above.filter(|&column| !self.extent.varies(column));
        self.node.settled = settled.map(|at| (at, self.extent.low[at as usize])).collect();
        self.node
    }
}

/// The lowest and highest value of each column.
struct Extent {
    low: Vec<f32>,
    high: Vec<f32>,
}

impl Extent {
    fn around<'a>(columns: usize, points: impl Iterator<Item = &'a [f32]>) -> Self {
        let (mut low, mut high) = (vec![f32::MAX; columns], vec![f32::MIN; columns]);
        for point in points {
            for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(point) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        Self { low, high }
    }

    fn varies(&self, column: u32) -> bool {
        self.low[column as usize] < self.high[column as usize]
    }

    fn varying(&self) -> Vec<u32> {
        (0..self.low.len() as u32).filter(|&column| self.varies(column)).collect()
    }
}

fn grow(reference: &Matrix, rows: &mut [u32], level: usize) -> Grown {
    if rows.len() <= LANES {
        return leaf(reference, rows);
    }
    let parts = divide(reference, rows, level >= UNEVEN_LEVELS);
    let grown: Vec<_> =
        parts.into_par_iter().map(|rows| grow(reference, rows, level + 1)).collect();
    let lows: Vec<&[f32]> = grown.iter().map(|child| &child.extent.low[..]).collect();
    let highs: Vec<&[f32]> = grown.iter().map(|child| &child.extent.high[..]).collect();
    let extent = Extent::around(reference.columns(), lows.iter().chain(&highs).copied());
    let varying = extent.varying();
    let boxes = varying.iter().map(|&at| [across(&lows, at), across(&highs, at)]).collect();
    let nodes = grown.into_iter().map(|child| child.settle(varying.iter().copied())).collect();
    let children = Children::Nodes { nodes, boxes };
    Grown { node: Node { settled: Vec::new(), varying, children }, extent }
}

fn leaf(reference: &Matrix, rows: &[u32]) -> Grown {
    let points: Vec<&[f32]> = rows.iter().map(|&row| reference.row(row as usize)).collect();
    let extent = Extent::around(reference.columns(), points.iter().copied());
    let varying = extent.varying();
    let values = varying.iter().map(|&column| across(&points, column)).collect();
    let children = Children::Rows { rows: rows.to_vec(), values };
    Grown { node: Node { settled: Vec::new(), varying, children }, extent }
}

fn across(points: &[&[f32]], column: u32) -> Lanes {
    let mut lanes = [0.0; LANES];
    lanes.iter_mut().zip(points).for_each(|(lane, point)| *lane = point[column as usize]);
    Lanes(lanes)
}

/// Cuts the largest part in two until the lanes are full or every part fits a leaf.
fn divide<'a>(reference: &Matrix, rows: &'a mut [u32], evenly: bool) -> Vec<&'a mut [u32]> {
    let mut parts = vec![rows];
    while parts.len() < LANES && parts[0].len() > LANES {
        let largest = parts.swap_remove(0);
        let at = cut(reference, largest, evenly);
        parts.extend(<[_; 2]>::from(largest.split_at_mut(at)));
        parts.sort_by_key(|part| Reverse(part.len()));
    }
    parts
}

/// Reorders the rows about the mean of their most varied column, and says where the halves meet.
fn cut(reference: &Matrix, rows: &mut [u32], evenly: bool) -> usize {
    let (column, mean) = most_varied(reference, rows);
    let value = |row: u32| reference.values()[row as usize * reference.columns() + column];
    let mut below = 0;
    for at in 0..rows.len() {
        let is_below = value(rows[at]) < mean;
        rows.swap(at, below);
        below += usize::from(is_below);
    }
    if evenly || below == 0 || below == rows.len() {
        below = rows.len() / 2;
        rows.select_nth_unstable_by(below, |&a, &b| value(a).total_cmp(&value(b)));
    }
    below
}

/// The column with the largest variance in a sample of the rows, and its mean there.
fn most_varied(reference: &Matrix, rows: &[u32]) -> (usize, f32) {
    let sample = rows.iter().step_by(rows.len().div_ceil(SAMPLE));
    let size = sample.len() as f32;
    // Measured from one of the rows, a constant column has no variance even after rounding.
    let origin = reference.row(rows[0] as usize);
    let (mut sums, mut squares) = (vec![0.0; origin.len()], vec![0.0; origin.len()]);
    for &row in sample {
        let gaps = reference.row(row as usize).iter().zip(origin).map(|(value, from)| value - from);
        for ((sum, square), gap) in sums.iter_mut().zip(&mut squares).zip(gaps) {
            *sum += gap;
            *square += gap * gap;
        }
    }
    let spreads = sums.iter().zip(squares).map(|(sum, square)| square - sum * sum / size);
    // This also replaces the NaN that an overflow leaves.
    let spreads = spreads.map(|spread: f32| spread.min(f32::MAX));
    let column = spreads.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |most| most.0);
    (column, origin[column] + sums[column] / size)
}
