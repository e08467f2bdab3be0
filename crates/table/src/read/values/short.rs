//! The commonest numbers, read eight bytes at a time.
//!
//! A table's numbers differ in length at random, which costs a parser that loops over digits a
//! mispredicted branch each.

use super::MAX_EXACT;

const ONES: u64 = u64::from_le_bytes([1; 8]);
const MAX_DIGITS: usize = 19;
const POWERS: [u64; MAX_DIGITS] = {
    let (mut powers, mut index) = ([1; MAX_DIGITS], 1);
    while index < MAX_DIGITS {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// The text from a number's start on. What follows the number does not matter.
pub type Window = [u8; 40];

/// The number in the first `length` bytes, if it is digits with an optional minus and `mark`, is
/// not zero-padded, and can be converted exactly. Otherwise NaN.
#[inline(always)]
pub fn short_number(window: &Window, length: usize, mark: Option<u8>) -> f64 {
    let word = word_at(window, 0);
    let digits = word << (64usize.wrapping_sub(length.wrapping_mul(8)) % 64);
    // `&`, because one-digit numbers come at random too.
    let is_padded = (word as u8 == 0) & (length > 1);
    if (length.wrapping_sub(1) < 8) & (non_digits(digits) == 0) & !is_padded {
        return value_of(digits) as i64 as f64;
    }
    signed_or_decimal(window, length, mark).unwrap_or(f64::NAN)
}

#[inline(always)]
fn signed_or_decimal(window: &Window, length: usize, mark: Option<u8>) -> Option<f64> {
    let sign = usize::from(window[0] == b'-');
    let (whole, places) = digit_run(window, sign);
    let end = sign + places;
    let size = if end == length {
        let is_padded = (window[sign] == b'0') & (places > 1);
        (places > 0 && !is_padded && whole <= MAX_EXACT).then_some(whole as i64 as f64)?
    } else {
        let (fraction, decimals) = digit_run(window, end + 1);
        let fits = (end + 1 + decimals == length) & (places > 0) & (places + decimals < MAX_DIGITS);
        let power = *POWERS.get(decimals).filter(|_| fits && Some(window[end]) == mark)?;
        // Both are exact, so dividing them rounds correctly.
        let scaled = Some(whole * power + fraction).filter(|&scaled| scaled <= MAX_EXACT)?;
        scaled as i64 as f64 / power as i64 as f64
    };
    Some(f64::from_bits(size.to_bits() | (sign as u64) << 63))
}

/// The value and length of up to 16 digits.
#[inline(always)]
fn digit_run(window: &Window, start: usize) -> (u64, usize) {
    let leading = |word: u64| {
        let length = non_digits(word).trailing_zeros() as usize / 8;
        // In two steps, as no digits at all need a shift of 64.
        (value_of(word << (32 - 4 * length) << (32 - 4 * length)), length)
    };
    let (high, length) = leading(word_at(window, start));
    if length < 8 {
        return (high, length);
    }
    let (low, more) = leading(word_at(window, start + 8));
    (high * POWERS[more] + low, 8 + more)
}

/// Eight bytes, in which a digit is its value.
#[inline(always)]
fn word_at(window: &Window, start: usize) -> u64 {
    u64::from_le_bytes(window[start..].first_chunk().copied().unwrap_or_default()) ^ (ONES * 0x30)
}

/// The top bit of the first byte that is not a digit, and perhaps of later ones.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80)
}

/// The value of eight digits.
#[inline(always)]
fn value_of(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}
