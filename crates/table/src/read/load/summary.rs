//! Running statistics of a column of numbers.

use wide::f64x4;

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
    #[inline(never)]
    pub(super) fn of(values: &[f64]) -> Option<Self> {
        let (mut min, mut max) = (f64x4::splat(f64::INFINITY), f64x4::splat(f64::NEG_INFINITY));
        let (mut sum, mut count) = (f64x4::ZERO, f64x4::ZERO);
        let mut add = |four: f64x4| {
            let is_value = four.simd_eq(four);
            min = four.simd_lt(min).select(four, min);
            max = four.simd_gt(max).select(four, max);
            sum += four & is_value;
            count += f64x4::ONE & is_value;
        };
        let (fours, rest) = values.as_chunks::<4>();
        fours.iter().for_each(|four| add(f64x4::from(*four)));
        rest.iter().for_each(|last| add(f64x4::from([*last, f64::NAN, f64::NAN, f64::NAN])));
        let [min, max, sum, count] = [min, max, sum, count].map(f64x4::to_array);
        let count = count.iter().sum::<f64>() as u64;
        let (min, max) = (min.into_iter().reduce(f64::min)?, max.into_iter().reduce(f64::max)?);
        let any_fraction =
            |some: &[f64]| some.iter().fold(false, |any, &it| any | has_fraction(it));
        (count > 0).then(|| Self {
            count,
            min,
            max,
            sum: sum.iter().sum(),
            is_whole: if min == max {
                !has_fraction(min)
            } else {
                !values.chunks(64).any(any_fraction)
            },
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

/// Unlike `fract`, this vectorises. It is false of NaN.
#[inline(always)]
fn has_fraction(value: f64) -> bool {
    const ALL_WHOLE: f64 = (1u64 << 52) as f64;
    let size = value.abs();
    (size < ALL_WHOLE) & (size + ALL_WHOLE - ALL_WHOLE != size)
}
