//! Packets that were only counted, and seconds that are worked out from lists and totals.

use flowsift_flow::{Batch, Counted, Decoder, EarlyPacket, Flow, Frame, LinkType, Meter};
use flowsift_flow::{MeterSettings, Nanos, SECOND, Sequencer, Volume};

use crate::frames::{CLIENT, SERVER, at, only_flow, udp};

#[test]
fn counted_packets_join_their_flow_keep_it_open_and_continue_it() {
    let settings = MeterSettings {
        per_second: true,
        idle_timeout: 5,
        active_timeout: 8,
        ..Default::default()
    };
    let (mut meter, mut decoder, mut batch) =
        (Meter::new(settings).unwrap(), Decoder::default(), Batch::default());
    let bytes = udp(CLIENT, SERVER, &[0; 72]);
    decoder
        .push(Frame { time: 0, link: LinkType::RAW, bytes: &bytes, wire_length: 100 }, &mut batch);
    let (key, mut sequencer) = (only_flow(&[at(0.0, bytes.clone())]).key(), Sequencer::default());
    let mut flows = Vec::new();
    for second in 1..=20 {
        decoder.advance_to(second * SECOND, &mut batch);
        if second <= 10 {
            let period = [second - 1, second].map(|it: Nanos| it * SECOND);
            // The server has the lower address.
            batch.add_counted(Counted { key, sender: 0, period, packets: 2, ip_bytes: 1056 });
        }
        flows.extend(sequencer.order(meter.process(&batch)));
        batch.clear();
        let open = meter.open_flows(|_| true);
        assert_eq!(open.len(), usize::from(second <= 15), "{second}");
    }

    let [first, second] = &flows[..] else { panic!("{flows:?}") };
    assert_eq!(
        (first.totals(), second.totals()),
        (Some(([1, 16], [100, 8448])), Some(([0, 4], [0, 2112])))
    );
    assert_eq!((first.end, first.inbound.payload_bytes.get()), (7_500_000_000, Some(8000)));
    assert_eq!(first.busy_seconds(2).unwrap(), [[3.0, 1156.0], [2.0, 1056.0]]);
    assert!(first.whole_statistics().is_none() && first.listed_packets().unwrap().len() == 1);
    assert_eq!((second.continued, second.src_ip), (Some(true), first.src_ip));
}

#[test]
fn seconds_are_worked_out_from_listed_packets_and_totals() {
    let flow = |packets: u64, payload: u64, listed: &[u32]| {
        let packet = |&gap_ms: &u32| EarlyPacket {
            signed_size: 128,
            gap_micros: gap_ms * 1000,
            payload_bytes: Some(100),
        };
        let volume = |packets: u64, payload: u64| Volume {
            packets: packets.into(),
            payload_bytes: payload.into(),
            ..Volume::default()
        };
        let flow = Flow {
            outbound: volume(packets, payload),
            inbound: volume(0, 0),
            data_packets: Some(listed.iter().map(packet).collect()),
            ..Flow::between(CLIENT.0.into(), SERVER.0.into(), 0, 4 * SECOND + 5)
        };
        flow.busy_seconds(60).unwrap()
    };
    // The packets without data go with those that had some.
    assert_eq!(flow(6, 300, &[0, 10, 3000]), [[4.0, 312.0], [2.0, 156.0]]);
    // Those that the list had no room for fill the rest of the flow.
    assert_eq!(flow(8, 800, &[0, 2000]), [[1.0, 128.0], [3.0, 384.0], [2.0, 256.0], [2.0, 256.0]]);
    assert_eq!(flow(10, 1000, &[]), [[2.0, 256.0]; 5]);
    assert_eq!(flow(2, 200, &[]), [[1.0, 128.0]; 2]);
}
