//! From the detector's state to ranked incidents.

mod ranking;
mod survey;

use std::collections::HashMap;

use rayon::prelude::*;

use crate::endpoint::{Address, Triple};
use crate::evidence::{
    Surroundings, anomaly, exfiltration, flood, lateral, noise, repetition, scan,
};
use crate::filter::Scope;
use crate::finding::{Finding, Subject};
use crate::incident::MEDIUM;
use crate::population::Profile;
use crate::span::{MINUTE, Span};
use crate::state::shard::Shard;
use crate::{Assessment, Kind, Policy, Seen};
use survey::{View, is_visitor, survey};

/// Weaker evidence is not reported at all, however unusual.
const WEAKEST_EVIDENCE: f64 = 0.25;
pub fn assess(shards: &[Shard], policy: &Policy, seen: Seen) -> Assessment {
    let views: Vec<View<'_>> = shards.par_iter().map(View::new).collect();
    let (surroundings, clients) = survey(&views, policy);

    let mut findings: Vec<Finding> =
        views.par_iter().flat_map_iter(|view| known_kinds(view, &surroundings, &seen)).collect();
    let mut exposed: Vec<_> = surroundings.context.exposed.iter().collect();
    exposed.sort_unstable_by_key(|(victim, _)| **victim);
    findings
        .extend(exposed.into_iter().filter_map(|(victim, failed)| noise::probes(*victim, failed)));
    drop_parts_of_floods(&mut findings);
    let known = Known::from(&findings);
    findings.par_extend(
        views.par_iter().flat_map_iter(|view| in_the_light_of(&known, view, &surroundings)),
    );

    let before = findings.len();
    findings.retain(|finding| !policy.allowed.allows(finding));
    Assessment {
        allowed: before - findings.len(),
        incidents: ranking::incidents(findings, &surroundings),
        seen: Seen { clients, ..seen },
        has_population: surroundings.hosts.is_large_enough(),
    }
}

fn is_reportable(finding: &Finding) -> bool {
    finding.evidence() >= WEAKEST_EVIDENCE
}

/// The findings that rest on one client's or one victim's state alone.
fn known_kinds(view: &View<'_>, surroundings: &Surroundings<'_>, seen: &Seen) -> Vec<Finding> {
    let mut scans = view.shard.past_scans.clone();
    let mut findings = Vec::new();
    for (_, channels) in view.clients() {
        scans.extend(scan::find(channels));
        findings.extend(repetition::find(channels, surroundings));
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
        let is_part_of = |flood: &Scope| {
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

/// What the findings so far say about hosts.
#[derive(Default)]
struct Known {
    /// Against those that may go on to move laterally.
    suspicions: HashMap<Address, String>,
    /// When a host's behaviour already has a name.
    explained: HashMap<Address, Vec<Span>>,
}

impl Known {
    fn from(findings: &[Finding]) -> Self {
        let mut known = Self::default();
        for finding in findings {
            let Triple { client, server, .. } = finding.example.0;
            known.explained.entry(client).or_default().push(finding.scope.span);
            known.suspicions.extend(match finding.kind {
                _ if finding.score() < MEDIUM => None,
                Kind::Scan if finding.scope.clients.sole().is_some() => {
                    Some((client, "it also ran a scan".into()))
                }
                Kind::BruteForce if !finding.has_failed => {
                    Some((server, format!("{client} seems to have guessed a password on it")))
                }
                _ => None,
            });
        }
        known
    }
}

/// The findings that depend on the others: lateral movement, and what is left unexplained.
fn in_the_light_of(
    known: &Known,
    view: &View<'_>,
    surroundings: &Surroundings<'_>,
) -> Vec<Finding> {
    let residents =
        view.clients().filter(|(_, channels)| !is_visitor(channels, &surroundings.context));
    let findings = residents.filter_map(|(client, channels)| {
        let suspicion = known.suspicions.get(&client).map(String::as_str);
        if let Some(lateral) =
            lateral::find(channels, suspicion, surroundings).filter(is_reportable)
        {
            return Some(with_population(lateral, view, surroundings));
        }
        let anomaly = anomaly::find(view.shard.hosts.get(&client)?, channels, surroundings)?;
        let mut explained = known.explained.get(&client).into_iter().flatten();
        (!explained.any(|span| span.is_near(anomaly.scope.span, 0))).then_some(anomaly)
    });
    findings.collect()
}
