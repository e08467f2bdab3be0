//! Finds the rows that repeat, of which traffic has many.

use rayon::prelude::*;

use crate::Matrix;

impl Matrix {
    /// Gathers the rows that have the same bits and the same `kind`. Each set is in rising order,
    /// and the sets are in the order of their first rows.
    pub(crate) fn equal_rows(&self, kind: impl Fn(usize) -> u32 + Sync) -> Vec<Vec<u32>> {
        let bits = |row: u32| self.row(row as usize).iter().map(|value| value.to_bits());
        let key = |row: usize| (hash(self.row(row)), kind(row));
        let mut keyed: Vec<_> =
            (0..self.rows()).into_par_iter().map(|row| (key(row), row as u32)).collect();
        keyed.par_sort_unstable();
        // A collision can only part equal rows, which costs time and changes no result.
        let mut sets: Vec<Vec<u32>> = keyed
            .par_chunk_by(|a, b| a.0 == b.0 && bits(a.1).eq(bits(b.1)))
            .map(|set| set.iter().map(|&(_, row)| row).collect())
            .collect();
        sets.par_sort_unstable_by_key(|set| set[0]);
        sets
    }
}

pub(crate) fn hash(row: &[f32]) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    row.iter().fold(0, |hash: u64, value| {
        (hash.rotate_left(26) ^ u64::from(value.to_bits())).wrapping_mul(GOLDEN_RATIO)
    })
}
