//! One channel's part in an incident, and how much it weighs.

use super::acquaintances::Newness;
use super::{Alarms, Channel};
use crate::endpoint::Triple;
use crate::filter::Scope;
use crate::finding::Finding;
use crate::span::Span;
use crate::{Incident, Kind};

/// Of an alarm that is within the range of normal rows, and of one beyond it.
const NAMED_WEIGHTS: [f64; 2] = [0.5, 3.0];
pub const UNNAMED_WEIGHTS: [f64; 2] = [0.02, 0.5];
/// Alarms on a channel that is new count this many times.
const NEW_FACTOR: f64 = 3.0;
/// Of any flow on a service that no host has used, and the most flows that count so.
const NEW_SERVICE_WEIGHT: f64 = 0.75;
const MOST_NEW_FLOWS: u64 = 20;

pub struct Member<'a, T> {
    pub triple: &'a Triple,
    pub channel: &'a Channel<T>,
    /// `None` for a channel that is merely new.
    pub alarms: Option<&'a Alarms<T>>,
    pub weight: f64,
}

impl<'a, T> Member<'a, T> {
    /// `new_services` counts the channels of its client that are on a new service.
    pub fn new(
        (triple, channel): (&'a Triple, &'a Channel<T>),
        alarms: Option<&'a Alarms<T>>,
        is_named: bool,
        new_services: usize,
    ) -> Self {
        let [within, beyond] = if is_named { NAMED_WEIGHTS } else { UNNAMED_WEIGHTS };
        let (flows, certain) = alarms.map_or((0, 0), |alarms| (alarms.flows, alarms.certain));
        // A few alarms among many flows of one channel are likely to be false.
        let purity = flows as f64 / channel.flows as f64;
        let factor = if channel.newness.is_some() { NEW_FACTOR } else { 1.0 };
        let mut weight =
            ((flows - certain) as f64 * within * purity + certain as f64 * beyond) * factor;
        if channel.newness == Some(Newness::Service) && !is_named {
            // Peer-to-peer software and calls use new ports all the time.
            weight += channel.flows.min(MOST_NEW_FLOWS) as f64 * NEW_SERVICE_WEIGHT
                / new_services.max(1).pow(2) as f64;
        }
        Self { triple, channel, alarms, weight }
    }

    fn span(&self) -> Span {
        self.alarms.map_or(self.channel.span, |alarms| alarms.span)
    }

    pub fn is_part_of(&self, incident: &Incident) -> bool {
        let Triple { client, server, service } = self.triple;
        // A crowd's knocking does not account for a service that has begun to answer.
        let may_be_of_crowd =
            incident.dst_ip.is_some() && self.channel.newness != Some(Newness::Service);
        incident.src_ip.map_or(may_be_of_crowd, |ip| ip == client.ip())
            && incident.dst_ip.is_none_or(|ip| ip == server.ip())
            && incident.dst_port.is_none_or(|port| port == service.port)
            && self.span().is_near(Span { start: incident.start, end: incident.end }, 0)
    }
}

/// Where and when `members` were, of which there must be some.
pub fn outline<T>(kind: Kind, members: &[Member<'_, T>]) -> Finding {
    let first = &members[0];
    let span = members.iter().map(Member::span).fold(first.span(), Span::join);
    let flows =
        members.iter().map(|it| it.alarms.map_or(it.channel.flows, |alarms| alarms.flows)).sum();
    let scope = Scope::new(members.iter().map(|member| member.triple), span);
    let mut finding = Finding::new(kind, scope, flows, (*first.triple, first.channel.client_port));
    if finding.scope.servers.sole().is_some() {
        finding.server_name = first.channel.server_name.as_deref().map(String::from);
    }
    finding
}
