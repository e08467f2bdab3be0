//! Which bin a value falls in.
//!
//! A histogram has a *slot* for each bin, after two for the values that have none. The arithmetic
//! is in `f64`, where no range of `f32` overflows, and has no branches, so that it vectorises.

use crate::lanes::LANES;

pub(super) const GAP: usize = 0;
/// A number beyond the training range, or anything but a code within it.
pub(super) const OUTSIDE: usize = 1;
pub(super) const FIRST_BIN: usize = 2;

const HIGHEST_CODE: f32 = 65_535.0;

/// Adding this to a small whole number leaves that number in the lowest bits. A cast would do the
/// same, but does not vectorise.
const TO_LOWEST_BITS: f64 = (1_u64 << 52) as f64;

#[inline(always)]
pub(super) fn is_code(value: f32) -> bool {
    (0.0..=HIGHEST_CODE).contains(&value) && value == value.floor()
}

/// The lowest and highest value present in a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    pub low: f32,
    pub high: f32,
}

impl Extent {
    pub const EMPTY: Self = Self { low: f32::INFINITY, high: f32::NEG_INFINITY };

    #[inline(always)]
    pub fn include(&mut self, value: f32) {
        // An infinity becomes NaN, which is neither lower nor higher than anything.
        let value = value + value * 0.0;
        self.low = if value < self.low { value } else { self.low };
        self.high = if value > self.high { value } else { self.high };
    }

    pub fn varies(self) -> bool {
        self.low < self.high
    }

    pub fn width(self) -> f64 {
        f64::from(self.high) - f64::from(self.low)
    }
}

/// What all of a column's histograms have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    pub extent: Extent,
    pub is_category: bool,
}

impl Axis {
    /// For numbers, one for each of `bin_counts`. For codes, just one. For a constant, none.
    pub fn grids(self, bin_counts: &[usize]) -> impl Iterator<Item = Grid> {
        let width = self.extent.width();
        let count = match (self.extent.varies(), self.is_category) {
            (false, _) => 0,
            (true, true) => 1,
            (true, false) => bin_counts.len(),
        };
        bin_counts.iter().take(count).map(move |&bins| match self.is_category {
            true => Grid { last_bin: width, bins_per_unit: 1.0 },
            false => Grid { last_bin: (bins - 1) as f64, bins_per_unit: bins as f64 / width },
        })
    }

    /// The value's distance from the low end, and the slot that this is counted from.
    #[inline(always)]
    pub fn place(self, value: f32) -> (f64, f64) {
        let is_whole = value == value.floor();
        let Extent { low, high } = self.extent;
        let has_bin = (low <= value) & (value <= high) & (is_whole | !self.is_category);
        let spare = if value.is_finite() { OUTSIDE as f64 } else { GAP as f64 };
        let offset = if has_bin { f64::from(value) - f64::from(low) } else { 0.0 };
        (offset, if has_bin { FIRST_BIN as f64 } else { spare })
    }

    /// How far a number is outside the range. Codes are no distance apart.
    #[inline(always)]
    pub fn beyond(self, value: f32) -> Option<f64> {
        let Extent { low, high } = self.extent;
        let is_beyond = ((value < low) | (value > high)) & value.is_finite() & !self.is_category;
        let value = f64::from(value);
        is_beyond.then(|| (f64::from(low) - value).max(value - f64::from(high)))
    }
}

/// Bins of equal width along an axis. The last includes its upper edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Grid {
    last_bin: f64,
    pub bins_per_unit: f64,
}

impl Grid {
    pub fn bins(self) -> usize {
        self.last_bin as usize + 1
    }

    #[inline(always)]
    pub fn slot(self, (offset, first): (f64, f64)) -> u32 {
        let bin = (offset * self.bins_per_unit).floor();
        let bin = if bin < self.last_bin { bin } else { self.last_bin };
        (first + bin + TO_LOWEST_BITS).to_bits() as u32
    }
}

/// A column of a block, placed on its axis once for all of its grids.
pub(super) struct Places {
    offsets: [f64; LANES],
    firsts: [f64; LANES],
}

impl Places {
    #[inline(always)]
    pub fn new(axis: Axis, values: &[f32; LANES]) -> Self {
        let mut places = Self { offsets: [0.0; LANES], firsts: [0.0; LANES] };
        for (lane, &value) in values.iter().enumerate() {
            (places.offsets[lane], places.firsts[lane]) = axis.place(value);
        }
        places
    }

    #[inline(always)]
    pub fn any_outside(&self) -> bool {
        self.firsts.iter().fold(false, |any, &first| any | (first == OUTSIDE as f64))
    }

    #[inline(always)]
    pub fn slots(&self, grid: Grid) -> [u32; LANES] {
        let mut slots = [0; LANES];
        for (lane, slot) in slots.iter_mut().enumerate() {
            *slot = grid.slot((self.offsets[lane], self.firsts[lane]));
        }
        slots
    }
}
