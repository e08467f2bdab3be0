//! A flow record from the values of a data record.

use std::net::IpAddr;

use flowsift_flow::protocol::{ICMP, ICMPV6, TCP, UDP};
use flowsift_flow::{Frame, Leg, LinkType, Nanos, Ports, Record};

use super::field::Field::{self, *};
use super::template::Values;
use super::times::{self, ExportClock};
use crate::{Cause, Protocol, normalise};

/// The record is not yet scaled.
#[inline]
pub fn build(values: &Values<'_>, protocol: Protocol, clock: ExportClock) -> Result<Record, Cause> {
    let (start, end) = times::span(values, clock);
    let proto = values.number(Proto).map(|proto| proto as u8);
    let (forward, reverse) = legs(values, protocol, proto);
    let Some((src_ip, dst_ip)) = addresses(values) else {
        let frame = sampled_frame(values, start).ok_or(Cause::NoAddresses)?;
        return Ok(Record { end, ..normalise::packet_record(frame)? });
    };
    let ports = ports(values, proto);
    Ok(Record { start, end, src_ip, dst_ip, ports, proto, forward, reverse, is_sampled: false })
}

/// Some templates have both families and zero one. A tunnel fills both, and then the first is the
/// one that the protocol and counters describe.
#[inline]
fn addresses(values: &Values<'_>) -> Option<(IpAddr, IpAddr)> {
    let (v4, v6) = (pair::<4>(values, SrcIpv4, DstIpv4), pair::<16>(values, SrcIpv6, DstIpv6));
    let (Some(v4), Some(v6)) = (v4, v6) else { return v4.or(v6) };
    let is_zero = |(src, dst): (IpAddr, IpAddr)| src.is_unspecified() && dst.is_unspecified();
    let is_v6 = !is_zero(v6) && (is_zero(v4) || values.template.comes_before(SrcIpv6, SrcIpv4));
    Some(if is_v6 { v6 } else { v4 })
}

#[inline(always)]
fn pair<const N: usize>(values: &Values<'_>, src: Field, dst: Field) -> Option<(IpAddr, IpAddr)>
where
    IpAddr: From<[u8; N]>,
{
    let (src, dst) = (values.bytes(src)?.as_array::<N>()?, values.bytes(dst)?.as_array::<N>()?);
    Some(((*src).into(), (*dst).into()))
}

#[inline]
fn ports(values: &Values<'_>, proto: Option<u8>) -> Option<Ports> {
    let pair =
        |src, dst| Some(Ports { src: values.number(src)? as u16, dst: values.number(dst)? as u16 });
    let general = pair(SrcPort, DstPort);
    let Some(proto) = proto else { return general };
    let general = general.and_then(|fields| normalise::ports(proto, fields));
    let own = |src, dst| general.filter(is_set).or_else(|| pair(src, dst)).or(general);
    let packed = |field| Some(normalise::icmp_type_and_code(values.number(field)? as u16));
    // Fields for the type alone are trusted even when 0: a firewall that has them puts the echo
    // id in the ports. A packed 0 may just be unused.
    let icmp = |[kind, code, both, other_kind, other_code, other_both]: [Field; 6]| {
        let apart = |kind, code| {
            let (kind, code) = (values.number(kind)?, values.number(code).unwrap_or(0));
            Some(Ports { src: (kind as u8).into(), dst: (code as u8).into() })
        };
        let apart = [apart(kind, code), apart(other_kind, other_code)];
        let from_ports = general.filter(|_| apart == [None; 2]);
        let places = [apart[0], packed(both), apart[1], packed(other_both), from_ports];
        let mut present = places.into_iter().flatten();
        present.clone().find(is_set).or(present.next())
    };
    match proto {
        TCP => own(TcpSrcPort, TcpDstPort),
        UDP => own(UdpSrcPort, UdpDstPort),
        ICMP => {
            icmp([IcmpType, IcmpCode, IcmpTypeAndCode, Icmpv6Type, Icmpv6Code, Icmpv6TypeAndCode])
        }
        ICMPV6 => {
            icmp([Icmpv6Type, Icmpv6Code, Icmpv6TypeAndCode, IcmpType, IcmpCode, IcmpTypeAndCode])
        }
        _ => general,
    }
}

fn is_set(ports: &Ports) -> bool {
    ports.src != 0 || ports.dst != 0
}

#[inline]
fn legs(values: &Values<'_>, protocol: Protocol, proto: Option<u8>) -> (Leg, Option<Leg>) {
    let volume = |packets, bytes| (values.number(packets), values.number(bytes));
    let is_empty = |(packets, bytes): (Option<u64>, Option<u64>)| packets.max(bytes) <= Some(0);
    let (mut forward, mut reverse) = (volume(Packets, Bytes), volume(ReversePackets, ReverseBytes));

    // The "out" counters are the only ones in an egress record, a copy on FortiGates, and the
    // way back in the NetFlow v9 of nProbe and Meraki.
    let out = volume(OutPackets, OutBytes);
    if is_empty(forward) && !is_empty(out) {
        forward = (out.0.or(forward.0), out.1.or(forward.1));
    } else if protocol == Protocol::NetflowV9
        && reverse == (None, None)
        && !is_empty(out)
        && (out.0.zip(forward.0).is_some_and(|(out, forward)| out != forward)
            || out.1.zip(forward.1).is_some_and(|(out, forward)| out != forward))
    {
        reverse = out;
    } else {
        forward = (forward.0.or(out.0), forward.1.or(out.1));
    }

    let leg = |(packets, bytes), all_flags, first_flags| {
        let flags =
            values.number(all_flags).map(|all| all | values.number(first_flags).unwrap_or(0));
        let tcp_flags = flags.and_then(|flags| normalise::tcp_flags(proto?, flags as u8));
        Leg { packets, bytes, tcp_flags }
    };
    let is_biflow = reverse != (None, None);
    let reverse = is_biflow.then(|| leg(reverse, ReverseTcpFlags, ReverseFirstTcpFlags));
    (leg(forward, TcpFlags, FirstTcpFlags), reverse)
}

/// The start of one packet, which some exporters send in place of a flow (RFC 5477, RFC 7133).
fn sampled_frame<'a>(values: &Values<'a>, time: Nanos) -> Option<Frame<'a>> {
    let section = |field| values.bytes(field).filter(|bytes| !bytes.is_empty());
    let (link, bytes, length) = match section(FrameSection) {
        Some(bytes) => (LinkType::ETHERNET, bytes, values.number(FrameLength)),
        None => (LinkType::RAW, section(IpSection)?, None),
    };
    // Where the length is not given, the IP header is to be believed.
    let wire_length = length.map_or(u16::MAX.into(), |length| length as u32);
    Some(Frame { time, link, bytes, wire_length })
}
