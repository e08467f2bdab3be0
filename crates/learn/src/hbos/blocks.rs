//! Scoring a matrix a block of rows at a time.

use rayon::prelude::*;

use crate::Matrix;
use crate::lanes::LANES;

/// Enough to repay a thread's setting up of its buffers.
const LEAST_BLOCKS_PER_TASK: usize = 2;

impl Matrix {
    /// A score for each row, on all threads. `fill` is given buffers that it may use as it likes,
    /// the values of up to [`LANES`] rows, and a zero for each of those rows.
    pub(crate) fn score_blocks<Buffers>(
        &self,
        buffers: impl Fn() -> Buffers + Sync,
        fill: impl Fn(&mut Buffers, &[f32], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let mut scores = vec![0.0; self.rows()];
        (self.values().par_chunks(LANES * self.columns()).zip(scores.par_chunks_mut(LANES)))
            .with_min_len(LEAST_BLOCKS_PER_TASK)
            .for_each_init(&buffers, |buffers, (values, scores)| fill(buffers, values, scores));
        scores
    }
}
