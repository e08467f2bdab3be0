//! Histograms that say how odd a value is.

use serde::{Deserialize, Deserializer, Serialize};

use super::axis::{Axis, FIRST_BIN, GAP, Grid, OUTSIDE, Places};
use super::counts::Counts;
use crate::lanes::{LANES, Lanes, transpose};
use crate::simd::simd;
use crate::{Error, Matrix};

/// An empty bin counts as half a row: odder than any occupied bin, yet finite.
const EMPTY_BIN_COUNT: f64 = 0.5;

#[derive(Clone, Debug, PartialEq)]
struct Histogram {
    grid: Grid,
    /// For each slot, ln(tallest bin / this bin).
    oddness: Vec<f64>,
}

impl Histogram {
    fn new(axis: Axis, grid: Grid, counts: &[u64], alpha: f64) -> Self {
        let counts = || counts.iter().map(|&count| count as f64);
        let rows: f64 = counts().sum();
        // Adding alpha to a density is adding this many rows to its bin.
        let added = alpha * rows / grid.bins_per_unit;
        let tallest = counts().fold(0.0, f64::max) + added;
        let of_count = |count: f64| (tallest / (count.max(EMPTY_BIN_COUNT) + added)).ln();

        let mut oddness: Vec<f64> =
            [0.0; FIRST_BIN].into_iter().chain(counts().map(of_count)).collect();
        // A missing value is evidence of nothing; zero would call it the commonest value.
        let total: f64 = counts().zip(&oddness[FIRST_BIN..]).map(|(count, odd)| count * odd).sum();
        oddness[GAP] = total / rows;
        oddness[OUTSIDE] =
            of_count(if axis.is_category { 0.0 } else { counts().fold(f64::MAX, f64::min) });
        Self { grid, oddness }
    }

    /// Over the training values.
    fn average(&self) -> f64 {
        self.oddness[GAP]
    }

    /// Growing with distance keeps a near miss from tying with a wild value.
    fn surcharge(&self, beyond: f64) -> f64 {
        (beyond * self.grid.bins_per_unit).ln_1p()
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Column {
    axis: Axis,
    /// One for each of the axis's grids.
    histograms: Vec<Histogram>,
}

impl Column {
    /// Adds the oddness of the first `rows` values to the sums of each histogram.
    #[inline(always)]
    fn add_oddness(&self, values: &Lanes, rows: usize, sums: &mut [[f64; LANES]]) {
        let places = Places::new(self.axis, &values.0);
        for (histogram, sums) in self.histograms.iter().zip(&mut *sums) {
            let (oddness, slots) = (&histogram.oddness[..], places.slots(histogram.grid));
            for (sum, &slot) in sums[..rows].iter_mut().zip(&slots) {
                *sum += oddness[slot as usize];
            }
        }
        if places.any_outside() {
            for lane in 0..rows {
                let Some(beyond) = self.axis.beyond(values[lane]) else { continue };
                for (histogram, sums) in self.histograms.iter().zip(&mut *sums) {
                    sums[lane] += histogram.surcharge(beyond);
                }
            }
        }
    }

    /// The detectors share a category's histogram.
    fn histogram(&self, detector: usize) -> Option<&Histogram> {
        self.histograms.get(if self.axis.is_category { 0 } else { detector })
    }
}

/// The histograms of one or more detectors, ready to score. Only their counts are stored.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub(crate) struct Histograms {
    counts: Counts,
    #[serde(skip)]
    columns: Vec<Column>,
}

/// What one block of rows hands to the next.
pub(crate) struct Buffers {
    block: Vec<Lanes>,
    scores: Vec<[f64; LANES]>,
}

impl Histograms {
    /// A detector for each of `bin_counts`.
    pub fn fit(
        training: &Matrix,
        is_category: &[bool],
        bin_counts: Vec<usize>,
        alpha: f64,
    ) -> Result<Self, Error> {
        Counts::new(training, is_category, bin_counts, alpha).map(Self::new)
    }

    fn new(counts: Counts) -> Self {
        let mut lists = counts.counts.iter();
        let column = |axis: Axis| {
            let histogram =
                |(grid, list): (_, &Vec<_>)| Histogram::new(axis, grid, list, counts.alpha);
            let histograms = axis.grids(&counts.bins).zip(&mut lists).map(histogram).collect();
            Column { axis, histograms }
        };
        Self { columns: counts.axes().map(column).collect(), counts }
    }

    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    pub fn detectors(&self) -> usize {
        self.counts.bins.len()
    }

    pub fn is_category(&self) -> &[bool] {
        &self.counts.is_category
    }

    pub fn buffers(&self) -> Buffers {
        let scores = vec![[0.0; LANES]; self.detectors()];
        Buffers { block: vec![Lanes::ZERO; self.columns()], scores }
    }

    /// Each detector's scores for up to [`LANES`] rows.
    pub fn scores<'b>(&self, values: &[f32], buffers: &'b mut Buffers) -> &'b mut [[f64; LANES]] {
        let Buffers { block, scores } = buffers;
        let rows = values.len() / self.columns();
        transpose(values.chunks_exact(self.columns()), block);
        let mut of_categories = [[0.0; LANES]];
        scores.fill([0.0; LANES]);
        simd!(for (column, values) in self.columns.iter().zip(&*block) {
            let sums = if column.axis.is_category { &mut of_categories } else { &mut scores[..] };
            column.add_oddness(values, rows, sums);
        });
        for scores in &mut *scores {
            scores.iter_mut().zip(&of_categories[0]).for_each(|(score, more)| *score += more);
        }
        scores
    }

    /// Each detector's mean score for the training rows, which is its score for a row of gaps.
    pub fn averages(&self) -> Vec<f64> {
        let gaps = vec![f32::NAN; self.columns()];
        self.scores(&gaps, &mut self.buffers()).iter().map(|scores| scores[0]).collect()
    }

    /// How much odder than the training average some detectors find a value, by their `weights`.
    #[inline(always)]
    pub fn excess(&self, column: usize, value: f32, weights: &[(usize, f64)]) -> f64 {
        let column = &self.columns[column];
        let (place, beyond) = (column.axis.place(value), column.axis.beyond(value));
        let mut total = 0.0;
        for &(detector, weight) in weights {
            let Some(histogram) = column.histogram(detector) else { break };
            let oddness = histogram.oddness[histogram.grid.slot(place) as usize];
            let surcharge = beyond.map_or(0.0, |beyond| histogram.surcharge(beyond));
            total += weight * (oddness + surcharge - histogram.average());
        }
        total
    }
}

impl<'de> Deserialize<'de> for Histograms {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let counts = Counts::deserialize(from)?;
        counts.check().map_err(serde::de::Error::custom)?;
        Ok(Self::new(counts))
    }
}
