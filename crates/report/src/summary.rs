//! The verdict, what was read, and what limits the verdict, in sentences.

use flowsift_detect::Severity;
use flowsift_detect::words::{count, counted, duration, list, percent};
use flowsift_engine::{Limit, Scan};
use flowsift_flow::{Nanos, SECOND};
use flowsift_ingest::Intake;

use crate::timestamp;

pub fn verdict(scan: &Scan) -> String {
    let with = |severity| {
        scan.assessment.incidents.iter().filter(|incident| incident.severity == severity).count()
            as u64
    };
    let (high, medium) = (with(Severity::High), with(Severity::Medium));
    match (high, medium) {
        _ if scan.intake.packets.frames == 0 => {
            "Verdict: nothing to judge, as the input holds no packets.".into()
        }
        _ if scan.intake.flows == 0 => {
            "Verdict: nothing to judge, as the input holds no readable IP traffic.".into()
        }
        (0, 0) => "Verdict: nothing unusual.".into(),
        _ => {
            let parts =
                [(high, "high"), (medium, "medium")].into_iter().filter(|(number, _)| *number > 0);
            let parts = list(parts.map(|(number, name)| format!("{} {name}", count(number))), 0);
            format!("Verdict: {} ({parts}).", counted(high + medium, "incident"))
        }
    }
}

/// The lines that follow the incidents, where those of severity `shown` and up were listed.
pub fn closing(scan: &Scan, shown: Severity) -> Vec<String> {
    [left_out(scan, shown), intake(&scan.intake), limits(scan)].concat()
}

fn left_out(scan: &Scan, shown: Severity) -> Vec<String> {
    let hidden =
        scan.assessment.incidents.iter().filter(|incident| incident.severity < shown).count()
            as u64;
    let allowed = scan.assessment.allowed as u64;
    let lines = [
        (hidden > 0).then(|| {
            format!(
                "Not shown: {} of lower severity (--min-severity low lists all).",
                counted(hidden, "incident")
            )
        }),
        (allowed > 0)
            .then(|| format!("Hidden by the allow-list: {}.", counted(allowed, "incident"))),
    ];
    lines.into_iter().flatten().collect()
}

pub fn intake(intake: &Intake) -> Vec<String> {
    let (packets, flows) =
        (counted(intake.packets.frames, "packet"), counted(intake.flows, "flow"));
    let files = if intake.captures > 1 {
        format!(" from {}", counted(intake.captures as u64, "capture"))
    } else {
        String::new()
    };
    let period = intake
        .timeline
        .range
        .map(|(start, end)| format!(", {}", period(start, end)))
        .unwrap_or_default();
    let mut lines = vec![format!("Read {packets} in {flows}{files}{period}.")];
    let skipped: Vec<_> = intake
        .packets
        .skipped()
        .map(|(cause, number)| format!("{} {}", count(number), cause.describe()))
        .collect();
    if !skipped.is_empty() {
        lines.push(format!("Packets in no flow: {}.", skipped.join(", ")));
    }
    if intake.evicted > 0 {
        lines.push(format!(
            "The flow table was full, and ended {} early (--max-flows raises its limit).",
            counted(intake.evicted, "flow")
        ));
    }
    lines
}

fn limits(scan: &Scan) -> Vec<String> {
    let heading = scan.limits.first().map(|_| "What limits this verdict:".to_owned());
    heading
        .into_iter()
        .chain(scan.limits.iter().map(|&limit| format!("  - {}", describe(limit))))
        .collect()
}

fn describe(limit: Limit) -> String {
    match limit {
        Limit::TooShort { observed } => {
            format!(
                "{} of continuous traffic is too short to show slow beacons and scans",
                duration(observed as f64 / SECOND as f64)
            )
        }
        Limit::OneSided { share } => {
            format!(
                "the capture is one-sided: {} of the TCP conversations show only one direction",
                percent(share)
            )
        }
        Limit::ClockJumps { count } => {
            format!(
                "the clock jumps ({}), so timing across the jumps means nothing",
                counted(count, "time")
            )
        }
        Limit::FewHosts { clients } => {
            format!(
                "with {}, there is no telling what is usual here; only known kinds of attack can show",
                counted(clients, "local client")
            )
        }
        Limit::Incomplete => "part of the input is cut off or damaged".into(),
        Limit::Undecoded { packets } => {
            format!("{} could not be decoded", counted(packets, "packet"))
        }
        Limit::Forgotten { channels } => {
            format!(
                "to bound memory, the history of {} was dropped",
                counted(channels, "client-server pair")
            )
        }
    }
}

pub(crate) fn period(start: Nanos, end: Nanos) -> String {
    let [start, end] = [start, end].map(|nanos| timestamp(nanos).strftime("%F %T").to_string());
    match start.split_once(' ').and_then(|(date, _)| end.strip_prefix(date)) {
        _ if start == end => format!("{start} UTC"),
        Some(time) => format!("{start} to{time} UTC"),
        None => format!("{start} to {end} UTC"),
    }
}
