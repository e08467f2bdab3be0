use flowsift_flow::{Leg, Ports, Record, SECOND};
use flowsift_netflow::{Cause, Collector, Fault};

use crate::build::*;

fn expected() -> Record {
    Record {
        start: EXPORTED,
        end: EXPORTED,
        src_ip: [10, 0, 0, 1].into(),
        dst_ip: [10, 0, 0, 2].into(),
        ports: Some(Ports { src: 40_000, dst: 443 }),
        proto: Some(6),
        forward: Leg { packets: Some(512), bytes: Some(512_000), tcp_flags: Some(2) },
        reverse: None,
        is_sampled: true,
    }
}

fn good_sample() -> Vec<u8> {
    flow_sample(512, &[sampled_header(1, &ethernet_frame())])
}

#[test]
fn every_form_of_sample_gives_one_record() {
    let header = sampled_header(1, &ethernet_frame());
    let summary = tagged(3, &words(&[1000, 6, 0x0a00_0001, 0x0a00_0002, 40_000, 443, 2, 0]));
    let samples = [
        flow_sample(512, &[tagged(1001, &[0; 16]), header.clone()]),
        flow_sample(512, &[sampled_header(11, &ethernet_frame()[14..])]),
        flow_sample(512, &[summary.clone(), header.clone()]),
        flow_sample(512, &[sampled_header(1, &[0; 5]), summary]),
        tagged(3, &[words(&[1, 0, 7, 512, 0, 0, 0, 1, 0, 2, 1]), header].concat()),
    ];
    assert_eq!(decode(&[sflow(&samples)]).0, [expected(); 5]);
}

#[test]
fn icmpv6_has_its_type_and_code() {
    let mut packet = Vec::new();
    let builder = etherparse::PacketBuilder::ipv6([1; 16], [2; 16], 64).icmpv6_echo_request(1, 1);
    builder.write(&mut packet, &[]).unwrap();
    let summary = [words(&[48, 58]), vec![1; 16], vec![2; 16], words(&[128, 0, 0, 0])].concat();
    let samples =
        [sampled_header(12, &packet), tagged(4, &summary)].map(|it| flow_sample(1, &[it]));
    let (records, _) = decode(&[sflow(&samples)]);
    assert_eq!(records[0].ports, Some(Ports { src: 128, dst: 0 }));
    assert_eq!(records[0], records[1]);
}

#[test]
fn samples_without_a_record_are_counted_by_cause() {
    let arp = [&[0; 12][..], &[8, 6], &[0; 28]].concat();
    let (records, counts) = decode(&[sflow(&[
        tagged(2, &[0; 12]),
        tagged(4, &[0; 16]),
        flow_sample(512, &[sampled_header(1, &arp)]),
        flow_sample(512, &[sampled_header(1, &ethernet_frame()[..20])]),
    ])]);
    assert_eq!(records, []);
    let expected = [
        ("1 sampled packet with unreadable headers".into(), true),
        ("1 record without IP addresses".into(), false),
        ("2 sFlow samples of counters or events".into(), false),
    ];
    assert_eq!(notes(&counts), expected);
}

#[test]
fn without_a_clock_the_uptime_stands_in() {
    let (mut collector, mut records) = (Collector::default(), Vec::new());
    collector.decode(UNKNOWN_EXPORTER, None, &sflow(&[good_sample()]), &mut records).unwrap();
    assert_eq!(records[0].start, 100 * SECOND);
    assert_eq!(collector.counts().of(Cause::NoClock), 1);
}

#[test]
fn a_bad_sample_does_not_spoil_the_next() {
    let (mut collector, mut records) = (Collector::default(), Vec::new());
    let message = sflow(&[tagged(1, &[0; 8]), good_sample()]);
    let error = collector.decode(EXPORTER, Some(EXPORTED), &message, &mut records).unwrap_err();
    assert_eq!((error.fault, error.offset), (Fault::CutShort, 44));
    assert_eq!(records, [expected()]);
}
