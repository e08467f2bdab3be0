//! Integrated gradients of a sum of kernels, along the line from the mean row, 0, to a row x.
//!
//! On that line, the kernel of a vector s is a bell curve K(t) that peaks at t = m = x·s / |x|².
//! Its integrated gradient in column c is
//!
//! ```text
//! (K(1) − K(0)) x_c² / |x|²  +  2 gamma x_c (s_c − m x_c) ∫ K(t) dt
//! ```
//!
//! The second term adds up to 0 over the columns, so the total is exact even though the integral is
//! numerical.

use super::machines::Machines;
use crate::lanes::{LANES, Lanes};
use crate::pca::wide_dot;
use crate::simd::simd;
use crate::{Error, Matrix};

/// A bell is negligible once its exponent has fallen by the square of this.
const REACH: f64 = 4.0;

pub(super) fn contributions(
    machines: &Machines,
    rows: &Matrix,
    classes: &[u32],
) -> Result<Matrix, Error> {
    let schema = &machines.schema;
    let terms = terms_by_place(machines);
    schema.contributions(rows, classes, |row, place, out| {
        schema.standardiser.apply_to(row, out);
        simd!(integrate(machines.gamma.into(), &terms[place], out));
    })
}

/// A support vector's part in a class's mean decision value.
#[derive(Clone)]
struct Term<'a> {
    vector: &'a [f32],
    squared_length: f64,
    weight: f64,
}

fn terms_by_place(machines: &Machines) -> Vec<Vec<Term<'_>>> {
    let vectors: Vec<_> = machines.vectors.chunks_exact(machines.schema.columns()).collect();
    let squares: Vec<_> = vectors.iter().map(|vector| wide_dot(vector, vector)).collect();
    let mut terms = vec![vec![]; machines.schema.seen.len()];
    let rivals = (terms.len() - 1) as f64;
    for machine in machines.iter() {
        for (place, side) in machine.places.into_iter().zip([1.0, -1.0]) {
            let own = machine.vectors.iter().zip(machine.weights);
            terms[place].extend(own.map(|(&at, &weight)| (at as usize, side * weight)));
        }
    }
    let merge = |mut terms: Vec<(usize, f32)>| {
        terms.sort_by_key(|&(at, _)| at);
        let term = |same: &[(usize, f32)]| Term {
            vector: vectors[same[0].0],
            squared_length: squares[same[0].0],
            weight: same.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>() / rivals,
        };
        terms.chunk_by(|a, b| a.0 == b.0).map(term).collect()
    };
    terms.into_iter().map(merge).collect()
}

/// Replaces each value of a standardised row by its contribution.
#[inline(always)]
fn integrate(gamma: f64, terms: &[Term], row: &mut [f32]) {
    let squared_length = wide_dot(row, row);
    if squared_length == 0.0 {
        return;
    }
    let steepness = gamma * squared_length;
    // The factors of x_c² and of x_c.
    let (mut radial, mut pulls) = (0.0, vec![0.0; row.len()]);
    for term in terms {
        let peak = wide_dot(row, term.vector) / squared_length;
        let depth = (gamma * term.squared_length - steepness * peak * peak).max(0.0);
        let exponent = |t: f64| -depth - steepness * (t - peak) * (t - peak);
        let reach = REACH / steepness.sqrt();
        let (from, to) = ((peak - reach).clamp(0.0, 1.0), (peak + reach).clamp(0.0, 1.0));
        let step = (to - from) / LANES as f64;
        let heights = Lanes::from_fn(|i| exponent(from + (i as f64 + 0.5) * step) as f32).exp();
        let pull = term.weight * 2.0 * gamma * step * f64::from(heights.0.iter().sum::<f32>());
        let change = term.weight * (exponent(1.0).exp() - exponent(0.0).exp());
        radial += change / squared_length - pull * peak;
        for (sum, &coordinate) in pulls.iter_mut().zip(term.vector) {
            *sum += pull * f64::from(coordinate);
        }
    }
    for (value, pull) in row.iter_mut().zip(pulls) {
        let x = f64::from(*value);
        *value = ((x * (radial * x + pull)) as f32).clamp(f32::MIN, f32::MAX);
    }
}
