//! Counts the training rows into bins. The counts are what a model stores.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::axis::{Axis, Extent, FIRST_BIN, Grid, Places, is_code};
use super::{MOST_BINS, check_alpha};
use crate::error::{check_columns, check_parameter, require};
use crate::lanes::{LANES, Lanes, transpose};
use crate::simd::simd;
use crate::{Error, Matrix};

/// Fewer do not repay waking a thread.
const LEAST_VALUES_PER_TASK: usize = 1 << 14;

/// Grids counted in turn. Most rows share a bin, so in one grid each count waits for the last.
const ABREAST: usize = 4;

/// The histograms of one or more detectors, which differ only in their number of bins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Counts {
    /// For each detector.
    pub bins: Vec<usize>,
    pub alpha: f64,
    /// For each column. Both ends are 0 if it did not vary.
    lows: Vec<f32>,
    highs: Vec<f32>,
    pub is_category: Vec<bool>,
    /// The rows in each bin, for each of the [`Axis::grids`] of each column.
    pub counts: Vec<Vec<u64>>,
}

impl Counts {
    pub fn new(
        training: &Matrix,
        is_category: &[bool],
        bins: Vec<usize>,
        alpha: f64,
    ) -> Result<Self, Error> {
        check_columns(is_category.len(), training.columns())?;
        if training.rows() == 0 {
            return Err(Error::NoRows);
        }
        check_codes(training, is_category)?;
        let ends = |it: Extent| if it.varies() { (it.low, it.high) } else { (0.0, 0.0) };
        let (lows, highs) = extents(training).into_iter().map(ends).unzip();
        let is_category = is_category.to_vec();
        let mut counts = Self { bins, alpha, lows, highs, is_category, counts: Vec::new() };
        counts.counts = counts.tally(training);
        Ok(counts)
    }

    pub fn axes(&self) -> impl Iterator<Item = Axis> {
        let extents = self.lows.iter().zip(&self.highs).map(|(&low, &high)| Extent { low, high });
        extents.zip(&self.is_category).map(|(extent, &is_category)| Axis { extent, is_category })
    }

    fn grids(&self) -> impl Iterator<Item = Grid> {
        self.axes().flat_map(|axis| axis.grids(&self.bins))
    }

    fn tally(&self, training: &Matrix) -> Vec<Vec<u64>> {
        let tallies = parts(training).map(|values| simd!(self.tally_part(values)));
        let merged = tallies.reduce_with(|mut all, more| {
            let pairs = all.iter_mut().flatten().zip(more.iter().flatten());
            pairs.for_each(|(count, more)| *count += more);
            all
        });
        merged.into_iter().flatten().map(|slots| slots[FIRST_BIN..].to_vec()).collect()
    }

    /// The rows in each slot of each grid.
    #[inline(always)]
    fn tally_part(&self, values: &[f32]) -> Vec<Vec<u64>> {
        let empty = |grid: Grid| (grid, vec![0; FIRST_BIN + grid.bins()]);
        let mut tallies: Vec<(Axis, Vec<_>)> =
            self.axes().map(|axis| (axis, axis.grids(&self.bins).map(empty).collect())).collect();
        let mut block = vec![Lanes::ZERO; tallies.len()];
        for values in values.chunks(LANES * block.len()) {
            let rows = values.len() / block.len();
            transpose(values.chunks_exact(block.len()), &mut block);
            for ((axis, grids), column) in tallies.iter_mut().zip(&block) {
                let places = Places::new(*axis, &column.0);
                let (groups, rest) = grids.as_chunks_mut::<ABREAST>();
                for group in groups {
                    count(&places, rows, group);
                }
                for grid in rest {
                    count(&places, rows, std::array::from_mut(grid));
                }
            }
        }
        tallies.into_iter().flat_map(|(_, grids)| grids).map(|(_, counts)| counts).collect()
    }

    pub fn check(&self) -> Result<(), Error> {
        let columns = self.is_category.len();
        require(
            columns > 0 && [self.lows.len(), self.highs.len()] == [columns; 2],
            "its parts disagree on the number of columns",
        )?;
        let is_sound = |Axis { extent: Extent { low, high }, is_category }| {
            let is_end = if is_category { is_code } else { f32::is_finite };
            is_end(low) && is_end(high) && low <= high
        };
        require(self.axes().all(is_sound), "a column has an impossible range")?;
        let are_possible = self.bins.iter().all(|bins| (2..=MOST_BINS).contains(bins));
        require(are_possible && !self.bins.is_empty(), "it has an impossible number of bins")?;
        require(check_alpha(self.alpha).is_ok(), "its alpha is out of range")?;
        let are_filled = self.counts.iter().all(|counts| counts.iter().any(|&count| count > 0));
        let are_in_step = self.grids().map(Grid::bins).eq(self.counts.iter().map(Vec::len));
        require(are_filled && are_in_step, "its counts do not match its bins")
    }
}

/// Counts the first `rows` places in several grids.
#[inline(always)]
fn count<const GRIDS: usize>(places: &Places, rows: usize, grids: &mut [(Grid, Vec<u64>); GRIDS]) {
    let mut slots = [[0; LANES]; GRIDS];
    for (slots, (grid, _)) in slots.iter_mut().zip(&*grids) {
        *slots = places.slots(*grid);
    }
    let mut counts = grids.each_mut().map(|(_, counts)| &mut counts[..]);
    for row in 0..rows.min(LANES) {
        for (counts, slots) in counts.iter_mut().zip(&slots) {
            counts[slots[row] as usize] += 1;
        }
    }
}

/// A run of whole rows for each thread. Counts and extremes are exact, however the rows are cut.
fn parts(training: &Matrix) -> impl ParallelIterator<Item = &[f32]> {
    let length = training.values().len().div_ceil(rayon::current_num_threads());
    let length = length.max(LEAST_VALUES_PER_TASK).next_multiple_of(training.columns());
    training.values().par_chunks(length)
}

fn extents(training: &Matrix) -> Vec<Extent> {
    let of_part = |values: &[f32]| {
        let mut extents = vec![Extent::EMPTY; training.columns()];
        simd!(for row in values.chunks_exact(extents.len()) {
            for (extent, &value) in extents.iter_mut().zip(row) {
                extent.include(value);
            }
        });
        extents
    };
    let merged = parts(training).map(of_part).reduce_with(|mut all, more| {
        for (extent, more) in all.iter_mut().zip(more) {
            extent.include(more.low);
            extent.include(more.high);
        }
        all
    });
    merged.unwrap_or_default()
}

fn check_codes(training: &Matrix, is_category: &[bool]) -> Result<(), Error> {
    let columns: Vec<usize> = (0..is_category.len()).filter(|&at| is_category[at]).collect();
    if columns.is_empty() {
        return Ok(());
    }
    let stray = parts(training).find_map_first(|values| {
        let rows = values.chunks_exact(training.columns());
        let mut codes = rows.flat_map(|row| columns.iter().map(|&column| row[column]));
        codes.find(|&code| code.is_finite() && !is_code(code))
    });
    let allowed = "a whole number from 0 to 65535";
    check_parameter("category code", stray.unwrap_or_default(), stray.is_none(), allowed)
}
