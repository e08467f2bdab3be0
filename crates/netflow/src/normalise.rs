//! What the protocols share: clocks, ports, sampling rates and sampled packets.

use flowsift_flow::protocol::{TCP, has_ports, is_icmp};
use flowsift_flow::{Frame, Leg, Nanos, Ports, Record, SECOND, Skip};

use crate::Cause;

pub const MICROSECOND: Nanos = 1_000;
pub const MILLISECOND: Nanos = 1_000_000;

/// A flow may seem to end this long after its export. Any later, and the uptime is not to be
/// trusted.
const LONGEST_LEAD: Nanos = 60 * SECOND;

/// The time in a message's header, or that of its receipt if the exporter has no clock.
pub fn export_time(seconds: u32, received: Option<Nanos>) -> Nanos {
    let latest = Nanos::from(u32::MAX) * SECOND;
    match received {
        Some(received) if seconds == 0 => received.clamp(0, latest),
        _ => Nanos::from(seconds) * SECOND,
    }
}

/// The start and end of a flow from milliseconds of uptime, which wrap around every 49.7 days.
/// Without a usable uptime at export, the flow keeps its duration and ends at its export.
#[inline(always)]
pub fn uptime_span(exported: Nanos, uptime: Option<u32>, first: u32, last: u32) -> (Nanos, Nanos) {
    let between = |from: u32, to: u32| Nanos::from(to.wrapping_sub(from) as i32) * MILLISECOND;
    let age = uptime.map(|uptime| between(last, uptime)).filter(|&age| age >= -LONGEST_LEAD);
    let end = exported - age.unwrap_or(0);
    (end - between(first, last).max(0), end)
}

/// What an exporter's port fields mean for this protocol.
#[inline(always)]
pub fn ports(proto: u8, fields: Ports) -> Option<Ports> {
    if !is_icmp(proto) {
        return has_ports(proto).then_some(fields);
    }
    Some(match fields.dst {
        // Type 0 has no codes, so this is a type on its own, as IOS XR writes it.
        ..256 => Ports { src: fields.dst, dst: 0 },
        packed => icmp_type_and_code(packed),
    })
}

pub fn icmp_type_and_code(packed: u16) -> Ports {
    Ports { src: packed >> 8, dst: packed & 0xff }
}

/// The flags field is there for every protocol, and means something for one.
#[inline(always)]
pub fn tcp_flags(proto: u8, flags: u8) -> Option<u8> {
    (proto == TCP).then_some(flags)
}

/// `sampled` packets were picked out of every `seen`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    sampled: u64,
    seen: u64,
}

impl Rate {
    /// `None` for the zeros that exporters write when they have nothing to say.
    pub fn new(sampled: u64, seen: u64) -> Option<Self> {
        (sampled > 0 && seen >= sampled).then_some(Self { sampled, seen })
    }

    pub fn one_in(seen: u64) -> Option<Self> {
        Self::new(1, seen)
    }

    fn scale(self, count: u64) -> u64 {
        if self.sampled == 1 {
            return count.saturating_mul(self.seen);
        }
        let (sampled, seen) = (u128::from(self.sampled), u128::from(self.seen));
        u64::try_from((u128::from(count) * seen + sampled / 2) / sampled).unwrap_or(u64::MAX)
    }
}

#[inline(always)]
pub fn scaled(mut record: Record, rate: Option<Rate>) -> Record {
    if let Some(rate) = rate.filter(|rate| rate.seen > rate.sampled) {
        for leg in std::iter::once(&mut record.forward).chain(&mut record.reverse) {
            leg.packets = leg.packets.map(|packets| rate.scale(packets));
            leg.bytes = leg.bytes.map(|bytes| rate.scale(bytes));
        }
        record.is_sampled = true;
    }
    record
}

/// The record of one sampled packet, not yet scaled.
pub fn packet_record(frame: Frame<'_>) -> Result<Record, Cause> {
    let headers = frame.headers().map_err(|skip| match skip {
        Skip::NotIp => Cause::NoAddresses,
        _ => Cause::UnreadableSample,
    })?;
    // Headers give an ICMP request or reply its counterpart's type, in place of the code 0.
    let ports = headers.ports.map(|ports| {
        let is_paired =
            is_icmp(headers.proto) && ports == Ports::of_icmp(headers.proto, ports.src, 0);
        if is_paired { Ports { dst: 0, ..ports } } else { ports }
    });
    Ok(Record {
        start: frame.time,
        end: frame.time,
        src_ip: headers.src_ip,
        dst_ip: headers.dst_ip,
        ports,
        proto: Some(headers.proto),
        forward: Leg {
            packets: Some(1),
            bytes: Some(headers.ip_bytes.into()),
            tcp_flags: tcp_flags(headers.proto, headers.tcp_flags),
        },
        reverse: None,
        is_sampled: false,
    })
}
