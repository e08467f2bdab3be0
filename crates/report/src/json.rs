//! One JSON object a line, for scripts.

use std::io::{self, Write};
use std::net::IpAddr;

use flowsift_detect::{Incident, Reason};
use serde::Serialize;

use crate::{id, rounded, timestamp, write_line};

#[derive(Serialize)]
struct Line<'a> {
    id: String,
    rank: usize,
    kind: &'a str,
    severity: &'a str,
    score: f64,
    src_ip: Option<IpAddr>,
    dst_ip: Option<IpAddr>,
    dst_port: Option<u16>,
    proto: Option<u8>,
    start: String,
    end: String,
    flows: u64,
    summary: &'a str,
    reasons: Vec<ReasonObject<'a>>,
    filter: &'a str,
    outcome: &'a str,
    server_name: Option<&'a str>,
}

#[derive(Serialize)]
struct ReasonObject<'a> {
    feature: &'a str,
    value: f64,
    usual: [f64; 2],
    contribution: f64,
    text: &'a str,
}

pub fn write<'a>(
    out: &mut impl Write,
    incidents: impl IntoIterator<Item = &'a Incident>,
) -> io::Result<()> {
    incidents.into_iter().try_for_each(|incident| write_line(out, &line(incident)))
}

fn line(incident: &Incident) -> Line<'_> {
    Line {
        id: id(incident),
        rank: incident.rank,
        kind: incident.kind.as_str(),
        severity: incident.severity.as_str(),
        score: rounded(incident.score),
        src_ip: incident.src_ip,
        dst_ip: incident.dst_ip,
        dst_port: incident.dst_port,
        proto: incident.proto,
        start: format!("{:.6}", timestamp(incident.start)),
        end: format!("{:.6}", timestamp(incident.end)),
        flows: incident.flows,
        summary: &incident.summary,
        reasons: incident.reasons.iter().map(reason).collect(),
        filter: &incident.filter,
        outcome: &incident.outcome,
        server_name: incident.server_name.as_deref(),
    }
}

fn reason(reason: &Reason) -> ReasonObject<'_> {
    ReasonObject {
        feature: reason.feature,
        value: rounded(reason.value),
        usual: reason.usual.map(rounded),
        contribution: rounded(reason.contribution),
        text: &reason.text,
    }
}
