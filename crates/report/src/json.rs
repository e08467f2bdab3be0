//! One JSON object a line, for scripts.

use std::io::{self, Write};
use std::net::IpAddr;

use flowsift_detect::model::{RowIdentity, RowIncident};
use flowsift_detect::{Incident, Reason};
use flowsift_flow::Nanos;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{id, rounded, timestamp, write_line};

#[derive(Serialize)]
pub(crate) struct Line<'a> {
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
struct RowLine<'a> {
    id: String,
    rank: usize,
    kind: &'a str,
    severity: &'a str,
    score: f64,
    row: u64,
    identifiers: Map<String, Value>,
    file: &'a str,
    line: u64,
    summary: &'a str,
    reasons: Vec<ReasonObject<'a>>,
}

#[derive(Serialize)]
struct ReasonObject<'a> {
    feature: &'a str,
    value: Value,
    usual: Value,
    contribution: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    effects: Option<Value>,
    text: &'a str,
}

pub fn write<'a>(
    out: &mut impl Write,
    incidents: impl IntoIterator<Item = &'a Incident>,
) -> io::Result<()> {
    incidents.into_iter().try_for_each(|incident| write_line(out, &line(incident)))
}

pub fn write_rows<'a>(
    out: &mut impl Write,
    incidents: impl IntoIterator<Item = &'a RowIncident>,
) -> io::Result<()> {
    incidents.into_iter().try_for_each(|incident| {
        let RowIncident { rank, ref kind, ref summary, .. } = *incident;
        let RowIdentity { row, input: ref file, line, ref identifiers, .. } = incident.identity;
        let identifiers =
            identifiers.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
        let (id, severity, score) =
            (id(incident.id), incident.severity.as_str(), rounded(incident.score));
        let reasons = incident.reasons.iter().map(reason).collect();
        write_line(
            out,
            &RowLine {
                id,
                rank,
                kind,
                severity,
                score,
                row,
                identifiers,
                file,
                line,
                summary,
                reasons,
            },
        )
    })
}

pub(crate) fn time(nanos: Nanos) -> String {
    format!("{:.6}", timestamp(nanos))
}

pub(crate) fn line(incident: &Incident) -> Line<'_> {
    Line {
        id: id(incident.id),
        rank: incident.rank,
        kind: incident.kind_name(),
        severity: incident.severity.as_str(),
        score: rounded(incident.score),
        src_ip: incident.src_ip,
        dst_ip: incident.dst_ip,
        dst_port: incident.dst_port,
        proto: incident.proto,
        start: time(incident.start),
        end: time(incident.end),
        flows: incident.flows,
        summary: &incident.summary,
        reasons: incident.reasons.iter().map(reason).collect(),
        filter: &incident.filter,
        outcome: &incident.outcome,
        server_name: incident.server_name.as_deref(),
    }
}

fn reason(reason: &Reason) -> ReasonObject<'_> {
    let (value, usual) = match &reason.category {
        Some(category) => (json!(category.value), json!(category.usual)),
        None => (json!(rounded(reason.value)), json!(reason.usual.map(rounded))),
    };
    ReasonObject {
        feature: &reason.feature,
        value,
        usual,
        contribution: rounded(reason.contribution),
        effects: reason.effects.map(|it| {
            json!({"direct": rounded(it.direct), "indirect": rounded(it.indirect), "total": rounded(it.total())})
        }),
        text: &reason.text,
    }
}
