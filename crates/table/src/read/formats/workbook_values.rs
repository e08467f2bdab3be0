//! A spreadsheet's values, as cells.

use calamine::{Data, ExcelDateTime};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::Cell;
use crate::read::values::{MAX_EXACT, nanos};

pub fn is_empty(data: &Data) -> bool {
    matches!(data, Data::Empty) || matches!(data, Data::String(text) if text.trim().is_empty())
}

pub fn cell<'a>(data: &'a Data, zone: &TimeZone) -> Cell<'a> {
    match data {
        Data::Empty | Data::Error(_) => Cell::Missing,
        Data::Int(value) => Cell::Integer(*value),
        Data::Float(value) if value.fract() == 0.0 && value.abs() <= MAX_EXACT as f64 => {
            Cell::Integer(*value as i64)
        }
        Data::Float(value) => Cell::Number(*value),
        Data::Bool(value) => Cell::from_bool(*value),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
            Cell::from_text(text.as_bytes())
        }
        // Durations and times of day are in seconds.
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            Cell::Number((time.as_f64() * 86_400_000.0).round() / 1000.0)
        }
        Data::DateTime(time) => instant(time, zone).map_or(Cell::Text(b"#DATE"), Cell::Time),
    }
}

fn instant(time: &ExcelDateTime, zone: &TimeZone) -> Option<i64> {
    const YEAR_2300: f64 = 146_099.0;
    let (year, month, day, hour, minute, second, milli) =
        (time.as_f64() < YEAR_2300).then(|| time.to_ymd_hms_milli())?;
    let midnight = DateTime::new(year as i16, month as i8, day as i8, 0, 0, 0, 0).ok()?;
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    let since = jiff::SignedDuration::from_millis(seconds * 1000 + i64::from(milli));
    nanos(midnight.checked_add(since).ok()?, None, zone)
}
