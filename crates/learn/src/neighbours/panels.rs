//! The distinct reference rows, laid out so that dot products bound their distances from below.
//!
//! |q − r|² = |q|² + |r|² − 2 q·r takes one multiply-add a column, and none where q is 0. So each
//! column is measured from its median.

use super::shortlist::rounding;
use crate::Matrix;
use crate::lanes::{LANES, Lanes, transpose};

/// Offsets are cut off here, so that nothing overflows. That can only shorten a distance.
const FARTHEST: f32 = 1e15;
/// So many columns of a panel stay in the first-level cache while each query takes its turn.
const TERMS_PER_PASS: usize = 128;
/// The most panels that are measured side by side. Their number is made a multiple of it.
pub(super) const MOST_ABREAST: usize = 2;

#[derive(Clone, Debug)]
pub(super) struct Panels {
    medians: Vec<f32>,
    /// Offsets from the medians, by panel and then by column.
    offsets: Vec<Lanes>,
    /// Each row's [`least_square`]. Infinite in spare lanes.
    squares: Vec<Lanes>,
}

/// A query as the panels need it.
pub(super) struct Probe {
    /// The columns where it is off the median, each with -2 times its offset.
    terms: Vec<(u32, f32)>,
    /// Added to a measure, this gives at most the squared distance.
    pub square: f32,
}

impl Panels {
    pub fn new(reference: &Matrix, rows: &[u32], medians: Vec<f32>) -> Self {
        let columns = reference.columns();
        let values_of = |&row: &u32| reference.row(row as usize);
        let count = rows.len().div_ceil(LANES).next_multiple_of(MOST_ABREAST);
        let mut offsets = vec![Lanes::ZERO; count * columns];
        let mut squares = Vec::new();
        for (rows, panel) in rows.chunks(LANES).zip(offsets.chunks_mut(columns)) {
            transpose(rows.iter().map(values_of), panel);
            let mut sums = [0.0; LANES];
            for (column, &median) in panel.iter_mut().zip(&medians) {
                for (value, sum) in column.0.iter_mut().zip(&mut sums) {
                    *value = offset(*value, median);
                    *sum += f64::from(*value).powi(2);
                }
            }
            squares.extend(sums[..rows.len()].iter().map(|&sum| least_square(sum, columns)));
        }
        squares.resize(count * LANES, f32::INFINITY);
        Self { medians, offsets, squares: Lanes::pack(squares.into_iter(), f32::INFINITY) }
    }

    pub fn count(&self) -> usize {
        self.squares.len()
    }

    #[inline(always)]
    pub fn probe(&self, query: &[f32]) -> Probe {
        let (mut terms, mut count) = (vec![(0, 0.0); query.len()], 0);
        for ((&value, &median), column) in query.iter().zip(&self.medians).zip(0..) {
            terms[count] = (column, -2.0 * offset(value, median));
            count += usize::from(value != median);
        }
        terms.truncate(count);
        let square = terms.iter().map(|&(_, factor)| f64::from(factor).powi(2) / 4.0).sum();
        Probe { terms, square: least_square(square, query.len()) }
    }

    /// Gives each probe in turn `width` measures: one for each panel, from the `first` on.
    #[inline(always)]
    pub fn measure<const ABREAST: usize>(
        &self,
        is_fused: bool,
        probes: &[Probe],
        (first, width): (usize, usize),
        measures: &mut [Lanes],
    ) {
        let columns = self.medians.len();
        let most_terms = probes.iter().map(|probe| probe.terms.len()).max().unwrap_or_default();
        let per_pass = TERMS_PER_PASS / ABREAST;
        for place in (0..width).step_by(ABREAST) {
            let panels: [_; ABREAST] = std::array::from_fn(|at| {
                &self.offsets[(first + place + at) * columns..][..columns]
            });
            for done in (0..most_terms.max(1)).step_by(per_pass) {
                for (at, probe) in probes.iter().enumerate() {
                    let Some(terms) = probe.terms.get(done..) else { continue };
                    let measures = &mut measures[at * width + place..][..ABREAST];
                    let start = if done == 0 { &self.squares[first + place..] } else { &*measures };
                    let mut sums = [Lanes::ZERO; ABREAST];
                    sums.copy_from_slice(&start[..ABREAST]);
                    for &(column, factor) in &terms[..terms.len().min(per_pass)] {
                        for (sums, panel) in sums.iter_mut().zip(panels) {
                            add_multiple(is_fused, sums, factor, &panel[column as usize]);
                        }
                    }
                    measures.copy_from_slice(&sums);
                }
            }
        }
    }
}

/// A fused multiply-add is quicker where the processor has one, and very slow elsewhere.
#[inline(always)]
fn add_multiple(is_fused: bool, sums: &mut Lanes, factor: f32, values: &Lanes) {
    for (sum, value) in sums.0.iter_mut().zip(&values.0) {
        *sum = if is_fused { value.mul_add(factor, *sum) } else { value * factor + *sum };
    }
}

#[inline(always)]
fn offset(value: f32, median: f32) -> f32 {
    (value - median).clamp(-FARTHEST, FARTHEST)
}

/// A squared length, less its part of all that rounding can add to a squared distance.
#[inline(always)]
fn least_square(square: f64, columns: usize) -> f32 {
    (square * f64::from(1.0 - rounding(columns))) as f32
}
