//! The radial basis function, exp(-gamma × squared distance).

use crate::lanes::{LANES, Lanes};

/// The kernel between `point` and each row of a block.
#[inline(always)]
pub(super) fn kernel(gamma: f32, point: &[f32], block: &[Lanes]) -> Lanes {
    let squares = squared_distances(point, block);
    Lanes::from_fn(|i| -gamma * squares[i]).exp()
}

/// Differences are squared one by one. Expanding the square would be quicker, but in single
/// precision it loses the distance between rows that are both far from the mean.
#[inline(always)]
pub(crate) fn squared_distances(point: &[f32], block: &[Lanes]) -> Lanes {
    let mut squares = [0.0; LANES];
    for (coordinate, column) in point.iter().zip(block) {
        for (square, value) in squares.iter_mut().zip(&column.0) {
            *square += (value - coordinate) * (value - coordinate);
        }
    }
    Lanes(squares)
}

/// Adds a multiple of some kernels to their sums, in double precision because the terms cancel.
#[inline(always)]
pub(crate) fn accumulate(sums: &mut [f64; LANES], weight: f64, kernels: &Lanes) {
    for (sum, &kernel) in sums.iter_mut().zip(&kernels.0) {
        *sum += weight * f64::from(kernel);
    }
}
