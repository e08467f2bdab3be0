//! The commonest numbers, read eight bytes at a time.
//!
//! A table's numbers differ in length at random, which costs a parser that loops over digits a
//! mispredicted branch each.

const ONES: u64 = u64::from_le_bytes([1; 8]);
const POWERS: [u64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The number in `text[start..end]`, if it has up to 8 digits on either side of an optional point
/// and is not zero-padded. It needs some text after the number.
#[inline(always)]
pub fn short_number(text: &[u8], start: usize, end: usize, reads_points: bool) -> Option<f64> {
    let window: &[u8; 24] = text.get(start..)?.first_chunk()?;
    let is_negative = window[0] == b'-';
    let sign = usize::from(is_negative);
    let length = end.wrapping_sub(start + sign);
    let (word, run) = digits_at(&window[sign..])?;
    let size = if length.wrapping_sub(1) < run {
        // `&`, because one-digit numbers come at random too.
        if (word as u8 == 0) & (length > 1) {
            return None;
        }
        value_of(word, length) as i64 as f64
    } else {
        let decimals = length.wrapping_sub(run + 1);
        let (fraction, fraction_run) = digits_at(&window[sign + run + 1..])?;
        let has_point = reads_points && run > 0 && window[sign + run] == b'.';
        // Up to 15 digits and a power of ten are exact, so dividing them rounds correctly.
        if !has_point || decimals.wrapping_sub(1) >= fraction_run || length > 16 {
            return None;
        }
        let scaled = value_of(word, run) * POWERS[decimals] + value_of(fraction, decimals);
        scaled as i64 as f64 / POWERS[decimals] as i64 as f64
    };
    Some(f64::from_bits(size.to_bits() | u64::from(is_negative) << 63))
}

/// Eight bytes as digit values, and how many at the start are digits.
#[inline(always)]
fn digits_at(text: &[u8]) -> Option<(u64, usize)> {
    let word = u64::from_le_bytes(*text.first_chunk()?) ^ (ONES * 0x30);
    let others = (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80);
    Some((word, others.trailing_zeros() as usize / 8))
}

/// The value of the first 1 to 8 digits.
#[inline(always)]
fn value_of(word: u64, length: usize) -> u64 {
    let digits = word << (64 - 8 * length);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}
