//! One column's histogram, which says how odd a value is.

use serde::{Deserialize, Serialize};

/// An empty bin counts as half a row: odder than any occupied bin, yet finite.
const EMPTY_BIN_COUNT: f64 = 0.5;

/// The lowest and highest value present in a column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    low: f32,
    high: f32,
}

impl Extent {
    pub(super) const EMPTY: Self = Self { low: f32::INFINITY, high: f32::NEG_INFINITY };

    pub(super) fn include(&mut self, value: f32) {
        if value.is_finite() {
            self.low = self.low.min(value);
            self.high = self.high.max(value);
        }
    }
}

/// Bins of equal width. The arithmetic is in `f64`, where no range of `f32` overflows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Axis {
    low: f64,
    high: f64,
    bins_per_unit: f64,
}

impl Axis {
    /// The bin of a value within the range; the last bin includes its upper edge.
    #[inline]
    fn bin(&self, value: f64, bins: usize) -> usize {
        let position = (value - self.low) * self.bins_per_unit;
        (position as u32 as usize).min(bins.saturating_sub(1))
    }
}

/// A histogram that is still counting.
pub(super) struct Tally {
    axis: Axis,
    counts: Vec<u64>,
}

impl Tally {
    /// `None` for a constant or wholly missing column, which has nothing to teach.
    pub(super) fn new(extent: Extent, bins: usize) -> Option<Self> {
        let (low, high) = (f64::from(extent.low), f64::from(extent.high));
        (low < high).then(|| Self {
            axis: Axis { low, high, bins_per_unit: bins as f64 / (high - low) },
            counts: vec![0; bins],
        })
    }

    #[inline]
    pub(super) fn add(&mut self, value: f32) {
        if value.is_finite() {
            let bin = self.axis.bin(value.into(), self.counts.len());
            self.counts[bin] += 1;
        }
    }

    pub(super) fn finish(self) -> Histogram {
        let counts = || self.counts.iter().map(|&count| count as f64);
        let tallest = counts().fold(0.0, f64::max);
        let bins: Vec<f64> =
            counts().map(|count| (tallest / count.max(EMPTY_BIN_COUNT)).ln()).collect();
        let total: f64 = counts().zip(&bins).map(|(count, odd)| count * odd).sum();
        Histogram {
            axis: self.axis,
            emptiest: bins.iter().copied().fold(0.0, f64::max),
            average: total / counts().sum::<f64>(),
            bins,
        }
    }
}

/// A frozen histogram. It holds oddness, ln(tallest bin / this bin), in place of counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Histogram {
    axis: Axis,
    bins: Vec<f64>,
    emptiest: f64,
    /// Over the training values.
    average: f64,
}

impl Histogram {
    #[inline]
    pub(super) fn oddness(&self, value: f32) -> f64 {
        let value = f64::from(value);
        if self.axis.low <= value && value <= self.axis.high {
            let bin = self.axis.bin(value, self.bins.len());
            self.bins.get(bin).copied().unwrap_or(self.emptiest)
        } else if value.is_finite() {
            // Growing with distance keeps a near miss from tying with a wild value.
            let beyond = (self.axis.low - value).max(value - self.axis.high);
            self.emptiest + (beyond * self.axis.bins_per_unit).ln_1p()
        } else {
            // A missing value is evidence of nothing; zero would call it the commonest value.
            self.average
        }
    }

    /// How much odder than the training average a value is.
    #[inline]
    pub(super) fn excess(&self, value: f32) -> f64 {
        self.oddness(value) - self.average
    }
}
