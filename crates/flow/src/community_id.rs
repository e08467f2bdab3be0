//! Community ID version 1, with seed 0.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha1::{Digest, Sha1};

use crate::Ports;
use crate::protocol::{has_ports, icmp_exchange, is_icmp};

/// The identifier that Zeek, Suricata and Wireshark give the same conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommunityId([u8; 30]);

impl CommunityId {
    /// `None` where the protocol has ports and none are given.
    pub fn new(src: IpAddr, dst: IpAddr, proto: u8, ports: Option<Ports>) -> Option<Self> {
        let has_ports = has_ports(proto) || is_icmp(proto);
        let ports = if has_ports { ports? } else { Ports { src: 0, dst: 0 } };
        let mut ends = [(src, ports.src), (dst, ports.dst)];
        let one_way = is_icmp(proto) && icmp_exchange(proto, ports.src).is_none();
        if !one_way && ends[0] > ends[1] {
            ends.swap(0, 1);
        }

        let mut hash = Sha1::new_with_prefix([0, 0]);
        for (address, _) in ends {
            match address {
                IpAddr::V4(address) => hash.update(address.octets()),
                IpAddr::V6(address) => hash.update(address.octets()),
            }
        }
        hash.update([proto, 0]);
        if has_ports {
            hash.update(ends[0].1.to_be_bytes());
            hash.update(ends[1].1.to_be_bytes());
        }
        let mut text = [b':'; 30];
        text[0] = b'1';
        BASE64_STANDARD.encode_slice(hash.finalize(), &mut text[2..]).ok()?;
        Some(Self(text))
    }

    pub fn as_bytes(&self) -> &[u8; 30] {
        &self.0
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(src: &str, dst: &str, proto: u8, ports: Option<(u16, u16)>) -> Option<String> {
        let ports = ports.map(|(src, dst)| Ports { src, dst });
        CommunityId::new(src.parse().unwrap(), dst.parse().unwrap(), proto, ports)
            .map(|id| id.as_str().to_owned())
    }

    #[test]
    fn matches_the_published_values() {
        let cases = [
            (
                "128.232.110.120",
                "66.35.250.204",
                6,
                Some((34855, 80)),
                "LQU9qZlK+B5F3KDmev6m5PMibrg=",
            ),
            (
                "66.35.250.204",
                "128.232.110.120",
                6,
                Some((80, 34855)),
                "LQU9qZlK+B5F3KDmev6m5PMibrg=",
            ),
            ("192.168.1.52", "8.8.8.8", 17, Some((54585, 53)), "d/FP5EW3wiY1vCndhwleRRKHowQ="),
            ("192.168.0.89", "192.168.0.1", 1, Some((8, 0)), "X0snYXpgwiv9TZtqg64sgzUn6Dk="),
            ("10.0.0.1", "10.0.0.2", 1, Some((11, 0)), "YHxtAirCG//0OzkcVAukqKQN9xM="),
            ("10.1.12.1", "10.1.12.2", 46, None, "KHlLkgoJW7ifUTyTSgyVfkFHzKw="),
        ];
        for (src, dst, proto, ports, expected) in cases {
            assert_eq!(id(src, dst, proto, ports), Some(format!("1:{expected}")));
        }
    }

    #[test]
    fn a_lone_icmp_message_keeps_its_direction() {
        let ports = Some((11, 0));
        assert_ne!(id("10.0.0.1", "10.0.0.2", 1, ports), id("10.0.0.2", "10.0.0.1", 1, ports));
    }

    #[test]
    fn is_missing_where_the_ports_are() {
        assert_eq!(id("10.0.0.1", "10.0.0.2", 17, None), None);
    }
}
