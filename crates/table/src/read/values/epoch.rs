//! Numbers that are known to be times.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

use super::numbers::{digits, plain};
use super::scanner::Scanner;
use super::times::nanos;

const SECOND: i64 = 1_000_000_000;

/// Seconds, milliseconds, microseconds or nanoseconds, whichever gives a date before the year 5138.
#[inline]
fn unit_of(whole: u64) -> i64 {
    match whole {
        ..100_000_000_000 => SECOND,
        100_000_000_000..100_000_000_000_000 => 1_000_000,
        100_000_000_000_000..100_000_000_000_000_000 => 1000,
        _ => 1,
    }
}

/// Since the epoch, or digits such as 20240131.
#[inline]
pub fn from_digits(text: &[u8], zone: &TimeZone) -> Option<i64> {
    let mut scanner = Scanner(text);
    let whole = digits(scanner.run(u8::is_ascii_digit))?;
    if scanner.0.is_empty() {
        return from_integer(whole.try_into().ok()?, zone);
    }
    let (fraction, unit) = (scanner.fraction()?, unit_of(whole));
    let whole = i64::try_from(whole).ok().filter(|_| scanner.0.is_empty())?;
    whole.checked_mul(unit)?.checked_add(i64::from(fraction) * unit / SECOND)
}

pub fn from_integer(value: i64, zone: &TimeZone) -> Option<i64> {
    let compact = |date: i64, clock: i64| {
        let pair = |value: i64| (value % 100) as i8;
        let date = Date::new((date / 10_000) as i16, pair(date / 100), pair(date)).ok()?;
        let time = Time::new(pair(clock / 10_000), pair(clock / 100), pair(clock), 0).ok()?;
        nanos(date.to_datetime(time), None, zone)
    };
    let written = match value {
        19_000_000..21_000_000 => compact(value, 0),
        19_000_000_000_000..21_000_000_000_000 => compact(value / 1_000_000, value % 1_000_000),
        _ => None,
    };
    written.or_else(|| value.checked_mul(unit_of(value.unsigned_abs())))
}

/// Goes through the shortest decimal, so that 0.1 s is exactly 100 ms.
pub fn from_float(value: f64, zone: &TimeZone) -> Option<i64> {
    Some(from_digits(value.abs().to_string().as_bytes(), zone)? * value.signum() as i64)
}

pub fn from_exponent(text: &[u8], zone: &TimeZone) -> Option<i64> {
    from_float(plain(text)?, zone)
}

/// From 1990 to 2049, as spreadsheets count.
pub fn is_likely_day(days: f64) -> bool {
    (32_874.0..54_789.0).contains(&days)
}

pub fn from_days(days: f64, zone: &TimeZone) -> Option<i64> {
    let elapsed = jiff::SignedDuration::from_millis((days * 86_400_000.0).round() as i64);
    let day_zero = Date::new(1899, 12, 30).ok()?.to_datetime(Time::midnight());
    nanos(day_zero.checked_add(elapsed).ok()?, None, zone)
}
