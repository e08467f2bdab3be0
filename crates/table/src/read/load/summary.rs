//! Running statistics of a column of numbers.

use wide::f64x2;

/// Of the values that are not gaps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub count: u64,
    pub min: f64,
    pub max: f64,
    /// Added in an order that depends on the file alone.
    pub sum: f64,
    pub is_whole: bool,
    /// Whether each is greater than the one before, as row numbers are.
    pub is_increasing: bool,
}

impl Summary {
    /// NaN is a gap.
    pub(super) fn of(values: &[f64]) -> Option<Self> {
        // Adding this rounds to a whole number, without a call to `trunc`.
        const NO_FRACTION: f64x2 = f64x2::splat((1u64 << 52) as f64);
        let (mut min, mut max) = (f64x2::splat(f64::INFINITY), f64x2::splat(f64::NEG_INFINITY));
        let (mut sum, mut count, mut fractions) = (f64x2::ZERO, f64x2::ZERO, f64x2::ZERO);
        let mut add = |pair: f64x2| {
            let (is_value, size) = (pair.simd_eq(pair), pair.abs());
            min = pair.fast_min(min);
            max = pair.fast_max(max);
            sum += pair & is_value;
            count += f64x2::ONE & is_value;
            let is_rounded = (size + NO_FRACTION - NO_FRACTION).simd_ne(size);
            fractions |= is_rounded & size.simd_lt(NO_FRACTION);
        };
        let (pairs, rest) = values.as_chunks();
        pairs.iter().for_each(|pair| add(f64x2::from(*pair)));
        rest.iter().for_each(|last| add(f64x2::from([*last, f64::NAN])));
        let (min, max, count) = (min.to_array(), max.to_array(), count.reduce_add() as u64);
        (count > 0).then(|| Self {
            count,
            min: min[0].min(min[1]),
            max: max[0].max(max[1]),
            sum: sum.reduce_add(),
            is_whole: fractions.to_bitmask() == 0,
            is_increasing: values.iter().filter(|value| !value.is_nan()).is_sorted_by(|a, b| a < b),
        })
    }

    pub(super) fn join(earlier: Option<Self>, later: Option<Self>) -> Option<Self> {
        let (Some(a), Some(b)) = (earlier, later) else { return earlier.or(later) };
        Some(Self {
            count: a.count + b.count,
            min: a.min.min(b.min),
            max: a.max.max(b.max),
            sum: a.sum + b.sum,
            is_whole: a.is_whole && b.is_whole,
            is_increasing: a.is_increasing && b.is_increasing && a.max < b.min,
        })
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }
}
