//! Hierarchical alternating least squares: the amounts and the axes are improved in turn.

use std::array::from_fn;

use rayon::prelude::*;

use super::descent::{Basis, Block, as_rows, sweep};
use crate::Matrix;
use crate::lanes::LANES;
use crate::pca::{dot, wide_dot};
use crate::product::{Strided, add_product};

/// Fixed, so that sums come out alike on any number of threads.
const BLOCKS_PER_SHARD: usize = 32;
/// A sweep costs little beside the products that prepare it.
const ROW_SWEEPS: usize = 3;
const COLUMN_SWEEPS: usize = 10;
const ITERATIONS_PER_CHECK: usize = 10;

pub struct Fit {
    pub axes: Vec<f32>,
    pub error: f64,
    pub iterations: usize,
    sums: Sums,
}

pub fn alternate(rows: &Matrix, mut axes: Vec<f32>, most: usize, tolerance: f64) -> Fit {
    let components = axes.len() / rows.columns();
    let mut amounts = vec![[0.0; LANES]; rows.rows().div_ceil(LANES) * components];
    let total: f64 = squares(rows).iter().sum();
    let (mut iterations, mut checked) = (0, f64::INFINITY);
    loop {
        let sums = update_amounts(rows, &axes, &mut amounts);
        sums.update_axes(&mut axes);
        iterations += 1;
        if iterations % ITERATIONS_PER_CHECK == 0 || iterations == most {
            let error =
                ((total - sums.explained(&axes)).max(0.0) / total.max(f64::MIN_POSITIVE)).sqrt();
            if checked - error <= tolerance || iterations == most {
                return Fit { axes, error, iterations, sums };
            }
            checked = error;
        }
    }
}

impl Fit {
    /// The axes as unit vectors, the weightiest first, and without any that came to nothing.
    pub fn tidied(&self) -> Vec<f32> {
        let Sums { columns, components, ref with_amounts, .. } = self.sums;
        let weigh = |(index, axis): (usize, &[f32])| {
            let square = dot(axis, axis);
            let unit = axis.iter().map(|weight| weight / square.sqrt()).collect::<Vec<_>>();
            let weight = square * with_amounts[index * (components + 1)];
            square.is_normal().then_some((weight, unit))
        };
        let mut kept: Vec<_> = self.axes.chunks(columns).enumerate().filter_map(weigh).collect();
        kept.sort_by(|one, other| other.0.total_cmp(&one.0));
        if kept.is_empty() {
            return (0..columns).map(|column| f32::from(column == 0)).collect();
        }
        kept.into_iter().flat_map(|(_, unit)| unit).collect()
    }
}

/// The sum of each column's squares.
pub fn squares(rows: &Matrix) -> Vec<f64> {
    sum_over_shards(rows, |values, sums| {
        for row in values.chunks_exact(rows.columns()) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
        }
    })
}

/// `add` is given some rows, and a zero for each column.
pub fn sum_over_shards(rows: &Matrix, add: impl Fn(&[f32], &mut [f32]) + Sync) -> Vec<f64> {
    let shards = rows.values().par_chunks(BLOCKS_PER_SHARD * LANES * rows.columns());
    total(shards.map(|values| {
        let mut sums = vec![0.0; rows.columns()];
        add(values, &mut sums);
        sums
    }))
}

fn total(parts: impl IndexedParallelIterator<Item = Vec<f32>>) -> Vec<f64> {
    let parts: Vec<Vec<f32>> = parts.collect();
    let mut sums = vec![0.0; parts.first().map_or(0, Vec::len)];
    for part in parts {
        sums.iter_mut().zip(part).for_each(|(sum, value)| *sum += f64::from(value));
    }
    sums
}

/// For each component, the dot products of its amounts over all rows.
struct Sums {
    columns: usize,
    components: usize,
    with_columns: Vec<f32>,
    with_amounts: Vec<f32>,
}

/// In one pass over the rows, which also gathers all that the axes need.
fn update_amounts(rows: &Matrix, axes: &[f32], amounts: &mut [Block]) -> Sums {
    let (columns, components) = (rows.columns(), axes.len() / rows.columns());
    let basis = Basis::new(axes, columns);
    let shard = |(values, amounts): (&[f32], &mut [Block])| {
        let mut sums = vec![0.0; components * (columns + components)];
        let (with_columns, with_amounts) = sums.split_at_mut(axes.len());
        for (values, amounts) in values.chunks(LANES * columns).zip(amounts.chunks_mut(components))
        {
            let overlaps = basis.overlaps(values);
            for _ in 0..ROW_SWEEPS {
                sweep(&basis.gram, &overlaps, &[1.0; LANES], amounts);
            }
            let used = Strided::windows(amounts.as_flattened(), values.len() / columns, LANES);
            add_product(used, values, columns, with_columns);
            add_product(used, &as_rows(amounts), components, with_amounts);
        }
        sums
    };
    let shards = rows.values().par_chunks(BLOCKS_PER_SHARD * LANES * columns);
    let sums = total(shards.zip(amounts.par_chunks_mut(BLOCKS_PER_SHARD * components)).map(shard));
    let mut with_columns: Vec<f32> = sums.into_iter().map(|sum| sum as f32).collect();
    let with_amounts = with_columns.split_off(axes.len());
    Sums { columns, components, with_columns, with_amounts }
}

impl Sums {
    fn update_axes(&self, axes: &mut [f32]) {
        for first in (0..self.columns).step_by(LANES) {
            let blocks = |values: &[f32]| -> Vec<Block> {
                let block = |row: &[f32]| from_fn(|lane| *row.get(first + lane).unwrap_or(&0.0));
                values.chunks_exact(self.columns).map(block).collect()
            };
            let (overlaps, mut weights) = (blocks(&self.with_columns), blocks(axes));
            for _ in 0..COLUMN_SWEEPS {
                sweep(&self.with_amounts, &overlaps, &[1.0; LANES], &mut weights);
            }
            for (axis, weights) in axes.chunks_exact_mut(self.columns).zip(weights) {
                axis[first..].iter_mut().zip(weights).for_each(|(old, new)| *old = new);
            }
        }
    }

    /// How much of the rows' sum of squares the components account for.
    fn explained(&self, axes: &[f32]) -> f64 {
        2.0 * wide_dot(&self.with_columns, axes)
            - wide_dot(&self.with_amounts, &Basis::new(axes, self.columns).gram)
    }
}
