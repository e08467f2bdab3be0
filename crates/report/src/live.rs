//! What a monitor finds, one line at a time.

use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};

use flowsift_detect::words::{bytes, percent};
use flowsift_detect::{Incident, Severity};
use flowsift_engine::monitor::{Event, Naming, Outline};
use flowsift_flow::protocol::has_ports;
use flowsift_flow::{Flow, Nanos};
use serde::Serialize;

use crate::json::{self, time};
use crate::{eve, id, printable, rounded, timestamp, write_line};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    /// An alert for each incident, and another if it becomes more severe or resumes.
    Eve,
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub format: Format,
    /// The lowest severity to write.
    pub shown: Severity,
    /// Whether to write each flow as it ends.
    pub lists_flows: bool,
}

pub struct Lines<W> {
    pub out: W,
    pub style: Style,
}

/// What a line says of an incident.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    Incident,
    Update,
    Withdrawal,
}

impl News {
    pub const ALL: [Self; 3] = [Self::Incident, Self::Update, Self::Withdrawal];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Incident => "incident",
            Self::Update => "update",
            Self::Withdrawal => "withdrawal",
        }
    }
}

impl Style {
    /// `None` unless the event gets a line about an incident.
    pub fn news(self, event: &Event<'_>) -> Option<News> {
        let is_eve = self.format == Format::Eve;
        match event {
            Event::Incident { incident, telling } if telling.before < Some(self.shown) => {
                (incident.severity >= self.shown).then_some(News::Incident)
            }
            Event::Incident { incident, telling } => {
                let is_worse = telling.before < Some(incident.severity);
                (is_worse || telling.has_resumed || telling.is_due && !is_eve)
                    .then_some(News::Update)
            }
            Event::Withdrawn(it) => {
                (it.severity >= self.shown && !is_eve).then_some(News::Withdrawal)
            }
            Event::Named(..) | Event::Ended(..) => None,
        }
    }
}

#[derive(Serialize)]
struct IncidentFields<'a> {
    #[serde(flatten)]
    incident: json::Line<'a>,
    replaces: Vec<String>,
}

#[derive(Serialize)]
struct WithdrawalFields<'a> {
    id: String,
    kind: &'a str,
    src_ip: Option<IpAddr>,
    dst_ip: Option<IpAddr>,
    summary: &'a str,
}

#[derive(Serialize)]
struct Tagged<'a, T> {
    event: &'a str,
    time: String,
    #[serde(flatten)]
    fields: T,
}

/// Whom an event is about. An address or port is null where there are many.
#[derive(Serialize)]
pub struct Ends {
    src_ip: Option<IpAddr>,
    src_port: Option<u16>,
    dst_ip: Option<IpAddr>,
    dst_port: Option<u16>,
    proto: Option<u8>,
}

impl Ends {
    pub fn of(event: &Event<'_>) -> Self {
        match event {
            Event::Named(flow, _) | Event::Ended(flow, _) => Self {
                src_ip: Some(flow.src_ip),
                src_port: flow.ports.map(|ports| ports.src),
                dst_ip: Some(flow.dst_ip),
                dst_port: flow.ports.map(|ports| ports.dst),
                proto: flow.proto,
            },
            Event::Incident { incident, .. } => {
                let Incident { src_ip, dst_ip, .. } = **incident;
                Self::between(src_ip, dst_ip)
            }
            Event::Withdrawn(outline) => Self::between(outline.src_ip, outline.dst_ip),
        }
    }

    fn between(src_ip: Option<IpAddr>, dst_ip: Option<IpAddr>) -> Self {
        Self { src_ip, src_port: None, dst_ip, dst_port: None, proto: None }
    }

    pub fn text(&self) -> String {
        let end = |ip: Option<IpAddr>, port: Option<u16>| match (
            ip,
            port.filter(|_| self.proto.is_some_and(has_ports)),
        ) {
            (Some(ip), Some(port)) => SocketAddr::new(ip, port).to_string(),
            (Some(ip), None) => ip.to_string(),
            (None, _) => "any host".into(),
        };
        format!("{} to {}", end(self.src_ip, self.src_port), end(self.dst_ip, self.dst_port))
    }
}

#[derive(Serialize)]
struct FlowFields<'a> {
    start: String,
    end: String,
    #[serde(flatten)]
    ends: Ends,
    packets_out: Option<u64>,
    packets_in: Option<u64>,
    bytes_out: Option<u64>,
    bytes_in: Option<u64>,
    server_name: Option<&'a str>,
    application: Option<&'a str>,
    confidence: Option<f64>,
}

impl<'a> FlowFields<'a> {
    fn new(flow: &'a Flow, ends: Ends, naming: Option<Naming<'a>>) -> Self {
        Self {
            start: time(flow.start),
            end: time(flow.end),
            ends,
            packets_out: flow.outbound.packets.get(),
            packets_in: flow.inbound.packets.get(),
            bytes_out: flow.outbound.bytes.get(),
            bytes_in: flow.inbound.bytes.get(),
            server_name: flow.server_name.as_deref(),
            application: naming.map(|naming| naming.application),
            confidence: naming.map(|naming| rounded(naming.confidence.into())),
        }
    }
}

impl<W: Write> Lines<W> {
    pub fn event(&mut self, event: &Event<'_>, now: Nanos) -> io::Result<()> {
        match (event, self.style.news(event).map(News::as_str)) {
            (Event::Named(flow, Some(naming)), _) => {
                let ends = Ends::of(event);
                let text = format!("{}: {}", sure(naming), ends.text());
                self.line("application", now, &text, FlowFields::new(flow, ends, Some(*naming)))
            }
            (Event::Ended(flow, naming), _) if self.style.lists_flows => {
                let ends = Ends::of(event);
                let text =
                    (self.style.format == Format::Text).then(|| flow_text(flow, &ends, naming));
                self.line(
                    "flow",
                    now,
                    &text.unwrap_or_default(),
                    FlowFields::new(flow, ends, *naming),
                )
            }
            (Event::Incident { incident, .. }, Some(_)) if self.style.format == Format::Eve => {
                eve::write(&mut self.out, [&**incident])
            }
            (Event::Incident { incident, telling }, Some(news)) => {
                let replaces = telling.replaces.iter().copied().map(id).collect();
                let fields = IncidentFields { incident: json::line(incident), replaces };
                self.line(news, now, &incident_text(incident), fields)
            }
            (Event::Withdrawn(outline), Some(news)) => {
                let Outline { ref kind, src_ip, dst_ip, ref summary, .. } = **outline;
                let id = id(outline.id);
                let text = format!("{kind}: {summary} [{id}]");
                self.line(news, now, &text, WithdrawalFields { id, kind, src_ip, dst_ip, summary })
            }
            _ => Ok(()),
        }
    }

    /// As `text` for people, or as `fields` for scripts. EVE has no place for it.
    pub fn line(
        &mut self,
        event: &str,
        now: Nanos,
        text: &str,
        fields: impl Serialize,
    ) -> io::Result<()> {
        match self.style.format {
            Format::Text => {
                writeln!(self.out, "{:.0} {event:<11} {}", timestamp(now), printable(text))
            }
            Format::Json => write_line(&mut self.out, &Tagged { event, time: time(now), fields }),
            Format::Eve => Ok(()),
        }
    }
}

fn sure(naming: &Naming<'_>) -> String {
    format!("{}, {} sure", naming.application, percent(naming.confidence.into()))
}

fn flow_text(flow: &Flow, ends: &Ends, naming: &Option<Naming<'_>>) -> String {
    let size = [flow.outbound, flow.inbound]
        .iter()
        .filter_map(|side| side.any_bytes())
        .map(|it| it as f64)
        .sum();
    let application = naming.as_ref().map(|naming| format!(", {}", sure(naming)));
    format!("{}, {}{}", ends.text(), bytes(size), application.unwrap_or_default())
}

fn incident_text(incident: &Incident) -> String {
    let Incident { severity, summary, outcome, reasons, .. } = incident;
    let why = reasons.first().map(|reason| format!(". Why: {}", reason.text)).unwrap_or_default();
    let (severity, kind) = (severity.as_str(), incident.kind_name());
    format!("{severity} {kind}: {summary}; {outcome}{why} [{}]", id(incident.id))
}
