//! Finds the components by hierarchical alternating least squares.

use std::array::from_fn;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::descent::{Basis, Block, as_rows, sweep};
use super::{MOST_COMPONENTS, Nmf, Parts, check_values};
use crate::error::check_range;
use crate::lanes::LANES;
use crate::pca::dot;
use crate::product::{Strided, add_product};
use crate::{Error, Matrix};

/// Fixed, so that sums come out alike on any number of threads.
const BLOCKS_PER_SHARD: usize = 32;
/// A sweep costs little beside the products that prepare it.
const ROW_SWEEPS: usize = 3;
const COLUMN_SWEEPS: usize = 10;
const ITERATIONS_PER_CHECK: usize = 10;
/// Of a column's square, rounding leaves about this share unexplained by its own copy.
const NOISE: f64 = 1e-4;

/// The settings of [`Nmf`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NmfParams {
    /// From 1 to 256; the default is 16. There are no more than the rows have independent columns.
    pub components: usize,
    /// The most, from 1 to 100,000. The default is 200.
    pub iterations: usize,
    /// It stops once ten iterations lower [`Nmf::error`] by less. The default is 0.0001.
    pub tolerance: f64,
}

impl Default for NmfParams {
    fn default() -> Self {
        Self { components: 16, iterations: 200, tolerance: 1e-4 }
    }
}

impl NmfParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("nmf_components", self.components, 1, MOST_COMPONENTS)?;
        check_range("iterations", self.iterations, 1, 100_000)?;
        check_range("tolerance", self.tolerance, 0.0, 1.0)
    }

    /// Factorises `rows`, whose values must be from 0 to 1e9. Nothing about it is random.
    pub fn fit(&self, rows: &Matrix) -> Result<Nmf, Error> {
        self.validate()?;
        check_values(rows)?;
        if rows.rows() == 0 {
            return Err(Error::NoRows);
        }
        let columns = rows.columns();
        let squares = sum_over_shards(rows, |values, sums| {
            for row in values.chunks_exact(columns) {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
            }
        });
        let anchors = anchors(rows, &squares, self.components);
        let unit = |&anchor: &usize| (0..columns).map(move |column| f32::from(column == anchor));
        let mut axes: Vec<f32> = anchors.iter().flat_map(unit).collect();
        let mut amounts = vec![[0.0; LANES]; rows.rows().div_ceil(LANES) * anchors.len()];

        let total = squares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let (mut iterations, mut checked) = (0, f64::INFINITY);
        loop {
            let sums = update_amounts(rows, &axes, &mut amounts);
            sums.update_axes(&mut axes);
            iterations += 1;
            if iterations % ITERATIONS_PER_CHECK == 0 || iterations == self.iterations {
                let error = (1.0 - sums.explained(&axes) / total).max(0.0).sqrt();
                let error = if total > f64::MIN_POSITIVE { error } else { 0.0 };
                if checked - error <= self.tolerance || iterations == self.iterations {
                    let (axes, basis) = (sums.tidied(&axes), Default::default());
                    return Ok(Nmf(Parts { columns, axes, error, iterations, basis }));
                }
                checked = error;
            }
        }
    }
}

/// The columns that the components start as: each is the one that those before it explain least.
/// This is a Cholesky factorisation with pivots, of the columns' dot products.
fn anchors(rows: &Matrix, squares: &[f64], most: usize) -> Vec<usize> {
    let columns = rows.columns();
    let (mut left, mut anchors, mut factors) = (squares.to_vec(), vec![], Vec::<Vec<f64>>::new());
    while anchors.len() < most {
        let open = (0..columns).rev().filter(|&column| left[column] > NOISE * squares[column]);
        let Some(anchor) = open.max_by(|&a, &b| left[a].total_cmp(&left[b])) else { break };
        let mut factor = sum_over_shards(rows, |values, sums| {
            add_product(
                Strided::windows(&values[anchor..], 1, columns).transposed(),
                values,
                columns,
                sums,
            );
        });
        let length = left[anchor].sqrt();
        for (column, value) in factor.iter_mut().enumerate() {
            let known: f64 = factors.iter().map(|earlier| earlier[anchor] * earlier[column]).sum();
            *value = (*value - known) / length;
            left[column] -= *value * *value;
        }
        left[anchor] = 0.0;
        anchors.push(anchor);
        factors.push(factor);
    }
    if anchors.is_empty() { vec![0] } else { anchors }
}

/// `add` is given some rows, and a zero for each column.
fn sum_over_shards(rows: &Matrix, add: impl Fn(&[f32], &mut [f32]) + Sync) -> Vec<f64> {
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
        let wide_dot = |a: &[f32], b: &[f32]| -> f64 {
            a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
        };
        2.0 * wide_dot(&self.with_columns, axes)
            - wide_dot(&self.with_amounts, &Basis::new(axes, self.columns).gram)
    }

    /// As unit vectors, the weightiest first, and without any that came to nothing.
    fn tidied(&self, axes: &[f32]) -> Vec<f32> {
        let weigh = |(index, axis): (usize, &[f32])| {
            let square = dot(axis, axis);
            let unit = axis.iter().map(|weight| weight / square.sqrt()).collect::<Vec<_>>();
            let weight = square * self.with_amounts[index * (self.components + 1)];
            square.is_normal().then_some((weight, unit))
        };
        let mut kept: Vec<_> = axes.chunks(self.columns).enumerate().filter_map(weigh).collect();
        kept.sort_by(|one, other| other.0.total_cmp(&one.0));
        if kept.is_empty() {
            return (0..self.columns).map(|column| f32::from(column == 0)).collect();
        }
        kept.into_iter().flat_map(|(_, unit)| unit).collect()
    }
}
