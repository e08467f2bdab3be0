//! Packet time drives the meter, however badly it behaves.

use flowsift_flow::{MeterSettings, SECOND};

use crate::frames::*;

const YEAR: f64 = 365.0 * 86_400.0;

fn datagrams(times: &[f64]) -> Vec<Sent> {
    times.iter().map(|&time| at(time, udp(CLIENT, SERVER, b""))).collect()
}

#[test]
fn a_small_step_back_keeps_the_flow_and_makes_no_negative_gap() {
    let flow = only_flow(&datagrams(&[10.0, 8.0, 11.0]));
    assert_eq!((flow.start, flow.end), (8 * SECOND, 11 * SECOND));
    let gaps = flow.statistics.unwrap().gaps;
    assert_eq!((gaps.min(), gaps.max()), (Some(0), Some(SECOND as u64)));
}

#[test]
fn a_jump_either_way_ends_the_flow() {
    let flows = meter(&datagrams(&[
        0.0,
        1.0,
        50.0 * YEAR,
        50.0 * YEAR + 1.0,
        20.0 * YEAR,
        20.0 * YEAR + 1.0,
    ]));
    assert_eq!(flows.iter().map(|flow| flow.end - flow.start).collect::<Vec<_>>(), [SECOND; 3]);
}

#[test]
fn flows_still_time_out_after_a_jump_back() {
    let to_port = |time, port| at(time, udp(CLIENT, (SERVER.0, port), b""));
    let sent = [to_port(50.0 * YEAR, 1), to_port(0.0, 2), to_port(200.0, 3)];
    assert_eq!(meter_with(&sent, MeterSettings::default(), 10).before_flush, 2);
}

#[test]
fn timeouts_longer_than_the_timer_wheel_hold() {
    let settings =
        MeterSettings { idle_timeout: 3000, active_timeout: 9000, ..MeterSettings::default() };
    let flows = meter_with(&datagrams(&[0.0, 2999.0, 6000.0]), settings, 1).flows;
    assert_eq!(flows.iter().map(packets).collect::<Vec<_>>(), [(2, 0), (1, 0)]);
}

#[test]
fn a_long_flow_is_reported_as_it_goes() {
    let times: Vec<f64> = (0..100).map(|minute| f64::from(minute) * 60.0).collect();
    let metered = meter_with(&datagrams(&times), MeterSettings::default(), 10);
    assert_eq!((metered.before_flush, metered.flows.len()), (3, 4));
}

#[test]
fn flows_still_time_out_after_the_clock_stood_still_in_a_full_table() {
    let open_and_reset =
        |port| [">.", ">R"].map(|flags| at(0.0, tcp((CLIENT.0, port), SERVER, flags, 1, &[])));
    let mut sent: Vec<_> = (2000..42_000).flat_map(open_and_reset).collect();
    sent.extend(datagrams(&[10.0]));
    let metered =
        meter_with(&sent, MeterSettings { max_flows: 16, ..MeterSettings::default() }, 5000);
    assert_eq!((metered.before_flush, metered.flows.len()), (40_000, 40_001));
}
