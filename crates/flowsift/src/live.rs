//! Values that the arguments of `watch` and `sdn` have in common.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use flowsift_detect::Severity;
use flowsift_report::live::{Format, Style};

use crate::arguments::Level;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum EventFormat {
    Text,
    #[value(alias = "jsonl")]
    Json,
    Eve,
}

impl EventFormat {
    pub fn style(self, shown: Option<Level>, lists_flows: bool) -> Style {
        let (format, usual) = match self {
            Self::Text => (Format::Text, Severity::Medium),
            Self::Json => (Format::Json, Severity::Low),
            Self::Eve => (Format::Eve, Severity::Low),
        };
        Style { format, shown: shown.map_or(usual, Severity::from), lists_flows }
    }
}

/// An address, a port, or both. A port alone is on loopback.
pub fn address(text: &str, usual_port: u16) -> Result<SocketAddr> {
    let text = text.trim();
    let on_loopback =
        text.trim_start_matches(':').parse().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    let on_usual_port =
        text.trim_matches(['[', ']']).parse::<IpAddr>().map(|ip| (ip, usual_port).into());
    (on_usual_port.ok().or(on_loopback.ok()).or_else(|| text.to_socket_addrs().ok()?.next()))
        .ok_or_else(|| anyhow!("write it as {usual_port}, 192.0.2.1 or 192.0.2.1:{usual_port}"))
}
