//! Grows one isolation tree.

use rand::seq::index;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::tree::{CUT, Tree, depth_limit};
use crate::Matrix;
use crate::hbos::Extent;

/// A tree on `sample` of the rows, drawn without replacement.
pub(super) fn tree(training: &Matrix, sample: usize, seed: u64) -> Tree {
    let mut random = Pcg64::seed_from_u64(seed);
    let drawn = index::sample(&mut random, training.rows(), sample);
    let mut rows: Vec<&[f32]> = drawn.into_iter().map(|row| training.row(row)).collect();
    let columns = (0..training.columns()).collect();
    let mut grower = Grower { random, columns, tree: Tree::default() };
    grower.grow(&mut rows, training.columns(), depth_limit(sample));
    grower.tree
}

struct Grower {
    random: Pcg64,
    /// Those found to be constant in a node are moved to the back, so that its children skip them.
    columns: Vec<usize>,
    tree: Tree,
}

impl Grower {
    /// Only the first `candidates` of the columns can vary among `rows`.
    fn grow(&mut self, rows: &mut [&[f32]], mut candidates: usize, levels_left: u32) {
        while levels_left > 0 && rows.len() > 1 && candidates > 0 {
            let pick = self.random.random_range(0..candidates);
            let column = self.columns[pick];
            let mut extent = Extent::EMPTY;
            rows.iter().for_each(|row| extent.include(row[column]));
            if extent.varies() {
                let (left, right) = self.cut(rows, column, extent);
                self.grow(left, candidates, levels_left - 1);
                return self.grow(right, candidates, levels_left - 1);
            }
            candidates -= 1;
            self.columns.swap(pick, candidates);
        }
        self.tree.sizes.push(rows.len() as u32);
    }

    /// Records a random cut, and returns the rows on each side. Neither is empty.
    fn cut<'s, 'r>(
        &mut self,
        rows: &'s mut [&'r [f32]],
        column: usize,
        extent: Extent,
    ) -> (&'s mut [&'r [f32]], &'s mut [&'r [f32]]) {
        let drawn = f64::from(extent.low) + self.random.random::<f64>() * extent.width();
        let threshold = (drawn as f32).min(extent.high.next_down());
        let values = || rows.iter().map(|row| row[column]).filter(|value| value.is_finite());
        let share_right =
            values().filter(|&value| value > threshold).count() as f64 / values().count() as f64;

        self.tree.sizes.push(CUT);
        self.tree.columns.push(column as u32);
        self.tree.thresholds.push(threshold);
        self.tree.gaps_go_right.push(self.random.random_bool(share_right));

        let mut left = 0;
        for index in 0..rows.len() {
            let value = rows[index][column];
            // Each gap draws its own side. Kept together, gaps would form a crowd of their own.
            let goes_right = match value.is_finite() {
                true => value > threshold,
                false => self.random.random_bool(share_right),
            };
            rows.swap(left, index);
            left += usize::from(!goes_right);
        }
        rows.split_at_mut(left)
    }
}
