//! The identity of a conversation, the same in both directions.

use std::hash::{Hash, Hasher};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use crate::protocol::{UNKNOWN, icmp_exchange, is_icmp, service_rank};
use crate::{Flow, Ports};

/// One of a key's two ends: 0 or 1.
pub(crate) type Side = usize;

/// An IPv6 address as two halves, or an IPv4 address in the second.
pub(crate) type Address = [u64; 2];

/// Held as whole words, which are quick to build, compare and hash for each packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlowKey {
    addresses: [Address; 2],
    /// From the top: the two flags below, the protocol, and the ports of sides 1 and 0.
    rest: u64,
}

const IS_IPV6: u64 = 1 << 41;
const HAS_PORTS: u64 = 1 << 40;

impl FlowKey {
    /// The key of a packet, and the side that sent it. ICMP gives its type and code as ports.
    #[inline]
    pub fn new(
        addresses: [Address; 2],
        is_ipv6: bool,
        proto: u8,
        ports: Option<[u16; 2]>,
    ) -> (Self, Side) {
        let mut rest = u64::from(proto) << 32
            | if is_ipv6 { IS_IPV6 } else { 0 }
            | if ports.is_some() { HAS_PORTS } else { 0 };
        let mut two_way = true;
        let ports = match ports {
            Some([icmp_type, code]) if is_icmp(proto) => {
                two_way = icmp_exchange(proto, icmp_type).is_some();
                [icmp_type, Ports::of_icmp(proto, icmp_type, code).dst]
            }
            ports => ports.unwrap_or_default(),
        };
        // No branches here: the direction of the next packet cannot be predicted.
        let [src, dst] = addresses.map(|[high, low]| u128::from(high) << 64 | u128::from(low));
        let sender = usize::from(two_way & ((src > dst) | ((src == dst) & (ports[0] > ports[1]))));
        rest |= u64::from(ports[sender]) | u64::from(ports[1 - sender]) << 16;
        (Self { addresses: [addresses[sender], addresses[1 - sender]], rest }, sender)
    }

    /// An IPv4 address that talks to an IPv6 one, through a translator, is mapped into IPv6.
    pub fn between(ends: [IpAddr; 2], proto: u8, ports: Option<Ports>) -> (Self, Side) {
        let is_ipv6 = ends.iter().any(IpAddr::is_ipv6);
        let addresses = ends.map(|address| match address {
            IpAddr::V4(address) if is_ipv6 => address.to_ipv6_mapped().to_bits(),
            IpAddr::V4(address) => address.to_bits().into(),
            IpAddr::V6(address) => address.to_bits(),
        });
        let halves = addresses.map(|bits| [(bits >> 64) as u64, bits as u64]);
        Self::new(halves, is_ipv6, proto, ports.map(|ports| [ports.src, ports.dst]))
    }

    pub fn proto(&self) -> u8 {
        (self.rest >> 32) as u8
    }

    pub fn address(&self, side: Side) -> IpAddr {
        let [high, low] = self.addresses[side];
        if self.rest & IS_IPV6 == 0 {
            Ipv4Addr::from_bits(low as u32).into()
        } else {
            Ipv6Addr::from_bits(u128::from(high) << 64 | u128::from(low)).into()
        }
    }

    pub fn ports_from(&self, client: Side) -> Option<Ports> {
        let port = |side: Side| (self.rest >> (16 * side)) as u16;
        (self.rest & HAS_PORTS != 0).then(|| Ports { src: port(client), dst: port(1 - client) })
    }

    /// The client, where the addresses and ports alone tell which side that is.
    pub fn evident_client(&self) -> Option<Side> {
        let Ports { src, dst } = self.ports_from(0)?;
        if is_icmp(self.proto()) {
            let exchange = icmp_exchange(self.proto(), src);
            return Some(exchange.map_or(0, |[request, _]| usize::from(src != request)));
        }
        if let Some(group) = (0..2).find(|&side| self.address(side).is_multicast()) {
            return Some(1 - group);
        }
        let (rank_0, rank_1) = (service_rank(src), service_rank(dst));
        (rank_0 != rank_1).then_some(usize::from(rank_0 > rank_1))
    }

    /// A hash that is the same in every run, for choices that can show in the output.
    #[inline]
    pub fn fingerprint(&self) -> u32 {
        let [[a, b], [c, d]] = self.addresses;
        let folded = a ^ b.rotate_left(7) ^ c.rotate_left(19) ^ d.rotate_left(29) ^ self.rest;
        ((folded ^ folded >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
    }
}

impl Flow {
    /// The same for both directions of a conversation, whatever the source.
    pub fn key(&self) -> FlowKey {
        self.key_and_client().0
    }

    pub(crate) fn key_and_client(&self) -> (FlowKey, Side) {
        FlowKey::between([self.src_ip, self.dst_ip], self.proto.unwrap_or(UNKNOWN), self.ports)
    }
}

impl Hash for FlowKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        for word in self.addresses.as_flattened() {
            state.write_u64(*word);
        }
        state.write_u64(self.rest);
    }
}
