//! Groups suspect channels by class and host, and weighs each group against the false alarms that
//! so much traffic is bound to raise.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::acquaintances::Newness;
use super::{Alarms, Channel, Suspects};
use crate::endpoint::{Address, Triple};
use crate::filter::Scope;
use crate::finding::{Finding, clue, strength};
use crate::model::Judgement;
use crate::span::Span;
use crate::triage::ranking;
use crate::words::{count, counted, percent};
use crate::{Assessment, Incident, Kind, Reason, Severity};

/// With this many clients of one class on one server, the story is the server's.
const CROWD: usize = 10;
/// The weights at which an incident becomes medium, and high.
const AMOUNTS: [f64; 2] = [3.0, 100.0];
/// Of an alarm that is within the range of normal rows, and of one beyond it.
const NAMED_WEIGHTS: [f64; 2] = [0.5, 3.0];
const UNNAMED_WEIGHTS: [f64; 2] = [0.02, 0.5];
/// Alarms on a channel that is new count this many times.
const NEW_FACTOR: f64 = 3.0;
/// False alarms come in bursts, so a host may have this many times its share.
const SLACK: f64 = 3.0;
/// A channel with less than this share of the first one's weight is left out of an incident.
const LEAST_SHARE: f64 = 0.05;
/// The score of what is new, but like normal traffic.
const MERELY_NEW: f64 = 0.25;

/// What a model saw, beside its incidents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct News {
    /// Flows that it found suspicious.
    pub alarms: u64,
    /// Local hosts that were not in its training traffic.
    pub hosts: Vec<String>,
    /// Services that no host used in its training traffic.
    pub services: Vec<String>,
}

struct Member<'a, T> {
    triple: &'a Triple,
    channel: &'a Channel<T>,
    /// `None` for a channel that is merely new.
    alarms: Option<&'a Alarms<T>>,
}

impl<T> Member<'_, T> {
    fn span(&self) -> Span {
        self.alarms.map_or(self.channel.span, |alarms| alarms.span)
    }

    /// A few alarms among many flows of one channel are likely to be false.
    fn weight(&self, [within, beyond]: [f64; 2]) -> f64 {
        let Some(Alarms { flows, certain, .. }) = self.alarms else { return 0.0 };
        let purity = *flows as f64 / self.channel.flows as f64;
        let factor = if self.channel.newness.is_some() { NEW_FACTOR } else { 1.0 };
        ((flows - certain) as f64 * within * purity + *certain as f64 * beyond) * factor
    }

    fn is_part_of(&self, incident: &Incident) -> bool {
        let Triple { client, server, service } = self.triple;
        incident.src_ip.or(incident.dst_ip).is_some()
            && incident.src_ip.is_none_or(|ip| ip == client.ip())
            && incident.dst_ip.is_none_or(|ip| ip == server.ip())
            && incident.dst_port.is_none_or(|port| port == service.port)
            && self.span().is_near(Span { start: incident.start, end: incident.end }, 0)
    }
}

impl<T> Suspects<'_, T> {
    /// Adds the model's incidents to those that need no model. `explain` gives the reasons for flows
    /// that were kept.
    pub fn add_to<E>(
        &self,
        assessment: &mut Assessment,
        explain: impl FnOnce(&[&(Judgement, T)]) -> Result<Vec<Vec<Reason>>, E>,
    ) -> Result<News, E> {
        let groups = self.groups(&assessment.incidents);
        let strongest: Vec<_> =
            groups.iter().filter_map(|(_, members)| Some(&members[0].alarms?.strongest)).collect();
        let mut explanations = explain(&strongest)?.into_iter();
        for (class, members) in &groups {
            let reasons = members[0].alarms.and_then(|_| explanations.next()).unwrap_or_default();
            let finding = self.finding(*class, members, reasons);
            let is_local = |address: Address| self.policy.local.contains(address.ip());
            let is_inbound =
                !is_local(members[0].triple.client) && is_local(members[0].triple.server);
            match self.policy.allowed.allows(&finding) {
                true => assessment.allowed += 1,
                false => assessment.incidents.push(ranking::incident(finding, false, is_inbound)),
            }
        }
        ranking::rank(&mut assessment.incidents);
        assessment.seen.forgotten += self.forgotten;

        let new = |kind| {
            self.channels
                .iter()
                .filter(move |(_, it)| it.newness == Some(kind))
                .map(|(triple, _)| triple)
        };
        let hosts: BTreeSet<_> = new(Newness::Host).map(|triple| triple.client).collect();
        let services: BTreeSet<_> = new(Newness::Service).map(|triple| triple.service).collect();
        Ok(News {
            alarms: self.alarms,
            hosts: hosts.iter().map(ToString::to_string).collect(),
            services: services.iter().map(ToString::to_string).collect(),
        })
    }

    /// Each with its class, and its weightiest member first.
    fn groups(&self, known: &[Incident]) -> Vec<(u32, Vec<Member<'_, T>>)> {
        let stranger = self.model.classes.stranger_index();
        let mut explained = HashMap::<_, Vec<&Incident>>::default();
        for incident in known.iter().filter(|incident| incident.severity >= Severity::Medium) {
            explained.entry(incident.src_ip.or(incident.dst_ip)).or_default().push(incident);
        }
        let mut members = Vec::new();
        for (triple, channel) in &self.channels {
            let alarms = channel
                .by_class
                .iter()
                .map(Some)
                .chain(channel.by_class.is_empty().then_some(None));
            for member in alarms.map(|alarms| Member { triple, channel, alarms }) {
                let class = member.alarms.map_or(stranger, |alarms| alarms.strongest.0.class);
                let near =
                    [triple.client, triple.server].map(|host| explained.get(&Some(host.ip())));
                // That a scan is also unusual is no news.
                if class != stranger
                    || !near.into_iter().flatten().flatten().any(|it| member.is_part_of(it))
                {
                    members.push((class, member));
                }
            }
        }

        let mut crowds = HashMap::<_, BTreeSet<Address>>::default();
        for (class, Member { triple, .. }) in
            members.iter().filter(|(_, member)| member.alarms.is_some())
        {
            crowds.entry((*class, triple.server)).or_default().insert(triple.client);
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (class, member) in members {
            let Triple { client, server, .. } = *member.triple;
            let is_crowd =
                crowds.get(&(class, server)).is_some_and(|clients| clients.len() >= CROWD);
            groups
                .entry((class, is_crowd, if is_crowd { server } else { client }))
                .or_default()
                .push(member);
        }
        let mut groups: Vec<_> =
            groups.into_iter().map(|((class, ..), members)| (class, members)).collect();
        for (class, members) in &mut groups {
            let weight = |member: &Member<'_, T>| member.weight(self.weights(*class));
            members.sort_by(|one, other| weight(other).total_cmp(&weight(one)));
            // The incident is about the channels that bear it, and not the host's stray alarms.
            let least = weight(&members[0]) * LEAST_SHARE;
            members.retain(|member| weight(member) >= least);
        }
        groups
    }

    fn weights(&self, class: u32) -> [f64; 2] {
        if class == self.model.classes.stranger_index() { UNNAMED_WEIGHTS } else { NAMED_WEIGHTS }
    }

    fn finding(&self, class: u32, members: &[Member<'_, T>], mut reasons: Vec<Reason>) -> Finding {
        let (first, triples) = (&members[0], members.iter().map(|member| member.triple));
        let span = members.iter().map(Member::span).fold(first.span(), Span::join);
        let flows = members
            .iter()
            .map(|it| it.alarms.map_or(it.channel.flows, |alarms| alarms.flows))
            .sum();
        let name = self.model.classes.names.get(class as usize);
        let kind = if name.is_some() { Kind::Learned } else { Kind::Anomaly };
        let example = (*first.triple, first.channel.client_port);
        let mut finding = Finding::new(kind, Scope::new(triples.clone(), span), flows, example);
        finding.class = name.cloned();
        if finding.scope.servers.sole().is_some() {
            finding.server_name = first.channel.server_name.as_deref().map(String::from);
        }

        let clients: BTreeSet<_> = triples.clone().map(|triple| triple.client).collect();
        let who = finding
            .scope
            .clients
            .sole()
            .map_or(counted(clients.len() as u64, "host"), |it| it.to_string());
        let others: BTreeSet<_> = triples.map(|triple| (triple.server, triple.service)).collect();
        let others = (others.len() > 1)
            .then(|| format!(" and {}", counted(others.len() as u64 - 1, "other service")));
        let how = match (name, first.alarms) {
            (Some(name), _) => format!("that the model takes for {name}"),
            (None, Some(_)) => "unlike the training traffic".into(),
            (None, None) => "for the first time".into(),
        };
        let (flows, server, others) =
            (counted(flows, "flow"), finding.server(), others.unwrap_or_default());
        finding.summary = format!("{who} had {flows} {how}, to {server}{others}");

        let traffic: u64 = clients.iter().filter_map(|client| self.clients.get(client)).sum();
        let certain: u64 =
            members.iter().filter_map(|member| member.alarms).map(|alarms| alarms.certain).sum();
        finding.outcome = match first.alarms {
            None => "the flows are like those of the training traffic".into(),
            Some(_) => format!(
                "these are {} of its flows, and the model is sure of {}",
                percent(finding.flows as f64 / traffic.max(finding.flows) as f64),
                count(certain)
            ),
        };
        let weight: f64 = members.iter().map(|member| member.weight(self.weights(class))).sum();
        let evidence = strength(
            (weight - SLACK * self.false_weight(class) * traffic as f64).max(0.01),
            AMOUNTS,
        );
        let total: f64 = reasons.iter().map(|reason| reason.contribution).sum();
        let contribution = if total > 0.0 { total / 2.0 } else { 1.0 };
        let newness = first
            .channel
            .newness
            .map(|kind| clue("new", 1.0, [0.0; 2], kind.describe(first.triple)));
        let is_new = newness.is_some();
        reasons.extend(newness.map(|reason| Reason { contribution, ..reason }));
        if reasons.is_empty() {
            let text = "no one column stands out".into();
            reasons.push(Reason {
                contribution,
                ..clue("flows", finding.flows as f64, [0.0; 2], text)
            });
        }
        finding.rest_on(evidence.max(if is_new { MERELY_NEW } else { 0.0 }), reasons.into_iter());
        finding
    }

    /// What a normal flow adds to the weight, on average. Few false alarms are given a class.
    fn false_weight(&self, class: u32) -> f64 {
        let budget = self.model.budget().filter(|_| class == self.model.classes.stranger_index());
        let [within, beyond] = UNNAMED_WEIGHTS;
        budget.map_or(0.0, |budget| budget.promised * within + beyond / (budget.rows + 1) as f64)
    }
}
