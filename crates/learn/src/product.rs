//! Products of matrices whose bits depend on nothing but their terms.
//!
//! Each element is summed in order, with fused multiply-adds. Libraries choose their order by the
//! shapes and the caches, so that a row's result would depend on the size of its batch.

use std::array::from_fn;
use std::ops::Range;

use pulp::{Simd, WithSimd};

/// With four vectors to a row, the sums of a tile fill 24 of 32 registers; with two, 12 of 16.
const TILE_ROWS: usize = 6;
/// Keeps the part of the right matrix that is in use in the nearest caches.
const TERMS_PER_PASS: usize = 128;

/// A view of values as the left side of a product.
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    /// From one row to the next; or from one column to the next, if it is transposed.
    step: usize,
    is_transposed: bool,
}

impl<'a> Strided<'a> {
    /// Whole rows of `columns` values, which must be at least 1.
    pub fn rows(values: &'a [f32], columns: usize) -> Self {
        Self::windows(values, columns, columns)
    }

    /// A row of `columns` values at every `step` values, as far as they fit. Rows may overlap.
    pub fn windows(values: &'a [f32], columns: usize, step: usize) -> Self {
        let rows = values.len().checked_sub(columns).map_or(0, |rest| rest / step + 1);
        Self { values, rows, columns, step, is_transposed: false }
    }

    /// Rows and columns change places.
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, is_transposed: !self.is_transposed, ..self }
    }

    /// The number of rows, and of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }
}

/// Adds `left` times `right` to `out`. Both of those are rows of `width` values.
///
/// # Panics
/// If `right` has fewer rows than `left` has columns, or `out` fewer than `left` has rows.
pub fn add_product(left: Strided<'_>, right: &[f32], width: usize, out: &mut [f32]) {
    pulp::Arch::new().dispatch(Product { left, right, width, out });
}

/// The columns of rows of `width` values, one after another.
pub fn transposed(values: &[f32], width: usize) -> Vec<f32> {
    const BAND: usize = 8;
    let height = values.len() / width;
    let mut out = vec![0.0; values.len()];
    let bands = values.chunks_exact(BAND * width);
    let (rest, banded) = (bands.remainder(), height - height % BAND);
    for (band, values) in bands.enumerate() {
        let rows: [&[f32]; BAND] = from_fn(|row| &values[row * width..][..width]);
        for (column, out) in (0..width).zip(out.chunks_exact_mut(height)) {
            out[band * BAND..][..BAND].copy_from_slice(&rows.map(|row| row[column]));
        }
    }
    for (row, values) in (banded..).zip(rest.chunks_exact(width)) {
        out.chunks_exact_mut(height).zip(values).for_each(|(out, &value)| out[row] = value);
    }
    out
}

struct Product<'a> {
    left: Strided<'a>,
    right: &'a [f32],
    width: usize,
    out: &'a mut [f32],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for first in (0..self.left.columns).step_by(TERMS_PER_PASS) {
            let terms = first..self.left.columns.min(first + TERMS_PER_PASS);
            let mut column = 0;
            while column < self.width {
                column += match (self.width - column) / S::F32_LANES {
                    4.. if S::REGISTER_COUNT >= 32 => self.panel::<S, 4>(simd, &terms, column),
                    2.. => self.panel::<S, 2>(simd, &terms, column),
                    _ => self.panel::<S, 1>(simd, &terms, column),
                };
            }
        }
    }
}

impl Product<'_> {
    /// Returns how many columns it did. Only a single vector may be short.
    #[inline(always)]
    fn panel<S: Simd, const VECTORS: usize>(
        &mut self,
        simd: S,
        terms: &Range<usize>,
        column: usize,
    ) -> usize {
        let whole = VECTORS * S::F32_LANES;
        let span = if VECTORS == 1 { whole.min(self.width - column) } else { whole };
        let tiled = self.left.rows - self.left.rows % TILE_ROWS;
        for row in (0..tiled).step_by(TILE_ROWS) {
            self.tile::<S, TILE_ROWS, VECTORS>(simd, terms, [row, column], span);
        }
        for row in tiled..self.left.rows {
            self.tile::<S, 1, VECTORS>(simd, terms, [row, column], span);
        }
        span
    }

    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        terms: &Range<usize>,
        [row, column]: [usize; 2],
        span: usize,
    ) {
        let (Strided { values, step, .. }, width, count) = (self.left, self.width, terms.len());
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        for (at, sums) in sums.iter_mut().enumerate() {
            *sums = load(simd, &self.out[(row + at) * width + column..][..span]);
        }
        let right = &self.right[terms.start * width + column..];
        if self.left.is_transposed {
            let values = &values[terms.start * step + row..];
            for term in 0..count {
                let factors = &values[term * step..][..ROWS];
                add_terms(
                    simd,
                    from_fn(|at| factors[at]),
                    &right[term * width..][..span],
                    &mut sums,
                );
            }
        } else {
            let rows: [&[f32]; ROWS] =
                from_fn(|at| &values[(row + at) * step + terms.start..][..count]);
            for term in 0..count {
                add_terms(
                    simd,
                    from_fn(|at| rows[at][term]),
                    &right[term * width..][..span],
                    &mut sums,
                );
            }
        }
        for (at, sums) in sums.iter().enumerate() {
            let out = &mut self.out[(row + at) * width + column..][..span];
            if VECTORS == 1 && span < S::F32_LANES {
                simd.partial_store_f32s(out, sums[0]);
            } else {
                S::as_mut_simd_f32s(out).0.copy_from_slice(sums);
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd, const VECTORS: usize>(simd: S, values: &[f32]) -> [S::f32s; VECTORS] {
    if VECTORS == 1 && values.len() < S::F32_LANES {
        return [simd.partial_load_f32s(values); VECTORS];
    }
    let vectors = S::as_simd_f32s(values).0;
    from_fn(|at| vectors[at])
}

#[inline(always)]
fn add_terms<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    factors: [f32; ROWS],
    right: &[f32],
    sums: &mut [[S::f32s; VECTORS]; ROWS],
) {
    let right: [S::f32s; VECTORS] = load(simd, right);
    for row in 0..ROWS {
        let factor = simd.splat_f32s(factors[row]);
        for at in 0..VECTORS {
            sums[row][at] = simd.mul_add_e_f32s(factor, right[at], sums[row][at]);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]
        #[test]
        fn every_shape_sums_in_order(rows in 0..20_usize, terms in 1..300_usize, width in 1..120_usize) {
            let mut random = rand_pcg::Pcg64::seed_from_u64(1);
            let mut draw = |count| (0..count).map(|_| random.random_range(-1.0..1.0)).collect::<Vec<f32>>();
            let (left, right, start) = (draw(rows * terms), draw(terms * width), draw(rows * width));
            let is_fused = !matches!(pulp::Arch::new(), pulp::Arch::Scalar);
            let element = |at: usize| (0..terms).fold(start[at], |sum, term| {
                let (a, b) = (left[at / width * terms + term], right[term * width + at % width]);
                if is_fused { a.mul_add(b, sum) } else { a * b + sum }
            });
            let expected: Vec<f32> = (0..start.len()).map(element).collect();

            let turned = transposed(&left, terms);
            let other_way = (rows > 0).then(|| Strided::rows(&turned, rows).transposed());
            for left in [Strided::rows(&left, terms)].into_iter().chain(other_way) {
                let mut out = start.clone();
                add_product(left, &right, width, &mut out);
                prop_assert_eq!(&out, &expected);
                #[cfg(target_arch = "x86_64")]
                if let Some(narrow) = pulp::x86::V3::try_new() {
                    let mut out = start.clone();
                    Simd::vectorize(narrow, Product { left, right: &right, width, out: &mut out });
                    prop_assert_eq!(&out, &expected);
                }
            }
        }
    }
}
