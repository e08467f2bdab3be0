//! NetFlow v5: a header, and records of one fixed layout.

use flowsift_flow::{Leg, Nanos, Ports, Record, SECOND};

use crate::collector::Output;
use crate::error::Malformed;
use crate::normalise::{self, Rate};
use crate::reader::Reader;

const HEADER_LENGTH: usize = 24;
const RECORD_LENGTH: usize = 48;
const MOST_RECORDS: u16 = 30;

struct Header {
    count: u16,
    uptime: u32,
    seconds: u32,
    nanoseconds: Nanos,
    rate: Option<Rate>,
}

impl Header {
    fn read(message: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (_version, count) = (message.u16()?, message.u16()?);
        let (uptime, seconds, nanoseconds) = (message.u32()?, message.u32()?, message.u32()?);
        let (_sequence, _engine) = (message.u32()?, message.u16()?);
        // The top two bits are a mode, which exporters that sample often leave at 0.
        let rate = Rate::one_in((message.u16()? & 0x3fff).into());
        Ok(Self { count, uptime, seconds, nanoseconds: nanoseconds.into(), rate })
    }
}

pub fn length(mut message: Reader<'_>) -> Option<usize> {
    let header = Header::read(&mut message).ok()?;
    Some(HEADER_LENGTH + usize::from(header.count) * RECORD_LENGTH)
}

pub fn is_plausible(mut head: Reader<'_>) -> Result<bool, Malformed> {
    let header = Header::read(&mut head)?;
    let [.., src_mask, dst_mask, _, _] = head.array::<RECORD_LENGTH>()?;
    let is_whole = head.rest.len() + RECORD_LENGTH >= usize::from(header.count) * RECORD_LENGTH;
    Ok((1..=MOST_RECORDS).contains(&header.count) && src_mask.max(dst_mask) <= 32 && is_whole)
}

pub fn decode(
    mut message: Reader<'_>,
    received: Option<Nanos>,
    output: &mut Output<'_>,
) -> Result<(), Malformed> {
    let header = Header::read(&mut message)?;
    let fraction = if header.nanoseconds < SECOND { header.nanoseconds } else { 0 };
    let exported = normalise::export_time(header.seconds, received) + fraction;
    for _ in 0..header.count {
        let record = record(message.part(RECORD_LENGTH)?, exported, header.uptime)?;
        output.push(normalise::scaled(record, header.rate));
    }
    Ok(())
}

#[inline]
fn record(mut fields: Reader<'_>, exported: Nanos, uptime: u32) -> Result<Record, Malformed> {
    let (src_ip, dst_ip) = (fields.array::<4>()?.into(), fields.array::<4>()?.into());
    let (_next_hop, _interfaces) = (fields.u32()?, fields.u32()?);
    let (packets, bytes) = (fields.u32()?, fields.u32()?);
    let (start, end) = normalise::uptime_span(exported, Some(uptime), fields.u32()?, fields.u32()?);
    let ports = Ports { src: fields.u16()?, dst: fields.u16()? };
    let [_padding, flags, proto] = fields.array()?;
    Ok(Record {
        start,
        end,
        src_ip,
        dst_ip,
        ports: normalise::ports(proto, ports),
        proto: Some(proto),
        forward: Leg {
            packets: Some(packets.into()),
            bytes: Some(bytes.into()),
            tcp_flags: normalise::tcp_flags(proto, flags),
        },
        reverse: None,
        is_sampled: false,
    })
}
