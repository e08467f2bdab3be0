//! Min-max scaling, for networks and NMF.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{check_columns, deserialize_checked, require};
use crate::simd::{ln, simd};
use crate::{Error, Matrix};

const ROWS_PER_TASK: usize = 256;
const NO_ENDS: [f32; 2] = [f32::MAX, f32::MIN];

/// Brings each column into the range from 0 to 1, negative ones too. A value outside the training
/// range counts as the nearer end, a gap as the column's mean, and a constant column as 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct UnitScale(Parts);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts {
    are_logged: Vec<bool>,
    /// These two are after any logarithm.
    least: Vec<f32>,
    /// Zero for a column that does not vary.
    spans: Vec<f32>,
    means: Vec<f32>,
}

impl UnitScale {
    /// If it `may_log`, x first becomes ln(1 + |x|) with the sign of x. Without that, one huge byte
    /// count leaves all others near 0. A column over which that curve is nearly straight, since its
    /// slope changes by a factor of 2 at most, is spared it and the rounding.
    pub fn fit(rows: &Matrix, may_log: bool) -> Self {
        let widen =
            |[least, most]: [f32; 2], [low, high]: [f32; 2]| [least.min(low), most.max(high)];
        let ends = fold_columns(rows, NO_ENDS, widen, |ends, _, value| widen(ends, [value; 2]));
        let measure = |[least, most]: [f32; 2]| {
            let (nearest, farthest) = (least.max(-most).max(0.0), most.max(-least));
            let is_logged = may_log && 1.0 + farthest > 2.0 * (1.0 + nearest);
            let [least, most] = [least, most].map(|end| bent(end, is_logged));
            (is_logged, least, (most - least).clamp(0.0, f32::MAX))
        };
        let (are_logged, least, spans) = ends.into_iter().map(measure).collect();
        let mut parts = Parts { are_logged, least, spans, means: Vec::new() };

        let add = |[sum, count]: [f64; 2], [more, others]: [f64; 2]| [sum + more, count + others];
        let tallies = fold_columns(rows, [0.0; 2], add, |tally, at, value| {
            let share = share(value, parts.are_logged[at], parts.least[at], parts.spans[at]);
            add(tally, [share.into(), 1.0])
        });
        parts.means =
            tallies.into_iter().map(|[sum, count]| (sum / count.max(1.0)) as f32).collect();
        Self(parts)
    }

    /// The width of the training rows.
    pub fn columns(&self) -> usize {
        self.0.means.len()
    }

    /// The average training row, scaled.
    pub fn means(&self) -> &[f32] {
        &self.0.means
    }

    /// A scaled copy.
    pub fn apply(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        Matrix::new(self.columns(), self.0.scaled(rows.values(), 0.0))
    }

    /// Whole rows, one after another, scaled and less the [`means`](Self::means).
    pub fn centred(&self, rows: &[f32]) -> Vec<f32> {
        self.0.scaled(rows, 1.0)
    }

    /// Undoes [`centred`](Self::centred) for one row, within the range of the training rows.
    pub fn restore(&self, row: &mut [f32]) {
        let Parts { are_logged, least, spans, means } = &self.0;
        for (at, value) in row.iter_mut().enumerate().take(self.columns()) {
            let bent = least[at] + (*value + means[at]).clamp(0.0, 1.0) * spans[at];
            *value = if are_logged[at] { bent.abs().exp_m1().copysign(bent) } else { bent };
        }
    }
}

/// For each column, a result over its values but the gaps. `next` is also given the column.
fn fold_columns<T: Copy + Send + Sync>(
    rows: &Matrix,
    start: T,
    join: impl Fn(T, T) -> T,
    next: impl Fn(T, usize, f32) -> T + Sync,
) -> Vec<T> {
    let stretch = |values: &[f32]| {
        let mut results = vec![start; rows.columns()];
        simd!(for row in values.chunks_exact(rows.columns()) {
            for (column, (result, &value)) in results.iter_mut().zip(row).enumerate() {
                let with_value = next(*result, column, value);
                *result = if value.is_finite() { with_value } else { *result };
            }
        });
        results
    };
    let parts: Vec<_> =
        rows.values().par_chunks(ROWS_PER_TASK * rows.columns()).map(stretch).collect();
    (0..rows.columns()).map(|at| parts.iter().map(|part| part[at]).fold(start, &join)).collect()
}

#[inline(always)]
fn share(value: f32, is_logged: bool, least: f32, span: f32) -> f32 {
    let share = (bent(value, is_logged) - least) / span;
    if (span > 0.0) & (share > 0.0) { share.min(1.0) } else { 0.0 }
}

#[inline(always)]
fn bent(value: f32, is_logged: bool) -> f32 {
    let logged = ln(1.0 + value.abs()).copysign(value);
    if is_logged { logged } else { value }
}

impl Parts {
    /// Less `centring` times the means.
    fn scaled(&self, rows: &[f32], centring: f32) -> Vec<f32> {
        let (columns, mut all) = (self.means.len(), rows.to_vec());
        all.par_chunks_mut(ROWS_PER_TASK * columns).for_each(|rows| {
            simd!(for row in rows.chunks_exact_mut(columns) {
                let ranges = self.least.iter().zip(&self.spans).zip(&self.are_logged);
                for ((value, &mean), ((&least, &span), &is_logged)) in
                    row.iter_mut().zip(&self.means).zip(ranges)
                {
                    let share = share(*value, is_logged, least, span);
                    *value = if value.is_finite() { share } else { mean } - centring * mean;
                }
            });
        });
        all
    }

    fn check(&self) -> Result<(), Error> {
        let lengths = [self.are_logged.len(), self.least.len(), self.spans.len()];
        let is_sound = lengths == [self.means.len(); 3]
            && !self.means.is_empty()
            && self.means.iter().all(|mean| (0.0..=1.0).contains(mean));
        require(is_sound, "its columns have no usable scale")
    }
}

deserialize_checked!(UnitScale, Parts);
