//! Sequential minimal optimisation of a working set, with the second-order choice of pairs from
//! Fan, Chen and Lin (2005).

use super::kernel::kernel;
use super::solver::Weight;
use crate::lanes::{self, LANES, Lanes};
use crate::simd::simd;

/// Stands in for the curvature between equal points, which is 0.
const LEAST_CURVATURE: f32 = 1e-7;
const MOST_STEPS_PER_POINT: usize = 100;
/// Added to a value to keep it from being the largest.
const BARRED: f32 = f32::NEG_INFINITY;

/// Shifts weight between pairs of points until no pair's residuals differ by `tolerance`.
pub(super) fn optimise(
    gamma: f32,
    points: &[&[f32]],
    weights: &mut [Weight],
    residuals: &mut [Lanes],
    tolerance: f32,
) {
    let blocks = lanes::blocks(points, |_| ());
    let bars = |can: fn(&Weight) -> bool| Lanes::pack(weights.iter().map(|w| bar(can(w))), BARRED);
    let mut set = WorkingSet {
        rising_bars: bars(Weight::can_rise),
        falling_bars: bars(Weight::can_fall),
        merits: residuals.to_vec(),
        cache: Cache { gamma, points, blocks, rows: vec![vec![]; points.len()] },
        weights,
        residuals,
    };
    simd!(for _ in 0..MOST_STEPS_PER_POINT * points.len() {
        let Some((rising, falling)) = set.choose(tolerance) else { break };
        set.shift(rising, falling);
    });
}

/// Rows of the working set's kernel matrix, each computed when first needed.
struct Cache<'a> {
    gamma: f32,
    points: &'a [&'a [f32]],
    blocks: Vec<Box<[Lanes]>>,
    rows: Vec<Vec<Lanes>>,
}

impl Cache<'_> {
    #[inline(always)]
    fn load(&mut self, at: usize) {
        if self.rows[at].is_empty() {
            self.rows[at].reserve_exact(self.blocks.len());
            for block in &self.blocks {
                self.rows[at].push(kernel(self.gamma, self.points[at], block));
            }
        }
    }
}

struct WorkingSet<'a> {
    cache: Cache<'a>,
    weights: &'a mut [Weight],
    residuals: &'a mut [Lanes],
    /// 0 where a weight can rise, and otherwise [`BARRED`], so that searches need no branches.
    rising_bars: Vec<Lanes>,
    falling_bars: Vec<Lanes>,
    /// What the current search maximises.
    merits: Vec<Lanes>,
}

impl WorkingSet<'_> {
    /// The point whose weight most wants to rise, and the one that gains most by yielding to it.
    #[inline(always)]
    fn choose(&mut self, tolerance: f32) -> Option<(usize, usize)> {
        for (block, merits) in self.merits.iter_mut().enumerate() {
            let (residuals, bars) = (&self.residuals[block], &self.rising_bars[block]);
            *merits = Lanes::from_fn(|i| residuals[i] + bars[i]);
        }
        let (rising, highest) = best(&self.merits);
        self.cache.load(rising);
        let mut violated = false;
        for (block, merits) in self.merits.iter_mut().enumerate() {
            let (residuals, bars) = (&self.residuals[block], &self.falling_bars[block]);
            let kernels = &self.cache.rows[rising][block];
            for i in 0..LANES {
                let gap = highest - residuals[i] + bars[i];
                violated |= gap >= tolerance;
                merits[i] = gap * gap.abs() / curvature(kernels[i]);
            }
        }
        if violated { Some((rising, best(&self.merits).0)) } else { None }
    }

    #[inline(always)]
    fn shift(&mut self, rising: usize, falling: usize) {
        self.cache.load(falling);
        let (gained, lost) = (&self.cache.rows[rising], &self.cache.rows[falling]);
        let gap = get(self.residuals, rising) - get(self.residuals, falling);
        let (up, down) = (self.weights[rising], self.weights[falling]);
        let (room_up, room_down) = (up.most - up.value, down.value - down.least);
        let step = f64::from(gap / curvature(get(gained, falling))).min(room_up).min(room_down);
        // A bound must be met exactly, which adding the room might not do.
        self.weights[rising].value = if step < room_up { up.value + step } else { up.most };
        self.weights[falling].value = if step < room_down { down.value - step } else { down.least };
        for at in [rising, falling] {
            self.rising_bars[at / LANES][at % LANES] = bar(self.weights[at].can_rise());
            self.falling_bars[at / LANES][at % LANES] = bar(self.weights[at].can_fall());
        }
        for (residuals, (gained, lost)) in self.residuals.iter_mut().zip(gained.iter().zip(lost)) {
            *residuals = Lanes::from_fn(|i| residuals[i] - step as f32 * (gained[i] - lost[i]));
        }
    }
}

fn bar(allowed: bool) -> f32 {
    if allowed { 0.0 } else { BARRED }
}

/// Of the objective, along a shift between two points with this kernel.
#[inline(always)]
fn curvature(kernel: f32) -> f32 {
    (2.0 - 2.0 * kernel).max(LEAST_CURVATURE)
}

#[inline(always)]
fn get(all: &[Lanes], at: usize) -> f32 {
    all[at / LANES][at % LANES]
}

/// Where the largest value is, and that value.
#[inline(always)]
fn best(all: &[Lanes]) -> (usize, f32) {
    let largest = Lanes::largest(all);
    let lane = (1..LANES).fold(0, |best, i| if largest[i] > largest[best] { i } else { best });
    let block = all.iter().position(|lanes| lanes[lane] == largest[lane]).unwrap_or_default();
    (block * LANES + lane, largest[lane])
}
