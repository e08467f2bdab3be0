//! Finds the scans among a client's channels.

use flowsift_flow::SECOND;
use flowsift_flow::protocol::{FIRST_EPHEMERAL_PORT, TCP, UDP};

use super::{LONGEST_PAUSE, MOST_ANSWERS, Scan};
use crate::contact::Outcome;
use crate::endpoint::{Address, Triple};
use crate::evidence::{SMALLEST_SWARM, episodes, swarm_size};
use crate::filter::Scope;
use crate::finding::{ramp, strength};
use crate::span::{HOUR, Span};
use crate::state::channel::{Channel, Entry};

pub const PORTS: [f64; 2] = [12.0, 100.0];
pub const NEIGHBOURS: [f64; 2] = [16.0, 128.0];
const SCATTERED_HOSTS: [f64; 2] = [40.0, 300.0];
const BLOCK_TARGETS: [f64; 2] = [30.0, 300.0];
const FEWEST_PROBES: usize = 6;
const WEAKEST: f64 = 0.3;
const TRACEROUTE_PORTS: std::ops::Range<u16> = 33434..33690;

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

    /// Sweeps for banners or pages do speak, briefly, to every neighbour that answers.
    fn is_probe(self, channel: &Channel) -> bool {
        channel.is_probed() || self == Self::Neighbours && channel.is_glance()
    }

    /// How much one probed channel counts, from 0 to 1.
    fn weight(self, (Triple { service, .. }, channel): Entry<'_>) -> f64 {
        let is_tcp = service.proto == TCP;
        let weight = match self {
            _ if !channel.is_probed() => 0.25,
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
        match (self, channel.probes) {
            (Self::Ports, 7..) => weight * 0.5,
            (_, 7..) => weight * 0.1,
            (Self::Neighbours | Self::Block, 3..) if channel.was_answered => weight * 0.1,
            _ => weight,
        }
    }
}

/// The scans among one client's channels. Those close in time are one scan.
pub fn find(channels: &[Entry<'_>]) -> Vec<Scan> {
    let count =
        |test: fn(&Channel) -> bool| channels.iter().filter(|(_, channel)| test(channel)).count();
    if count(Channel::is_probed) < FEWEST_PROBES
        && count(Channel::is_glance) < 2 * NEIGHBOURS[0] as usize
    {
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
            parts.extend(
                episodes(group, HOUR).filter_map(|episode| Part::new(shape, episode, group)),
            );
        }
    }
    if parts.iter().any(|part| part.shape != Shape::Ports) {
        // A swarm has many peers on its protocol's default port, too.
        let swarm = swarm_size(channels);
        parts.retain(|part| {
            let service = part.members[0].0.service;
            let is_peers = matches!(part.shape, Shape::Neighbours | Shape::Scattered)
                && (service.port >= 1024 || service.proto == UDP && part.shape == Shape::Scattered);
            !(is_peers && swarm >= SMALLEST_SWARM.max(part.members.len() / 4))
        });
    }

    parts.sort_by_key(|part| part.span.start);
    let mut clusters: Vec<Part<'_>> = Vec::new();
    for part in parts {
        match clusters.last_mut().filter(|last| last.span.is_near(part.span, LONGEST_PAUSE)) {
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
    /// `episode` is a part of `group`, in order of first contact.
    fn new(shape: Shape, episode: &[Entry<'a>], group: &[Entry<'a>]) -> Option<Self> {
        let is_probed = |(_, channel): &Entry<'_>| shape.is_probe(channel);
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
        // Peer-to-peer software on one port finds many of its peers; a search at random finds few.
        let served = members.iter().filter(|(_, channel)| channel.was_served).count();
        let is_peers = shape == Shape::Scattered
            && members[0].0.service.port >= 1024
            && served * 10 >= members.len();
        // A page may load from many neighbours in one delivery network, which all answer.
        let answered = members.iter().filter(|(_, channel)| channel.was_answered).count();
        let is_page_load = shape != Shape::Ports
            && matches!(members[0].0.service.port, 80 | 443)
            && answered * 10 >= members.len() * 9;
        if strength < WEAKEST || is_peers || is_page_load {
            return None;
        }
        // An open port may have been served, so it is no probe, and may have been in use before.
        let is_open_port = |(_, channel): &&Entry<'_>| channel.span.is_near(span, 2 * SECOND);
        let members = if shape == Shape::Ports {
            group.iter().filter(is_open_port).copied().collect()
        } else {
            members.to_vec()
        };
        Some(Self { shape, strength, span, members })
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
            services: triples
                .filter(|triple| triple.service.has_port())
                .map(|triple| triple.service.fingerprint())
                .collect(),
            answered: answers.clone().count() as u64,
            answers: answers.take(MOST_ANSWERS).collect(),
            example: (*first_triple, first_channel.first_client_port),
            server_name: first_channel.server_name.as_deref().map(String::from),
        })
    }
}
