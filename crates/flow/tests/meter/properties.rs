//! What must hold for any stream of frames.

use flowsift_flow::MeterSettings;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::frames::*;
use crate::layers::wrappings;
use crate::names::{answer, hello};

/// Valid frames of every kind, with a few bytes changed and perhaps cut short.
fn damaged_frame() -> impl Strategy<Value = Sent> {
    let mut valid: Vec<Sent> =
        wrappings().into_iter().map(|(_, link, bytes)| Sent { link, ..at(0.0, bytes) }).collect();
    valid.extend([
        answer(0.0, CLIENT, "a.example"),
        at(0.0, tcp(CLIENT, SERVER, ".", 1, &hello(b"b.example", 4))),
    ]);
    valid.extend([0, 43, 44, 51].map(|header| {
        at(0.0, ipv6(header, &[44, 0, 0, 1, 0, 0, 0, 0, 17, 0, 0, 9, 0, 0, 0, 0, 1, 2, 3, 4]))
    }));
    let other_link = prop::option::weighted(0.1, select(&[9, 104, 105, 127, 192, 239, 258][..]));
    let edits = prop::collection::vec(any::<(Index, u8)>(), 0..4);
    let time = prop_oneof![9 => 0.0..100.0, 1 => -1e10..1e10];
    (select(valid), other_link, edits, any::<Option<Index>>(), time).prop_map(
        |(mut sent, link, edits, cut, seconds)| {
            edits.into_iter().for_each(|(place, byte)| *place.get_mut(&mut sent.bytes) = byte);
            sent.bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(sent.bytes.len())));
            Sent { link: link.unwrap_or(sent.link), seconds, ..sent }
        },
    )
}

/// A few conversations that open, close, pause, and get new names.
fn traffic() -> impl Strategy<Value = Vec<Sent>> {
    let step = (
        select(&[0.0, 0.001, 0.7, 3.0, 6.0, -2.0, 30.0][..]),
        0..40u16,
        any::<bool>(),
        select(&["S", "S.", ".", ".", "F.", "R", "dns"][..]),
    );
    prop::collection::vec(step, 1..400).prop_map(|steps| {
        let mut now = 1000.0;
        let frame = |(gap, port, is_reply, flags): (f64, u16, bool, &str)| {
            now += gap;
            let client = (CLIENT.0, 40_000 + port);
            let (from, to) = if is_reply { (SERVER, client) } else { (client, SERVER) };
            if flags == "dns" {
                answer(now, client, &format!("n{port}.example"))
            } else {
                at(now, tcp(from, to, flags, 1, &[]))
            }
        };
        steps.into_iter().map(frame).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_frame_is_in_a_flow_or_counted(sent in prop::collection::vec(damaged_frame(), 1..100)) {
        let metered = meter_with(&sent, MeterSettings { per_second: true, ..MeterSettings::default() }, 16);
        let in_flows: u64 = metered.flows.iter().map(packets).map(|(sent, received)| sent + received).sum();
        let skipped: u64 = metered.counts.skipped().map(|(_, count)| count).sum();
        prop_assert_eq!(in_flows + skipped, sent.len() as u64);
    }

    #[test]
    fn batches_can_be_cut_anywhere(sent in traffic(), batch_size in 1..50usize, max_flows in select(&[16, 1000][..])) {
        let settings = MeterSettings { idle_timeout: 40, active_timeout: 100, max_flows, ..MeterSettings::default() };
        prop_assert_eq!(meter_with(&sent, settings, batch_size).flows, meter_with(&sent, settings, 1000).flows);
    }

    #[test]
    fn flows_come_in_order_of_their_end_within_the_idle_timeout(mut sent in traffic()) {
        sent.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        let mut latest = 0;
        for flow in meter_with(&sent, MeterSettings { idle_timeout: 40, ..MeterSettings::default() }, 30).flows {
            prop_assert!(latest - flow.end <= 42_000_000_000);
            latest = latest.max(flow.end);
        }
    }
}
