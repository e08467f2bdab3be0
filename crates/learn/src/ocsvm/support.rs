//! The weighted sum of a row's kernels, in a form that does not underflow.

use super::Machine;
use crate::lanes::{LANES, Lanes};
use crate::svm::kernel::{accumulate, squared_distances};

/// Vectors whose distances are measured before their kernels are added up.
const VECTORS_PER_STEP: usize = 32;

/// What the support vectors give one row.
pub(super) struct Support {
    /// The weight of the vector that equals the row, if any.
    pub own: f64,
    /// The logarithm of the sum over the other vectors.
    pub log_of_others: f64,
}

impl Support {
    pub fn total(&self) -> f64 {
        self.own + self.log_of_others.exp()
    }
}

/// For each row of a block. Kernels are taken relative to that of the nearest vector so far.
#[inline(always)]
pub(super) fn supports(machine: &Machine, block: &[Lanes]) -> [Support; LANES] {
    let gamma = machine.gamma;
    let (mut own, mut sums) = ([0.0; LANES], [0.0; LANES]);
    let mut nearest = Lanes([f32::MAX; LANES]);
    let mut squares = [Lanes::ZERO; VECTORS_PER_STEP];
    let steps = machine.vectors.reference().values().chunks(VECTORS_PER_STEP * block.len());
    for (vectors, weights) in steps.zip(machine.weights.chunks(VECTORS_PER_STEP)) {
        let before = nearest;
        for ((squares, vector), &weight) in
            squares.iter_mut().zip(vectors.chunks_exact(block.len())).zip(weights)
        {
            let measured = squared_distances(vector, block);
            for i in 0..LANES {
                let is_own = measured[i] == 0.0;
                own[i] += if is_own { weight } else { 0.0 };
                squares[i] = if is_own { f32::INFINITY } else { measured[i] };
                nearest[i] = if squares[i] < nearest[i] { squares[i] } else { nearest[i] };
            }
        }
        for i in (0..LANES).filter(|&i| nearest[i] < before[i]) {
            sums[i] *= (f64::from(gamma) * (f64::from(nearest[i]) - f64::from(before[i]))).exp();
        }
        for (squares, &weight) in squares.iter().zip(weights) {
            let kernels = Lanes::from_fn(|i| gamma * (nearest[i] - squares[i])).exp();
            accumulate(&mut sums, weight.into(), &kernels);
        }
    }
    std::array::from_fn(|i| Support {
        own: own[i].into(),
        log_of_others: sums[i].ln() - f64::from(gamma) * f64::from(nearest[i]),
    })
}
