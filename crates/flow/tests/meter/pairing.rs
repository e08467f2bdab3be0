//! One-way records, as exporters send them.

use flowsift_flow::protocol::tcp_flags::{ACK, FIN, RST, SYN};
use flowsift_flow::{Flow, Leg, MeterSettings, Pairer, Ports, Record, Source, State};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::frames::{End, client_of, packets};

const CLIENT: End = ([10, 0, 0, 9], 50_000);
const WEB: End = ([10, 0, 0, 1], 443);
const PEER: End = ([10, 0, 0, 2], 40_000);
const WHOLE: u8 = SYN | ACK | FIN;

fn record(proto: u8, from: End, to: End, [start, end]: [f64; 2], flags: u8) -> Record {
    Record {
        start: (start * 1e9) as i64,
        end: (end * 1e9) as i64,
        src_ip: from.0.into(),
        dst_ip: to.0.into(),
        ports: Some(Ports { src: from.1, dst: to.1 }),
        proto: Some(proto),
        forward: Leg { packets: Some(1), bytes: Some(100), tcp_flags: Some(flags) },
        reverse: None,
        is_sampled: false,
    }
}

fn pair_with(records: &[Record], settings: MeterSettings) -> (Vec<Flow>, u64) {
    let (mut pairer, mut flows) = (Pairer::new(settings).unwrap(), Vec::new());
    records.iter().for_each(|record| pairer.push(record, Source::default(), &mut flows));
    pairer.flush(&mut flows);
    (flows, pairer.evicted())
}

fn pair(records: &[Record]) -> Vec<Flow> {
    pair_with(records, MeterSettings::default()).0
}

fn outline(flows: &[Flow]) -> Vec<(End, (u64, u64), Option<State>)> {
    flows.iter().map(|flow| (client_of(flow), packets(flow), flow.state)).collect()
}

#[test]
fn the_client_is_found_whichever_record_comes_first() {
    let cases = [
        (WEB, WHOLE, WHOLE, Some(State::Sf)),
        (PEER, SYN, RST | ACK, Some(State::Rej)),
        (PEER, SYN | RST, SYN | ACK, Some(State::Rsto)),
        (PEER, WHOLE, WHOLE, Some(State::Sf)),
        (WEB, 0, 0, None),
    ];
    for (server, asked, answered, state) in cases {
        let out = record(6, CLIENT, server, [1.0, 2.0], asked);
        let back = record(6, server, CLIENT, [1.0, 2.0], answered);
        for records in [[out, back], [back, out]] {
            assert_eq!(outline(&pair(&records)), [(CLIENT, (1, 1), state)]);
        }
    }
    let low_client = ([10, 0, 0, 9], 53);
    let scan = [record(6, low_client, PEER, [0.0, 0.0], SYN)];
    assert_eq!(outline(&pair(&scan)), [(low_client, (1, 0), Some(State::S0))]);
}

#[test]
fn without_flags_a_refusal_shows_the_client_and_a_tie_shows_nothing() {
    let (prober, probed) = (([10, 0, 0, 9], 2000), ([10, 0, 0, 1], 20_000));
    let sized = |from, to, bytes| {
        let forward = Leg { packets: Some(1), bytes: Some(bytes), tcp_flags: None };
        Record { forward, ..record(6, from, to, [0.0, 59.0], 0) }
    };
    let refused = &pair(&[sized(probed, prober, 40), sized(prober, probed, 44)])[0];
    assert_eq!((client_of(refused), refused.saw_syn), (prober, None));
    assert_eq!(
        pair(&[sized(probed, prober, 40), sized(prober, probed, 40)])[0].saw_syn,
        Some(false)
    );
}

#[test]
fn parts_of_a_connection_join_and_a_new_connection_does_not() {
    let flows = pair(&[
        record(6, CLIENT, WEB, [0.0, 60.0], SYN | ACK),
        record(6, WEB, CLIENT, [0.1, 60.0], SYN | ACK),
        record(6, CLIENT, WEB, [61.0, 70.0], ACK | FIN),
        record(6, WEB, CLIENT, [61.0, 70.0], ACK | FIN),
        record(6, CLIENT, WEB, [70.1, 70.1], ACK),
        record(6, CLIENT, WEB, [73.0, 73.0], SYN),
    ]);
    let expected = [(CLIENT, (3, 2), Some(State::Sf)), (CLIENT, (1, 0), Some(State::S0))];
    assert_eq!(outline(&flows), expected);
}

#[test]
fn roles_survive_an_exporters_long_timeout() {
    let flows = pair(&[
        record(6, PEER, CLIENT, [0.0, 600.0], SYN | ACK),
        record(6, CLIENT, PEER, [0.1, 600.0], SYN | ACK),
        record(6, CLIENT, PEER, [601.0, 1200.0], ACK),
        record(6, PEER, CLIENT, [602.0, 1200.0], ACK),
    ]);
    let seen: Vec<_> = flows.iter().map(|flow| (client_of(flow), flow.continued)).collect();
    assert_eq!(seen, [(PEER, Some(false)), (PEER, Some(true))]);
}

#[test]
fn calls_from_one_udp_socket_stay_apart() {
    let call = |at: f64| {
        [record(17, CLIENT, WEB, [at, at], 0), record(17, WEB, CLIENT, [at + 0.1, at + 0.1], 0)]
    };
    let flows = pair(&[call(0.0), call(30.0), call(60.0)].concat());
    assert_eq!(outline(&flows), [(CLIENT, (1, 1), Some(State::Sf)); 3]);
}

#[test]
fn a_ping_finds_its_reply() {
    let (asker, target) = (CLIENT.0, WEB.0);
    let flows = pair(&[
        record(1, (target, 0), (asker, 0), [0.0, 1.0], 0),
        record(1, (asker, 8), (target, 0), [0.0, 1.0], 0),
    ]);
    assert_eq!(outline(&flows), [((asker, 8), (1, 1), Some(State::Oth))]);
}

#[test]
fn a_side_that_sampling_missed_is_missing_not_silent() {
    let sample = |at| Record { is_sampled: true, ..record(17, CLIENT, WEB, [at, at], 0) };
    let [flow] = &pair(&[sample(0.0), sample(50.0)])[..] else { panic!("not one flow") };
    let seen = (flow.outbound.packets.get(), flow.inbound.packets.get(), flow.state);
    assert_eq!(seen, (Some(2), None, None));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_count_is_lost_and_flows_come_in_order(
        steps in prop::collection::vec((0..40u8, 0..200u8, 0..12u16, any::<(bool, bool, u8)>()), 0..200),
        max_flows in 16..64u32,
    ) {
        let mut end = 1000.0;
        let records: Vec<_> = steps.iter().map(|&(pause, length, port, (is_tcp, is_reply, flags))| {
            end += f64::from(pause / 8).powi(3);
            let ends = [(CLIENT.0, 5000 + port), PEER];
            let (from, to) = (ends[usize::from(is_reply)], ends[usize::from(!is_reply)]);
            record(if is_tcp { 6 } else { 17 }, from, to, [end - f64::from(length), end], flags)
        }).collect();
        let (flows, _) = pair_with(&records, MeterSettings { max_flows, ..Default::default() });
        let total: u64 = flows.iter().map(packets).map(|(sent, received)| sent + received).sum();
        prop_assert_eq!(total, records.len() as u64);
        prop_assert!(flows.is_sorted_by_key(|flow| flow.end));
    }
}

#[test]
fn a_full_table_counts_the_records_that_it_gave_up_on() {
    let probes: Vec<_> =
        (0..100).map(|port| record(6, CLIENT, (WEB.0, port), [0.0, 0.0], SYN)).collect();
    let (flows, evicted) =
        pair_with(&probes, MeterSettings { max_flows: 16, ..Default::default() });
    assert_eq!((flows.len(), evicted), (100, 84));
}
