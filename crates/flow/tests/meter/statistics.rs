//! Statistics of a flow small enough to work out by hand.

use flowsift_flow::{MeterSettings, SECOND, Summary};

use crate::frames::*;

#[test]
fn match_the_arithmetic() {
    let out = |time, size: usize| at(time, udp(CLIENT, SERVER, &vec![0; size - 28]));
    let sent =
        [out(0.0, 100), at(0.5, udp(SERVER, CLIENT, &[0; 472])), out(2.0, 200), out(10.0, 300)];
    let settings = MeterSettings { first_packets: 3, per_second: true, ..MeterSettings::default() };
    let statistics = meter_with(&sent, settings, 2).flows.remove(0).statistics.unwrap();
    let range = |summary: Summary| {
        [summary.min(), summary.max()].map(|nanos| nanos.unwrap() as f64 / SECOND as f64)
    };

    let [client, server] = &statistics.sides;
    assert_eq!((client.sizes.mean(), client.sizes.std()), (Some(200.0), Some(100.0)));
    assert_eq!(
        (server.sizes.mean(), server.sizes.std(), server.gaps.mean()),
        (Some(500.0), None, None)
    );
    assert_eq!(statistics.sizes().mean(), Some(275.0));
    assert_eq!(
        [client.gaps, statistics.gaps, statistics.active, statistics.idle].map(range),
        [[2.0, 8.0], [0.5, 8.0], [0.0, 2.0], [8.0, 8.0]]
    );
    let early =
        statistics.early_packets.iter().map(|packet| (packet.signed_size, packet.gap_micros));
    assert!(early.eq([(100, 0), (-500, 500_000), (200, 1_500_000)]));
    let seconds =
        statistics.seconds.iter().map(|counts| (counts.second, counts.packets, counts.bytes));
    assert!(seconds.eq([(0, [1, 1], [100, 500]), (2, [1, 0], [200, 0]), (10, [1, 0], [300, 0])]));
}
