//! The start and end of a flow, from whichever times its record has.

use flowsift_flow::{Nanos, SECOND};

use super::field::{Field, Unit};
use super::template::Values;
use crate::normalise::{MICROSECOND, MILLISECOND, uptime_span};

/// From 1900, where NTP begins, to 1970.
const NTP_TO_UNIX_SECONDS: u32 = 2_208_988_800;

/// What relative times are relative to.
#[derive(Clone, Copy, Debug)]
pub struct ExportClock {
    pub exported: Nanos,
    /// Milliseconds, at the time of export.
    pub uptime: Option<u32>,
}

impl ExportClock {
    /// IPFIX gives the time of booting, where NetFlow gives the uptime.
    pub fn or_booted_at(self, boot_time: impl FnOnce() -> Option<Nanos>) -> Self {
        // Truncating wraps it around, as the exporter's own counter does.
        let since = |boot_time: Nanos| ((self.exported - boot_time) / MILLISECOND) as u32;
        Self { uptime: self.uptime.or_else(|| boot_time().map(since)), ..self }
    }
}

#[inline(always)]
pub fn span(values: &Values<'_>, clock: ExportClock) -> (Nanos, Nanos) {
    let time = |field| time(values, field, clock.exported);
    let (mut start, mut end) = (time(Field::Start), time(Field::End));
    if start.is_none() || end.is_none() {
        let uptime = |field| values.number(field).map(|milliseconds| milliseconds as u32);
        let (first, last) = (uptime(Field::StartUptime), uptime(Field::EndUptime));
        if let Some((from, to)) = first.or(last).zip(last.or(first)) {
            // A boot time in the record itself is the freshest there is.
            let own = ExportClock { uptime: None, ..clock }.or_booted_at(|| time(Field::BootTime));
            let uptime = own.uptime.or(clock.uptime);
            let span = uptime_span(clock.exported, uptime, from, to);
            (start, end) = (start.or(first.map(|_| span.0)), end.or(last.map(|_| span.1)));
        }
    }
    match (start, end) {
        (Some(start), Some(end)) => (start, end.max(start)),
        (Some(start), None) => {
            let end = time(Field::Duration).map(|duration| start.saturating_add(duration));
            (start, end.or_else(|| time(Field::EventTime)).unwrap_or(start).max(start))
        }
        (None, end) => {
            let end = end.or_else(|| time(Field::EventTime)).unwrap_or(clock.exported);
            (end.saturating_sub(time(Field::Duration).unwrap_or(0)), end)
        }
    }
}

/// `None` also for the 0 that stands for an unknown instant, and for times after 2106, which no
/// message header could match.
#[inline(always)]
pub fn time(values: &Values<'_>, field: Field, exported: Nanos) -> Option<Nanos> {
    let (number, unit) = (values.number(field)?, values.unit(field));
    convert(number, unit, exported).filter(|&time| time != 0 || field == Field::Duration)
}

#[inline(always)]
fn convert(number: u64, unit: Unit, exported: Nanos) -> Option<Nanos> {
    let latest = Nanos::from(u32::MAX) * SECOND;
    let of = |tick| Nanos::try_from(number).ok()?.checked_mul(tick).filter(|&time| time <= latest);
    match unit {
        Unit::Seconds => of(SECOND),
        Unit::Milliseconds => of(MILLISECOND),
        Unit::Microseconds => of(MICROSECOND),
        Unit::MicrosecondsBeforeExport => Some(exported - of(MICROSECOND)?),
        Unit::NtpMicroseconds => ntp(number, MICROSECOND),
        Unit::NtpNanoseconds => ntp(number, 1),
    }
}

/// Seconds and a binary fraction, rounded to a whole `tick`. The seconds wrap around in 2036.
fn ntp(timestamp: u64, tick: Nanos) -> Option<Nanos> {
    let seconds = ((timestamp >> 32) as u32).wrapping_sub(NTP_TO_UNIX_SECONDS);
    let ticks = (Nanos::from(timestamp as u32) * (SECOND / tick) + (1 << 31)) >> 32;
    (timestamp != 0).then(|| Nanos::from(seconds) * SECOND + ticks * tick)
}
