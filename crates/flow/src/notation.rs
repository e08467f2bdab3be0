//! Networks and ports, as people type them.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::protocol::{TCP, UDP};

#[derive(Debug, thiserror::Error)]
#[error("'{0}' is not an address or a network such as 192.0.2.0/24")]
pub struct NetworkError(String);

pub fn parse_network(text: &str) -> Result<IpNet, NetworkError> {
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| NetworkError(text.into()))
}

/// `443`, `:443`, `port:443`, `443/tcp` or `tcp/443`, in lower case.
pub fn parse_port(term: &str) -> Option<(u16, Option<u8>)> {
    let term = term.strip_prefix("port").unwrap_or(term).trim_start_matches([':', '=']);
    let (port, proto) = match term.split_once('/') {
        Some((port, "tcp") | ("tcp", port)) => (port, Some(TCP)),
        Some((port, "udp") | ("udp", port)) => (port, Some(UDP)),
        _ => (term, None),
    };
    Some((port.parse().ok()?, proto))
}
