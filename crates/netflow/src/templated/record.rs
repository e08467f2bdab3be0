//! A flow record from the values of a data record.

use std::net::IpAddr;

use flowsift_flow::protocol::{ICMP, ICMPV6, TCP, UDP};
use flowsift_flow::{Frame, Leg, LinkType, Nanos, Ports, Record};

use super::field::Field::{self, *};
use super::template::Values;
use super::times::{self, ExportClock};
use crate::{Cause, Protocol, normalise};

const ICMP_FIELDS: [Field; 3] = [IcmpType, IcmpCode, IcmpTypeAndCode];
const ICMPV6_FIELDS: [Field; 3] = [Icmpv6Type, Icmpv6Code, Icmpv6TypeAndCode];

/// The record is not yet scaled.
#[inline(always)]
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
#[inline(always)]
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

#[inline(always)]
fn ports(values: &Values<'_>, proto: Option<u8>) -> Option<Ports> {
    let general = port_pair(values, SrcPort, DstPort);
    let Some(proto) = proto else { return general };
    let general = general.and_then(|fields| normalise::ports(proto, fields));
    match proto {
        TCP | UDP if general.as_ref().is_some_and(is_set) => general,
        TCP => port_pair(values, TcpSrcPort, TcpDstPort).or(general),
        UDP => port_pair(values, UdpSrcPort, UdpDstPort).or(general),
        ICMP => icmp(values, [ICMP_FIELDS, ICMPV6_FIELDS], general),
        ICMPV6 => icmp(values, [ICMPV6_FIELDS, ICMP_FIELDS], general),
        _ => general,
    }
}

#[inline(always)]
fn port_pair(values: &Values<'_>, src: Field, dst: Field) -> Option<Ports> {
    Some(Ports { src: values.number(src)? as u16, dst: values.number(dst)? as u16 })
}

fn is_set(ports: &Ports) -> bool {
    ports.src != 0 || ports.dst != 0
}

/// Exporters use either family's fields, and leave the unused ones at 0. Those with a field for
/// the type alone are firewalls, which put the echo id in the ports.
fn icmp(values: &Values<'_>, fields: [[Field; 3]; 2], from_ports: Option<Ports>) -> Option<Ports> {
    let byte = |field| values.number(field).map(|number| u16::from(number as u8));
    let apart = fields
        .map(|[kind, code, _]| Some(Ports { src: byte(kind)?, dst: byte(code).unwrap_or(0) }));
    let packed =
        fields.map(|[.., both]| Some(normalise::icmp_type_and_code(values.number(both)? as u16)));
    let from_ports = from_ports.filter(|_| apart == [None; 2]);
    let mut present = [apart[0], packed[0], apart[1], packed[1], from_ports].into_iter().flatten();
    present.clone().find(is_set).or(present.next())
}

#[inline(always)]
fn legs(values: &Values<'_>, protocol: Protocol, proto: Option<u8>) -> (Leg, Option<Leg>) {
    let mut forward = leg(values, proto, [Packets, Bytes, TcpFlags, FirstTcpFlags]);
    let back = [ReversePackets, ReverseBytes, ReverseTcpFlags, ReverseFirstTcpFlags];
    let mut reverse = Some(leg(values, proto, back)).filter(has_counts);

    // The "out" counters are the only ones in an egress record, a copy on FortiGates, and the
    // way back in the NetFlow v9 of nProbe and Meraki.
    let (packets, bytes) = (values.number(OutPackets), values.number(OutBytes));
    let out = Leg { packets, bytes, tcp_flags: None };
    if has_counts(&out) {
        let is_idle = |leg: Leg| leg.packets.max(leg.bytes) <= Some(0);
        let differ = |one: Option<u64>, other| one.zip(other).is_some_and(|(a, b)| a != b);
        let is_copy = !differ(packets, forward.packets) && !differ(bytes, forward.bytes);
        if is_idle(forward) {
            (forward.packets, forward.bytes) =
                (packets.or(forward.packets), bytes.or(forward.bytes));
        } else if protocol == Protocol::NetflowV9 && !is_idle(out) && !is_copy {
            reverse = reverse.or(Some(out));
        } else {
            (forward.packets, forward.bytes) =
                (forward.packets.or(packets), forward.bytes.or(bytes));
        }
    }
    (forward, reverse)
}

#[inline(always)]
fn leg(values: &Values<'_>, proto: Option<u8>, fields: [Field; 4]) -> Leg {
    let [packets, bytes, flags, first_flags] = fields;
    let tcp_flags = match (proto, values.number(flags)) {
        (Some(proto), Some(flags)) => {
            normalise::tcp_flags(proto, (flags | values.number(first_flags).unwrap_or(0)) as u8)
        }
        _ => None,
    };
    Leg { packets: values.number(packets), bytes: values.number(bytes), tcp_flags }
}

fn has_counts(leg: &Leg) -> bool {
    leg.packets.is_some() || leg.bytes.is_some()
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
