//! The monitor on a clock that the test sets, with flows that a switch only counts.

use flowsift_detect::{Incident, Policy, Severity};
use flowsift_engine::monitor::{Event, Monitor};
use flowsift_flow::{Counted, FlowKey, MeterSettings, Nanos, Ports, SECOND};

const START: Nanos = 1_772_442_000 * SECOND;

/// Two minutes of one flow, with each side's packets a second and their size. Gives the incidents
/// that are worth showing, each with the second in which it was told.
fn incidents(proto: u8, port: u16, sides: [(u32, u64); 2]) -> Vec<(Nanos, Incident)> {
    let policy = Policy::default();
    let mut monitor = Monitor::new(None, &policy, MeterSettings::default(), 0.5).unwrap();
    let ends = [[10, 0, 0, 7], [198, 51, 100, 4]].map(Into::into);
    let (key, client) = FlowKey::between(ends, proto, Some(Ports { src: 50_000, dst: port }));
    let mut told = Vec::new();
    for second in 0..300 {
        let period = [second, second + 1].map(|it| START + it * SECOND);
        for ((packets, size), sender) in sides.into_iter().zip([client, 1 - client]) {
            if second < 120 && packets > 0 {
                let ip_bytes = size * u64::from(packets);
                monitor.count(Counted { key, sender, period, packets, ip_bytes });
            }
        }
        for event in monitor.advance_to(period[1]).unwrap() {
            if let Event::Incident { incident, .. } = event {
                told.extend((incident.severity > Severity::Low).then_some((second, *incident)));
            }
        }
    }
    told
}

#[test]
fn a_flood_or_an_upload_within_one_flow_is_told_while_it_runs() {
    let flood = incidents(17, 80, [(10_000, 1000), (0, 0)]);
    assert!(flood[0].0 < 20 && flood[0].1.kind_name() == "flood", "{:?}", flood[0]);
    let upload = incidents(6, 443, [(4000, 1500), (2000, 52)]);
    assert!(upload[0].0 < 100 && upload[0].1.kind_name() == "exfiltration", "{:?}", upload[0]);
    // Each byte once: 120 s of 4,000 payloads of 1,448 bytes.
    let last = &upload.last().unwrap().1;
    assert!(last.summary.contains("695 MB"), "{}", last.summary);
}

#[test]
fn a_download_and_a_call_are_no_incidents() {
    assert_eq!(incidents(6, 443, [(2000, 52), (4000, 1500)]), []);
    assert_eq!(incidents(17, 3478, [(300, 1100), (300, 1100)]), []);
}
