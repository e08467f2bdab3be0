//! Numbers and times as text.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;

/// Appends a fixed-point number without trailing zeros.
#[inline(always)]
pub fn push_number<const PLACES: u32>(out: &mut Vec<u8>, value: u64) {
    push_number_then::<PLACES>(out, value, 0);
    out.pop();
}

/// Appends a fixed-point number without trailing zeros, and then `separator`.
///
/// A table's numbers differ in length at random, which costs `itoa` a mispredicted branch or
/// two each. Here groups of digits are looked up, written as whole words, and cut to length.
#[inline(always)]
pub fn push_number_then<const PLACES: u32>(out: &mut Vec<u8>, value: u64, separator: u8) {
    const { assert!(PLACES <= 3) };
    let unit = 10u64.pow(PLACES);
    let whole = value / unit;
    if whole >= 1_000_000 {
        return push_long::<PLACES>(out, value, separator);
    }
    let digits = (three_digits(whole / 1000) | three_digits(whole % 1000) << 24) << 16;
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    let text = (digits | ASCII_ZEROS) >> (8 * zeros);
    let length = 8 - zeros;
    if PLACES == 0 {
        push_word(out, text | u64::from(separator) << (8 * length), length + 1);
    } else {
        push_word(out, text, length);
        push_decimals::<PLACES>(out, value % unit, separator);
    }
}

#[inline(always)]
fn push_decimals<const PLACES: u32>(out: &mut Vec<u8>, fraction: u64, separator: u8) {
    let digits = three_digits(fraction * 10u64.pow(3 - PLACES)) << 8;
    let length = 8 - digits.leading_zeros() / 8;
    let text = (digits | u64::from_le_bytes(*b".0000000")) & ((1 << (8 * length)) - 1);
    push_word(out, text | u64::from(separator) << (8 * length), length + 1);
}

#[inline(never)]
fn push_long<const PLACES: u32>(out: &mut Vec<u8>, value: u64, separator: u8) {
    let unit = 10u64.pow(PLACES);
    out.extend_from_slice(itoa::Buffer::new().format(value / unit).as_bytes());
    push_decimals::<PLACES>(out, value % unit, separator);
}

const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// One decimal digit in each byte, the most significant first.
#[inline(always)]
fn three_digits(below_1000: u64) -> u64 {
    static DIGITS: [u32; 1024] = {
        let (mut table, mut value) = ([0; 1024], 0);
        while value < 1000 {
            table[value as usize] = (value / 100) | (value / 10 % 10) << 8 | (value % 10) << 16;
            value += 1;
        }
        table
    };
    DIGITS[below_1000 as usize % 1024].into()
}

#[inline(always)]
fn push_word(out: &mut Vec<u8>, word: u64, length: u32) {
    let end = out.len() + length as usize;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

#[inline]
pub fn push_numbers<const PLACES: u32>(
    out: &mut Vec<u8>,
    values: impl Iterator<Item = u64>,
    separator: u8,
) {
    let start = out.len();
    for value in values {
        push_number_then::<PLACES>(out, value, separator);
    }
    out.truncate(start.max(out.len().saturating_sub(1)));
}

pub fn push_real(out: &mut Vec<u8>, finite: f32) {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(finite);
    out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
}

/// Appends RFC 3339 in UTC: microseconds, or nanoseconds where there are some.
pub fn push_time(out: &mut Vec<u8>, nanos: i64) {
    let printer = DateTimePrinter::new().precision(Some(if nanos % 1000 == 0 { 6 } else { 9 }));
    // Every `i64` is in range, and writing to memory cannot fail.
    let time = Timestamp::from_nanosecond(nanos.into()).unwrap_or_default();
    let _ = printer.print_timestamp(&time, out);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn shown<const PLACES: u32>(value: u64) -> (String, String) {
        let mut out = b"x".to_vec();
        push_number::<PLACES>(&mut out, value);
        let unit = 10u64.pow(PLACES);
        let padded = format!("x{}.{:02$}", value / unit, value % unit, PLACES as usize);
        (String::from_utf8(out).unwrap(), padded.trim_end_matches('0').trim_end_matches('.').into())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn numbers_match_the_standard_library(bits: u64, shift in 0..64u32, zeros in 0..9u32) {
            let value = (bits >> shift) / 10u64.pow(zeros) * 10u64.pow(zeros);
            for (ours, expected) in [shown::<0>(value), shown::<3>(value), shown::<2>(value)] {
                prop_assert_eq!(ours, expected);
            }
        }
    }

    #[test]
    fn times_show_nanoseconds_only_where_there_are_some() {
        let mut out = Vec::new();
        push_time(&mut out, 1_700_000_000_250_000_000);
        push_time(&mut out, 1);
        assert_eq!(out, b"2023-11-14T22:13:20.250000Z1970-01-01T00:00:00.000000001Z");
    }
}
