//! A row's start and end, from whichever times it has.

use flowsift_flow::{Flow, Nanos, SECOND, Timing};
use flowsift_table::{Cell, time_of_day};
use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::Field;
use super::row::{Read, Rejection, Row};

const DAY: Nanos = 86_400 * SECOND;
/// Longer flows are taken as damage.
const LONGEST_FLOW_SECONDS: f64 = 20.0 * 365.0 * 86_400.0;

#[inline]
pub fn add_to(flow: &mut Flow, row: &Row<'_>) -> Read<()> {
    let (start, length) = (start(row)?, duration(row)?);
    let end =
        row.time(Field::End).or_else(|fault| end_by_clock(row, start).map(Some).ok_or(fault))?;
    if flow.source.timing == Timing::StartAndEnd && end.or(length).is_none() {
        flow.source.timing = Timing::Start;
    }
    let after = |start: Nanos| start.saturating_add(length.unwrap_or(0));
    (flow.start, flow.end) = match (start, end) {
        // Beside times in whole seconds, the duration is the finer measure.
        (Some(start), Some(end))
            if length.is_some()
                && start % SECOND == 0
                && after(start).abs_diff(end) <= SECOND.unsigned_abs() =>
        {
            (start, after(start))
        }
        (Some(start), Some(end)) if end < start => {
            let is_on_no_date = row.get(Field::TimeOfDay).is_some();
            (start, end_by_clock(row, Some(start)).filter(|_| is_on_no_date).unwrap_or(start))
        }
        (Some(start), Some(end)) => (start, end),
        (Some(start), None) => (start, after(start)),
        (None, Some(end)) => (end.saturating_sub(length.unwrap_or(0)), end),
        (None, None) if flow.source.timing.has_start() => {
            let advice = "the time is missing (--map start=COLUMN names its column)";
            return Err(Rejection::Bad(advice.into()));
        }
        (None, None) => (0, after(0)),
    };
    Ok(())
}

#[inline]
fn start(row: &Row<'_>) -> Read<Option<Nanos>> {
    let start = row.time(Field::Start)?;
    let Some((date, value)) = start.zip(row.get(Field::TimeOfDay)) else { return Ok(start) };
    let start = with_clock(date, value.cell, &row.mapping.zone);
    start.map(Some).ok_or_else(|| value.is_not("a time of day"))
}

/// A date that has a time of its own keeps it.
pub fn with_clock(date: Nanos, clock: Cell<'_>, zone: &TimeZone) -> Option<Nanos> {
    let written = zone.to_datetime(Timestamp::from_nanosecond(date.into()).ok()?);
    if written.time() == Time::midnight() {
        on_day_of(date, time_of_day(clock)?, zone)
    } else {
        Some(date)
    }
}

/// An end without a date is on the start's day, or the next.
#[cold]
fn end_by_clock(row: &Row<'_>, start: Option<Nanos>) -> Option<Nanos> {
    let (start, clock) = (start?, time_of_day(row.get(Field::End)?.cell)?);
    let days = [start, start.saturating_add(DAY)].into_iter();
    days.filter_map(|day| on_day_of(day, clock, &row.mapping.zone)).find(|end| *end >= start)
}

fn on_day_of(instant: Nanos, clock: Time, zone: &TimeZone) -> Option<Nanos> {
    let date = zone.to_datetime(Timestamp::from_nanosecond(instant.into()).ok()?).date();
    zone.to_timestamp(date.to_datetime(clock)).ok()?.as_nanosecond().try_into().ok()
}

#[inline]
fn duration(row: &Row<'_>) -> Read<Option<Nanos>> {
    let found =
        Field::DURATIONS.into_iter().find_map(|(field, unit)| Some((row.get(field)?, unit)));
    let Some((value, unit)) = found else { return Ok(None) };
    let seconds = match value.number() {
        Ok(number) => number.map(|number| number * unit),
        Err(_) => Some(spelled_seconds(value.cell).ok_or_else(|| value.is_not("a duration"))?),
    };
    match seconds {
        Some(LONGEST_FLOW_SECONDS..) => Err(value.is_not("a duration")),
        // Meters give a small negative duration to packets that came out of order.
        seconds => Ok(seconds.map(|seconds| (seconds.max(0.0) * 1e9 + 0.5) as Nanos)),
    }
}

/// `00:01:30.5`, `90 s`, `PT1M30S`, or pandas' `0 days 00:01:30`.
fn spelled_seconds(cell: Cell<'_>) -> Option<f64> {
    let text = cell.to_string();
    let (days, rest) = text.split_once(" days ").unwrap_or(("0", &text));
    let rest: SignedDuration = rest.parse().or_else(|_| format!("0{rest}").parse()).ok()?;
    Some(f64::from(days.parse::<u32>().ok()?) * 86_400.0 + rest.as_secs_f64())
}
