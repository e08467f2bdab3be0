use flowsift_flow::{Leg, Ports, Record, SECOND};
use flowsift_netflow::{Collector, Protocol};

use crate::build::*;

#[test]
fn a_record_is_read_whole() {
    let (records, counts) = decode(&[v5(2, 0)]);
    let expected = Record {
        start: EXPORTED + 250 - 5 * SECOND,
        end: EXPORTED + 250 - 2 * SECOND,
        src_ip: [10, 0, 0, 1].into(),
        dst_ip: [10, 0, 0, 2].into(),
        ports: Some(Ports { src: 40_000, dst: 443 }),
        proto: Some(6),
        forward: Leg { packets: Some(3), bytes: Some(180), tcp_flags: Some(0x1b) },
        reverse: None,
        is_sampled: false,
    };
    assert_eq!(records, [expected; 2]);
    assert_eq!(counts.messages().collect::<Vec<_>>(), [(Protocol::NetflowV5, 1)]);
}

#[test]
fn the_rate_applies_whatever_the_mode() {
    for sampling in [100, 0x4000 | 100, 0x8000 | 100] {
        let record = decode(&[v5(1, sampling)]).0[0];
        assert_eq!((record.forward.packets, record.forward.bytes), (Some(300), Some(18_000)));
        assert!(record.is_sampled);
    }
    assert!(!decode(&[v5(1, 0x4001)]).0[0].is_sampled);
}

#[test]
fn records_before_a_cut_are_kept() {
    let (mut collector, mut records) = (Collector::default(), Vec::new());
    let error = collector.decode(EXPORTER, None, &v5(3, 0)[..130], &mut records).unwrap_err();
    assert_eq!(error.to_string(), "NetFlow v5 message from 192.0.2.1, byte 120: cut short");
    assert_eq!(records.len(), 2);
    assert_eq!(
        notes(collector.counts()),
        [(format!("1 malformed message (first: {error})"), true)]
    );
}
