//! sFlow v5: samples of single packets, nested as tag, length and value.

use std::net::IpAddr;

use flowsift_flow::protocol::is_icmp;
use flowsift_flow::{Frame, Leg, LinkType, Nanos, Ports, Record};

use crate::Cause;
use crate::collector::Output;
use crate::error::{Fault, Malformed};
use crate::framing::LONGEST_MESSAGE;
use crate::normalise::{self, MILLISECOND, Rate};
use crate::reader::Reader;

const FLOW_SAMPLE: u32 = 1;
const EXPANDED_FLOW_SAMPLE: u32 = 3;

const SAMPLED_HEADER: u32 = 1;
const SAMPLED_IPV4: u32 = 3;
const SAMPLED_IPV6: u32 = 4;

struct Header {
    uptime: u32,
    samples: u32,
}

impl Header {
    fn read(message: &mut Reader<'_>) -> Result<Self, Malformed> {
        let _version = message.u32()?;
        let at_address = *message;
        let address_length = match message.u32()? {
            0 => 0,
            1 => 4,
            2 => 16,
            other => return Err(at_address.malformed(Fault::UnknownAddressType(other))),
        };
        message.bytes(address_length)?;
        let (_sub_agent, _sequence) = (message.u32()?, message.u32()?);
        Ok(Self { uptime: message.u32()?, samples: message.u32()? })
    }
}

/// The next sample, or the next record of a sample, with its tag.
fn tagged<'a>(list: &mut Reader<'a>) -> Result<(u32, Reader<'a>), Malformed> {
    let (tag, length) = (list.u32()?, list.u32()?);
    Ok((tag, list.part(length as usize)?))
}

pub fn length(mut message: Reader<'_>) -> Option<usize> {
    for _ in 0..Header::read(&mut message).ok()?.samples {
        tagged(&mut message).ok()?;
    }
    Some(message.offset)
}

pub fn is_plausible(mut head: Reader<'_>) -> Result<bool, Malformed> {
    let header = Header::read(&mut head)?;
    let (tag, length) = (head.u32()?, head.u32()? as usize);
    // The rest of the tag names a vendor.
    let format = tag & 0xfff;
    Ok((1..=LONGEST_MESSAGE / 8).contains(&(header.samples as usize))
        && (format != 0 && tag != format || (1..=5).contains(&tag))
        && (12..LONGEST_MESSAGE).contains(&length)
        && length.is_multiple_of(4))
}

pub fn decode(
    mut message: Reader<'_>,
    received: Option<Nanos>,
    output: &mut Output<'_>,
) -> Result<(), Malformed> {
    let header = Header::read(&mut message)?;
    let time = received.unwrap_or(Nanos::from(header.uptime) * MILLISECOND);
    // Each sample has its own length, so a fault in one need not spoil the next.
    let mut result = Ok(());
    for _ in 0..header.samples {
        let outcome = match tagged(&mut message).map_err(|fault| result.err().unwrap_or(fault))? {
            (FLOW_SAMPLE, sample) => flow_sample(sample, 4, time),
            (EXPANDED_FLOW_SAMPLE, sample) => flow_sample(sample, 8, time),
            _ => Ok(Err(Cause::CounterSample)),
        };
        match outcome {
            Ok(Ok(record)) => {
                output.counts.add(Cause::NoClock, usize::from(received.is_none()));
                output.push(record);
            }
            Ok(Err(cause)) => output.counts.add(cause, 1),
            Err(fault) => result = result.and(Err(fault)),
        }
    }
    result
}

/// The two forms of sample differ in the length of their source and interface ids.
fn flow_sample(
    mut sample: Reader<'_>,
    id_length: usize,
    time: Nanos,
) -> Result<Result<Record, Cause>, Malformed> {
    let (_sequence, _source) = (sample.u32()?, sample.bytes(id_length)?);
    let rate = Rate::one_in(sample.u32()?.into());
    let (_pool, _drops, _interfaces) = (sample.u32()?, sample.u32()?, sample.bytes(2 * id_length)?);

    let (mut from_header, mut from_summary) = (Err(Cause::NoAddresses), None);
    for _ in 0..sample.u32()? {
        match tagged(&mut sample)? {
            (SAMPLED_HEADER, fields) if from_header.is_err() => {
                from_header = sampled_frame(fields, time)?.and_then(normalise::packet_record);
            }
            (SAMPLED_IPV4, fields) => from_summary = Some(summary::<4>(fields, time)?),
            (SAMPLED_IPV6, fields) => from_summary = Some(summary::<16>(fields, time)?),
            _ => {}
        }
    }
    let record = from_header.or_else(|cause| from_summary.ok_or(cause));
    Ok(record.map(|record| normalise::scaled(record, rate)))
}

fn sampled_frame(
    mut fields: Reader<'_>,
    time: Nanos,
) -> Result<Result<Frame<'_>, Cause>, Malformed> {
    // What was stripped should be a checksum, but some agents count all that they did not sample.
    let (header_protocol, wire_length, _stripped) = (fields.u32()?, fields.u32()?, fields.u32()?);
    let length = fields.u32()?;
    let bytes = fields.bytes(length as usize)?;
    let link = match header_protocol {
        1 => LinkType::ETHERNET,
        // PPP, and PPP over SONET.
        7 | 14 => LinkType(9),
        11 | 12 => LinkType::RAW,
        // 802.11.
        15 => LinkType(105),
        _ => return Ok(Err(Cause::UnreadableSample)),
    };
    Ok(Ok(Frame { time, link, bytes, wire_length }))
}

/// A packet that the agent has decoded itself.
fn summary<const N: usize>(mut fields: Reader<'_>, time: Nanos) -> Result<Record, Malformed>
where
    IpAddr: From<[u8; N]>,
{
    let (ip_bytes, proto) = (fields.u32()?, fields.u32()? as u8);
    let (src_ip, dst_ip) = (fields.array::<N>()?.into(), fields.array::<N>()?.into());
    let ports = Ports { src: fields.u32()? as u16, dst: fields.u32()? as u16 };
    // Agents put ICMP's type and code in one port each.
    let is_type_and_code = is_icmp(proto) && ports.src.max(ports.dst) < 256;
    let tcp_flags = normalise::tcp_flags(proto, fields.u32()? as u8);
    Ok(Record {
        start: time,
        end: time,
        src_ip,
        dst_ip,
        ports: if is_type_and_code { Some(ports) } else { normalise::ports(proto, ports) },
        proto: Some(proto),
        forward: Leg { packets: Some(1), bytes: Some(ip_bytes.into()), tcp_flags },
        reverse: None,
        is_sampled: false,
    })
}
