//! Non-negative least squares by coordinate descent, for a block of problems at once.

use std::array::from_fn;

use crate::lanes::LANES;
use crate::product::{Strided, add_product, transposed};
use crate::simd::simd;

/// A problem is solved once a sweep moves no amount by more than this share of its largest overlap.
const SETTLED: f32 = 1e-5;
const MOST_SWEEPS: usize = 1000;

/// One value for each problem.
pub type Block = [f32; LANES];

/// Components that rows are to be made of.
#[derive(Clone, Debug)]
pub struct Basis {
    components: usize,
    /// For each column, its weight in each component.
    by_column: Vec<f32>,
    /// The dot product of each pair of components.
    pub gram: Vec<f32>,
}

impl Basis {
    pub fn new(axes: &[f32], columns: usize) -> Self {
        let (components, by_column) = (axes.len() / columns, transposed(axes, columns));
        let mut gram = vec![0.0; components * components];
        add_product(Strided::rows(axes, columns), &by_column, components, &mut gram);
        Self { components, by_column, gram }
    }

    /// For each component, its dot product with each of up to [`LANES`] rows.
    pub fn overlaps(&self, rows: &[f32]) -> Vec<Block> {
        let rows = Strided::rows(rows, self.by_column.len() / self.components);
        let mut products = vec![0.0; LANES * self.components];
        add_product(rows, &self.by_column, self.components, &mut products);
        transposed(&products, self.components).as_chunks().0.to_vec()
    }

    /// The amounts of each component. A settled problem is left alone, so that its answer does not
    /// depend on how long the others take.
    pub fn solve(&self, overlaps: &[Block]) -> Vec<Block> {
        let mut amounts = vec![[0.0; LANES]; self.components];
        let largest = |lane: usize| overlaps.iter().fold(0.0, |most, it| it[lane].max(most));
        let limits: Block = from_fn(|lane| largest(lane) * SETTLED);
        let mut paces = [1.0; LANES];
        for _ in 0..MOST_SWEEPS {
            let moves = sweep(&self.gram, overlaps, &paces, &mut amounts);
            paces = from_fn(|lane| f32::from(moves[lane] > limits[lane]));
            if paces == [0.0; LANES] {
                break;
            }
        }
        amounts
    }
}

/// Gives each amount in turn its best value, the others being fixed. A problem moves if its pace is
/// 1, and stays if it is 0. Returns each problem's largest move.
pub fn sweep(gram: &[f32], overlaps: &[Block], paces: &Block, amounts: &mut [Block]) -> Block {
    simd!({
        let mut moves = [0.0_f32; LANES];
        for (own, (products, overlaps)) in
            gram.chunks_exact(amounts.len()).zip(overlaps).enumerate()
        {
            let mut pulls = *overlaps;
            for (product, amounts) in products.iter().zip(&*amounts) {
                for lane in 0..LANES {
                    pulls[lane] -= product * amounts[lane];
                }
            }
            let reach = if products[own].is_normal() { products[own].recip() } else { 0.0 };
            let amounts = &mut amounts[own];
            for lane in 0..LANES {
                let next = (amounts[lane] + pulls[lane] * reach * paces[lane]).max(0.0);
                moves[lane] = moves[lane].max((next - amounts[lane]).abs());
                amounts[lane] = next;
            }
        }
        moves
    })
}

/// Each problem's amounts, one problem after another.
pub fn as_rows(amounts: &[Block]) -> Vec<f32> {
    transposed(amounts.as_flattened(), LANES)
}
