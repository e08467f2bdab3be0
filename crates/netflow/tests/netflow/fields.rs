use flowsift_flow::{Leg, Ports};
use flowsift_netflow::Cause;

use crate::build::*;

const REVERSE: u32 = 29305;

fn volume(leg: Leg) -> (Option<u64>, Option<u64>) {
    (leg.packets, leg.bytes)
}

#[test]
fn what_is_not_exported_is_missing() {
    let record = V9.record(&flow(&[]));
    assert_eq!((record.proto, record.ports, record.reverse), (None, None, None));
    assert_eq!(record.forward, Leg::default());

    let gre =
        V9.record(&flow(&[number(4, 1, 47), number(7, 2, 0), number(11, 2, 0), number(6, 1, 0)]));
    assert_eq!((gre.ports, gre.forward.tcp_flags), (None, None));
}

#[test]
fn fields_are_found_among_every_encoding() {
    let elements = flow(&[
        bytes(1, &[]),
        of_enterprise(9, number(1, 4, 999)),
        variable(82, b"eth0"),
        number(2, 3, 70_000),
        variable(293, &[7; 300]),
        variable(83, b""),
        number(1, 6, 1 << 40),
        variable(4, &[6]),
        number(6, 2, 0x0112),
        number(182, 2, 40_000),
        number(183, 1, 80),
    ]);
    let two_records = [values(&elements).repeat(2), vec![0; 3]].concat();
    let (records, _) =
        decode(&[IPFIX.message(&[IPFIX.template(256, &elements), set(256, &two_records)])]);
    let forward = Leg { packets: Some(70_000), bytes: Some(1 << 40), tcp_flags: Some(0x12) };
    assert_eq!(
        (records[0].forward, records[0].ports),
        (forward, Some(Ports { src: 40_000, dst: 80 }))
    );
    assert_eq!(records, [records[0]; 2]);
}

#[test]
fn the_family_in_use_is_chosen() {
    let v4 = |byte| vec![bytes(8, &[byte; 4]), bytes(12, &[byte; 4])];
    let v6 = |byte| vec![bytes(27, &[byte; 16]), bytes(28, &[byte; 16])];
    for (elements, is_v6) in [
        ([v4(0), v6(1)], true),
        ([v6(0), v4(1)], false),
        ([v4(1), v6(1)], false),
        ([v6(1), v4(1)], true),
    ] {
        assert_eq!(IPFIX.record(&elements.concat()).dst_ip.is_ipv6(), is_v6, "{elements:?}");
    }
}

#[test]
fn ciscos_client_is_the_source() {
    let v9 = [bytes(45004, &[10, 0, 0, 1]), bytes(45005, &[10, 0, 0, 2])];
    let ipfix = v9.clone().map(|element| of_enterprise(9, element));
    assert_eq!([V9.record(&v9), IPFIX.record(&ipfix)], [V9.record(&flow(&[])); 2]);
}

#[test]
fn records_without_addresses_are_counted() {
    let (records, counts) = decode(&[V9.flow(&[bytes(56, &[2; 6]), number(2, 4, 1)])]);
    assert_eq!((records.len(), counts.of(Cause::NoAddresses)), (0, 1));
}

#[test]
fn icmp_is_found_wherever_it_is_put() {
    let ports = |src, dst| vec![number(7, 2, src), number(11, 2, dst)];
    for (proto, elements, (src, dst)) in [
        (1, vec![number(32, 2, 0x0301)], (3, 1)),
        (1, vec![number(176, 1, 11), number(177, 1, 1)], (11, 1)),
        (58, vec![number(32, 2, 0), number(139, 2, 0x0104)], (1, 4)),
        (58, vec![number(32, 2, 0x8000)], (128, 0)),
        (58, vec![number(178, 1, 3), number(179, 1, 1)], (3, 1)),
        (1, ports(0, 0x0303), (3, 3)),
        (58, ports(0, 135), (135, 0)),
        (1, [ports(0, 0x0800), vec![number(32, 2, 0)]].concat(), (8, 0)),
        // An echo reply, with its id in the port.
        (1, [ports(0, 17_549), vec![number(176, 1, 0), number(177, 1, 0)]].concat(), (0, 0)),
    ] {
        let record = IPFIX.record(&[flow(&[number(4, 1, proto)]), elements.clone()].concat());
        assert_eq!(record.ports, Some(Ports { src, dst }), "{elements:?}");
    }
}

#[test]
fn deltas_come_before_other_counters() {
    let mut counters = vec![(2, 1), (298, 231), (86, 85), (172, 171), (430, 352), (431, 353)];
    while let Some(&(packets, bytes)) = counters.first() {
        let element = |id: u16| number(id, 8, id.into());
        let elements: Vec<_> =
            counters.iter().rev().flat_map(|&(a, b)| [a, b].map(element)).collect();
        let expected = (Some(packets.into()), Some(bytes.into()));
        assert_eq!(volume(IPFIX.record(&flow(&elements)).forward), expected);
        counters.remove(0);
    }
}

#[test]
fn out_counters_are_the_way_back_only_where_they_can_be_nothing_else() {
    let read = |export: Export, counts: [u64; 4]| {
        let elements: Vec<_> =
            [2, 1, 24, 23].iter().zip(counts).map(|(&id, n)| number(id, 4, n)).collect();
        let record = export.record(&flow(&elements));
        (volume(record.forward), record.reverse.map(volume))
    };
    let forward = (Some(3), Some(180));
    assert_eq!(read(V9, [3, 180, 2, 900]), (forward, Some((Some(2), Some(900)))));
    assert_eq!(read(IPFIX, [3, 180, 2, 900]), (forward, None));
    for counts in [[3, 180, 3, 180], [3, 180, 0, 0], [0, 0, 3, 180]] {
        assert_eq!(read(V9, counts), (forward, None));
    }
}

#[test]
fn biflows_have_a_reverse_leg() {
    let there = [number(4, 1, 6), number(2, 4, 3), number(1, 4, 180), number(6, 1, 2)];
    let back = [number(2, 4, 1), number(1, 4, 40), number(6, 1, 0x14)];
    let back = back.map(|element| of_enterprise(REVERSE, element));
    let record = IPFIX.record(&flow(&[&back[..], &there].concat()));
    assert_eq!(record.forward, Leg { packets: Some(3), bytes: Some(180), tcp_flags: Some(2) });
    assert_eq!(
        record.reverse,
        Some(Leg { packets: Some(1), bytes: Some(40), tcp_flags: Some(0x14) })
    );

    let firewall = V9.record(&flow(&[number(231, 4, 81), number(232, 4, 763)]));
    assert_eq!(volume(firewall.forward), (None, Some(81)));
    assert_eq!(firewall.reverse.map(volume), Some((None, Some(763))));
    assert_eq!(V9.record(&flow(&[number(1, 4, 200), number(232, 2, 0)])).reverse, None);
}

#[test]
fn yafs_flags_are_joined() {
    let [first, rest] = [number(14, 1, 2), number(15, 1, 0x11)].map(|it| of_enterprise(6871, it));
    assert_eq!(IPFIX.record(&flow(&[number(4, 1, 6), first, rest])).forward.tcp_flags, Some(0x13));
}

#[test]
fn a_packet_section_is_one_packet() {
    let frame = ethernet_frame();
    for section in [variable(315, &frame[..64]), bytes(313, &frame[14..64])] {
        let record = IPFIX.record(&[section, number(34, 4, 10)]);
        assert_eq!(
            record.forward,
            Leg { packets: Some(10), bytes: Some(10_000), tcp_flags: Some(2) }
        );
        assert_eq!(record.ports, Some(Ports { src: 40_000, dst: 443 }));
    }
}
