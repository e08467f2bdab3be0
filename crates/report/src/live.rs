//! What a monitor finds, one line at a time.

use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};

use flowsift_detect::words::percent;
use flowsift_detect::{Incident, Severity};
use flowsift_engine::monitor::{Event, Naming};
use flowsift_flow::protocol::has_ports;
use flowsift_flow::{Flow, Nanos};
use serde::Serialize;

use crate::json::{self, time};
use crate::{eve, printable, rounded, timestamp, write_line};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Applications as they become clear, and incidents.
    Text,
    /// Those, and each flow as it ends.
    Json,
    /// Incidents alone.
    Eve,
}

pub struct Lines<W> {
    pub out: W,
    pub format: Format,
    /// The lowest severity to write.
    pub shown: Severity,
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
                Self { src_ip, src_port: None, dst_ip, dst_port: None, proto: None }
            }
        }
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
        match (event, self.format) {
            (Event::Named(flow, Some(naming)), _) => {
                let (ends, sure) = (Ends::of(event), percent(naming.confidence.into()));
                let text = format!("{}, {sure} sure: {}", naming.application, ends.text());
                self.line("application", now, &text, FlowFields::new(flow, ends, Some(*naming)))
            }
            (Event::Ended(flow, naming), Format::Json) => {
                self.line("flow", now, "", FlowFields::new(flow, Ends::of(event), *naming))
            }
            (Event::Incident { incident, is_news: true }, _) if incident.severity >= self.shown => {
                let Incident { severity, summary, outcome, .. } = &**incident;
                let (severity, kind) = (severity.as_str(), incident.kind_name());
                match self.format {
                    Format::Eve => eve::write(&mut self.out, [&**incident]),
                    _ => self.line(
                        "incident",
                        now,
                        &format!("{severity} {kind}: {summary}; {outcome}"),
                        json::line(incident),
                    ),
                }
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
        match self.format {
            Format::Text => {
                writeln!(self.out, "{:.0} {event:<11} {}", timestamp(now), printable(text))
            }
            Format::Json => write_line(&mut self.out, &Tagged { event, time: time(now), fields }),
            Format::Eve => Ok(()),
        }
    }
}
