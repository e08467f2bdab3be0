//! From the detector's state to ranked incidents.

mod overlap;
pub mod ranking;
mod survey;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use crate::endpoint::{Address, Triple};
use crate::evidence::{
    Surroundings, anomaly, exfiltration, flood, lateral, noise, repetition, scan,
};
use crate::finding::{Finding, Subject};
use crate::incident::MEDIUM;
use crate::population::Profile;
use crate::span::Span;
use crate::state::channel::Entry;
use crate::state::shard::Shard;
use crate::suspicion::Suspicions;
use crate::{Assessment, Digest, Kind, Policy, Seen};
use survey::{Survey, View, is_visitor, survey};

/// Weaker evidence is not reported at all, however unusual.
const WEAKEST_EVIDENCE: f64 = 0.25;

/// `others` is `None` for a detector that has all the hosts, and needs no digest.
pub fn assess(
    shards: &[Shard],
    policy: &Policy,
    suspicions: &Suspicions,
    own_seen: Seen,
    others: Option<&[&Digest]>,
) -> (Assessment, Option<Digest>) {
    let (is_shared, others) = (others.is_some(), others.unwrap_or_default());
    let seen = others.iter().fold(own_seen, |seen, digest| seen.joined(digest.seen));
    let views: Vec<View<'_>> = shards.par_iter().map(View::new).collect();
    let Survey { surroundings, clients, samples } = survey(&views, policy, suspicions, others);
    let context = &surroundings.context;

    let mut findings: Vec<Finding> =
        views.par_iter().flat_map_iter(|view| known_kinds(view, &surroundings, &seen)).collect();
    let own_findings = is_shared.then(|| findings.clone());
    findings.extend(others.iter().flat_map(|digest| digest.findings.iter().cloned()));
    let mut exposed: Vec<_> = context.exposed.iter().collect();
    exposed.sort_unstable_by_key(|(victim, _)| **victim);
    findings.extend(exposed.into_iter().map(|(victim, probes)| noise::probes(*victim, probes)));
    let known = Known::from(&findings);
    let mut findings = overlap::resolve(findings, &surroundings);

    let logins = views.par_iter().flat_map_iter(|view| {
        view.channels.iter().copied().filter(|&entry| known.is_login(entry, &surroundings))
    });
    let mut logins: Vec<Entry<'_>> = logins.collect();
    let digest = own_findings.map(|mut findings| {
        findings.sort_by(|one, other| other.score().total_cmp(&one.score()));
        logins.sort_by_key(|(_, channel)| Reverse(channel.span.end));
        let logins = logins.iter().map(|&(triple, channel)| (*triple, channel.clone())).collect();
        Digest { seen: own_seen, sightings: context.sightings(), samples, findings, logins }
    });
    let logins_elsewhere = others.iter().flat_map(|digest| &digest.logins);
    logins.extend(logins_elsewhere.map(|(triple, channel)| (triple, channel)));
    findings.extend(lateral::of_chains(logins));
    findings.par_extend(
        views.par_iter().flat_map_iter(|view| in_the_light_of(&known, view, &surroundings)),
    );

    let before = findings.len();
    findings.retain(|finding| !policy.allowed.allows(finding));
    let assessment = Assessment {
        allowed: before - findings.len(),
        incidents: ranking::incidents(findings, &surroundings),
        seen: Seen { clients, ..seen },
        has_population: surroundings.hosts.is_large_enough(),
    };
    (assessment, digest)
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
    for (victim, target) in &view.shard.targets {
        findings
            .extend(target.floods().iter().map(|flood| flood::of_packets(*victim, flood, seen)));
    }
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

/// What the findings so far say about hosts.
#[derive(Default)]
struct Known {
    /// Against those that may go on to move laterally.
    suspicions: HashMap<Address, String>,
    /// When a host's behaviour already has a name.
    explained: HashMap<Address, Vec<Span>>,
    /// Channels on which every guess failed.
    refused: HashSet<Triple>,
    scanners: HashSet<Address>,
}

impl Known {
    fn from(findings: &[Finding]) -> Self {
        let mut known = Self::default();
        for finding in findings {
            let Triple { client, server, .. } = finding.example.0;
            known.explained.entry(client).or_default().push(finding.scope.span);
            match finding.kind {
                Kind::BruteForce if finding.has_failed => known.refused.extend([finding.example.0]),
                Kind::Scan if finding.score() >= MEDIUM => known.scanners.extend([client]),
                _ => {}
            }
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

    /// Failed guesses and a scanner's glances are sessions, but no logins.
    fn is_login(
        &self,
        entry @ (triple, channel): Entry<'_>,
        surroundings: &Surroundings<'_>,
    ) -> bool {
        lateral::is_login(entry, &surroundings.context)
            && !self.refused.contains(triple)
            && !(channel.is_glance() && self.scanners.contains(&triple.client))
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
        let logins =
            channels.iter().copied().filter(|&entry| known.is_login(entry, surroundings)).collect();
        if let Some(lateral) = lateral::of_fan_out(logins, suspicion).filter(is_reportable) {
            return Some(with_population(lateral, view, surroundings));
        }
        let anomaly = anomaly::find(view.shard.hosts.get(&client)?, channels, surroundings)?;
        let mut explained = known.explained.get(&client).into_iter().flatten();
        (!explained.any(|span| span.is_near(anomaly.scope.span, 0))).then_some(anomaly)
    });
    findings.collect()
}
