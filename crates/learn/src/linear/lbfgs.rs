//! Limited-memory BFGS, for smooth convex functions.

use std::collections::VecDeque;

/// Traffic has many nearly collinear columns, on which a long memory saves most of the steps.
const MOST_MEMORIES: usize = 200;
const LEAST_MEMORIES: usize = 10;
/// The memory is shortened to about this many coordinates.
const REMEMBERED_COORDINATES: usize = 1 << 20;
/// If so many shorter steps all fail, rounding hides whatever is left to gain.
const MOST_TRIALS: usize = 20;
/// A step must gain this share of what the slope promises (Armijo's rule).
const LEAST_GAIN: f64 = 1e-4;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub iterations: usize,
    /// On the largest component of the gradient.
    pub tolerance: f64,
}

/// A past step, and how the gradient changed over it.
struct Memory {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

/// Descends from the origin. `objective` gives the value and the gradient at a point.
pub(super) fn minimise(
    dimensions: usize,
    limits: Limits,
    objective: impl Fn(&[f64]) -> (f64, Vec<f64>),
) -> Vec<f64> {
    let capacity = (REMEMBERED_COORDINATES / dimensions).clamp(LEAST_MEMORIES, MOST_MEMORIES);
    let mut memories = VecDeque::new();
    let mut point = vec![0.0; dimensions];
    let (mut value, mut gradient) = objective(&point);
    for _ in 0..limits.iterations {
        if gradient.iter().all(|slope| slope.abs() <= limits.tolerance) {
            break;
        }
        let direction = direction(&memories, &gradient);
        let slope = dot(&direction, &gradient);
        let mut length = 1.0;
        let accepted = (0..MOST_TRIALS).find_map(|_| {
            let next = plus(&point, length, &direction);
            let (next_value, next_gradient) = objective(&next);
            let (rise, promised) = (next_value - value, length * slope);
            // The next trial is at the bottom of the parabola that fits this one.
            length *= (0.5 * promised / (promised - rise)).clamp(0.1, 0.5);
            (rise < LEAST_GAIN * promised.min(0.0)).then_some((next, next_value, next_gradient))
        });
        let Some((next, next_value, next_gradient)) = accepted else { break };

        let (step, change) = (plus(&next, -1.0, &point), plus(&next_gradient, -1.0, &gradient));
        let curvature = dot(&step, &change);
        if curvature > f64::EPSILON * dot(&change, &change) {
            memories.truncate(capacity - 1);
            memories.push_front(Memory { step, change, curvature });
        }
        (point, value, gradient) = (next, next_value, next_gradient);
    }
    point
}

/// Newton's step, with the Hessian that the memories suggest. The newest comes first.
fn direction(memories: &VecDeque<Memory>, gradient: &[f64]) -> Vec<f64> {
    let mut direction: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
    let mut amounts = Vec::with_capacity(memories.len());
    for memory in memories {
        let amount = dot(&memory.step, &direction) / memory.curvature;
        add(&mut direction, -amount, &memory.change);
        amounts.push(amount);
    }
    let scale = match memories.front() {
        Some(newest) => newest.curvature / dot(&newest.change, &newest.change),
        None => dot(gradient, gradient).sqrt().recip(),
    };
    direction.iter_mut().for_each(|coordinate| *coordinate *= scale);
    for (memory, amount) in memories.iter().zip(amounts).rev() {
        let excess = dot(&memory.change, &direction) / memory.curvature;
        add(&mut direction, amount - excess, &memory.step);
    }
    direction
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(sum: &mut [f64], times: f64, other: &[f64]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += times * other);
}

fn plus(start: &[f64], times: f64, other: &[f64]) -> Vec<f64> {
    let mut sum = start.to_vec();
    add(&mut sum, times, other);
    sum
}
