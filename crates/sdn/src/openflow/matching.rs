//! Which packets an entry is for, as OpenFlow's extensible match.

use std::net::IpAddr;

use bytes::BufMut;
use flowsift_flow::protocol::{ICMP, ICMPV6, SCTP, TCP, UDP};

use super::incoming::Fields;

pub type Mac = [u8; 6];

const EXTENSIBLE: u16 = 1;
const BASIC_CLASS: u16 = 0x8000;

pub(super) mod field {
    pub const IN_PORT: u8 = 0;
    pub const ETH_DST: u8 = 3;
    pub const ETH_SRC: u8 = 4;
    pub const ETH_TYPE: u8 = 5;
    pub const IP_DSCP: u8 = 8;
    pub const IP_PROTO: u8 = 10;
    // Each of these is followed by its twin: the destination, or ICMP's code.
    pub const IPV4_SRC: u8 = 11;
    pub const TCP_SRC: u8 = 13;
    pub const UDP_SRC: u8 = 15;
    pub const SCTP_SRC: u8 = 17;
    pub const ICMPV4_TYPE: u8 = 19;
    pub const IPV6_SRC: u8 = 26;
    pub const ICMPV6_TYPE: u8 = 29;
}

/// What is `None` matches anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Match {
    pub in_port: Option<u32>,
    pub eth_dst: Option<Mac>,
    pub eth_src: Option<Mac>,
    /// The fields below count only with this one.
    pub src_ip: Option<IpAddr>,
    pub dst_ip: Option<IpAddr>,
    pub transport: Option<Transport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transport {
    pub proto: u8,
    /// Source and destination, or ICMP's type and code.
    pub ports: Option<[u16; 2]>,
}

pub(super) fn put_field(out: &mut Vec<u8>, field: u8, value: &[u8]) {
    out.put_u16(BASIC_CLASS);
    out.put_slice(&[field << 1, value.len() as u8]);
    out.put_slice(value);
}

impl Match {
    pub(super) fn put(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.put_u32(u32::from(EXTENSIBLE) << 16);
        self.in_port.inspect(|port| put_field(out, field::IN_PORT, &port.to_be_bytes()));
        self.eth_dst.inspect(|mac| put_field(out, field::ETH_DST, mac));
        self.eth_src.inspect(|mac| put_field(out, field::ETH_SRC, mac));
        self.src_ip.inspect(|src_ip| self.put_ip(out, src_ip.is_ipv6()));
        let length = out.len() - start;
        out[start + 2..start + 4].copy_from_slice(&(length as u16).to_be_bytes());
        out.resize(start + length.next_multiple_of(8), 0);
    }

    fn put_ip(&self, out: &mut Vec<u8>, is_ipv6: bool) {
        put_field(out, field::ETH_TYPE, if is_ipv6 { &[0x86, 0xdd] } else { &[0x08, 0x00] });
        for (twin, address) in (0..).zip([self.src_ip, self.dst_ip]) {
            match address {
                Some(IpAddr::V4(ip)) => put_field(out, field::IPV4_SRC + twin, &ip.octets()),
                Some(IpAddr::V6(ip)) => put_field(out, field::IPV6_SRC + twin, &ip.octets()),
                None => {}
            }
        }
        let Some(Transport { proto, ports }) = self.transport else { return };
        put_field(out, field::IP_PROTO, &[proto]);
        let (first, width) = match (proto, is_ipv6) {
            (TCP, _) => (field::TCP_SRC, 2),
            (UDP, _) => (field::UDP_SRC, 2),
            (SCTP, _) => (field::SCTP_SRC, 2),
            (ICMP, false) => (field::ICMPV4_TYPE, 1),
            (ICMPV6, true) => (field::ICMPV6_TYPE, 1),
            _ => return,
        };
        for (field, port) in (first..).zip(ports.into_iter().flatten()) {
            put_field(out, field, &port.to_be_bytes()[2 - width..]);
        }
    }
}

/// The port in a match, and what follows the match.
pub(super) fn in_port(whole: Fields<'_>) -> Option<(u32, Fields<'_>)> {
    let length = usize::from(whole.u16(2)?);
    let mut fields = Fields(whole.0.get(4..length)?);
    while (fields.u16(0)?, fields.u8(2)?) != (BASIC_CLASS, field::IN_PORT << 1) {
        fields = fields.from(4 + usize::from(fields.u8(3)?))?;
    }
    Some((fields.u32(4)?, whole.from(length.next_multiple_of(8))?))
}
