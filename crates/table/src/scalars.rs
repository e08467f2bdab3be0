//! Numbers and times as text.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;

/// Appends a fixed-point number without trailing zeros.
///
/// A table's numbers differ in length at random, which costs `itoa` a mispredicted branch or
/// two each. Here all the digits are made at once, written as one word, and cut to length.
#[inline(always)]
pub fn push_number<const PLACES: u32>(out: &mut Vec<u8>, value: u64) {
    const { assert!(PLACES <= 7) };
    let unit = 10u64.pow(PLACES);
    let whole = value / unit;
    if whole < 100_000_000 {
        let digits = eight_digits(whole);
        let zeros = (digits | 1 << 56).trailing_zeros() / 8;
        push_word(out, (digits | ASCII_ZEROS) >> (8 * zeros), 8 - zeros);
    } else {
        push_long(out, whole);
    }
    if PLACES > 0 {
        // The point takes the place of the zero before the decimals.
        let digits = eight_digits(value % unit) >> (8 * (7 - PLACES));
        let text = (digits | ASCII_ZEROS) - u64::from(b'0' - b'.');
        push_word(out, text, 8 - digits.leading_zeros() / 8);
    }
}

const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// One decimal digit in each byte, the most significant first.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    // Multiplying and shifting divides each lane by 100, and then by 10.
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let twos = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((twos - 10 * tens) << 8)
}

#[inline(always)]
fn push_word(out: &mut Vec<u8>, word: u64, length: u32) {
    let end = out.len() + length as usize;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

#[cold]
fn push_long(out: &mut Vec<u8>, value: u64) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

#[inline]
pub fn push_numbers<const PLACES: u32>(
    out: &mut Vec<u8>,
    values: impl Iterator<Item = u64>,
    separator: u8,
) {
    let start = out.len();
    for value in values {
        push_number::<PLACES>(out, value);
        out.push(separator);
    }
    out.truncate(start.max(out.len().saturating_sub(1)));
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
            for (ours, expected) in [shown::<0>(value), shown::<3>(value), shown::<6>(value)] {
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
