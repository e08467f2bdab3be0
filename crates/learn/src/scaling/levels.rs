//! A column of categories as a few columns of distances.

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};

use super::remoteness;

/// A category with a smaller share of the rows has no column of its own.
const COMMON: f64 = 0.02;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Levels {
    /// The code and the mean of each column but the last, which is for all other codes.
    common: Vec<(u16, f32)>,
    mean_of_others: f32,
    /// For each code, its value in its column.
    heights: Vec<f32>,
    unseen_height: f32,
}

impl Levels {
    pub(super) fn fit(codes: impl Iterator<Item = f32>) -> Self {
        let mut counts = Vec::<usize>::new();
        for code in codes.filter(|code| code.is_finite()).map(|code| usize::from(code as u16)) {
            counts.resize(counts.len().max(code + 1), 0);
            counts[code] += 1;
        }
        let mut rising = counts.clone();
        rising.sort_unstable();
        let mut totals = vec![0];
        rising.iter().for_each(|count| totals.push(totals[totals.len() - 1] + count));
        let rows = totals[rising.len()].max(1) as f64;
        // Among thousands of shops each is rare, so what counts is how many rows are in one as rare.
        let height = |count: usize| {
            let as_rare = totals[rising.partition_point(|&other| other <= count.max(1))] as f64;
            let share = (as_rare + if count == 0 { 0.5 } else { 0.0 }) / rows;
            // Two common categories are then as far apart as the two values of a flag.
            remoteness(share).max(SQRT_2) as f32
        };
        let heights: Vec<f32> = counts.iter().map(|&count| height(count)).collect();
        let (mut common, mut mean_of_others) = (Vec::new(), 0.0);
        for (code, (&count, height)) in counts.iter().zip(&heights).enumerate() {
            let share = count as f64 / rows;
            match share >= COMMON {
                true => common.push((code as u16, share as f32 * height)),
                false => mean_of_others += share as f32 * height,
            }
        }
        Self { common, mean_of_others, heights, unseen_height: height(0) }
    }

    pub(super) fn width(&self) -> usize {
        self.common.len() + 1
    }

    /// Less the means, so that a gap, taken as 0, is like the average row.
    #[inline]
    pub(super) fn apply(&self, code: f32, cells: &mut [f32]) {
        let code = code as u16;
        let means = self.common.iter().map(|(_, mean)| *mean).chain([self.mean_of_others]);
        cells.iter_mut().zip(means).for_each(|(cell, mean)| *cell = -mean);
        let place = self.common.iter().position(|(own, _)| *own == code);
        cells[place.unwrap_or(self.common.len())] +=
            self.heights.get(usize::from(code)).unwrap_or(&self.unseen_height);
    }
}
