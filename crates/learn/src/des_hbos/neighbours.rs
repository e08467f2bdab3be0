//! Exact nearest neighbours among a small set of reference rows.
//!
//! The set is small enough to stay in cache, so a vectorised scan of all of it serves at any number
//! of columns. Each vector lane holds a different reference row, so sums run in column order and
//! the result is the same at every SIMD width.

use crate::scale::Scaler;

/// Rows whose neighbours are sought at once, so that a wide block is fetched once for them all.
pub(super) const QUERIES: usize = 8;

/// Reference rows measured at once: one bit each in a `u64`.
const BLOCK: usize = 64;

/// The squared distance between different codes: the mean for two standardised numbers.
const CODES_APART: f32 = 2.0;

/// The reference rows, laid out for searching.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Neighbours {
    rows: usize,
    scalers: Vec<Scaler>,
    is_category: Vec<bool>,
    /// By block, then column. A missing number sits at the mean, 0. A missing code is infinite, and
    /// so differs from every query.
    coordinates: Vec<[f32; BLOCK]>,
}

/// The columns that tell a row's neighbours apart, with its coordinates.
#[derive(Default)]
struct Query {
    numbers: Vec<(usize, f32)>,
    codes: Vec<(usize, f32)>,
    /// Squared distances as bits, which sort as the non-negative floats do.
    distances: Vec<[u32; BLOCK]>,
}

/// Buffers that one search hands to the next.
#[derive(Default)]
pub(super) struct Search {
    queries: [Query; QUERIES],
    /// Distance in the high half and row in the low half, so that ties go to the earlier row.
    candidates: Vec<u64>,
    nearest: Vec<usize>,
}

impl Neighbours {
    pub(super) fn new(values: &[f32], is_category: &[bool]) -> Self {
        let columns = is_category.len();
        let scalers = Scaler::of_columns(columns, values.chunks_exact(columns));
        let mut coordinates = Vec::new();
        for block in values.chunks(BLOCK * columns) {
            for (column, scaler) in scalers.iter().enumerate() {
                let coordinate = |value: f32| match scaler.apply(value) {
                    Some(_) if is_category[column] => value,
                    None if is_category[column] => f32::INFINITY,
                    number => number.unwrap_or_default(),
                };
                let value = |row: usize| block.get(row * columns + column).copied();
                coordinates.push(std::array::from_fn(|row| value(row).map_or(0.0, coordinate)));
            }
        }
        Self { rows: values.len() / columns, scalers, is_category: is_category.into(), coordinates }
    }

    /// Finds the distances from up to [`QUERIES`] rows, each in the columns that it has.
    // Inlined, like all it calls, so as to be compiled for the caller's instruction set.
    #[inline(always)]
    pub(super) fn measure(&self, values: &[f32], search: &mut Search) {
        let columns = self.scalers.len();
        let queries = &mut search.queries[..values.len() / columns];
        for (query, row) in queries.iter_mut().zip(values.chunks_exact(columns)) {
            self.prepare(row, query);
        }
        for (index, block) in self.coordinates.chunks_exact(columns).enumerate() {
            for query in &mut *queries {
                query.measure(block, index);
            }
        }
        // The padding of the last block lies beyond every radius.
        for query in queries {
            query.distances.as_flattened_mut()[self.rows..].fill(u32::MAX);
        }
    }

    #[inline(always)]
    fn prepare(&self, row: &[f32], query: &mut Query) {
        query.numbers.clear();
        query.codes.clear();
        query.distances.resize(self.rows.div_ceil(BLOCK), [0; BLOCK]);
        for (column, (scaler, &value)) in self.scalers.iter().zip(row).enumerate() {
            match scaler.apply(value).filter(|_| scaler.scale > 0.0) {
                Some(_) if self.is_category[column] => query.codes.push((column, value)),
                Some(number) => query.numbers.push((column, number)),
                None => {}
            }
        }
    }
}

impl Query {
    #[inline(always)]
    fn measure(&mut self, block: &[[f32; BLOCK]], index: usize) {
        let mut sums = [0.0_f32; BLOCK];
        for &(column, number) in &self.numbers {
            for (sum, coordinate) in sums.iter_mut().zip(&block[column]) {
                *sum += (coordinate - number) * (coordinate - number);
            }
        }
        for &(column, code) in &self.codes {
            for (sum, &other) in sums.iter_mut().zip(&block[column]) {
                *sum += if other == code { 0.0 } else { CODES_APART };
            }
        }
        for (distance, sum) in self.distances[index].iter_mut().zip(sums) {
            *distance = sum.to_bits();
        }
    }
}

impl Search {
    /// The `count` reference rows nearest to one of the rows just measured, in no special order.
    #[inline(always)]
    pub(super) fn nearest(&mut self, query: usize, count: usize) -> &[usize] {
        let distances = &self.queries[query].distances;
        collect_within(radius_holding(count, distances), distances, &mut self.candidates);
        if count < self.candidates.len() {
            self.candidates.select_nth_unstable(count);
        }
        self.nearest.clear();
        self.nearest.extend(self.candidates.iter().take(count).map(|&c| c as u32 as usize));
        &self.nearest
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
        nearest_mixed(rows, &vec![false; query.len()], query, count)
    }

    fn nearest_mixed(rows: &[&[f32]], kinds: &[bool], query: &[f32], count: usize) -> Vec<usize> {
        let mut search = Search::default();
        Neighbours::new(&rows.concat(), kinds).measure(query, &mut search);
        let mut found = search.nearest(0, count).to_vec();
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
            let scalers = Scaler::of_columns(3, rows.iter().copied());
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
    fn different_codes_are_a_fixed_distance_apart() {
        // The numbers are standardised already.
        let rows: [&[f32]; 4] = [&[0.0, -1.0], &[1.0, -1.0], &[900.0, 1.0], &[f32::NAN, 1.0]];
        let nearest = |query: [f32; 2], count| nearest_mixed(&rows, &[true, false], &query, count);
        // At 0.5, the squared distances of the two numbers differ by 2.
        assert_eq!(nearest([1.0, 0.49], 1), [1]);
        assert_eq!(nearest([1.0, 0.51], 1), [2]);
        assert_eq!(nearest([2.0, 0.1], 2), [2, 3]);
    }

    #[test]
    fn a_wild_value_is_nearest_to_the_extreme_row() {
        let rows: [&[f32]; 3] = [&[0.0], &[1.0], &[2.0]];
        assert_eq!(nearest(&rows, &[f32::MAX], 1), [2]);
    }
}
