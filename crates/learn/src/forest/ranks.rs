//! Training columns as 16-bit ranks, which are quicker to read and to count than the values.

use rayon::prelude::*;

use crate::Matrix;

/// The rank of a gap. Values start at 1.
pub const GAP: u16 = 0;

/// Copied out of the rows together, because they share a cache line.
const COLUMNS_PER_PASS: usize = 16;

/// Each distinct value has its own rank, unless there are more than 65,535: then neighbours share.
pub struct RankedColumn {
    pub ranks: Vec<u16>,
    /// The least and the greatest value of each rank.
    spans: Vec<(f32, f32)>,
}

impl RankedColumn {
    pub fn all_of(rows: &Matrix) -> Vec<Self> {
        let passes = (0..rows.columns()).into_par_iter().step_by(COLUMNS_PER_PASS);
        let ranked = passes.flat_map(|first| {
            let count = COLUMNS_PER_PASS.min(rows.columns() - first);
            let mut columns: Vec<_> = (0..count).map(|_| Vec::with_capacity(rows.rows())).collect();
            for row in rows.iter_rows() {
                columns.iter_mut().zip(&row[first..]).for_each(|(all, &value)| all.push(value));
            }
            columns.into_par_iter().map(|values| Self::new(&values))
        });
        ranked.collect()
    }

    fn new(values: &[f32]) -> Self {
        let mut distinct: Vec<f32> = values.iter().copied().filter(|v| v.is_finite()).collect();
        distinct.sort_unstable_by(f32::total_cmp);
        distinct.dedup();
        let per_rank = distinct.len().div_ceil(usize::from(u16::MAX)).max(1);
        let spans: Vec<_> =
            distinct.chunks(per_rank).map(|span| (span[0], span[span.len() - 1])).collect();
        let rank = |&value: &f32| {
            if value.is_finite() { spans.partition_point(|s| s.0 <= value) as u16 } else { GAP }
        };
        Self { ranks: values.iter().map(rank).collect(), spans }
    }

    /// Halfway between two ranks: at least every value of `below`, and under those of `above`.
    pub fn threshold(&self, below: u16, above: u16) -> f32 {
        let low = self.spans[usize::from(below) - 1].1;
        let high = self.spans[usize::from(above) - 1].0;
        let middle = low.midpoint(high);
        if middle < high { middle } else { low }
    }
}
