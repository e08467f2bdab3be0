//! The settings of the ensemble, and their limits.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::{check_range, check_share};
use crate::hbos::MOST_BINS;

// These stop a mistyped setting from exhausting memory or time.
pub(super) const MOST_DETECTORS: usize = 1_000;
const MOST_REFERENCE_ROWS: usize = 1_000_000;
const MOST_REFERENCE_SCORES: usize = 20_000_000;

/// Each detector's score for each reference row is kept in memory.
pub(super) fn most_reference_rows(detectors: usize) -> usize {
    MOST_REFERENCE_ROWS.min(MOST_REFERENCE_SCORES / detectors)
}

/// The settings of [`DesHbos`](crate::DesHbos).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DesHbosParams {
    /// How many HBOS detectors to fit, from 1 to 1,000. The default is 20.
    pub detectors: usize,
    /// The fewest bins a detector may draw, at least 2. The default is 10.
    pub min_bins: usize,
    /// The most bins a detector may draw, at most 10,000. The default is 50.
    pub max_bins: usize,
    /// How many nearest reference rows judge the detectors, at least 2. The default is 30.
    pub region: usize,
    /// The share of detectors whose scores are averaged, above 0 and at most 1. The count is
    /// rounded up, and detectors that tie with the last one are kept too. The default is 0.25.
    pub kept_share: f64,
    /// The most training rows to sample for the neighbour search, from `region` to 1,000,000, and
    /// at most 20,000,000 over `detectors`. Scoring time and model size grow with it. The default
    /// is 512.
    pub reference_rows: usize,
    /// Decides the bin counts and the sample. The default is 0.
    pub seed: u64,
}

impl Default for DesHbosParams {
    fn default() -> Self {
        Self {
            detectors: 20,
            min_bins: 10,
            max_bins: 50,
            region: 30,
            kept_share: 0.25,
            reference_rows: 512,
            seed: 0,
        }
    }
}

impl DesHbosParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("detectors", self.detectors, 1, MOST_DETECTORS)?;
        check_range("min_bins", self.min_bins, 2, MOST_BINS)?;
        check_range("max_bins", self.max_bins, self.min_bins, MOST_BINS)?;
        let most_rows = most_reference_rows(self.detectors);
        check_range("region", self.region, 2, most_rows)?;
        check_range("reference_rows", self.reference_rows, self.region, most_rows)?;
        check_share("kept_share", self.kept_share)
    }

    pub(super) fn kept_detectors(&self) -> usize {
        // Without the slack, 0.28 * 25 = 7.000000000000001 would round up to 8.
        let kept = (self.kept_share * self.detectors as f64 - 1e-9).ceil();
        (kept as usize).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kept_count_is_rounded_up() {
        for (detectors, kept_share, kept) in
            [(20, 0.25, 5), (10, 0.25, 3), (25, 0.28, 7), (20, 1e-30, 1), (20, 1.0, 20)]
        {
            let params = DesHbosParams { detectors, kept_share, ..Default::default() };
            assert_eq!(params.kept_detectors(), kept);
        }
    }
}
