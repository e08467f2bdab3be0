//! Asks for memory ahead of its use. The meter otherwise spends half its time waiting for it.

const CACHE_LINE: usize = 64;

#[inline(always)]
pub fn prefetch<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<i8>();
    for offset in (0..size_of::<T>()).step_by(CACHE_LINE) {
        prefetch_line(start.wrapping_add(offset));
    }
    // Values seldom start on a line.
    prefetch_line(start.wrapping_add(size_of::<T>().saturating_sub(1)));
}

/// Keeps the cache filled some way ahead of a walk through one stretch of memory.
#[derive(Default)]
pub struct Lookahead {
    reached: usize,
}

impl Lookahead {
    const DISTANCE: usize = 3072;

    /// The walk has come to these bytes.
    #[inline]
    pub fn pass(&mut self, bytes: &[u8]) {
        let end = bytes.as_ptr_range().end.cast::<i8>();
        self.reached = self.reached.max(end.addr());
        while self.reached < end.addr().saturating_add(Self::DISTANCE) {
            prefetch_line(end.with_addr(self.reached));
            self.reached = self.reached.saturating_add(CACHE_LINE);
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "stable Rust has no safe prefetch")]
#[inline(always)]
fn prefetch_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads, writes nor faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const i8) {}
