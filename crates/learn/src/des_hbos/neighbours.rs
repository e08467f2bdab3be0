//! Exact nearest neighbours among a small set of reference rows.
//!
//! The set is small enough to stay in cache, so a vectorised scan of all of it serves at any number
//! of columns. Each vector lane holds a different reference row, so sums run in column order and
//! the result is the same at every SIMD width.

use serde::{Deserialize, Serialize};

/// Reference rows measured at once: one bit each in a `u64`.
const BLOCK: usize = 64;

/// In standard deviations. Further out, one column's square would round the others away.
const FARTHEST: f64 = 1_000.0;

/// Standardises a column, so that its unit does not decide who is near.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Scaler {
    mean: f64,
    /// Zero for a column that does not vary.
    scale: f64,
}

impl Scaler {
    fn fit(values: impl Iterator<Item = f32> + Clone) -> Self {
        let present = values.filter(|value| value.is_finite()).map(f64::from);
        let count = present.clone().count().max(1) as f64;
        let mean = present.clone().sum::<f64>() / count;
        let variance = present.map(|v| (v - mean) * (v - mean)).sum::<f64>() / count;
        let scale = if variance > 0.0 {
            variance.sqrt().recip()
        } else {
            0.0
        };
        Self { mean, scale }
    }

    #[inline(always)]
    fn apply(&self, value: f32) -> Option<f32> {
        let standardised = (f64::from(value) - self.mean) * self.scale;
        value
            .is_finite()
            .then_some(standardised.clamp(-FARTHEST, FARTHEST) as f32)
    }
}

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
        let scalers: Vec<_> = (0..columns)
            .map(|column| Scaler::fit(rows.iter().map(|row| row[column])))
            .collect();
        let mut coordinates = Vec::new();
        for block in rows.chunks(BLOCK) {
            for (column, scaler) in scalers.iter().enumerate() {
                let values = block.iter().map(|row| scaler.apply(row[column]));
                coordinates.extend(values.map(Option::unwrap_or_default));
                coordinates.resize(coordinates.len().next_multiple_of(BLOCK), 0.0);
            }
        }
        Self {
            rows: rows.len(),
            scalers,
            coordinates,
        }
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
