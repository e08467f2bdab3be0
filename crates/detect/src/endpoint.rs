//! Addresses and services, as compact keys.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use flowsift_flow::Flow;
use flowsift_flow::protocol::{ICMP, ICMPV6, SCTP, TCP, UDP, UNKNOWN, has_ports, is_icmp};
use serde::{Deserialize, Serialize};

/// IPv4 is held in its IPv6-mapped form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address(u64, u64);

impl From<IpAddr> for Address {
    fn from(ip: IpAddr) -> Self {
        let bits = match ip {
            IpAddr::V4(ip) => ip.to_ipv6_mapped().to_bits(),
            IpAddr::V6(ip) => ip.to_bits(),
        };
        Self((bits >> 64) as u64, bits as u64)
    }
}

impl Address {
    pub fn ip(self) -> IpAddr {
        Ipv6Addr::from_bits(u128::from(self.0) << 64 | u128::from(self.1)).to_canonical()
    }

    /// The same for addresses that differ only in their last byte.
    pub fn neighbourhood(self) -> Self {
        Self(self.0, self.1 & !0xFF)
    }

    /// Multicast, or what is most likely a broadcast address.
    pub fn is_group(self) -> bool {
        match self.ip() {
            IpAddr::V4(ip) => ip.is_multicast() || ip.octets()[3] == 255,
            IpAddr::V6(ip) => ip.is_multicast(),
        }
    }

    pub fn fingerprint(self) -> u64 {
        mix(self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ self.1)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ip().fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Service {
    pub proto: u8,
    /// Zero where the protocol has no ports, or the source does not give them.
    pub port: u16,
}

impl Service {
    pub fn has_port(self) -> bool {
        has_ports(self.proto) && self.port != 0
    }

    pub fn fingerprint(self) -> u64 {
        mix(u64::from(self.proto) << 16 | u64::from(self.port))
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.proto {
            TCP if self.port == 0 => f.write_str("tcp"),
            UDP if self.port == 0 => f.write_str("udp"),
            UNKNOWN => f.write_str("any protocol"),
            TCP => write!(f, "{}/tcp", self.port),
            UDP => write!(f, "{}/udp", self.port),
            SCTP => write!(f, "{}/sctp", self.port),
            ICMP | ICMPV6 => f.write_str("ping"),
            other => write!(f, "IP protocol {other}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Triple {
    pub client: Address,
    pub server: Address,
    pub service: Service,
}

impl Triple {
    /// The ends of a flow, just as it has them.
    pub fn of(flow: &Flow) -> Self {
        let proto = flow.proto.unwrap_or(UNKNOWN);
        let port = flow.ports.filter(|_| !is_icmp(proto)).map_or(0, |ports| ports.dst);
        Self {
            client: flow.src_ip.into(),
            server: flow.dst_ip.into(),
            service: Service { proto, port },
        }
    }

    /// Whether both ends are probably on one link: in one IPv4 /24, or one IPv6 /64.
    pub fn is_on_link(&self) -> bool {
        if self.client.ip().is_ipv6() {
            self.client.0 == self.server.0
        } else {
            self.client.neighbourhood() == self.server.neighbourhood()
        }
    }
    pub fn fingerprint(&self) -> u64 {
        mix(self.client.fingerprint().rotate_left(17)
            ^ self.server.fingerprint()
            ^ self.service.fingerprint())
    }
}

/// The SplitMix64 finaliser: a hash that is the same in every run and every version, for
/// choices that can show in the output.
pub fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

pub fn text_fingerprint(text: &str) -> u64 {
    text.bytes().fold(1, |hash, byte| mix(hash ^ u64::from(byte)))
}
