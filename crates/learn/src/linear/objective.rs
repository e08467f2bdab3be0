//! The penalised loss of a linear model and its gradient, in one pass over the rows.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::lbfgs::{Limits, minimise};
use super::planes::score;
use crate::Matrix;
use crate::lanes::{self, LANES, Lanes, softmax, standardise};
use crate::schema::Schema;
use crate::simd::simd;

/// Fixed, so that sums are grouped alike on any number of threads, and few enough for single
/// precision.
const BLOCKS_PER_TASK: usize = 64;
const PARTS: usize = 16;
/// The place of a lane that holds no row.
const NO_ROW: f32 = -1.0;

#[derive(Clone, Copy)]
pub(super) enum Loss {
    /// Cross-entropy, with a plane for each place.
    Softmax { places: usize },
    /// Cross-entropy of two places, with a plane for the second and a score of 0 for the first.
    LogOdds,
    /// One plane, for this place against the rest.
    SquaredHinge { place: usize },
}

impl Loss {
    /// How many scores stay at 0, and how many planes follow them.
    fn shape(self) -> (usize, usize) {
        match self {
            Self::Softmax { places } => (0, places),
            Self::LogOdds => (1, 1),
            Self::SquaredHinge { .. } => (0, 1),
        }
    }

    /// The loss of a block. Each score is replaced by the loss's slope along it.
    #[inline(always)]
    fn differentiate(self, places: &Lanes, scores: &mut [Lanes]) -> f64 {
        match self {
            Self::SquaredHinge { place } => squared_hinge(place as f32, places, &mut scores[0]),
            Self::Softmax { .. } | Self::LogOdds => cross_entropy(places, scores),
        }
    }
}

#[inline(always)]
fn squared_hinge(place: f32, places: &Lanes, score: &mut Lanes) -> f64 {
    let misses = Lanes::from_fn(|i| {
        let side = if places[i] == place { 1.0 } else { -1.0 };
        if side * score[i] < 1.0 && places[i] != NO_ROW { score[i] - side } else { 0.0 }
    });
    *score = Lanes::from_fn(|i| 2.0 * misses[i]);
    reduce(&Lanes::from_fn(|i| misses[i] * misses[i]), |a, b| a + b)
}

#[inline(always)]
fn cross_entropy(places: &Lanes, scores: &mut [Lanes]) -> f64 {
    let best = Lanes::largest(scores);
    let mut lags = Lanes::ZERO;
    for (place, score) in scores.iter().enumerate() {
        lags = Lanes::from_fn(
            |i| if places[i] == place as f32 { best[i] - score[i] } else { lags[i] },
        );
    }
    let totals = softmax(scores);
    for (place, share) in scores.iter_mut().enumerate() {
        *share = Lanes::from_fn(|i| {
            let truth = if places[i] == place as f32 { 1.0 } else { 0.0 };
            if places[i] == NO_ROW { 0.0 } else { share[i] - truth }
        });
    }
    // One logarithm serves the block: no total exceeds 256, so their product is finite.
    let totals = Lanes::from_fn(|i| if places[i] == NO_ROW { 1.0 } else { totals[i] });
    reduce(&lags, |a, b| a + b) + reduce(&totals, |a, b| a * b).ln()
}

/// Combines all lanes, half with half, which vectorises.
#[inline(always)]
fn reduce(lanes: &Lanes, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let mut values = lanes.0.map(f64::from);
    for half in [32, 16, 8, 4, 2, 1] {
        for i in 0..half {
            values[i] = combine(values[i], values[half + i]);
        }
    }
    values[0]
}

/// The standardised training rows.
pub(super) struct Examples {
    rows: usize,
    columns: usize,
    blocks: Vec<Box<[Lanes]>>,
    places: Vec<Lanes>,
}

impl Examples {
    pub fn new(schema: &Schema, rows: &Matrix, places: &[u8]) -> Self {
        let finish = |block: &mut [Lanes]| simd!(standardise(&schema.standardiser, 0.0, block));
        Self {
            rows: rows.rows(),
            columns: rows.columns(),
            blocks: lanes::blocks(&rows.iter_rows().collect::<Vec<_>>(), finish),
            places: Lanes::pack(places.iter().map(|&place| place.into()), NO_ROW),
        }
    }

    /// The planes that minimise `c` times the loss, plus half of the squared weights.
    pub fn fit(&self, loss: Loss, c: f64, limits: Limits) -> Vec<f32> {
        let width = self.columns + 1;
        // As in scikit-learn, only the SVM's intercept is penalised.
        let penalised = if let Loss::SquaredHinge { .. } = loss { width } else { self.columns };
        let narrow = |weights: &[f64]| weights.iter().map(|&w| w as f32).collect::<Vec<_>>();
        let mean_objective = |weights: &[f64]| {
            let (mut value, mut gradient) =
                self.total(loss, &narrow(weights), 0..self.blocks.len());
            for (plane, slopes) in weights.chunks(width).zip(gradient.chunks_mut(width)) {
                for (weight, slope) in plane[..penalised].iter().zip(slopes) {
                    value += 0.5 * weight * weight / c;
                    *slope += weight / c;
                }
            }
            gradient.iter_mut().for_each(|slope| *slope /= self.rows as f64);
            (value / self.rows as f64, gradient)
        };
        narrow(&minimise(loss.shape().1 * width, limits, mean_objective))
    }

    /// The loss of these blocks, and its gradient.
    fn total(&self, loss: Loss, weights: &[f32], blocks: Range<usize>) -> (f64, Vec<f64>) {
        if blocks.len() <= BLOCKS_PER_TASK {
            let (blocks, places) = (&self.blocks[blocks.clone()], &self.places[blocks]);
            return Arch::new().dispatch(Task { loss, weights, blocks, places });
        }
        let middle = blocks.start.midpoint(blocks.end);
        let ((first, mut gradient), (second, rest)) = rayon::join(
            || self.total(loss, weights, blocks.start..middle),
            || self.total(loss, weights, middle..blocks.end),
        );
        gradient.iter_mut().zip(rest).for_each(|(slope, more)| *slope += more);
        (first + second, gradient)
    }
}

/// The loss of a few blocks, and its gradient.
struct Task<'a> {
    loss: Loss,
    weights: &'a [f32],
    blocks: &'a [Box<[Lanes]>],
    places: &'a [Lanes],
}

impl WithSimd for Task<'_> {
    type Output = (f64, Vec<f64>);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (fixed, planes) = self.loss.shape();
        let mut scores = vec![Lanes::ZERO; fixed + planes];
        let mut gradient = vec![Parts([0.0; PARTS]); self.weights.len()];
        let mut value = 0.0;
        for (block, places) in self.blocks.iter().zip(self.places) {
            scores[..fixed].fill(Lanes::ZERO);
            score(self.weights, block, &mut scores[fixed..]);
            value += self.loss.differentiate(places, &mut scores);
            for (&slopes, sums) in scores[fixed..].iter().zip(gradient.chunks_mut(block.len() + 1))
            {
                for (column, sum) in block.iter().zip(&mut *sums) {
                    sum.add_products(simd, &slopes, column);
                }
                sums[block.len()].add_products(simd, &slopes, &Lanes([1.0; LANES]));
            }
        }
        let total = |parts: &Parts| parts.0.iter().copied().map(f64::from).sum();
        (value, gradient.iter().map(total).collect())
    }
}

/// A sum kept in as many parts as the widest vector has, so that it is the same at any width.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Parts([f32; PARTS]);

impl Parts {
    // In explicit vectors, because the compiler would vectorise across columns, slowly.
    #[inline(always)]
    fn add_products<S: Simd>(&mut self, simd: S, a: &Lanes, b: &Lanes) {
        let mut parts = self.0;
        let (sums, _) = S::as_mut_simd_f32s(&mut parts);
        let ((a, _), (b, _)) = (S::as_simd_f32s(&a.0), S::as_simd_f32s(&b.0));
        for at in 0..a.len() {
            let sum = &mut sums[at % (PARTS / S::F32_LANES)];
            *sum = simd.add_f32s(*sum, simd.mul_f32s(a[at], b[at]));
        }
        self.0 = parts;
    }
}
