//! The dual problem of a kernel machine, solved by decomposition.
//!
//! Each round optimises a working set of points, whose kernels fit in the processor's cache, and
//! then brings all other points up to date in one parallel pass. That is the scheme of ThunderSVM
//! (Wen et al., 2018). Memory is linear in the number of points.

use rayon::prelude::*;

use super::kernel::{accumulate, kernel};
use super::smo;
use crate::lanes::{self, LANES, Lanes};
use crate::simd::simd;

/// The widest violation of optimality that is let stand, as in LIBSVM.
const TOLERANCE: f64 = 1e-3;
const WORKING_SET: usize = 1_024;
/// Up to this many points make a single working set, which computes no kernel twice.
const UNDIVIDED: usize = 2 * WORKING_SET;
/// The most times that each point is worked on, on average. Only a very high cost needs more.
const MOST_SWEEPS: usize = 200;
/// A one-class machine's residuals are in the thousands, where single precision is no finer than
/// the tolerance. Only their differences matter, so a multiple of this is taken off them all.
const LEVEL_STEP: f64 = 64.0;

/// A point's weight, which carries the sign of its class, and its bounds.
#[derive(Clone, Copy)]
pub(crate) struct Weight {
    pub value: f64,
    pub least: f64,
    pub most: f64,
}

impl Weight {
    pub fn can_rise(&self) -> bool {
        self.value < self.most
    }

    pub fn can_fall(&self) -> bool {
        self.value > self.least
    }

    fn is_free(&self) -> bool {
        self.can_rise() && self.can_fall()
    }
}

/// Maximises `targets`·w − ½ wᵀKw over the weights w, within their bounds and without changing
/// their sum. Returns the intercept.
///
/// Bounds, targets and starting weights say what kind of machine it is; a classifier has targets of
/// ±1 and starts from 0.
pub(crate) fn solve(gamma: f32, points: &[&[f32]], targets: &[f64], weights: &mut [Weight]) -> f64 {
    let blocks = lanes::blocks(points, |_| ());
    // The gradient: what each target lacks, before the intercept.
    let mut residuals = targets.to_vec();
    residuals.resize(blocks.len() * LANES, 0.0);
    let mut moves: Vec<_> = points.iter().zip(&*weights).map(|(&p, w)| (p, w.value)).collect();
    let mut working = vec![];
    let divided = points.len() > UNDIVIDED;
    for rounds_left in (0..=MOST_SWEEPS * points.len().div_ceil(WORKING_SET)).rev() {
        moves.retain(|&(_, change)| change != 0.0);
        (blocks.par_iter().zip(residuals.as_chunks_mut().0))
            .for_each(|(block, residuals)| simd!(update(gamma, &moves, block, residuals)));
        let (highest, lowest) = extremes(weights, &residuals);
        if highest - lowest < TOLERANCE || rounds_left == 0 {
            break;
        }

        working = select(weights, &residuals, &working);
        let their_points: Vec<_> = working.iter().map(|&at| points[at]).collect();
        let mut their_weights: Vec<_> = working.iter().map(|&at| weights[at]).collect();
        let level = (highest.midpoint(lowest) / LEVEL_STEP).trunc() * LEVEL_STEP;
        let above_level = working.iter().map(|&at| (residuals[at] - level) as f32);
        let mut their_residuals = Lanes::pack(above_level, 0.0);
        // Precision is wasted while the points left out may still overturn the result.
        let slack = if divided { 0.1 * (highest - lowest) } else { 0.0 };
        let tolerance = slack.max(0.5 * TOLERANCE) as f32;
        smo::optimise(gamma, &their_points, &mut their_weights, &mut their_residuals, tolerance);
        moves.clear();
        for (&at, weight) in working.iter().zip(their_weights) {
            if divided {
                moves.push((points[at], weight.value - weights[at].value));
            } else {
                residuals[at] = level + f64::from(their_residuals[at / LANES][at % LANES]);
            }
            weights[at] = weight;
        }
    }
    intercept(weights, &residuals)
}

#[inline(always)]
fn update(gamma: f32, moves: &[(&[f32], f64)], block: &[Lanes], residuals: &mut [f64; LANES]) {
    for &(point, change) in moves {
        accumulate(residuals, -change, &kernel(gamma, point, block));
    }
}

/// The highest residual whose weight can rise, and the lowest whose weight can fall. At the optimum
/// the first is not above the second.
fn extremes(weights: &[Weight], residuals: &[f64]) -> (f64, f64) {
    let of = |can: fn(&Weight) -> bool| {
        weights.iter().zip(residuals).filter(move |(weight, _)| can(weight)).map(|(_, &r)| r)
    };
    let highest = of(Weight::can_rise).fold(f64::NEG_INFINITY, f64::max);
    (highest, of(Weight::can_fall).fold(f64::INFINITY, f64::min))
}

/// The worst violators on both sides, and then points of the last set, without which the rounds
/// would undo each other's work.
fn select(weights: &[Weight], residuals: &[f64], last: &[usize]) -> Vec<usize> {
    if weights.len() <= UNDIVIDED {
        return (0..weights.len()).collect();
    }
    let worst = |can: fn(&Weight) -> bool, sign: f64| {
        let mut all: Vec<_> = (0..weights.len()).filter(|&at| can(&weights[at])).collect();
        let order = |a: &usize, b: &usize| {
            (sign * residuals[*b]).total_cmp(&(sign * residuals[*a])).then(a.cmp(b))
        };
        if all.len() > WORKING_SET / 4 {
            all.select_nth_unstable_by(WORKING_SET / 4, order);
            all.truncate(WORKING_SET / 4);
        }
        all.sort_unstable_by(order);
        all
    };
    let violators = [worst(Weight::can_rise, 1.0), worst(Weight::can_fall, -1.0)].concat();
    let (free, bound): (Vec<usize>, Vec<usize>) =
        last.iter().partition(|&&at| weights[at].is_free());
    let mut taken = vec![false; weights.len()];
    let candidates = violators.into_iter().chain(free).chain(bound);
    candidates.filter(|&at| !std::mem::replace(&mut taken[at], true)).take(WORKING_SET).collect()
}

/// Points with free weights lie on the margin. Without any, the middle of the optimal range.
fn intercept(weights: &[Weight], residuals: &[f64]) -> f64 {
    let free = weights.iter().zip(residuals).filter(|(weight, _)| weight.is_free());
    let (count, sum) = free.fold((0.0, 0.0), |(count, sum), (_, r)| (count + 1.0, sum + r));
    let (highest, lowest) = extremes(weights, residuals);
    if count > 0.0 { sum / count } else { highest.midpoint(lowest) }
}
