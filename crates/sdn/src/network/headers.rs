//! A frame as a switch matches it: by its outer headers.

use std::net::IpAddr;

use etherparse::{Ipv6ExtensionSlice, LaxNetSlice, LaxSlicedPacket};
use flowsift_flow::protocol::{SCTP, TCP, UDP, is_icmp};
use flowsift_flow::{FlowKey, Ports};

use crate::openflow::{Mac, Match, Transport};

const IPV6_FRAGMENT: u8 = 44;

pub struct Headers {
    pub eth_dst: Mac,
    pub eth_src: Mac,
    pub ip: Option<IpHeaders>,
}

#[derive(Clone, Copy)]
pub struct IpHeaders {
    pub ends: [IpAddr; 2],
    pub transport: Transport,
    pub key: FlowKey,
    /// The side of the key that sent it.
    pub sender: usize,
    /// Of the frame, ahead of the IP header.
    pub link_bytes: u8,
}

impl Headers {
    pub fn of(frame: &[u8]) -> Option<Self> {
        let packet = LaxSlicedPacket::from_ethernet(frame).ok()?;
        let (eth_dst, rest) = frame.split_first_chunk()?;
        Some(Self { eth_dst: *eth_dst, eth_src: *rest.first_chunk()?, ip: IpHeaders::of(&packet) })
    }

    /// For the packets of the same flow that come the same way.
    pub fn matching(&self, in_port: u32) -> Match {
        Match {
            in_port: Some(in_port),
            eth_dst: Some(self.eth_dst),
            eth_src: Some(self.eth_src),
            src_ip: self.ip.map(|ip| ip.ends[0]),
            dst_ip: self.ip.map(|ip| ip.ends[1]),
            transport: self.ip.map(|ip| ip.transport),
        }
    }
}

impl IpHeaders {
    fn of(packet: &LaxSlicedPacket<'_>) -> Option<Self> {
        let inner = packet.ip_payload()?;
        let (ends, proto): ([IpAddr; 2], _) = match packet.net.as_ref()? {
            // A switch does not look behind IPv4's authentication header.
            LaxNetSlice::Ipv4(ip) => {
                let header = ip.header();
                (
                    [header.source_addr(), header.destination_addr()].map(Into::into),
                    header.protocol().0,
                )
            }
            LaxNetSlice::Ipv6(ip) => {
                let header = ip.header();
                (
                    [header.source_addr(), header.destination_addr()].map(Into::into),
                    inner.ip_number.0,
                )
            }
            LaxNetSlice::Arp(_) => return None,
        };
        let ports = match (proto, inner.payload) {
            _ if inner.fragmented => None,
            (TCP | UDP | SCTP, &[a, b, c, d, ..]) => Some([[a, b], [c, d]].map(u16::from_be_bytes)),
            (_, &[kind, code, ..]) if is_icmp(proto) => Some([kind.into(), code.into()]),
            _ => None,
        };
        let (key, sender) =
            FlowKey::between(ends, proto, ports.map(|[src, dst]| Ports { src, dst }));
        Some(Self {
            ends,
            // Open vSwitch gives all fragments the ports 0, and IPv6's later ones a protocol of their own.
            transport: Transport {
                proto: if is_later_ipv6_fragment(packet) { IPV6_FRAGMENT } else { proto },
                ports: ports.or(Some([0, 0])),
            },
            key,
            sender,
            link_bytes: 14 + 4 * packet.link_exts.len() as u8,
        })
    }
}

fn is_later_ipv6_fragment(packet: &LaxSlicedPacket<'_>) -> bool {
    let Some(LaxNetSlice::Ipv6(ip)) = &packet.net else { return false };
    ip.extensions().clone().into_iter().any(|extension| {
        matches!(extension, Ipv6ExtensionSlice::Fragment(it) if it.fragment_offset().value() > 0)
    })
}
