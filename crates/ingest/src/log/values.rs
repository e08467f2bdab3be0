//! Addresses, protocols and flags, as logs spell them.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::LazyLock;

use etherparse::IpNumber;
use flowsift_flow::protocol::{ICMP, ICMPV6, TCP, UDP};
use flowsift_table::Cell;

/// An address, and the port if it is written as `address:port`.
#[inline]
pub fn endpoint(cell: Cell<'_>) -> Option<(IpAddr, Option<u16>)> {
    let Cell::Text(text) = cell else { return None };
    if let Some(address) = dotted_quad(text) {
        return Some((address.into(), None));
    }
    let text = str::from_utf8(text).ok()?;
    let bare =
        text.split('%').next()?.trim_matches(['[', ']']).parse().map(|ip: IpAddr| (ip, None));
    let with_port = || text.parse().map(|both: SocketAddr| (both.ip(), Some(both.port())));
    bare.or_else(|_| with_port()).ok().map(|(ip, port)| (ip.to_canonical(), port))
}

/// Unlike the standard parser, takes the zeros that some tools pad with; and is quicker.
#[inline]
fn dotted_quad(text: &[u8]) -> Option<Ipv4Addr> {
    let (mut bits, mut octet, mut digits, mut dots) = (0u32, 0u32, 0, 0);
    for &byte in text {
        match byte {
            b'0'..=b'9' if digits < 3 => {
                (octet, digits) = (octet * 10 + u32::from(byte - b'0'), digits + 1)
            }
            b'.' if digits > 0 && octet < 256 => {
                (bits, octet, digits, dots) = (bits << 8 | octet, 0, 0, dots + 1)
            }
            _ => return None,
        }
    }
    (dots == 3 && digits > 0 && octet < 256).then(|| Ipv4Addr::from_bits(bits << 8 | octet))
}

pub fn is_mac_address(text: &[u8]) -> bool {
    text.len() == 17 && text.split(|byte| b":-".contains(byte)).all(|part| part.len() == 2)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Ip(u8),
    NotIp,
    Unknown,
}

#[inline]
pub fn protocol(name: &[u8]) -> Protocol {
    static NAMES: LazyLock<HashMap<Vec<u8>, Protocol>> = LazyLock::new(|| {
        let registered =
            (0..=u8::MAX).filter_map(|number| Some((IpNumber(number).keyword_str()?, number)));
        // Argus names some of what UDP carries.
        let customary = [
            ("icmp6", ICMPV6),
            ("icmpv6", ICMPV6),
            ("icmp-ipv6", ICMPV6),
            ("ospf", 89),
            ("ipip", 4),
            ("rtp", UDP),
            ("rtcp", UDP),
            ("udt", UDP),
        ];
        let ip = registered.chain(customary).map(|(name, number)| (name, Protocol::Ip(number)));
        let others =
            ["arp", "rarp", "llc", "lldp", "man", "ipx/spx"].map(|name| (name, Protocol::NotIp));
        ip.chain(others)
            .map(|(name, protocol)| (name.to_ascii_lowercase().into_bytes(), protocol))
            .collect()
    });
    match name {
        b"tcp" | b"TCP" | b"6" => Protocol::Ip(TCP),
        b"udp" | b"UDP" | b"17" => Protocol::Ip(UDP),
        b"icmp" | b"ICMP" => Protocol::Ip(ICMP),
        _ => {
            let name = name.to_ascii_lowercase();
            // As in Westermo's "IPV4-TCP" and "IPV4-2".
            let inner =
                name.strip_prefix(b"ipv4-").or(name.strip_prefix(b"ipv6-")).unwrap_or(&name);
            let digits = str::from_utf8(inner).unwrap_or_default();
            let named = NAMES.get(&name).or(NAMES.get(inner)).copied();
            named.or(digits.parse().ok().map(Protocol::Ip)).unwrap_or(Protocol::Unknown)
        }
    }
}

/// TCP flags from their initials in any order, such as `...AP.SF`; or from names such as `SYN,ACK`.
pub fn flags_from_letters(text: &[u8]) -> Option<u8> {
    const NAMES: [&[u8; 3]; 8] = [b"FIN", b"SYN", b"RST", b"PSH", b"ACK", b"URG", b"ECE", b"CWR"];
    let (mut flags, mut rest) = (0, text);
    while let [first, after @ ..] = rest {
        let Some(bit) = NAMES.iter().position(|name| name[0] == first.to_ascii_uppercase()) else {
            rest = (first.is_ascii_punctuation() || *first == b' ').then_some(after)?;
            continue;
        };
        flags |= 1 << bit;
        let is_whole = rest.get(..3).is_some_and(|word| word.eq_ignore_ascii_case(NAMES[bit]));
        rest = &rest[if is_whole { 3 } else { 1 }..];
    }
    Some(flags)
}

/// The services that tools most often name in place of their ports.
#[cold]
pub fn service_port(name: &[u8]) -> Option<u16> {
    const SERVICES: &str = "ftp-data=20 ftp=21 ssh=22 telnet=23 smtp=25 domain=53 dns=53 bootps=67 \
        bootpc=68 tftp=69 http=80 www=80 kerberos=88 pop3=110 sunrpc=111 ntp=123 epmap=135 \
        netbios-ns=137 netbios-dgm=138 netbios-ssn=139 imap=143 imap2=143 snmp=161 bgp=179 ldap=389 \
        https=443 microsoft-ds=445 isakmp=500 syslog=514 submission=587 ldaps=636 imaps=993 \
        pop3s=995 ms-sql-s=1433 ssdp=1900 mysql=3306 ms-wbt-server=3389 sip=5060 mdns=5353 \
        llmnr=5355 postgresql=5432 http-alt=8080";
    let mut services = SERVICES.split(' ').filter_map(|service| service.split_once('='));
    services.find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name))?.1.parse().ok()
}

/// The addresses among the names and other values of a DNS answer, as a list or as JSON.
pub fn addresses_in(answers: &[u8]) -> Vec<IpAddr> {
    let words = answers.split(|byte| b",;\"'[]{} ".contains(byte));
    words.filter_map(|word| endpoint(Cell::Text(word))).map(|(address, _)| address).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn addresses_match_the_standard_library(text in "((0|[1-9][0-9]{0,3})?\\.){2,4}(0|[1-9][0-9]{0,2})?") {
            prop_assert_eq!(dotted_quad(text.as_bytes()), text.parse().ok());
        }
    }

    #[test]
    fn an_address_may_be_padded_bracketed_or_have_a_port() {
        let read = |text: &str| {
            endpoint(Cell::Text(text.as_bytes())).map(|(ip, port)| (ip.to_string(), port))
        };
        assert_eq!(read("010.001.000.020"), Some(("10.1.0.20".into(), None)));
        assert_eq!(read("10.0.0.1:443"), Some(("10.0.0.1".into(), Some(443))));
        assert_eq!(read("[2001:DB8::1]:53"), Some(("2001:db8::1".into(), Some(53))));
        assert_eq!(read("fe80::1%eth0"), Some(("fe80::1".into(), None)));
        assert_eq!(read("::ffff:10.0.0.1"), Some(("10.0.0.1".into(), None)));
        assert_eq!(read("example.org"), None);
    }

    #[test]
    fn protocols_are_read_by_name_or_number() {
        let cases = [("Gre", 47), ("IPv6-ICMP", 58), ("IPV4-UDP", 17), ("IPV4-2", 2), ("047", 47)];
        for (name, number) in cases {
            assert_eq!(protocol(name.as_bytes()), Protocol::Ip(number), "{name}");
        }
        assert_eq!([protocol(b"ARP"), protocol(b"300")], [Protocol::NotIp, Protocol::Unknown]);
    }

    #[test]
    fn flags_are_read_by_initial_or_name() {
        let read = [&b"...AP.SF"[..], b"SRA", b"syn,ack", b"", b"0x12"].map(flags_from_letters);
        assert_eq!(read, [Some(0x1B), Some(0x16), Some(0x12), Some(0), None]);
    }
}
