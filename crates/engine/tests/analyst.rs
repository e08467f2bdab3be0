//! The analyst over days, on a clock that the test sets.

use flowsift_detect::{Policy, Severity};
use flowsift_engine::monitor::{Analyst, Brief, Event, Memory};
use flowsift_flow::{Flow, MeterSettings, Nanos, Ports, SECOND, State, Volume};

const START: Nanos = 1_772_442_000 * SECOND;
const HOUR: i64 = 3600;

/// A TCP connection from `10.0.0.client` that begins in this second, and is served if it has a size.
fn flow(second: i64, client: u8, server: [u8; 4], port: u16, size: u64) -> Flow {
    let volume = |size: u64| Volume {
        packets: (size / 1000 + 1).into(),
        bytes: (size + 60).into(),
        payload_bytes: size.into(),
    };
    let time = START + second * SECOND;
    Flow {
        ports: Some(Ports { src: 50_000, dst: port }),
        proto: Some(6),
        outbound: volume(size / 4),
        inbound: volume(size),
        state: Some(if size > 0 { State::Sf } else { State::Rej }),
        ..Flow::between([10, 0, 0, client].into(), server.into(), time, time + SECOND / 10)
    }
}

/// Sizes and times that have no pattern.
fn scatter(seed: i64, range: u64) -> u64 {
    let mixed = (seed as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 20) % range
}

/// A client's visits to the web in the five minutes from `second`.
fn browsing(second: i64, client: u8, visits: i64) -> impl Iterator<Item = Flow> {
    (0..visits).map(move |visit| {
        let draw = |salt: i64, range| {
            scatter(((second + visit * 7919) * 256 + i64::from(client)) * 4 + salt, range)
        };
        flow(
            second + draw(0, 300) as i64,
            client,
            [198, 51, draw(1, 2) as u8, draw(2, 250) as u8],
            443,
            1000 << draw(3, 8),
        )
    })
}

/// Twenty hosts, and whatever `extra` adds to each five minutes. Gives the lines with their hours.
fn watch(hours: i64, extra: impl Fn(i64) -> Vec<Flow>) -> Vec<(i64, String)> {
    let (policy, mut lines) = (Policy::default(), Vec::new());
    let brief =
        Brief { history: 6 * HOUR * SECOND, ..Brief::new(None, &policy, MeterSettings::default()) };
    let mut analyst = Analyst::new(brief, Memory::default());
    for second in (0..hours * HOUR).step_by(300) {
        let mut flows: Vec<_> =
            (1..=20).flat_map(|client| browsing(second, client, 3)).chain(extra(second)).collect();
        flows.sort_by_key(|flow| flow.end);
        let (now, mut events) = (START + (second + 301) * SECOND, Vec::new());
        analyst.observe(&flows, now).unwrap();
        analyst.report_if_due(now, &|_| (), &[], &mut events).unwrap();
        lines.extend(events.into_iter().filter_map(|event| match event {
            Event::Incident { incident, telling }
                if telling.is_due
                    && telling.before.max(Some(incident.severity)) > Some(Severity::Low) =>
            {
                let news = match telling.before {
                    _ if telling.has_resumed => "resumed",
                    None | Some(Severity::Low) => "new",
                    _ => "update",
                };
                let shown = if incident.severity > Severity::Low { "" } else { " (low)" };
                Some((
                    second / HOUR,
                    format!("{news} {} {}{shown}", incident.kind_name(), incident.src_ip?),
                ))
            }
            Event::Withdrawn(it) if it.severity > Severity::Low => {
                Some((second / HOUR, format!("withdrawn {}", it.kind)))
            }
            _ => None,
        }));
    }
    lines
}

fn other_than_updates(lines: &[(i64, String)]) -> Vec<(i64, &str)> {
    let is_update = |line: &str| line.starts_with("update") && !line.ends_with("(low)");
    lines.iter().filter(|(_, line)| !is_update(line)).map(|(hour, line)| (*hour, &**line)).collect()
}

#[test]
fn slow_beacons_and_scans_show_over_hours_and_are_updated_ever_less_often() {
    let lines = watch(12, |second| {
        let call = (second % 600 == 0).then(|| flow(second, 3, [203, 0, 113, 9], 8443, 400));
        call.into_iter()
            .chain([flow(second, 4, [10, 0, 1, 1], 1 + (second / 300) as u16, 0)])
            .collect()
    });
    let mut news: Vec<_> = other_than_updates(&lines).into_iter().map(|(_, line)| line).collect();
    news.sort();
    assert_eq!(news, ["new beacon 10.0.0.3", "new scan 10.0.0.4"]);
    assert!((10..40).contains(&lines.len()), "{lines:?}");
}

#[test]
fn an_incident_lapses_with_the_history_and_is_new_if_it_comes_again() {
    let lines = watch(12, |second| {
        let ports = if [HOUR, 3 * HOUR, 11 * HOUR].contains(&second) { 1..200 } else { 0..0 };
        ports.map(|port| flow(second, 4, [10, 0, 1, 1], port, 0)).collect()
    });
    assert_eq!(
        other_than_updates(&lines),
        [(1, "new scan 10.0.0.4"), (3, "resumed scan 10.0.0.4"), (11, "new scan 10.0.0.4")]
    );
}

#[test]
fn a_scan_that_widens_is_still_one_incident() {
    let lines = watch(2, |second| {
        let hosts = match second {
            600 => 1..2,
            900 => 2..9,
            _ => 0..0,
        };
        let time = if second == 600 { 890 } else { second };
        hosts
            .flat_map(|host| (1..200).map(move |port| flow(time, 4, [10, 0, 1, host], port, 0)))
            .collect()
    });
    assert_eq!(lines, [(0, "new scan 10.0.0.4".into()), (0, "update scan 10.0.0.4".into())]);
}

#[test]
fn an_attack_does_not_become_a_habit_by_lasting() {
    let busy_from = |onset: i64| {
        watch(10, move |second| {
            browsing(second, 5, if second >= onset { 1500 } else { 0 }).collect()
        })
    };
    let mut lines = busy_from(HOUR);
    // An anomaly's times are those of its busiest five minutes, which move.
    lines.retain(|(_, line)| line != "resumed anomaly 10.0.0.5");
    assert_eq!(other_than_updates(&lines), [(1, "new anomaly 10.0.0.5")]);

    // A host that was always so is let off.
    assert!(busy_from(0).last().unwrap().1.ends_with("(low)"));
}

#[test]
fn what_is_usual_follows_the_network() {
    // Five hosts are as busy in the first hour as one will be later.
    let burst_at = |hour: i64| {
        let lines = watch(hour + 1, move |second| {
            let busy = if second < HOUR {
                1..6
            } else if second == hour * HOUR {
                9..10
            } else {
                0..0
            };
            busy.flat_map(|client| browsing(second, client, 1500)).collect()
        });
        lines.into_iter().filter(|(_, line)| line == "new anomaly 10.0.0.9").count()
    };
    assert_eq!([burst_at(3), burst_at(9)], [0, 1]);
}

#[test]
fn a_beacon_that_spreads_does_not_pass_for_a_shared_service() {
    let lines = watch(6, |second| {
        let infected = (1..=(second / HOUR).min(4) as u8)
            .flat_map(|client| (0..5).map(move |minute| (client, minute)));
        let named = |flow| Flow { server_name: Some("c2.example".into()), ..flow };
        infected
            .map(|(client, minute)| {
                named(flow(second + minute * 60, client, [203, 0, 113, 9], 443, 400))
            })
            .collect()
    });
    let news: Vec<_> =
        other_than_updates(&lines).into_iter().map(|(_, line)| line.to_owned()).collect();
    assert_eq!(news, [1, 2, 3, 4].map(|client| format!("new beacon 10.0.0.{client}")));
}
