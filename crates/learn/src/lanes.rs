//! Arithmetic on a block of rows at once.
//!
//! A block is one [`Lanes`] for each column, and each lane is a row. Sums therefore run in column
//! order, and a row's result is the same at every SIMD width and beside any other rows.
//!
//! Everything is inlined, so as to be compiled for the instruction set that `simd!` picks.

use std::ops::{Index, IndexMut};

use rayon::prelude::*;

use crate::Standardiser;
use crate::simd::exp;

/// Enough independent sums to keep a processor's adders busy.
pub(crate) const LANES: usize = 64;

/// One value for each row of a block.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn from_fn(value: impl Fn(usize) -> f32) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..LANES {
            lanes[lane] = value(lane);
        }
        lanes
    }

    /// Cuts `values` into lanes, and fills up the last with `padding`.
    pub fn pack(values: impl ExactSizeIterator<Item = f32>, padding: f32) -> Vec<Self> {
        let mut packed = vec![Self([padding; LANES]); values.len().div_ceil(LANES)];
        values.enumerate().for_each(|(at, value)| packed[at / LANES][at % LANES] = value);
        packed
    }

    /// The largest value in each lane.
    #[inline(always)]
    pub fn largest(all: &[Self]) -> Self {
        let mut best = Self([f32::NEG_INFINITY; LANES]);
        for lanes in all {
            best = Self::from_fn(|i| if lanes[i] > best[i] { lanes[i] } else { best[i] });
        }
        best
    }

    /// The [`exp`] of each value.
    #[inline(always)]
    pub fn exp(mut self) -> Self {
        for x in &mut self.0 {
            *x = exp(*x);
        }
        self
    }
}

impl Index<usize> for Lanes {
    type Output = f32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f32 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Lanes {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut f32 {
        &mut self.0[lane]
    }
}

/// Scales each lane to add up to 1, and returns what it added up to before.
#[inline(always)]
pub(crate) fn normalise(weights: &mut [Lanes]) -> Lanes {
    let mut total = Lanes::ZERO;
    for weight in &*weights {
        total = Lanes::from_fn(|i| total[i] + weight[i]);
    }
    for weight in weights {
        *weight = Lanes::from_fn(|i| weight[i] / total[i]);
    }
    total
}

/// Turns scores into shares. Returns the inverse of the largest share.
#[inline(always)]
pub(crate) fn softmax(scores: &mut [Lanes]) -> Lanes {
    let best = Lanes::largest(scores);
    for score in &mut *scores {
        *score = Lanes::from_fn(|i| score[i] - best[i]).exp();
    }
    normalise(scores)
}

/// Turns margins into shares in proportion to m + √(1 + m²). That levels off far more slowly than a
/// softmax, so rows with wide margins do not tie.
#[inline(always)]
pub(crate) fn squash(margins: &mut [Lanes]) {
    for margin in &mut *margins {
        for m in &mut margin.0 {
            let size = m.abs().min(1e15);
            let odds = size + (1.0 + size * size).sqrt();
            *m = if *m < 0.0 { odds.recip() } else { odds };
        }
    }
    normalise(margins);
}

/// Copies up to [`LANES`] rows into a block. The other lanes stay as they are.
#[inline(always)]
pub(crate) fn transpose<'a>(rows: impl Iterator<Item = &'a [f32]>, block: &mut [Lanes]) {
    for (lane, row) in (0..LANES).zip(rows) {
        block.iter_mut().zip(row).for_each(|(column, &value)| column[lane] = value);
    }
}

/// Standardises a block, and puts `gap` where a value is missing.
#[inline(always)]
pub(crate) fn standardise(standardiser: &Standardiser, gap: f32, block: &mut [Lanes]) {
    for (column, scaler) in block.iter_mut().zip(&standardiser.0) {
        for value in &mut column.0 {
            *value = scaler.apply(*value).unwrap_or(gap);
        }
    }
}

/// All of `rows` in blocks, each of which `finish` may change. Spare lanes start at 0.
pub(crate) fn blocks(rows: &[&[f32]], finish: impl Fn(&mut [Lanes]) + Sync) -> Vec<Box<[Lanes]>> {
    let block = |rows: &[&[f32]]| {
        let mut block = vec![Lanes::ZERO; rows[0].len()].into_boxed_slice();
        transpose(rows.iter().copied(), &mut block);
        finish(&mut block);
        block
    };
    rows.par_chunks(LANES).with_min_len(16).map(block).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simd::simd;

    proptest! {
        #[test]
        fn exp_is_accurate(x in -68.9_f32..=0.0) {
            let found = f64::from(Lanes([x; LANES]).exp()[0]);
            prop_assert!((found / f64::from(x).exp() - 1.0).abs() < 4e-7);
        }

        #[test]
        fn vectors_change_no_bit(scores in prop::collection::vec(-50.0_f32..50.0, 3 * LANES)) {
            let mut plain = Lanes::pack(scores.into_iter(), 0.0);
            let mut wide = plain.clone();
            softmax(&mut plain);
            simd!(softmax(&mut wide));
            prop_assert!(plain.iter().zip(&wide).all(|(a, b)| a.0 == b.0));
        }
    }

    #[test]
    fn exp_is_exact_at_both_ends() {
        for (x, power) in [(0.0, 1.0), (-100.0, 0.0), (f32::MIN, 0.0), (f32::NEG_INFINITY, 0.0)] {
            assert_eq!(Lanes([x; LANES]).exp()[0], power);
        }
    }
}
