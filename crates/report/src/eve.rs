//! Suricata EVE alerts, which EveBox, Elastic and Wazuh take as they are.
//!
//! The schema forbids other keys, so all that is ours goes into `alert.metadata`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::IpAddr;

use flowsift_detect::{ExampleFlow, Incident, Kind, Severity};
use flowsift_flow::CommunityId;
use flowsift_flow::protocol::{ICMP, ICMPV6, SCTP, TCP, UDP, is_icmp};
use serde::Serialize;

use crate::{id, rounded, timestamp, write_line};

#[derive(Serialize)]
struct Event {
    timestamp: String,
    flow_id: u64,
    event_type: &'static str,
    src_ip: IpAddr,
    #[serde(skip_serializing_if = "Option::is_none")]
    src_port: Option<u16>,
    dest_ip: IpAddr,
    #[serde(skip_serializing_if = "Option::is_none")]
    dest_port: Option<u16>,
    proto: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    community_id: Option<String>,
    alert: Alert,
}

#[derive(Serialize)]
struct Alert {
    action: &'static str,
    gid: u32,
    signature_id: u32,
    rev: u32,
    signature: &'static str,
    category: &'static str,
    severity: u8,
    metadata: BTreeMap<&'static str, Vec<String>>,
}

/// Consoles group alerts by signature, so these never change: id, title, Suricata's class, and
/// the ATT&CK technique.
fn signature(kind: Kind) -> (u32, &'static str, &'static str, Option<&'static str>) {
    match kind {
        Kind::Scan => (1_900_001, "FLOWSIFT Scan", "Detection of a Network Scan", Some("T1046")),
        Kind::BruteForce => {
            (1_900_002, "FLOWSIFT Brute force", "Attempted User Privilege Gain", Some("T1110"))
        }
        Kind::Beacon => (
            1_900_003,
            "FLOWSIFT Beacon",
            "Malware Command and Control Activity Detected",
            Some("T1071"),
        ),
        Kind::Exfiltration => {
            (1_900_004, "FLOWSIFT Exfiltration", "Large Scale Information Leak", Some("T1048"))
        }
        Kind::Flood => (1_900_005, "FLOWSIFT Flood", "Attempted Denial of Service", Some("T1498")),
        Kind::Lateral => {
            (1_900_006, "FLOWSIFT Lateral movement", "Potentially Bad Traffic", Some("T1021"))
        }
        Kind::Anomaly => (1_900_007, "FLOWSIFT Anomaly", "Unknown Traffic", None),
        Kind::Learned => (1_900_008, "FLOWSIFT Class of a model", "Potentially Bad Traffic", None),
    }
}

pub fn write<'a>(
    out: &mut impl Write,
    incidents: impl IntoIterator<Item = &'a Incident>,
) -> io::Result<()> {
    incidents.into_iter().try_for_each(|incident| write_line(out, &event(incident)))
}

/// Consoles need exact addresses, so an incident with many is filed under one of its flows.
fn event(incident: &Incident) -> Event {
    let ExampleFlow { src_ip, dst_ip, proto, ports } = incident.example;
    let real_ports = ports.filter(|_| !is_icmp(proto));
    let (signature_id, signature, category, technique) = signature(incident.kind);
    let mut metadata = BTreeMap::from([
        ("incident_id", vec![id(incident.id)]),
        ("kind", vec![incident.kind_name().into()]),
        ("score", vec![rounded(incident.score).to_string()]),
        ("summary", vec![incident.summary.clone()]),
        ("outcome", vec![incident.outcome.clone()]),
        ("reasons", incident.reasons.iter().map(|reason| reason.text.clone()).collect()),
        ("flows", vec![incident.flows.to_string()]),
        ("end", vec![time(incident.end)]),
        ("filter", vec![incident.filter.clone()]),
        ("server_name", incident.server_name.iter().cloned().collect()),
        ("mitre_technique_id", technique.into_iter().map(String::from).collect()),
    ]);
    metadata.retain(|_, values| !values.is_empty());
    let severity = match incident.severity {
        Severity::High => 1,
        Severity::Medium => 2,
        Severity::Low => 3,
    };
    Event {
        timestamp: time(incident.start),
        flow_id: incident.id,
        event_type: "alert",
        src_ip,
        src_port: real_ports.map(|ports| ports.src),
        dest_ip: dst_ip,
        dest_port: real_ports.map(|ports| ports.dst),
        proto: protocol_name(proto),
        community_id: CommunityId::new(src_ip, dst_ip, proto, ports).map(|id| id.as_str().into()),
        alert: Alert {
            action: "allowed",
            gid: 1,
            signature_id,
            rev: 1,
            signature,
            category,
            severity,
            metadata,
        },
    }
}

fn time(nanos: i64) -> String {
    timestamp(nanos).strftime("%Y-%m-%dT%H:%M:%S%.6f+0000").to_string()
}

fn protocol_name(proto: u8) -> String {
    match proto {
        TCP => "TCP".into(),
        UDP => "UDP".into(),
        SCTP => "SCTP".into(),
        ICMP => "ICMP".into(),
        ICMPV6 => "IPv6-ICMP".into(),
        other => format!("{other:03}"),
    }
}
