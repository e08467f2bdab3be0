//! The nearest rows met so far.
//!
//! The tree's single-precision sums only nominate rows. Each is measured again here, always in the
//! same way, so the answer depends neither on the tree's shape nor on the route taken through it.

use std::collections::BinaryHeap;

use super::{Neighbour, Neighbours};

/// Separate sums, for the processor to work on at once.
const SUMS: usize = 16;

pub(super) struct Shortlist<'a> {
    pub query: &'a [f32],
    /// A squared distance. Whatever the tree puts beyond it cannot be among the nearest.
    pub reach: f32,
    count: usize,
    /// Distance in the high half and row in the low half, so that ties go to the earlier row.
    kept: BinaryHeap<u64>,
}

impl<'a> Shortlist<'a> {
    pub fn new(query: &'a [f32], count: usize) -> Self {
        Self { query, reach: f32::INFINITY, count, kept: BinaryHeap::with_capacity(count) }
    }

    /// Lets every row be offered again, and keeps the reach.
    pub fn restart(&mut self) {
        self.kept.clear();
    }

    /// Considers a reference row and its later copies.
    #[inline(always)]
    pub fn offer(&mut self, index: &Neighbours, mut row: u32) {
        let distance = distance(self.query, index.reference.row(row as usize));
        while self.keep(u64::from(distance.to_bits()) << 32 | u64::from(row)) {
            row = index.tree.next_copy[row as usize];
            if row == 0 {
                break;
            }
        }
        if let Some(&farthest) = self.kept.peek().filter(|_| self.is_full()) {
            // More than rounding and underflow can add to a sum of this many squares.
            let slack = 1.0 + (self.query.len() + 16) as f32 * f32::EPSILON;
            let reach = unpack(farthest).distance.powi(2) * slack + f32::MIN_POSITIVE;
            self.reach = self.reach.min(reach);
        }
    }

    pub fn is_full(&self) -> bool {
        self.kept.len() == self.count
    }

    pub fn write(self, found: &mut [Neighbour]) {
        let sorted = self.kept.into_sorted_vec();
        found.iter_mut().zip(sorted).for_each(|(found, key)| *found = unpack(key));
    }

    #[inline(always)]
    fn keep(&mut self, key: u64) -> bool {
        if self.kept.len() < self.count {
            self.kept.push(key);
            return true;
        }
        let farthest = self.kept.peek_mut().filter(|farthest| key < **farthest);
        farthest.map(|mut farthest| *farthest = key).is_some()
    }
}

fn unpack(key: u64) -> Neighbour {
    Neighbour { row: key as u32, distance: f32::from_bits((key >> 32) as u32) }
}

#[inline(always)]
fn distance(a: &[f32], b: &[f32]) -> f32 {
    let square = |a: f32, b: f32| (f64::from(a) - f64::from(b)).powi(2);
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
    let mut sums = [0.0; SUMS];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..SUMS {
            sums[lane] += square(a[lane], b[lane]);
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| square(a, b)).sum();
    ((sums.iter().sum::<f64>() + rest).sqrt() as f32).min(f32::MAX)
}
