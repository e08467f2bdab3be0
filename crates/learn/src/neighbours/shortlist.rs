//! The nearest rows met so far.
//!
//! Single-precision sums only nominate rows. Each is measured again here, always in the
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
    kept: BinaryHeap<u64>,
}

impl<'a> Shortlist<'a> {
    pub fn new(query: &'a [f32], count: usize) -> Self {
        Self { query, reach: f32::INFINITY, count, kept: BinaryHeap::with_capacity(count) }
    }

    /// Considers a reference row and its later copies.
    #[inline(always)]
    pub fn offer(&mut self, index: &Neighbours, row: u32) {
        let distance = distance(self.query, index.reference.row(row as usize));
        self.admit(index, Neighbour { row, distance });
    }

    /// The same, for one that is measured already.
    #[inline(always)]
    pub fn admit(&mut self, index: &Neighbours, Neighbour { mut row, distance }: Neighbour) {
        while self.keep(key(distance, row)) {
            row = index.tree.next_copy[row as usize];
            if row == 0 {
                break;
            }
        }
        if let Some(&farthest) = self.kept.peek().filter(|_| self.is_full()) {
            self.reach = reach(unpack(farthest).distance, self.query.len());
        }
    }

    pub fn is_full(&self) -> bool {
        self.kept.len() == self.count
    }

    pub fn write(self, found: &mut [Neighbour]) {
        let mut sorted = self.kept.into_vec();
        sorted.sort_unstable();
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

/// More than the share by which rounding can change a sum of this many squares.
#[inline(always)]
pub(super) fn rounding(columns: usize) -> f32 {
    (columns + 16) as f32 * f32::EPSILON
}

/// The most that the square of a distance can come to, after rounding and underflow.
#[inline(always)]
pub(super) fn reach(distance: f32, columns: usize) -> f32 {
    distance.powi(2) * (1.0 + rounding(columns)) + f32::MIN_POSITIVE
}

/// Distance in the high half and row in the low half, so that ties go to the earlier row.
#[inline(always)]
pub(super) fn key(distance: f32, row: u32) -> u64 {
    u64::from(distance.to_bits()) << 32 | u64::from(row)
}

#[inline(always)]
pub(super) fn unpack(key: u64) -> Neighbour {
    Neighbour { row: key as u32, distance: f32::from_bits((key >> 32) as u32) }
}

#[inline(always)]
pub(super) fn distance(a: &[f32], b: &[f32]) -> f32 {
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
