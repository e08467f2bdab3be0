//! Dates and times as people write them.
//!
//! One scan covers every spelling, where trying `strptime` patterns in turn would take dozens of
//! attempts a cell. jiff checks the calendar and applies the zone.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};

use super::Readings;
use super::numbers::digits;
use super::scanner::Scanner;
use crate::Cell;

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
    if let Some(time) = iso(text, zone) {
        return [Some(time); 2];
    }
    if !text.iter().any(|byte| matches!(byte, b'-' | b'/' | b'.' | b' ')) {
        return [None; 2];
    }
    let Some((dates, time, offset)) = Scanner(text).date_and_time() else { return [None; 2] };
    let instant = |date: Option<Date>| nanos(date?.to_datetime(time), offset, zone);
    let first = instant(dates[0]);
    [first, if dates[1] == dates[0] { first } else { instant(dates[1]) }]
}

/// The commonest spelling, by position: `2024-01-31T12:00:00`, with any fraction and `Z`.
#[inline]
fn iso(text: &[u8], zone: &TimeZone) -> Option<i64> {
    let (fixed, rest) = text.split_first_chunk::<19>()?;
    let [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', _, _, b':', _, _] = fixed
    else {
        return None;
    };
    let pair = |at: usize| digits(&fixed[at..at + 2]).map(|value| value as i8);
    let mut rest = Scanner(rest);
    let fraction = rest.attempt(Scanner::fraction).unwrap_or(0);
    let offset = rest.eat(b"Z").map(|_| Offset::UTC);
    let date = Date::new(digits(&fixed[..4])? as i16, pair(5)?, pair(8)?).ok()?;
    let time = Time::new(pair(11)?, pair(14)?, pair(17)?, fraction).ok()?;
    nanos(date.to_datetime(time), offset, zone).filter(|_| rest.0.is_empty())
}

#[inline]
pub fn nanos(time: DateTime, offset: Option<Offset>, zone: &TimeZone) -> Option<i64> {
    let offset = offset.or((*zone == TimeZone::UTC).then_some(Offset::UTC));
    let instant =
        offset.map_or_else(|| zone.to_timestamp(time), |offset| offset.to_timestamp(time));
    instant.ok()?.as_nanosecond().try_into().ok()
}

#[derive(Clone, Copy)]
enum Part {
    Short(i8),
    Year(i16),
    Month(i8),
}

impl Scanner<'_> {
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
        self.skip(b"Tt ,:_@");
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

/// Such as `16:23:00.325`. Workbooks and Parquet files give the seconds since midnight.
pub fn time_of_day(cell: Cell<'_>) -> Option<Time> {
    match cell {
        Cell::Text(text) => {
            let text = str::from_utf8(text).ok().filter(|text| text.contains(':'))?;
            let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
            formats.into_iter().find_map(|format| Time::strptime(format, text).ok())
        }
        Cell::Number(seconds @ 0.0..86_400.0) => Time::midnight()
            .checked_add(SignedDuration::from_micros((seconds * 1e6).round() as i64))
            .ok(),
        _ => None,
    }
}
