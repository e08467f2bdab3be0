//! Dates and times as people write them.
//!
//! One scan covers every spelling, where trying `strptime` patterns in turn would take dozens of
//! attempts a cell. jiff checks the calendar and applies the zone.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};

use super::Readings;
use super::numbers::{digits, plain};

const SECOND: i64 = 1_000_000_000;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Abbreviations that mean one thing, with their hours east of UTC.
const ZONES: [(&str, i32); 12] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("jst", 9),
    ("est", -5),
    ("edt", -4),
    ("pst", -8),
    ("pdt", -7),
];

/// The time with the day first, and with the month first.
pub fn readings(text: &[u8], zone: &TimeZone) -> Readings<i64> {
    if !text.iter().any(|byte| matches!(byte, b'-' | b'/' | b'.' | b' ')) {
        return [None; 2];
    }
    let Some((dates, time, offset)) = Scanner(text).date_and_time() else { return [None; 2] };
    let instant = |date: Option<Date>| nanos(date?.to_datetime(time), offset, zone);
    let first = instant(dates[0]);
    [first, if dates[1] == dates[0] { first } else { instant(dates[1]) }]
}

pub fn nanos(time: DateTime, offset: Option<Offset>, zone: &TimeZone) -> Option<i64> {
    let instant =
        offset.map_or_else(|| zone.to_timestamp(time), |offset| offset.to_timestamp(time));
    instant.ok()?.as_nanosecond().try_into().ok()
}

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

/// A number that is known to be a time: since the epoch, or digits such as 20240131.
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

#[derive(Clone, Copy)]
enum Part {
    Short(i8),
    Year(i16),
    Month(i8),
}

#[derive(Clone, Copy)]
struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    fn date_and_time(mut self) -> Option<(Readings<Date>, Time, Option<Offset>)> {
        if self.attempt(|next| next.name_in(&WEEKDAYS)).is_some() {
            self.skip(b",. ");
        }
        let length = self.0.len();
        let first = self.part()?;
        let gap = self.skip(b"-/. ");
        let second = self.part()?;
        let second_gap = self.skip(b"-/., ");
        // `date` and ctime put the year last: Jan 31 12:00:00 2024.
        let early_clock = self.attempt(Self::clock);
        self.skip(b" ");
        let third = self.part()?;
        // 1.2.10 is a version, where 01.02.10 and 1.2.2010 are dates.
        let is_version = gap == b"." && length - self.0.len() < 8;
        let has_name = matches!(first, Part::Month(_)) || matches!(second, Part::Month(_));
        if !has_name && (gap != second_gap || matches!(gap, b"" | b" ") || is_version) {
            return None;
        }
        let dates = dates([first, second, third]);
        self.skip(b"Tt ,:_");
        let (time, offset) = match early_clock {
            None if !self.0.is_empty() => self.clock()?,
            clock => clock.unwrap_or_default(),
        };
        self.0.is_empty().then_some((dates, time, offset))
    }

    fn part(&mut self) -> Option<Part> {
        let run = self.run(u8::is_ascii_digit);
        match run.len() {
            0 => Some(Part::Month(self.name_in(&MONTHS)? as i8 + 1)),
            1 | 2 => {
                if let [b's', b't', rest @ ..]
                | [b'n' | b'r', b'd', rest @ ..]
                | [b't', b'h', rest @ ..] = self.0
                {
                    self.0 = rest;
                }
                Some(Part::Short(digits(run)? as i8))
            }
            4 => Some(Part::Year(digits(run)? as i16)),
            _ => None,
        }
    }

    fn clock(&mut self) -> Option<(Time, Option<Offset>)> {
        let mut hour = self.pair()?;
        let minute = self.eat(b":").and_then(|_| self.pair())?;
        let second = if self.eat(b":").is_some() { self.pair()? } else { 0 };
        let fraction = self.attempt(Self::fraction).unwrap_or(0);
        self.skip(" \u{202f}".as_bytes());
        if let Some(half) = self.attempt(Self::half_of_day) {
            hour = (hour <= 12).then_some(hour % 12 + half)?;
            self.skip(b" ");
        }
        // A leap second counts as the one before it.
        let time = Time::new(hour, minute, second - i8::from(second == 60), fraction).ok()?;
        Some((time, self.offset()))
    }

    fn half_of_day(&mut self) -> Option<i8> {
        let letter = self.eat(b"apAP")?;
        self.eat(b".");
        self.eat(b"mM")?;
        self.eat(b".");
        Some(if letter.eq_ignore_ascii_case(&b'p') { 12 } else { 0 })
    }

    fn offset(&mut self) -> Option<Offset> {
        let named = self.attempt(Self::zone_name);
        let written = self.attempt(|next| {
            let sign = if next.eat(b"+-")? == b'-' { -1 } else { 1 };
            let hours = next.pair()?;
            next.eat(b":");
            let minutes = next.attempt(Self::pair).unwrap_or(0);
            next.skip(b" ");
            next.run(u8::is_ascii_uppercase);
            Some(sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60))
        });
        Offset::from_seconds(written.or(named)?).ok()
    }

    fn zone_name(&mut self) -> Option<i32> {
        let word = self.run(u8::is_ascii_alphabetic);
        let zone = ZONES.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(word));
        zone.map(|(_, hours)| hours * 3600)
    }

    /// A decimal mark and its digits, in billionths.
    #[inline]
    fn fraction(&mut self) -> Option<i32> {
        self.eat(b".,")?;
        let run = self.run(u8::is_ascii_digit);
        let kept = &run[..run.len().min(9)];
        Some(digits(kept)? as i32 * 10i32.pow(9 - kept.len() as u32))
    }

    /// One or two digits.
    fn pair(&mut self) -> Option<i8> {
        let length = self.0.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count();
        Some(digits(self.0.split_off(..length)?)? as i8)
    }

    /// Which name comes next, whole or cut to three letters or more.
    fn name_in(&mut self, names: &[&str]) -> Option<usize> {
        let word = Some(self.run(u8::is_ascii_alphabetic)).filter(|word| word.len() >= 3)?;
        let begins = |name: &&str| {
            name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        names.iter().position(begins)
    }

    /// Moves on only if `read` succeeds.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut next = *self;
        read(&mut next).inspect(|_| *self = next)
    }

    #[inline(always)]
    fn run(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (run, rest) = self.0.split_at(self.0.iter().take_while(|byte| belongs(byte)).count());
        self.0 = rest;
        run
    }

    #[inline(always)]
    fn skip(&mut self, any_of: &[u8]) -> &'a [u8] {
        self.run(|byte| any_of.iter().any(|one| one == byte))
    }

    #[inline(always)]
    fn eat(&mut self, one_of: &[u8]) -> Option<u8> {
        self.0.first().filter(|&byte| one_of.iter().any(|one| one == byte))?;
        self.0.split_off_first().copied()
    }
}

fn dates(parts: [Part; 3]) -> Readings<Date> {
    use Part::{Month, Short, Year};
    let (first, second, year) = match parts {
        [Year(year), Short(month) | Month(month), Short(day)] => {
            return [Date::new(year, month, day).ok(); 2];
        }
        [first, second, Year(year)] => (first, second, year),
        // The pivot is that of POSIX.
        [first, second, Short(year)] => {
            (first, second, i16::from(year) + if year < 69 { 2000 } else { 1900 })
        }
        _ => return [None; 2],
    };
    let date = |month, day| Date::new(year, month, day).ok();
    match (first, second) {
        (Short(day), Month(month)) | (Month(month), Short(day)) => [date(month, day); 2],
        (Short(first), Short(second)) => [date(second, first), date(first, second)],
        _ => [None; 2],
    }
}
