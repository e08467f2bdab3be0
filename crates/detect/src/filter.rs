//! Which packets an incident is about, and the Wireshark filter that selects them.

use std::fmt::Display;

use flowsift_flow::protocol::{ICMP, ICMPV6, SCTP, TCP, UDP, UNKNOWN, has_ports};
use serde::{Deserialize, Serialize};

use crate::endpoint::{Address, Triple};
use crate::span::Span;

const MOST_LISTED: usize = 32;

/// A few values, or the range that holds many.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Members<T> {
    /// In order, without repeats.
    Listed(Vec<T>),
    Between(T, T),
    Any,
}

impl<T: Copy + Ord> Members<T> {
    pub fn one(value: T) -> Self {
        Self::Listed(vec![value])
    }

    pub fn one_or_any(value: Option<T>) -> Self {
        value.map_or(Self::Any, Self::one)
    }

    pub fn sole(&self) -> Option<T> {
        match self {
            Self::Listed(values) if values.len() == 1 => Some(values[0]),
            _ => None,
        }
    }

    /// Whether all the members pass a test that holds for a range if it holds at both ends.
    pub fn all(&self, test: impl Fn(T) -> bool) -> bool {
        match self {
            Self::Listed(values) => values.iter().all(|&value| test(value)),
            Self::Between(first, last) => test(*first) && test(*last),
            Self::Any => false,
        }
    }

    pub fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Listed(some), Self::Listed(others)) => {
                some.iter().chain(others).copied().collect()
            }
            _ => match self.bounds().zip(other.bounds()) {
                Some(((a, b), (c, d))) => Self::Between(a.min(c), b.max(d)),
                None => Self::Any,
            },
        }
    }

    pub fn bounds(&self) -> Option<(T, T)> {
        match self {
            Self::Listed(values) => values.first().copied().zip(values.last().copied()),
            Self::Between(first, last) => Some((*first, *last)),
            Self::Any => None,
        }
    }
}

impl<T: Copy + Ord> FromIterator<T> for Members<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut values: Vec<T> = values.into_iter().collect();
        values.sort_unstable();
        values.dedup();
        match values[..] {
            [first, .., last] if values.len() > MOST_LISTED => Self::Between(first, last),
            _ => Self::Listed(values),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    pub clients: Members<Address>,
    pub servers: Members<Address>,
    pub protos: Members<u8>,
    /// The servers' ports; empty where no protocol has any.
    pub ports: Members<u16>,
    pub span: Span,
}

impl Scope {
    pub fn new<'a>(triples: impl Iterator<Item = &'a Triple> + Clone, span: Span) -> Self {
        let services = triples.clone().map(|triple| triple.service);
        Self {
            clients: triples.clone().map(|triple| triple.client).collect(),
            servers: triples.map(|triple| triple.server).collect(),
            protos: services.clone().map(|service| service.proto).collect(),
            ports: services
                .filter(|service| service.has_port())
                .map(|service| service.port)
                .collect(),
            span,
        }
    }

    pub fn join(&self, other: &Self) -> Self {
        let ports = match (&self.ports, &other.ports) {
            (Members::Listed(none), ports) | (ports, Members::Listed(none)) if none.is_empty() => {
                ports.clone()
            }
            (some, others) => some.join(others),
        };
        Self {
            clients: self.clients.join(&other.clients),
            servers: self.servers.join(&other.servers),
            protos: self.protos.join(&other.protos),
            ports,
            span: self.span.join(other.span),
        }
    }

    pub fn filter(&self) -> String {
        let is_ipv6 = [&self.clients, &self.servers]
            .iter()
            .any(|hosts| hosts.all(|host| host.ip().is_ipv6()));
        let ip = if is_ipv6 { "ipv6" } else { "ip" };
        let one_way = |client_end: &str, server_end: &str| {
            let terms = [
                matching(&format!("{ip}.{client_end}"), &self.clients),
                matching(&format!("{ip}.{server_end}"), &self.servers),
                self.services(ip, &format!("{server_end}port")),
            ];
            terms.into_iter().flatten().collect::<Vec<_>>().join(" && ")
        };
        let packets = match (self.clients.sole(), self.servers.sole(), &self.ports) {
            // The short form is as exact here, and much easier to read.
            (Some(client), Some(server), ports)
                if client != server && !matches!(ports, Members::Between(..)) =>
            {
                let service = self.services(ip, "port").map(|service| format!(" && {service}"));
                format!(
                    "{ip}.addr == {client} && {ip}.addr == {server}{}",
                    service.unwrap_or_default()
                )
            }
            _ => format!("(({}) || ({}))", one_way("src", "dst"), one_way("dst", "src")),
        };
        let (first, last) =
            (self.span.start.div_euclid(1_000_000), self.span.end.div_euclid(1_000_000) + 1);
        let epoch = |millis: i64| format!("{}.{:03}", millis / 1000, millis % 1000);
        format!(
            "{packets} && frame.time_epoch >= {} && frame.time_epoch <= {}",
            epoch(first),
            epoch(last)
        )
    }

    fn services(&self, ip: &str, port_field: &str) -> Option<String> {
        let Members::Listed(protos) = &self.protos else { return None };
        let terms: Vec<String> = (protos.iter())
            .map(|&proto| {
                let name = match proto {
                    TCP => "tcp",
                    UDP => "udp",
                    SCTP => "sctp",
                    ICMP => "icmp",
                    ICMPV6 => "icmpv6",
                    UNKNOWN => ip,
                    other => {
                        return format!(
                            "{ip}.{} == {other}",
                            if ip == "ip" { "proto" } else { "nxt" }
                        );
                    }
                };
                matching(&format!("{name}.{port_field}"), &self.ports)
                    .filter(|_| has_ports(proto))
                    .unwrap_or(name.into())
            })
            .collect();
        Some(if terms.len() == 1 { terms.concat() } else { format!("({})", terms.join(" || ")) })
    }
}

fn matching<T: Copy + Ord + Display>(field: &str, members: &Members<T>) -> Option<String> {
    match members {
        Members::Listed(values) => match &values[..] {
            [] => None,
            [value] => Some(format!("{field} == {value}")),
            _ => Some(format!(
                "{field} in {{{}}}",
                values.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
            )),
        },
        Members::Between(first, last) => Some(format!("{field} in {{{first} .. {last}}}")),
        Members::Any => None,
    }
}
