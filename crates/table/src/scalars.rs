//! Numbers and times as text.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;

/// Appends a fixed-point number without trailing zeros.
#[inline(always)]
pub fn push_number<const PLACES: u32>(out: &mut Vec<u8>, value: u64) {
    let unit = 10u64.pow(PLACES);
    out.extend_from_slice(itoa::Buffer::new().format(value / unit).as_bytes());
    if value % unit != 0 {
        out.push(b'.');
        out.extend_from_slice(
            itoa::Buffer::new().format(value % unit + unit)[1..].trim_end_matches('0').as_bytes(),
        );
    }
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
