//! Exact nearest neighbours among a small set of reference rows.
//!
//! The set is small enough to stay in cache, so a vectorised scan of all of it serves at any number
//! of columns. Each vector lane holds a different reference row, so sums run in column order and
//! the result is the same at every SIMD width.

use serde::{Deserialize, Serialize};

use crate::scale::Scaler;

/// Reference rows measured at once: one bit each in a `u64`.
const BLOCK: usize = 64;

/// The reference rows, laid out for searching.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Neighbours {
    rows: usize,
    scalers: Vec<Scaler>,
    /// By block, then column, then row within the block. Missing values sit at the mean, 0.
    coordinates: Vec<f32>,
}

/// Buffers that one search hands to the next.
#[derive(Default)]
pub(super) struct Search {
    /// The columns that the query has, with their standardised values.
    query: Vec<(usize, f32)>,
    /// Squared distances as bits, which sort as the non-negative floats do.
    distances: Vec<[u32; BLOCK]>,
    /// Distance in the high half and row in the low half, so that ties go to the earlier row.
    candidates: Vec<u64>,
    nearest: Vec<usize>,
}

impl Neighbours {
    pub(super) fn new(columns: usize, rows: &[&[f32]]) -> Self {
        let scalers = Scaler::of_columns(columns, rows.iter().copied());
        let mut coordinates = Vec::new();
        for block in rows.chunks(BLOCK) {
            for (column, scaler) in scalers.iter().enumerate() {
                let values = block.iter().map(|row| scaler.apply(row[column]));
                coordinates.extend(values.map(Option::unwrap_or_default));
                coordinates.resize(coordinates.len().next_multiple_of(BLOCK), 0.0);
            }
        }
        Self { rows: rows.len(), scalers, coordinates }
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn columns(&self) -> usize {
        self.scalers.len()
    }

    pub(super) fn is_well_formed(&self) -> bool {
        let blocks = self.rows.div_ceil(BLOCK);
        let expected = blocks.checked_mul(self.columns() * BLOCK);
        !self.coordinates.is_empty() && expected == Some(self.coordinates.len())
    }

    /// The `count` reference rows nearest to `row` in the columns that it has, in no special order.
    // Inlined, like all it calls, so as to be compiled for the caller's instruction set.
    #[inline(always)]
    pub(super) fn nearest<'s>(
        &self,
        row: &[f32],
        count: usize,
        search: &'s mut Search,
    ) -> &'s [usize] {
        self.measure(row, search);
        let radius = radius_holding(count, &search.distances);
        collect_within(radius, &search.distances, &mut search.candidates);
        if count < search.candidates.len() {
            search.candidates.select_nth_unstable(count);
        }
        let nearest = search.candidates.iter().take(count);
        search.nearest.clear();
        search.nearest.extend(nearest.map(|&c| c as u32 as usize));
        &search.nearest
    }

    #[inline(always)]
    fn measure(&self, row: &[f32], search: &mut Search) {
        search.query.clear();
        for (column, (scaler, &value)) in self.scalers.iter().zip(row).enumerate() {
            if let Some(value) = scaler.apply(value) {
                search.query.push((column, value));
            }
        }

        let (lanes, _) = self.coordinates.as_chunks::<BLOCK>();
        let blocks = lanes.chunks_exact(self.columns());
        search.distances.resize(blocks.len(), [0; BLOCK]);
        for (block, distances) in blocks.zip(&mut search.distances) {
            let mut sums = [0.0_f32; BLOCK];
            for &(column, value) in &search.query {
                for (sum, coordinate) in sums.iter_mut().zip(&block[column]) {
                    *sum += (coordinate - value) * (coordinate - value);
                }
            }
            for (distance, sum) in distances.iter_mut().zip(sums) {
                *distance = sum.to_bits();
            }
        }
        // The padding of the last block lies beyond every radius.
        search.distances.as_flattened_mut()[self.rows..].fill(u32::MAX);
    }
}

/// A radius that holds at least `count` rows and seldom many more, found without ordering them all:
/// if `count` lanes each have a row within it, so many rows are within it.
#[inline(always)]
fn radius_holding(count: usize, distances: &[[u32; BLOCK]]) -> u32 {
    let everything = f32::INFINITY.to_bits();
    if count >= BLOCK {
        return everything;
    }
    let mut least = [everything; BLOCK];
    for block in distances {
        for (least, &distance) in least.iter_mut().zip(block) {
            *least = distance.min(*least);
        }
    }
    *least.select_nth_unstable(count.saturating_sub(1)).1
}

#[inline(always)]
fn collect_within(radius: u32, distances: &[[u32; BLOCK]], candidates: &mut Vec<u64>) {
    candidates.clear();
    for (index, block) in distances.iter().enumerate() {
        // A mask first, because a branch per row would be mispredicted at every hit.
        let mut within = 0_u64;
        for (lane, &distance) in block.iter().enumerate() {
            within |= u64::from(distance <= radius) << lane;
        }
        while within != 0 {
            let lane = within.trailing_zeros() as usize;
            candidates.push(u64::from(block[lane]) << 32 | (index * BLOCK + lane) as u64);
            within &= within - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    fn nearest(rows: &[&[f32]], query: &[f32], count: usize) -> Vec<usize> {
        let neighbours = Neighbours::new(query.len(), rows);
        let mut search = Search::default();
        let mut found = neighbours.nearest(query, count, &mut search).to_vec();
        found.sort_unstable();
        found
    }

    #[test]
    fn the_search_agrees_with_a_stable_sort() {
        let mut random = Pcg64::seed_from_u64(1);
        // Sizes on both sides of a block; three levels give many ties, a thousand give few.
        for (size, levels) in [(1, 3), (63, 3), (64, 1000), (65, 3), (300, 3), (300, 1000)] {
            let mut draw = || [(); 3].map(|()| random.random_range(0..levels) as f32);
            let query = draw();
            let table: Vec<_> = (0..size).map(|_| draw()).collect();
            let rows: Vec<&[f32]> = table.iter().map(|row| &row[..]).collect();
            let scalers = Neighbours::new(3, &rows).scalers;
            let distance = |row: usize| -> f32 {
                let gap = |c: usize| {
                    scalers[c].apply(table[row][c]).unwrap() - scalers[c].apply(query[c]).unwrap()
                };
                (0..3).map(|c| gap(c) * gap(c)).sum()
            };
            let mut order: Vec<usize> = (0..size).collect();
            order.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));

            for count in [1, 30, 63, 64, 65, 400] {
                let mut expected = order[..count.min(size)].to_vec();
                expected.sort_unstable();
                assert_eq!(nearest(&rows, &query, count), expected, "{count} of {size}");
            }
        }
    }

    #[test]
    fn a_column_with_large_units_does_not_dominate() {
        let rows: [&[f32]; 3] = [&[0.0, 1000.0], &[1.0, 1100.0], &[0.0, 9000.0]];
        assert_eq!(nearest(&rows, &[1.0, 1000.0], 1), [1]);
    }

    #[test]
    fn a_column_that_the_query_lacks_is_left_out() {
        let rows: [&[f32]; 3] = [&[0.0, -9.0], &[1.0, 0.0], &[3.0, 9.0]];
        assert_eq!(nearest(&rows, &[0.0, f32::NAN], 1), [0]);
        assert_eq!(nearest(&rows, &[0.0, 0.0], 1), [1]);
    }

    #[test]
    fn a_wild_value_is_nearest_to_the_extreme_row() {
        let rows: [&[f32]; 3] = [&[0.0], &[1.0], &[2.0]];
        assert_eq!(nearest(&rows, &[f32::MAX], 1), [2]);
    }
}
