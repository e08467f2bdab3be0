//! TCP, UDP, SCTP and ICMP headers.
//!
//! Fields are read one by one, since a short snap length may keep only part of a header.

use super::Skip;
use super::bytes::{array, u8_at, u16_at, u32_at};
use super::ip::Datagram;
use crate::Nanos;
use crate::batch::{NameRef, Packet};
use crate::clock::Steady;
use crate::key::FlowKey;
use crate::protocol::{ICMP, ICMPV6, SCTP, TCP, UDP};

/// The packet, and what was captured of its payload.
#[inline(always)]
pub fn parse<'a>(
    datagram: &Datagram<'a>,
    time: Nanos,
    clock: Steady,
) -> Result<(Packet, &'a [u8]), Skip> {
    let header = datagram.payload;
    // One word, since a pair of ports in a `Result` is unaligned and stalls the processor.
    let port_pair = |both: u32| Some([(both >> 16) as u16, both as u16]);
    let (mut tcp_sequence, mut tcp_flags, mut tcp_window) = (0, 0, None);
    let (ports, header_length) = match datagram.proto {
        _ if datagram.is_later_fragment() => (None, 0),
        TCP => {
            tcp_sequence = u32_at(header, 4).unwrap_or(0);
            tcp_flags = u8_at(header, 13).unwrap_or(0);
            tcp_window = u16_at(header, 14).ok();
            (
                port_pair(u32_at(header, 0)?),
                usize::from(u8_at(header, 12).unwrap_or(0) >> 4).max(5) * 4,
            )
        }
        UDP => (port_pair(u32_at(header, 0)?), 8),
        SCTP => (port_pair(u32_at(header, 0)?), 12),
        ICMP | ICMPV6 => (Some(array::<2>(header, 0)?.map(u16::from)), 8),
        _ => (None, 0),
    };
    let (key, sender) = FlowKey::new(datagram.addresses, datagram.is_ipv6, datagram.proto, ports);
    let packet = Packet {
        key,
        time,
        clock,
        ip_bytes: datagram.length as u32,
        payload_bytes: datagram.payload_length.saturating_sub(header_length) as u32,
        tcp_sequence,
        tcp_window,
        name: NameRef::default(),
        is_dns_query: false,
        tcp_flags,
        sent_by_side_1: sender == 1,
    };
    Ok((packet, header.get(header_length..).unwrap_or_default()))
}
