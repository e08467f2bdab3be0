//! IP protocol numbers, and what ports and ICMP types say about who the client is.

use std::net::IpAddr;

use crate::Ports;

pub const ICMP: u8 = 1;
pub const IGMP: u8 = 2;
pub const TCP: u8 = 6;
pub const UDP: u8 = 17;
pub const ICMPV6: u8 = 58;
pub const SCTP: u8 = 132;
/// Reserved, so it can stand for a protocol that is not known.
pub const UNKNOWN: u8 = 255;

pub mod tcp_flags {
    pub const FIN: u8 = 0x01;
    pub const SYN: u8 = 0x02;
    pub const RST: u8 = 0x04;
    pub const ACK: u8 = 0x10;
}

pub const DNS_PORT: u16 = 53;

/// Where the operating systems' ranges for client ports begin.
pub const FIRST_EPHEMERAL_PORT: u16 = 32768;

pub fn is_icmp(proto: u8) -> bool {
    matches!(proto, ICMP | ICMPV6)
}

pub fn has_ports(proto: u8) -> bool {
    matches!(proto, TCP | UDP | SCTP)
}

/// The usual length of one packet's IP and transport headers; for TCP, with timestamps.
pub fn usual_header_bytes(address: IpAddr, proto: Option<u8>) -> u32 {
    let ip = if address.is_ipv6() { 40 } else { 20 };
    ip + if proto == Some(TCP) { 32 } else { 8 }
}

pub fn is_echo_request(proto: u8, icmp_type: u16) -> bool {
    matches!((proto, icmp_type), (ICMP, 8) | (ICMPV6, 128))
}

/// The request and reply types of the exchange that an ICMP type belongs to.
pub(crate) fn icmp_exchange(proto: u8, icmp_type: u16) -> Option<[u16; 2]> {
    let exchanges: &[[u16; 2]] = match proto {
        ICMP => &[[8, 0], [13, 14], [15, 16], [10, 9], [17, 18]],
        ICMPV6 => &[[128, 129], [130, 131], [133, 134], [135, 136], [139, 140], [144, 145]],
        _ => &[],
    };
    exchanges.iter().copied().find(|pair| pair.contains(&icmp_type))
}

/// Whether a packet between these ports is far likelier to be a reply than a request.
pub fn is_reply(Ports { src, dst }: Ports) -> bool {
    service_rank(src) > 0 && dst >= FIRST_EPHEMERAL_PORT
}

/// How sure we can be that a port belongs to a server; higher is surer.
pub(crate) fn service_rank(port: u16) -> u8 {
    match port {
        0 => 0,
        // Ahead of the other low ports, which DHCP and NFS clients send from.
        67 | 547 | 2049 => 4,
        1..1024 => 3,
        1194 | 1433 | 1521 | 1812 | 1883 | 1900 | 1935 | 3128 | 3306 | 3389 | 3478 | 4500
        | 5060 | 5222 | 5223 | 5228 | 5353 | 5355 | 5432 | 5671 | 5672 | 5900 | 5985 | 5986
        | 6379 | 6443 | 6667 | 8000 | 8080 | 8443 | 8883 | 8888 | 9092 | 9200 | 11211 | 27017 => 2,
        _ => 0,
    }
}
