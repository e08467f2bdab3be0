//! Link layers, tunnels, lengths and fragments.

use flowsift_flow::{MeterSettings, Skip};

use crate::frames::*;

fn ethernet(after_addresses: &[u8], payload: &[u8]) -> Vec<u8> {
    [&[2; 12], after_addresses, payload].concat()
}

/// One TCP packet of 45 bytes in every wrapping, each with its link type.
pub fn wrappings() -> Vec<(&'static str, u16, Vec<u8>)> {
    let ip = tcp(CLIENT, SERVER, "S", 1, b"hello");
    let (frame, behind) = (ethernet(&[8, 0], &ip), |header: &[u8]| [header, &ip].concat());
    let outer =
        |proto, header: &[u8], inner: &[u8]| ipv4([1; 4], [2; 4], proto, &[header, inner].concat());
    let in_udp = |port, header: &[u8], inner: &[u8]| {
        udp(([1; 4], 999), ([2; 4], port), &[header, inner].concat())
    };
    let vxlan = in_udp(4789, &[8, 0, 0, 0, 0, 0, 1, 0], &frame);
    vec![
        ("padded Ethernet", 1, [&frame[..], &[0; 9]].concat()),
        ("QinQ", 1, ethernet(&[0x88, 0xA8, 0, 1, 0x81, 0, 0, 2, 8, 0], &ip)),
        ("MPLS", 1, ethernet(&[0x88, 0x47, 0, 1, 0, 64, 0, 2, 1, 64], &ip)),
        ("pseudowire", 1, ethernet(&[0x88, 0x47, 0, 2, 1, 64, 0, 0, 0, 0], &frame)),
        ("PPPoE", 1, ethernet(&[0x88, 0x64, 0x11, 0, 0, 1, 0, 47, 0, 0x21], &ip)),
        ("loopback", 0, behind(&[2, 0, 0, 0])),
        ("SLL", 113, behind(&[&[0; 14][..], &[8, 0]].concat())),
        ("SLL2", 276, behind(&[&[8, 0][..], &[0; 18]].concat())),
        ("IP in IP", 101, outer(4, &[], &ip)),
        ("IP in IPv6", 101, ipv6(4, &ip)),
        ("GRE", 101, outer(47, &[0xA0, 0, 8, 0, 0, 0, 0, 0, 0, 0, 0, 1], &ip)),
        ("ERSPAN I", 101, outer(47, &[0, 0, 0x88, 0xBE], &frame)),
        ("ERSPAN II", 101, outer(47, &[&[0x10, 0, 0x88, 0xBE][..], &[0; 12]].concat(), &frame)),
        (
            "ERSPAN III",
            101,
            outer(47, &[&[0, 0, 0x22, 0xEB][..], &[0; 11], &[1], &[0; 8]].concat(), &frame),
        ),
        ("VXLAN in GRE", 101, outer(47, &[0, 0, 8, 0], &vxlan)),
        ("GENEVE", 101, in_udp(6081, &[1, 0, 0x65, 0x58, 0, 0, 1, 0, 9, 9, 9, 0], &frame)),
        (
            "GTP-U",
            101,
            in_udp(2152, &[0x34, 0xFF, 0, 53, 0, 0, 0, 1, 0, 0, 0, 0x85, 1, 0, 0, 0], &ip),
        ),
    ]
}

#[test]
fn every_wrapping_gives_the_inner_flow() {
    let expected = only_flow(&[at(0.0, tcp(CLIENT, SERVER, "S", 1, b"hello"))]);
    assert_eq!(
        (expected.outbound.bytes.get().unwrap(), expected.outbound.payload_bytes.get().unwrap()),
        (45, 5)
    );
    for (name, link, bytes) in wrappings() {
        assert_eq!(only_flow(&[Sent { link, ..at(0.0, bytes) }]), expected, "{name}");
    }
}

#[test]
fn a_tunnel_port_used_for_something_else_is_an_ordinary_flow() {
    for port in [4789, 6081, 2152] {
        assert_eq!(
            only_flow(&[at(0.0, udp(CLIENT, (SERVER.0, port), &[b'x'; 80]))])
                .outbound
                .payload_bytes
                .get()
                .unwrap(),
            80
        );
    }
}

#[test]
fn neither_a_short_snap_length_nor_a_zero_length_field_changes_the_counts() {
    let whole = at(0.0, tcp(CLIENT, SERVER, ".", 1, &[0; 3000]));
    let mut cut = whole.clone();
    cut.bytes.truncate(36);
    let mut offloaded = cut.clone();
    offloaded.bytes[2..4].fill(0);
    let expected = only_flow(&[whole]);
    assert_eq!(expected.outbound.bytes.get().unwrap(), 3040);
    assert!(only_flow(&[cut]) == expected && only_flow(&[offloaded]) == expected);
}

#[test]
fn ipv6_extension_headers_are_passed() {
    let headers = [[43, 0, 1, 4, 0, 0, 0, 0], [44, 0, 0, 0, 0, 0, 0, 0], [17, 0, 0, 0, 0, 0, 0, 1]];
    let flow = only_flow(&[at(
        0.0,
        ipv6(0, &[headers.as_flattened(), &udp_segment(40_000, 53, b"abc")].concat()),
    )]);
    assert_eq!(
        (
            flow.proto.unwrap(),
            flow.ports.unwrap().dst,
            flow.outbound.bytes.get().unwrap(),
            flow.outbound.payload_bytes.get().unwrap()
        ),
        (17, 53, 75, 3)
    );
}

fn fragments(segment: &[u8], is_ipv6: bool) -> Vec<Sent> {
    let fragment = |(piece, index): (&[u8], u16)| {
        let more = u16::from(usize::from(index + 1) * 80 < segment.len());
        if is_ipv6 {
            return at(
                0.0,
                ipv6(
                    44,
                    &[&[17, 0], &((index * 80) | more).to_be_bytes(), &[0, 0, 0, 5][..], piece]
                        .concat(),
                ),
            );
        }
        let mut bytes = ipv4(CLIENT.0, SERVER.0, 17, piece);
        bytes[6..8].copy_from_slice(&((more << 13) | (index * 10)).to_be_bytes());
        at(0.0, bytes)
    };
    segment.chunks(80).zip(0..).map(fragment).collect()
}

#[test]
fn fragments_join_their_flow_in_any_order() {
    for is_ipv6 in [false, true] {
        let mut sent = fragments(&udp_segment(40_000, 53, &[0; 200]), is_ipv6);
        for _ in 0..2 {
            let flow = only_flow(&sent);
            assert_eq!(
                (
                    flow.ports.unwrap().dst,
                    packets(&flow),
                    flow.outbound.payload_bytes.get().unwrap()
                ),
                (53, (3, 0), 200)
            );
            sent.reverse();
        }
    }
}

#[test]
fn fragments_without_a_first_make_a_flow_without_ports() {
    let flow = only_flow(&fragments(&udp_segment(40_000, 53, &[0; 200]), false)[1..]);
    assert_eq!((flow.ports, flow.community_id(), packets(&flow)), (None, None, (2, 0)));
}

#[test]
fn a_fragmented_tunnel_packet_counts_once() {
    let inner = tcp(CLIENT, SERVER, ".", 1, &[0; 150]);
    let mut sent = fragments(
        &udp_segment(999, 2152, &[&[0x30, 0xFF, 0, 190, 0, 0, 0, 1], &inner[..]].concat()),
        false,
    );
    sent.swap(0, 1);
    let metered = meter_with(&sent, MeterSettings::default(), 1);
    assert_eq!(metered.flows, [only_flow(&[at(0.0, inner)])]);
    assert!(metered.counts.skipped().eq([(Skip::TunnelFragment, 2)]));
}
