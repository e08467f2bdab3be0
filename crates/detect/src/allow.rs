//! Incidents that the user does not want to hear about.

use std::net::SocketAddr;

use flowsift_flow::{parse_network, parse_port};
use ipnet::IpNet;

use crate::endpoint::Address;
use crate::filter::Members;
use crate::finding::Finding;

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct AllowListError {
    /// From 1.
    pub line: usize,
    problem: String,
}

/// One rule a line. A rule hides an incident if each kind of term in it matches, and several
/// terms of one kind are alternatives. `docs/scan.md` has the syntax.
#[derive(Clone, Debug, Default)]
pub struct AllowList(Vec<Rule>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Rule {
    either_end: Vec<IpNet>,
    sources: Vec<IpNet>,
    destinations: Vec<IpNet>,
    /// A port, and a protocol if one was given.
    ports: Vec<(u16, Option<u8>)>,
    domains: Vec<String>,
}

impl AllowList {
    pub fn add(&mut self, text: &str) -> Result<(), AllowListError> {
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            let rule =
                Rule::parse(line).map_err(|problem| AllowListError { line: index + 1, problem })?;
            if rule != Rule::default() {
                self.0.push(rule);
            }
        }
        Ok(())
    }

    pub(crate) fn allows(&self, finding: &Finding) -> bool {
        self.0.iter().any(|rule| rule.matches(finding))
    }
}

impl Rule {
    fn parse(line: &str) -> Result<Self, String> {
        // A spreadsheet's `,#N/A` must not pass for a comment, which would widen the rule.
        let is_comment = |&(at, _): &(usize, &str)| !line[..at].ends_with([',', ';']);
        let line = line
            [..line.match_indices('#').find(is_comment).map_or(line.len(), |(at, _)| at)]
            .to_lowercase();
        let mut terms = line
            .split(|c: char| c.is_whitespace() || ",;|\"'".contains(c))
            .filter(|term| !term.is_empty())
            .peekable();
        let mut rule = Self::default();
        let mut end = "";
        while let Some(term) = terms.next() {
            let networks = match end {
                "from" => &mut rule.sources,
                "to" => &mut rule.destinations,
                _ => &mut rule.either_end,
            };
            if matches!(term, "from" | "to" | "port") && terms.peek().is_some() {
                end = term;
            } else if let Ok(network) = parse_network(term) {
                networks.push(network);
            } else if let Ok(socket) = term.parse::<SocketAddr>() {
                networks.push(socket.ip().into());
                rule.ports.push((socket.port(), None));
            } else if let Some(port) = parse_port(term) {
                rule.ports.push(port);
            } else if let Some(domain) = parse_domain(term).filter(|_| end != "from") {
                rule.domains.push(domain.into());
            } else if end == "from" {
                return Err(format!("'{term}' follows 'from', but is not an address or network"));
            } else {
                return Err(format!(
                    "'{term}' is not an address, network, port or domain name (a comment starts with #)"
                ));
            }
        }
        Ok(rule)
    }

    fn matches(&self, finding: &Finding) -> bool {
        let scope = &finding.scope;
        let covers = |networks: &[IpNet], hosts: &Members<Address>| match hosts {
            Members::Listed(_) => {
                hosts.all(|host| networks.iter().any(|network| network.contains(&host.ip())))
            }
            _ => networks.iter().any(|network| hosts.all(|host| network.contains(&host.ip()))),
        };
        let has_port = |port| {
            let is_allowed = |&(allowed, proto): &(u16, Option<u8>)| {
                allowed == port && (proto.is_none() || proto == scope.protos.sole())
            };
            self.ports.iter().any(is_allowed)
        };
        let is_under = |domain: &String| {
            let prefix =
                finding.server_name.as_deref().and_then(|name| name.strip_suffix(domain.as_str()));
            prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
        };
        (self.either_end.is_empty()
            || covers(&self.either_end, &scope.clients)
            || covers(&self.either_end, &scope.servers))
            && (self.sources.is_empty() || covers(&self.sources, &scope.clients))
            && (self.destinations.is_empty() || covers(&self.destinations, &scope.servers))
            && (self.ports.is_empty()
                || matches!(&scope.ports, Members::Listed(ports) if !ports.is_empty() && scope.ports.all(has_port)))
            && (self.domains.is_empty() || self.domains.iter().any(is_under))
    }
}

/// A domain stands for its subdomains too, with or without a wildcard.
fn parse_domain(term: &str) -> Option<&str> {
    let domain = term.trim_start_matches('*').trim_matches('.');
    let is_name = domain.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    // A mistyped address must not pass for a name.
    let (_, top) = domain.rsplit_once('.')?;
    (is_name && top.starts_with(|c: char| c.is_ascii_alphabetic())).then_some(domain)
}
