//! The stored form of the SVM, and how its machines vote.

use serde::{Deserialize, Serialize};

use super::kernel::{accumulate, kernel};
use crate::Error;
use crate::error::require;
use crate::lanes::{LANES, Lanes, squash};
use crate::schema::{Schema, check_numbers};

/// How far the vote's winner is put ahead of a better margin: more than rounding can undo.
const LEAD: f32 = 1e-3;

/// One machine for each of the [`pairs`], in that order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Machines {
    pub schema: Schema,
    pub training_rows: usize,
    pub gamma: f32,
    /// The standardised support vectors, row after row. Machines share them.
    pub vectors: Vec<f32>,
    pub intercepts: Vec<f32>,
    /// How many terms each machine has.
    pub term_counts: Vec<u32>,
    /// For each term, machine after machine, which vector it has.
    pub term_vectors: Vec<u32>,
    /// Positive for the first of the machine's places.
    pub term_weights: Vec<f32>,
}

pub(super) struct Machine<'a> {
    pub places: [usize; 2],
    pub intercept: f32,
    pub vectors: &'a [u32],
    pub weights: &'a [f32],
}

pub(super) fn pairs(places: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..places).flat_map(move |first| (first + 1..places).map(move |second| [first, second]))
}

impl Machines {
    pub fn check(&self) -> Result<(), Error> {
        self.schema.check()?;
        require(self.gamma > 0.0, "gamma is not positive")?;
        check_numbers(&[self.gamma], 1)?;
        let vectors = self.vector_count();
        check_numbers(&self.vectors, vectors * self.schema.columns())?;
        check_numbers(&self.intercepts, pairs(self.schema.seen.len()).count())?;
        check_numbers(&self.term_weights, self.term_vectors.len())?;
        let terms: u64 = self.term_counts.iter().copied().map(u64::from).sum();
        let fitting = self.term_counts.len() == self.intercepts.len()
            && terms == self.term_vectors.len() as u64
            && self.term_vectors.iter().all(|&vector| (vector as usize) < vectors);
        require(fitting, "its machines do not match its support vectors")
    }

    pub fn vector_count(&self) -> usize {
        self.vectors.len() / self.schema.columns()
    }

    pub fn iter(&self) -> impl Iterator<Item = Machine<'_>> {
        let mut end = 0;
        pairs(self.schema.seen.len()).enumerate().map(move |(machine, places)| {
            let terms = end..end + self.term_counts[machine] as usize;
            end = terms.end;
            Machine {
                places,
                intercept: self.intercepts[machine],
                vectors: &self.term_vectors[terms.clone()],
                weights: &self.term_weights[terms],
            }
        })
    }

    /// The shares of each place, for a standardised block.
    #[inline(always)]
    pub fn vote(&self, block: &[Lanes], kernels: &mut Vec<Lanes>, shares: &mut [Lanes]) {
        kernels.clear();
        kernels.reserve_exact(self.vector_count());
        for vector in self.vectors.chunks_exact(block.len()) {
            kernels.push(kernel(self.gamma, vector, block));
        }
        let mut votes = vec![Lanes::ZERO; shares.len()];
        let mut totals = votes.clone();
        let margins = shares;
        margins.fill(Lanes([f32::MAX; LANES]));
        for machine in self.iter() {
            let mut sums = [f64::from(machine.intercept); LANES];
            for (&vector, &weight) in machine.vectors.iter().zip(machine.weights) {
                accumulate(&mut sums, weight.into(), &kernels[vector as usize]);
            }
            for (place, side) in machine.places.into_iter().zip([1.0, -1.0]) {
                let (votes, total, margin) =
                    (&mut votes[place], &mut totals[place], &mut margins[place]);
                let decision = Lanes::from_fn(|i| side * sums[i] as f32);
                *votes = Lanes::from_fn(|i| votes[i] + f32::from(decision[i] > 0.0));
                *total = Lanes::from_fn(|i| total[i] + decision[i]);
                *margin = Lanes::from_fn(|i| margin[i].min(decision[i]));
            }
        }
        promote_winners(&votes, &totals, margins);
        squash(margins);
    }
}

/// A class that wins all its pairs has the only positive margin. Where none does, the winner by
/// votes and then by total may not have the best margin, and is given it.
fn promote_winners(votes: &[Lanes], totals: &[Lanes], margins: &mut [Lanes]) {
    let best = Lanes::largest(margins);
    for lane in (0..LANES).filter(|&lane| best[lane] <= 0.0) {
        let merit = |place: usize| (votes[place][lane], totals[place][lane]);
        let winner = (1..votes.len()).fold(0, |a, b| if merit(b) > merit(a) { b } else { a });
        if margins[winner][lane] < best[lane] {
            margins[winner][lane] = best[lane] + LEAD * (1.0 - best[lane]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::likeliest;

    #[test]
    fn votes_come_first_and_totals_next() {
        let lanes = |values: [f32; 4]| values.map(|value| Lanes([value; LANES]));
        let mut margins = lanes([-0.5, -0.9, -0.1, -2.0]);
        promote_winners(&lanes([2.0, 2.0, 1.0, 1.0]), &lanes([0.1, 0.3, 0.9, -1.3]), &mut margins);
        squash(&mut margins);
        assert_eq!(likeliest(&margins.map(|share| share[0])), 1);
    }
}
