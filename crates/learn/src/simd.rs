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
macro_rules! simd {
    ($work:expr) => {
        $crate::simd::vectorised(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use simd;
