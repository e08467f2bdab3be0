//! The verdict, what was read, and what limits the verdict, in sentences.

use flowsift_detect::Severity;
use flowsift_detect::model::Budget;
use flowsift_detect::words::{count, counted, duration, list, percent, rate};
use flowsift_engine::{Limit, ModelFindings, Scan};
use flowsift_flow::{Nanos, SECOND};
use flowsift_ingest::{Gap, Intake, Unused};

use crate::{timestamp, usage};

pub fn verdict(scan: &Scan) -> String {
    let has_other_events = scan.intake.rows.unused().any(|(cause, _)| cause == Unused::OtherEvent);
    match scan.intake.flows {
        _ if amounts(&scan.intake).is_empty() => {
            "Verdict: nothing to judge, as the input holds no packets or rows.".into()
        }
        0 if has_other_events => "Verdict: nothing to judge, as the log has no flow events \
             (Suricata needs `flow` among its EVE types)."
            .into(),
        0 => "Verdict: nothing to judge, as the input holds no readable IP traffic.".into(),
        _ => verdict_on(scan.assessment.incidents.iter().map(|incident| incident.severity)),
    }
}

pub(crate) fn verdict_on(severities: impl Iterator<Item = Severity> + Clone) -> String {
    let with = |severity| severities.clone().filter(|other| *other == severity).count() as u64;
    match (with(Severity::High), with(Severity::Medium)) {
        (0, 0) => "Verdict: nothing unusual.".into(),
        (high, medium) => {
            let parts =
                [(high, "high"), (medium, "medium")].into_iter().filter(|(number, _)| *number > 0);
            let parts = list(parts.map(|(number, name)| format!("{} {name}", count(number))), 0);
            format!("Verdict: {} ({parts}).", counted(high + medium, "incident"))
        }
    }
}

/// The lines that follow the incidents, where those of severity `shown` and up were listed.
pub fn closing(scan: &Scan, shown: Severity) -> Vec<String> {
    let usage = scan.model.as_ref().and_then(|model| model.usage.as_ref()).map(usage::lines);
    [
        usage.unwrap_or_default(),
        left_out(scan, shown),
        intake(&scan.intake),
        news(scan),
        limits(scan),
    ]
    .concat()
}

pub(crate) fn too_mild(
    severities: impl Iterator<Item = Severity>,
    shown: Severity,
) -> Option<String> {
    let hidden = severities.filter(|severity| *severity < shown).count() as u64;
    (hidden > 0).then(|| {
        format!(
            "Not shown: {} of lower severity (--min-severity low lists all).",
            counted(hidden, "incident")
        )
    })
}

pub(crate) fn alarms(alarms: u64, total: u64, unit: &str, budget: Option<Budget>) -> String {
    let expected =
        budget.map(|budget| format!("; it is set for {} of normal ones", rate(budget.promised)));
    let share = rate(alarms as f64 / total.max(1) as f64);
    format!(
        "The model finds {} of {} suspicious ({share}{}).",
        count(alarms),
        counted(total, unit),
        expected.unwrap_or_default()
    )
}

fn news(scan: &Scan) -> Vec<String> {
    let Some(ModelFindings { news, budget, usage: None, .. }) = &scan.model else {
        return Vec::new();
    };
    let new = |names: &[String], noun: &str| {
        let shown = list(names.iter().take(8).cloned(), names.len() as u64);
        (!names.is_empty()).then(|| {
            format!("New since training: {} ({shown}).", counted(names.len() as u64, noun))
        })
    };
    let alarms = alarms(news.alarms, scan.intake.flows, "flow", *budget);
    [Some(alarms), new(&news.hosts, "local host"), new(&news.services, "service")]
        .into_iter()
        .flatten()
        .collect()
}

fn left_out(scan: &Scan, shown: Severity) -> Vec<String> {
    let allowed = scan.assessment.allowed as u64;
    let lines = [
        too_mild(scan.assessment.incidents.iter().map(|incident| incident.severity), shown),
        (allowed > 0)
            .then(|| format!("Hidden by the allow-list: {}.", counted(allowed, "incident"))),
    ];
    lines.into_iter().flatten().collect()
}

/// The packets, rows and records that were read, where there were any.
fn amounts(intake: &Intake) -> Vec<String> {
    let records =
        intake.exports.as_ref().map(|exports| (exports.decoded.records, "exported record"));
    let others = [(intake.packets.frames, "packet"), (intake.rows.rows, "row")]
        .into_iter()
        .filter(|(number, _)| *number > 0);
    others.chain(records).map(|(number, unit)| counted(number, unit)).collect()
}

pub fn intake(intake: &Intake) -> Vec<String> {
    let flows = counted(intake.flows, "flow");
    let read = match amounts(intake) {
        amounts if amounts.is_empty() => flows,
        amounts => format!("{} in {flows}", list(amounts.into_iter(), 0)),
    };
    let files =
        (intake.files > 1).then(|| format!(" from {}", counted(intake.files as u64, "file")));
    let period = intake.timeline.range.map(|(start, end)| format!(", {}", period(start, end)));
    let mut lines =
        vec![format!("Read {read}{}{}.", files.unwrap_or_default(), period.unwrap_or_default())];

    let mut tell = |heading: &str, causes: Vec<String>| {
        lines.extend((!causes.is_empty()).then(|| format!("{heading}: {}.", causes.join(", "))));
    };
    let phrase = |number: u64, cause: &str| format!("{} {cause}", count(number));
    tell(
        "Packets in no flow",
        intake.packets.skipped().map(|(cause, number)| phrase(number, cause.describe())).collect(),
    );
    tell(
        "Rows in no flow",
        intake.rows.unused().map(|(cause, number)| phrase(number, cause.describe())).collect(),
    );
    if let Some(exports) = &intake.exports {
        let packets = [
            (exports.partial_packets, "with an export cut short or in fragments"),
            (exports.other_packets, "without an export"),
        ];
        let others = packets
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, how)| format!("{} {how}", counted(number, "packet")));
        tell(
            "In the exports",
            exports.decoded.notes().map(|note| note.text).chain(others).collect(),
        );
    }
    if intake.repeated > 0 {
        lines.push(format!(
            "Left out {} that another kind of input had already given.",
            counted(intake.repeated, "flow")
        ));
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
                "the traffic is one-sided: {} of the TCP conversations show only one direction",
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
        Limit::Incomplete => "part of the input is cut off, damaged or unreadable".into(),
        Limit::Lacks(gap) => describe_gap(gap).into(),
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

fn describe_gap(gap: Gap) -> &'static str {
    match gap {
        Gap::Names => {
            "no server names (DNS or TLS logs give them), so web traffic is judged mildly"
        }
        Gap::Protocols => "no protocols, so they are guessed from the ports",
        Gap::Ports => "no ports, so port scans and password guessing may not show",
        Gap::States => "no TCP flags or states, so failed connections are told by their size",
        Gap::Sizes => {
            "no sizes for each direction, so floods, uploads, guessing and web sweeps may not show"
        }
        Gap::Seconds => "times are rounded to the minute, so quick beacons cannot show",
        Gap::Unsampled => {
            "the traffic is sampled, so only large scans, floods and uploads can show"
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
