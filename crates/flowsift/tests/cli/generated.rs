//! Every generated case, at every loudness, alone and amid an office's traffic.
//!
//! `FLOWSIFT_SEEDS=100..110` runs other seeds, and `--nocapture` shows the tallies.

use std::ops::Range;

use flowsift_synth::{CASES, Generated, Loudness};
use serde_json::Value;

use crate::loggers;
use crate::program::{flows, incidents, is_shown};

fn seeds() -> Range<u64> {
    let range = std::env::var("FLOWSIFT_SEEDS").unwrap_or("0..1".into());
    let (first, end) = range.split_once("..").expect("FLOWSIFT_SEEDS is a range such as 100..110");
    first.parse().unwrap()..end.parse().unwrap()
}

fn is_about(incident: &Value, generated: &Generated) -> bool {
    [("src_ip", generated.src), ("dst_ip", generated.dst)]
        .iter()
        .all(|(key, address)| address.is_none_or(|address| incident[key] == address.to_string()))
}

/// Runs the cases that expect `kind`, and fails with all those that `holds` rejects.
fn check(kind: Option<&str>, holds: impl Fn(Loudness, &Generated, &[Value]) -> bool) {
    let mut failures = Vec::new();
    for loudness in Loudness::ALL {
        let (mut runs, mut shown) = (0, 0);
        for case in CASES.iter().filter(|case| case.expect == kind) {
            for (seed, background) in seeds().flat_map(|seed| [(seed, true), (seed, false)]) {
                if case.needs_background && !background {
                    continue;
                }
                let generated = case.generate(seed, loudness, background);
                let found = incidents(&generated.pcap, &[]);
                runs += 1;
                shown += usize::from(
                    found
                        .iter()
                        .any(|one| is_shown(one) && kind.is_none_or(|kind| one["kind"] == kind)),
                );
                if !holds(loudness, &generated, &found) {
                    let brief: Vec<_> = found
                        .iter()
                        .take(3)
                        .map(|one| format!("{} {} {}", one["score"], one["kind"], one["summary"]))
                        .collect();
                    failures.push(format!(
                        "{} {loudness:?} seed {seed} background {background}: {brief:?}",
                        case.name
                    ));
                }
            }
        }
        assert!(runs > 0);
        println!(
            "{} {loudness:?}: {shown} of {runs} at medium or high",
            kind.unwrap_or("harmless")
        );
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// The attack ranks first, and nothing else is shown. Only a faint one may be of low severity.
fn finds(kind: &str) {
    check(Some(kind), |loudness, generated, found| {
        let [first, others @ ..] = found else { return false };
        first["kind"] == kind
            && is_about(first, generated)
            && (is_shown(first) || loudness == Loudness::Faint)
            && !others.iter().any(is_shown)
    });
}

#[test]
fn scans() {
    finds("scan");
}

#[test]
fn brute_force() {
    finds("brute-force");
}

#[test]
fn beacons() {
    finds("beacon");
}

#[test]
fn exfiltration() {
    finds("exfiltration");
}

#[test]
fn floods() {
    finds("flood");
}

#[test]
fn lateral_movement() {
    finds("lateral");
}

#[test]
fn anomalies() {
    finds("anomaly");
}

#[test]
fn look_alikes_stay_quiet() {
    check(None, |_, _, found| !found.iter().any(is_shown));
}

/// Logs have no packet statistics and no names, so some cases cannot be told from them.
#[test]
fn most_cases_are_told_from_logs_too() {
    type Logger = fn(&[Value]) -> String;
    let loggers: [(&str, Logger); 4] = [
        ("Zeek", loggers::zeek),
        ("EVE", loggers::eve),
        ("nfdump", loggers::nfdump),
        ("VPC", loggers::vpc),
    ];
    let mut wrong: [[Vec<&str>; 2]; 4] = Default::default();
    let mut runs = [0; 2];
    for (case, seed) in CASES.iter().flat_map(|case| seeds().map(move |seed| (case, seed))) {
        let generated = case.generate(seed, Loudness::Moderate, true);
        let (metered, group) = (flows(&generated.pcap, &[]), usize::from(case.expect.is_none()));
        runs[group] += 1;
        for ((_, logger), wrong) in loggers.iter().zip(&mut wrong) {
            let found = incidents(logger(&metered).as_bytes(), &[]);
            let first = found.first().filter(|first| is_shown(first));
            let is_right = match case.expect {
                Some(kind) => {
                    first.is_some_and(|it| it["kind"] == kind && is_about(it, &generated))
                }
                None => first.is_none(),
            };
            wrong[group].extend((!is_right).then_some(case.name));
        }
    }
    for ((name, _), [missed, alarms]) in loggers.iter().zip(&wrong) {
        println!(
            "{name}: missed {} of {}, alarmed on {} of {}: {missed:?} {alarms:?}",
            missed.len(),
            runs[0],
            alarms.len(),
            runs[1]
        );
    }
    let are_few = |[missed, alarms]: &[Vec<&str>; 2]| {
        missed.len() * 5 <= runs[0] && alarms.len() * 5 <= runs[1]
    };
    assert!(wrong.iter().all(are_few));
}
