//! From the detector's state to ranked incidents.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::context::{Context, Direction};
use crate::endpoint::{Address, mix, text_fingerprint};
use crate::evidence::{
    Surroundings, anomaly, beacon, brute_force, exfiltration, flood, lateral, noise, scan,
};
use crate::finding::{Finding, Subject};
use crate::incident::MEDIUM;
use crate::population::{Population, Profile};
use crate::span::MINUTE;
use crate::state::channel::Entry;
use crate::state::shard::{Shard, is_same_client};
use crate::{Assessment, Incident, Kind, Policy, Seen, Severity};

/// Weaker evidence is not reported at all, however unusual.
const WEAKEST_EVIDENCE: f64 = 0.25;
/// Failed attempts from outside score below this, and other medium incidents above it.
const NOISE_CEILING: f64 = 0.55;

/// A shard, with each client's channels together.
struct View<'a> {
    shard: &'a Shard,
    channels: Vec<Entry<'a>>,
}

impl<'a> View<'a> {
    fn channels_of(&self, client: Address) -> &[Entry<'a>] {
        let start = self.channels.partition_point(|(triple, _)| triple.client < client);
        &self.channels[start..self.channels.partition_point(|(triple, _)| triple.client <= client)]
    }
    fn clients(&self) -> impl Iterator<Item = (Address, &[Entry<'a>])> {
        self.channels.chunk_by(is_same_client).map(|channels| (channels[0].0.client, channels))
    }
}

pub fn assess(shards: &[Shard], policy: &Policy, seen: Seen) -> Assessment {
    let views: Vec<View<'_>> =
        shards.par_iter().map(|shard| View { shard, channels: shard.sorted_channels() }).collect();
    let (surroundings, clients) = survey(&views, policy);

    let mut findings: Vec<Finding> =
        views.par_iter().flat_map_iter(|view| known_kinds(view, &surroundings, &seen)).collect();
    let mut exposed: Vec<_> = surroundings.context.exposed.iter().collect();
    exposed.sort_unstable_by_key(|(victim, _)| **victim);
    findings
        .extend(exposed.into_iter().filter_map(|(victim, failed)| noise::probes(*victim, failed)));
    drop_parts_of_floods(&mut findings);

    let suspicions = suspicions(&findings);
    let mut explained = HashMap::<Address, Vec<_>>::new();
    for finding in &findings {
        explained.entry(finding.example.0.client).or_default().push(finding.scope.span);
    }
    let later: Vec<Finding> = views
        .par_iter()
        .flat_map_iter(|view| {
            view.clients().filter_map(|(client, channels)| {
                let lateral = lateral::find(
                    channels,
                    suspicions.get(&client).map(String::as_str),
                    &surroundings,
                );
                lateral
                    .filter(is_reportable)
                    .map(|finding| with_population(finding, view, &surroundings))
                    .or_else(|| {
                        let is_visitor = !surroundings.context.is_local(client)
                            && is_inbound(channels[0], &surroundings.context);
                        let anomaly = anomaly::find(
                            view.shard.hosts.get(&client).filter(|_| !is_visitor)?,
                            channels,
                            &surroundings,
                        )?;
                        let is_explained = explained
                            .get(&client)
                            .into_iter()
                            .flatten()
                            .any(|span| span.is_near(anomaly.scope.span, 0));
                        (!is_explained).then_some(anomaly)
                    })
            })
        })
        .collect();
    findings.extend(later);

    let before = findings.len();
    findings.retain(|finding| !policy.allowed.allows(finding));
    let allowed = before - findings.len();
    let (noise, others): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| noise::is_noise(finding, &surroundings));
    let noise =
        noise::group(noise).into_iter().map(|finding| incident(finding, true, &surroundings));
    let mut incidents: Vec<Incident> = others
        .into_iter()
        .map(|finding| incident(finding, false, &surroundings))
        .chain(noise)
        .collect();
    rank(&mut incidents);
    Assessment {
        incidents,
        allowed,
        seen: Seen { clients, ..seen },
        has_population: surroundings.hosts.is_large_enough(),
    }
}

fn is_inbound((triple, _): Entry<'_>, context: &Context<'_>) -> bool {
    context.direction(triple) == Direction::Inbound
}

fn is_reportable(finding: &Finding) -> bool {
    finding.evidence() >= WEAKEST_EVIDENCE
}

/// What is usual here, and among how many clients. Visitors from outside are not "here".
fn survey<'a>(views: &[View<'a>], policy: &'a Policy) -> (Surroundings<'a>, u64) {
    let context =
        Context::new(&policy.local, views.iter().flat_map(|view| view.channels.iter().copied()));
    let residents = || {
        let clients = views.par_iter().flat_map_iter(|view| {
            view.clients().map(|(client, channels)| (view.shard, client, channels))
        });
        clients.filter(|(_, _, channels)| !is_inbound(channels[0], &context))
    };
    let hosts: Vec<_> = residents()
        .filter_map(|(shard, client, channels)| {
            Some((client.fingerprint(), (client, shard.hosts.get(&client)?, channels)))
        })
        .collect();
    let channels = residents()
        .flat_map_iter(|(_, _, channels)| channels)
        .map(|&entry| (entry.0.fingerprint(), entry))
        .collect();
    let clients = hosts.len() as u64;
    let (hosts, channels) = rayon::join(
        || {
            Population::new(
                hosts,
                |(client, host, channels)| Profile::of_host(client, host, channels, &context),
                "",
            )
        },
        || Population::new(channels, |entry| Profile::of_channel(entry, &context), " per service"),
    );
    (Surroundings { context, hosts, channels }, clients)
}

/// The findings that rest on one client's or one victim's state alone.
fn known_kinds(view: &View<'_>, surroundings: &Surroundings<'_>, seen: &Seen) -> Vec<Finding> {
    let mut scans = view.shard.past_scans.clone();
    let mut findings = Vec::new();
    for (_, channels) in view.clients() {
        scans.extend(scan::find(channels));
        findings.extend(repeated_sessions(channels, surroundings));
        findings.extend(exfiltration::find(channels, surroundings));
    }
    findings.extend(scan::merge(scans).iter().map(|scan| scan.finding(surroundings)));
    findings.extend(
        view.shard.targets.iter().filter_map(|(victim, target)| {
            Some(flood::of_packets(*victim, &*target.flood()?, seen))
        }),
    );
    findings
        .into_iter()
        .filter(is_reportable)
        .map(|finding| with_population(finding, view, surroundings))
        .collect()
}

/// A channel's runs are one behaviour, and get the one name that fits best.
fn repeated_sessions(channels: &[Entry<'_>], surroundings: &Surroundings<'_>) -> Vec<Finding> {
    let runs: Vec<_> = channels
        .iter()
        .filter_map(|&entry| Some((entry, entry.1.history.runs(entry.0.service)?)))
        .collect();
    if runs.is_empty() {
        return Vec::new();
    }
    let beacons = runs.iter().filter(|(_, runs)| runs.beacon.is_some()).map(|(entry, _)| *entry);
    let siblings = beacon::Siblings::new(channels, beacons, surroundings);
    let judged = runs.iter().filter_map(|&(entry, ref runs)| {
        let guessing = runs.guessing.as_ref().and_then(|run| {
            flood::of_requests(entry, run)
                .or_else(|| brute_force::judge(entry, run, runs.breakthrough, surroundings))
        });
        let holding = runs.holding.as_ref().map(|run| flood::of_held_connections(entry, run));
        let beacon =
            runs.beacon.as_ref().map(|run| beacon::judge(entry, run, &siblings, surroundings));
        let reconnections = runs
            .guessing
            .as_ref()
            .and_then(|run| beacon::of_reconnections(entry, run, surroundings));
        // Tools guess at a steady pace, so clear guessing is no beacon, however regular.
        let is_clear = |finding: &Finding| finding.evidence() >= MEDIUM;
        let candidates = [holding, guessing, beacon, reconnections].into_iter().flatten();
        candidates.reduce(|best, next| {
            if is_clear(&best) || best.evidence() >= next.evidence() { best } else { next }
        })
    });
    judged.collect()
}

/// Adds what DES-HBOS finds unusual about the host or channel behind a finding.
fn with_population(
    mut finding: Finding,
    view: &View<'_>,
    surroundings: &Surroundings<'_>,
) -> Finding {
    let shard = view.shard;
    let deviations = match finding.subject {
        Some(Subject::Host(client)) => shard.hosts.get(&client).map(|host| {
            surroundings.hosts.deviations(&Profile::of_host(
                client,
                host,
                view.channels_of(client),
                &surroundings.context,
            ))
        }),
        Some(Subject::Channel(triple)) => (shard.channels.get_key_value(&triple)).map(|entry| {
            surroundings.channels.deviations(&Profile::of_channel(entry, &surroundings.context))
        }),
        None => None,
    };
    finding.unusual = deviations.into_iter().flatten().map(|deviation| deviation.reason).collect();
    finding
}

/// Seen from its sources, a flood also looks like a scan, a beacon or an upload.
fn drop_parts_of_floods(findings: &mut Vec<Finding>) {
    let mut floods = HashMap::<_, Vec<_>>::new();
    for flood in findings
        .iter()
        .filter(|finding| finding.kind == Kind::Flood && finding.evidence() >= MEDIUM)
    {
        floods.entry(flood.scope.servers.sole()).or_default().push(flood.scope.clone());
    }
    findings.retain(|finding| {
        let is_part_of = |flood: &crate::filter::Scope| {
            let is_same_source = flood.clients.sole().is_none() && finding.has_failed
                || flood.clients == finding.scope.clients;
            let is_same_service = flood.protos == finding.scope.protos
                && (flood.ports.sole().is_none() || flood.ports == finding.scope.ports);
            is_same_source && is_same_service && flood.span.is_near(finding.scope.span, MINUTE)
        };
        finding.kind == Kind::Flood
            || !floods.get(&finding.scope.servers.sole()).into_iter().flatten().any(is_part_of)
    });
}

/// What is known against hosts that may go on to move laterally.
fn suspicions(findings: &[Finding]) -> HashMap<Address, String> {
    let clear = findings.iter().filter(|finding| finding.score() >= MEDIUM);
    let suspects = clear.filter_map(|finding| {
        let crate::endpoint::Triple { client, server, .. } = finding.example.0;
        match finding.kind {
            Kind::Scan if finding.scope.clients.sole().is_some() => {
                Some((client, "it also ran a scan".into()))
            }
            Kind::BruteForce if !finding.has_failed => {
                Some((server, format!("{client} seems to have guessed a password on it")))
            }
            _ => None,
        }
    });
    suspects.collect()
}

fn incident(finding: Finding, is_noise: bool, surroundings: &Surroundings<'_>) -> Incident {
    let raw = finding.score();
    let above_medium = (raw - MEDIUM) / (1.0 - MEDIUM);
    let score = match raw {
        ..MEDIUM => raw,
        _ if is_noise => MEDIUM + above_medium * (NOISE_CEILING - MEDIUM),
        ..crate::incident::HIGH => {
            NOISE_CEILING
                + (raw - MEDIUM) * (crate::incident::HIGH - NOISE_CEILING)
                    / (crate::incident::HIGH - MEDIUM)
        }
        _ => raw,
    };
    let mut reasons = finding.reasons();
    reasons.iter_mut().for_each(|reason| reason.contribution *= score / raw);

    let scope = &finding.scope;
    let (client, server) = (scope.clients.sole(), scope.servers.sole());
    let (proto, port) = (scope.protos.sole(), scope.ports.sole());
    let is_victims_story = client.is_none()
        || surroundings.context.direction(&finding.example.0) == Direction::Inbound;
    let parts = [
        client.map(Address::fingerprint),
        server.map(Address::fingerprint),
        proto.map(u64::from),
        port.map(u64::from),
    ];
    let id = parts.into_iter().fold(text_fingerprint(finding.kind.as_str()), |id, part| {
        mix(id ^ part.unwrap_or(u64::MAX))
    });
    Incident {
        id: id >> 16,
        rank: 0,
        kind: finding.kind,
        severity: Severity::of(score),
        score,
        src_ip: client.map(Address::ip),
        dst_ip: server.map(Address::ip),
        dst_port: port,
        proto,
        host: if is_victims_story { server.or(client) } else { client }.map(Address::ip),
        start: scope.span.start,
        end: scope.span.end,
        flows: finding.flows,
        reasons,
        filter: scope.filter(),
        example: finding.example_flow(),
        server_name: finding.server_name,
        summary: finding.summary,
        outcome: finding.outcome,
    }
}

/// Best first. Of two views of the same thing, the better is kept, so that ids are unique.
fn rank(incidents: &mut Vec<Incident>) {
    incidents.sort_by(|one, other| {
        other.score.total_cmp(&one.score).then((one.start, one.id).cmp(&(other.start, other.id)))
    });
    let mut ids = foldhash::HashSet::default();
    incidents.retain(|incident| ids.insert(incident.id));
    incidents.iter_mut().zip(1..).for_each(|(incident, rank)| incident.rank = rank);
}
