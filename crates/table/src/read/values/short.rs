//! The commonest numbers, read without a loop over their digits.
//!
//! A table's numbers differ in length at random, which costs such a loop a mispredicted branch each.
//! Both functions read past the number, and give up on one too near either end of the text. Neither
//! takes a zero-padded number, which may be a code.

use wide::bytemuck::cast;
use wide::{i16x8, u8x16};

use super::MAX_EXACT;

const ONES: u64 = u64::from_le_bytes([1; 8]);
const POWERS: [f64; 17] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16];

/// The value of `text[start..end]`, if it is 1 to 8 digits.
#[inline(always)]
pub fn short_count(text: &[u8], start: usize, end: usize) -> Option<f64> {
    let word =
        u64::from_le_bytes(*text.get(start..start.checked_add(8)?)?.first_chunk()?) ^ (ONES * 0x30);
    let after_first = end.wrapping_sub(start).wrapping_sub(1);
    let digits = word << (56 - 8 * Some(after_first).filter(|&length| length < 8)?);
    let non_digits = (digits.wrapping_add(ONES * 0x76) | digits) & (ONES * 0x80);
    // `&` and `|`, because one-digit numbers come at random too.
    let is_padded = (word as u8 == 0) & (after_first > 0);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (non_digits | u64::from(is_padded) == 0).then_some(join_fours(fours) as i64 as f64)
}

/// The value of `text[start..end]`, if it is up to 16 digits with an optional minus and decimal
/// `mark`, and can be converted exactly.
#[inline(always)]
pub fn short_decimal(text: &[u8], start: usize, end: usize, mark: u8) -> Option<f64> {
    let head: &[u8; 17] = text.get(start..start.checked_add(17)?)?.first_chunk()?;
    let tail: &[u8; 17] = text.get(end.checked_sub(17)?..end)?.first_chunk()?;
    let sign = usize::from(head[0] == b'-');
    let length = end.wrapping_sub(start + sign);
    let marks = lane(head, sign).simd_eq(u8x16::splat(mark)).to_bitmask();
    let places = length.min(marks.trailing_zeros() as usize);
    let decimals = length.saturating_sub(places + 1);
    let leads_with_zero = head[sign] == b'0';
    let count = places + decimals - usize::from(leads_with_zero & (places > 0));
    if (places == 0) | (count > 16) | (leads_with_zero & (places > 1)) {
        return None;
    }
    // The last 16 digits: those after the mark stay in place, and those before it move up to them.
    let unmoved = last_bytes(if places == length { 16 } else { decimals });
    let joined = (lane(tail, 1) & unmoved) | (lane(tail, 0) & !unmoved);
    let digits = (joined ^ u8x16::splat(b'0')) & last_bytes(count);
    let are_digits = digits.min(u8x16::splat(9)).simd_eq(digits).to_bitmask() == 0xffff;

    let pairs: i16x8 = cast(digits);
    let pairs = (pairs & i16x8::splat(0xff)) * i16x8::splat(10) + (pairs >> 8_i32);
    let [high, low]: [u64; 2] = cast(pairs.dot(i16x8::from([100, 1, 100, 1, 100, 1, 100, 1])));
    let scaled = join_fours(high) * 100_000_000 + join_fours(low);
    // Both are exact, so dividing them rounds correctly.
    let size = scaled as i64 as f64 / POWERS.get(decimals)?;
    let value = f64::from_bits(size.to_bits() | (sign as u64) << 63);
    (are_digits & (scaled <= MAX_EXACT) & cfg!(target_endian = "little")).then_some(value)
}

#[inline(always)]
fn lane(bytes: &[u8], start: usize) -> u8x16 {
    u8x16::from_array(bytes[start..].first_chunk().copied().unwrap_or_default())
}

/// A mask of the last 0 to 16 bytes.
#[inline(always)]
fn last_bytes(count: usize) -> u8x16 {
    static MASKS: [[u8; 16]; 3] = [[0; 16], [0xff; 16], [0xff; 16]];
    lane(MASKS.as_flattened(), count % 32)
}

/// Joins two numbers of four digits, of which the first is in the low half.
#[inline(always)]
fn join_fours(fours: u64) -> u64 {
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}
