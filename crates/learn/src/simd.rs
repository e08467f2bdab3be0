//! Run-time choice of vector instructions for plain loops.

/// Runs `work`, compiled for the widest vectors that the processor has. The closure, and whatever
/// it calls that matters, must be `#[inline(always)]`.
///
/// The bound is the point: handed straight to pulp, a closure may be taken as `FnMut`, and is then
/// called through a shim that is compiled without the wide instructions.
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Runs the expression with the widest vectors that the processor has.
#[macro_export]
macro_rules! simd {
    ($work:expr) => {
        $crate::simd::vectorised(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use simd;

/// e to the power of a value that is at most 0. The standard library's `exp` does not vectorise,
/// and differs among platforms.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Lower powers give 0, because their products would be subnormal, which is slow.
    const LEAST: f32 = -69.0;
    // Adding this rounds to a whole number, and leaves that number in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    // The first part has so few bits that its multiples are exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let rest = x - twos * LN_2[0] - twos * LN_2[1];
    let mut series = 1.0 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + coefficient;
    }
    let power = f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23));
    if x > LEAST { power } else { 0.0 }
}

/// The natural logarithm of a finite value that is at least 1, for the same reasons.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    // x is a power of 2 times a number from 1/√2 to √2.
    let twos = x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) >> 23;
    let rest = f32::from_bits(x.to_bits().wrapping_sub(twos << 23));
    let ratio = (rest - 1.0) / (rest + 1.0);
    let mut series = 2.0 / 9.0;
    for coefficient in [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = series * (ratio * ratio) + coefficient;
    }
    twos as i32 as f32 * std::f32::consts::LN_2 + series * ratio
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn ln_is_accurate(bits in 1.0_f32.to_bits()..=f32::MAX.to_bits(), near_one in 1.0_f32..3.0) {
            for x in [f32::from_bits(bits), near_one, 1.0] {
                let exact = f64::from(x).ln();
                prop_assert!((f64::from(super::ln(x)) - exact).abs() <= 4e-7 * exact);
            }
        }
    }
}
