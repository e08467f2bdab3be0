//! Scans: many ports of one host, one service on many hosts, or both.

use flowsift_flow::protocol::{FIRST_EPHEMERAL_PORT, TCP, is_icmp};
use serde::{Deserialize, Serialize};

use super::{SMALLEST_SWARM, Surroundings, episodes, swarm_size};
use crate::Kind;
use crate::contact::Outcome;
use crate::endpoint::{Address, Triple};
use crate::filter::Scope;
use crate::finding::{Finding, Subject, clue, ramp, strength};
use crate::population::Feature;
use crate::span::{HOUR, MINUTE, Span};
use crate::state::channel::Entry;
use crate::state::distinct::Distinct;
use crate::words::{count, counted, list, percent};

const PORTS: [f64; 2] = [12.0, 100.0];
const NEIGHBOURS: [f64; 2] = [16.0, 128.0];
const SCATTERED_HOSTS: [f64; 2] = [40.0, 300.0];
const BLOCK_TARGETS: [f64; 2] = [30.0, 300.0];
const FEWEST_PROBES: usize = 6;
const WEAKEST: f64 = 0.3;
const TRACEROUTE_PORTS: std::ops::Range<u16> = 33434..33690;
const MOST_ANSWERS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Many ports of one host.
    Ports,
    /// One service on neighbouring addresses.
    Neighbours,
    /// One service on addresses anywhere.
    Scattered,
    /// A few TCP ports on each of a few neighbouring addresses.
    Block,
}

impl Shape {
    fn amounts(self) -> [f64; 2] {
        match self {
            Self::Ports => PORTS,
            Self::Neighbours => NEIGHBOURS,
            Self::Scattered => SCATTERED_HOSTS,
            Self::Block => BLOCK_TARGETS,
        }
    }

    /// What the channels of one scan of this shape have in common.
    fn group(self, Triple { server, service, .. }: &Triple) -> (u8, u16, Option<Address>) {
        match self {
            Self::Ports => (service.proto, 0, Some(*server)),
            Self::Neighbours => (service.proto, service.port, Some(server.neighbourhood())),
            Self::Scattered => (service.proto, service.port, None),
            Self::Block => (service.proto, 0, Some(server.neighbourhood())),
        }
    }

    /// How much one probed channel counts, from 0 to 1.
    fn weight(self, (Triple { service, .. }, channel): Entry<'_>) -> f64 {
        let is_tcp = service.proto == TCP;
        let weight = match self {
            Self::Ports if is_tcp => {
                if service.port < FIRST_EPHEMERAL_PORT {
                    1.0
                } else {
                    0.5
                }
            }
            Self::Ports if TRACEROUTE_PORTS.contains(&service.port) => 0.0,
            // Calls try a few dozen high UDP ports to get through NAT.
            Self::Ports => {
                if service.port < 1024 {
                    1.0
                } else {
                    0.2
                }
            }
            // Leftovers of closed connections go to scattered hosts.
            Self::Scattered | Self::Block if channel.first_outcome == Outcome::Stray => 0.0,
            Self::Block if !is_tcp || service.port >= FIRST_EPHEMERAL_PORT => 0.0,
            Self::Scattered if channel.was_answered => 0.1,
            Self::Neighbours | Self::Block if channel.was_answered => 0.5,
            _ => 1.0,
        };
        // Monitoring and stubborn clients come back; scanners move on.
        if channel.probes > 6 { weight * 0.1 } else { weight }
    }
}

/// Enough of a scan to report it after its channels are forgotten.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scan {
    scope: Scope,
    strength: f64,
    flows: u64,
    targets: u64,
    hosts: Distinct<100_000>,
    services: Distinct<200_000>,
    answered: u64,
    /// The first few of those that answered.
    answers: Vec<Triple>,
    example: (Triple, u16),
    server_name: Option<String>,
}

/// The scans among one client's channels. Those close in time are one scan.
pub fn find(channels: &[Entry<'_>]) -> Vec<Scan> {
    if channels.iter().filter(|(_, channel)| channel.is_probed()).count() < FEWEST_PROBES {
        return Vec::new();
    }
    let mut parts = Vec::new();
    for shape in [Shape::Ports, Shape::Neighbours, Shape::Scattered, Shape::Block] {
        // A client that looked a host up, or named it, was not searching for it.
        let is_candidate =
            |(_, channel): &Entry<'_>| shape == Shape::Ports || channel.server_name.is_none();
        let mut candidates: Vec<Entry<'_>> =
            channels.iter().copied().filter(is_candidate).collect();
        if shape == Shape::Block {
            keep_widely_probed(&mut candidates);
        }
        candidates.sort_by_cached_key(|(triple, channel)| {
            (shape.group(triple), channel.span.start, **triple)
        });
        let groups = candidates.chunk_by(|one, other| shape.group(one.0) == shape.group(other.0));
        for group in groups.filter(|group| group.len() >= FEWEST_PROBES) {
            parts.extend(episodes(group, HOUR).filter_map(|episode| Part::new(shape, episode)));
        }
    }
    if parts.iter().any(|part| part.shape != Shape::Ports) {
        // A swarm has many peers on its protocol's default port, too.
        let swarm = swarm_size(channels);
        parts.retain(|part| {
            let is_peers = matches!(part.shape, Shape::Neighbours | Shape::Scattered)
                && part.members[0].0.service.port >= 1024;
            !(is_peers && swarm >= SMALLEST_SWARM.max(part.members.len() / 4))
        });
    }

    parts.sort_by_key(|part| part.span.start);
    let mut clusters: Vec<Part<'_>> = Vec::new();
    for part in parts {
        match clusters.last_mut().filter(|last| last.span.is_near(part.span, 2 * MINUTE)) {
            Some(last) => {
                last.span = last.span.join(part.span);
                last.strength = last.strength.max(part.strength);
                last.members.extend(part.members);
            }
            None => clusters.push(part),
        }
    }
    clusters.into_iter().filter_map(Part::into_scan).collect()
}

/// Keeps the channels of services that were probed on several hosts.
fn keep_widely_probed(channels: &mut Vec<Entry<'_>>) {
    let mut probes = foldhash::HashMap::<_, usize>::default();
    for (triple, channel) in channels.iter() {
        *probes.entry(triple.service).or_default() += usize::from(channel.is_probed());
    }
    channels.retain(|(triple, _)| probes[&triple.service] >= 4);
}

struct Part<'a> {
    shape: Shape,
    strength: f64,
    span: Span,
    members: Vec<Entry<'a>>,
}

impl<'a> Part<'a> {
    /// `episode` is in order of first contact.
    fn new(shape: Shape, episode: &[Entry<'a>]) -> Option<Self> {
        let is_probed = |(_, channel): &Entry<'_>| channel.is_probed();
        let members =
            &episode[episode.iter().position(is_probed)?..=episode.iter().rposition(is_probed)?];
        let probed = || members.iter().copied().filter(is_probed);
        let weight: f64 = probed().map(|entry| shape.weight(entry)).sum();
        let probed_share = probed().count() as f64 / members.len() as f64;
        let strength = strength(weight, shape.amounts()) * ramp(probed_share, 0.3, 0.6);
        // Whatever followed on an open port is not part of the scan.
        let spans = probed().map(|(_, channel)| {
            if channel.was_served {
                Span { end: channel.span.start, ..channel.span }
            } else {
                channel.span
            }
        });
        let span = spans.reduce(Span::join)?;
        (strength >= WEAKEST).then(|| Self { shape, strength, span, members: members.to_vec() })
    }

    fn into_scan(mut self) -> Option<Scan> {
        self.members.sort_unstable_by_key(|(triple, _)| **triple);
        self.members.dedup_by_key(|(triple, _)| **triple);
        let triples = self.members.iter().map(|(triple, _)| *triple);
        let answers = self
            .members
            .iter()
            .filter(|(_, channel)| channel.was_answered)
            .map(|(triple, _)| **triple);
        let (first_triple, first_channel) =
            *self.members.iter().min_by_key(|(_, channel)| channel.span.start)?;
        Some(Scan {
            scope: Scope::new(triples.clone(), self.span),
            strength: self.strength,
            flows: self
                .members
                .iter()
                .map(|(_, channel)| channel.flows.min(channel.probes.max(1).into()))
                .sum(),
            targets: self.members.len() as u64,
            hosts: triples.clone().map(|triple| triple.server.fingerprint()).collect(),
            services: triples.map(|triple| triple.service.fingerprint()).collect(),
            answered: answers.clone().count() as u64,
            answers: answers.take(MOST_ANSWERS).collect(),
            example: (*first_triple, first_channel.first_client_port),
            server_name: first_channel.server_name.as_deref().map(String::from),
        })
    }
}

/// Joins a client's scans that are close in time, and then those that would be reported alike.
pub fn merge(mut scans: Vec<Scan>) -> Vec<Scan> {
    let absorb_if = |is_same: fn(&Scan, &Scan) -> bool| {
        move |later: &mut Scan, earlier: &mut Scan| {
            let is_same =
                earlier.example.0.client == later.example.0.client && is_same(earlier, later);
            if is_same {
                earlier.absorb(later);
            }
            is_same
        }
    };
    scans.sort_by_key(|scan| (scan.example.0.client, scan.scope.span.start));
    scans.dedup_by(absorb_if(|one, other| one.scope.span.is_near(other.scope.span, 2 * MINUTE)));
    scans.sort_by_key(|scan| (scan.example.0.client, scan.identity()));
    scans.dedup_by(absorb_if(|one, other| one.identity() == other.identity()));
    scans
}

impl Scan {
    pub fn strength(&self) -> f64 {
        self.strength
    }

    fn identity(&self) -> (Option<Address>, Option<u8>, Option<u16>) {
        (self.scope.servers.sole(), self.scope.protos.sole(), self.scope.ports.sole())
    }

    fn absorb(&mut self, other: &Self) {
        self.scope = self.scope.join(&other.scope);
        self.strength = self.strength.max(other.strength);
        self.flows += other.flows;
        self.targets += other.targets;
        self.hosts.merge(&other.hosts);
        self.services.merge(&other.services);
        let new: Vec<Triple> =
            other.answers.iter().copied().filter(|answer| !self.answers.contains(answer)).collect();
        self.answered += other.answered - (other.answers.len() - new.len()) as u64;
        self.answers.extend(new);
        self.answers.truncate(MOST_ANSWERS);
    }

    pub fn finding(&self, surroundings: &Surroundings<'_>) -> Finding {
        let Triple { client, server, service } = self.example.0;
        let (hosts, ports, time) =
            (self.hosts.count(), self.services.count(), self.scope.span.words());
        let many_hosts = self.hosts.counted("host");
        let mut finding = Finding::new(Kind::Scan, self.scope.clone(), self.flows, self.example);
        finding.subject = Some(Subject::Host(client));
        finding.server_name = self.server_name.clone().filter(|_| hosts == 1);
        finding.has_failed = true;
        finding.summary = match (hosts, ports) {
            (1, _) => format!("{client} scanned {} of {server} in {time}", counted(ports, "port")),
            (_, 1) if is_icmp(service.proto) => format!("{client} pinged {many_hosts} in {time}"),
            (_, 1) => format!("{client} swept {many_hosts} for {service} in {time}"),
            _ => {
                format!("{client} scanned {} across {many_hosts} in {time}", counted(ports, "port"))
            }
        };

        let answers =
            self.answers.iter().map(|Triple { server, service, .. }| match (hosts, ports) {
                (1, _) => service.to_string(),
                (_, 1) => server.to_string(),
                _ => format!("{server} on {service}"),
            });
        finding.outcome = match self.answered {
            0 => "nothing was seen to be open".into(),
            answered => format!("{} answered: {}", count(answered), list(answers, answered)),
        };

        let (feature, amount, ordinary) = if ports >= hosts {
            (Feature::Ports, ports, PORTS[0])
        } else {
            (Feature::Hosts, hosts, NEIGHBOURS[0])
        };
        let observed = format!("{} in {time}", feature.observation(amount as f64));
        finding.support(
            self.strength,
            surroundings.hosts.compare(feature, client, amount as f64, observed, ordinary),
        );
        let failed_share = 1.0 - self.answered as f64 / self.targets as f64;
        if failed_share > 0.2 {
            let text = format!(
                "{} of the targets were closed or silent; ordinary clients find what they ask for",
                percent(failed_share)
            );
            finding.support(1.0, clue("failed_share", failed_share, [0.0, 0.2], text));
        }
        finding
    }
}
