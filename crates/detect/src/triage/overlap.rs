//! One event can be found several times over. It is reported once.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::Kind;
use crate::evidence::{Surroundings, brute_force, flood, noise};
use crate::filter::Scope;
use crate::finding::Finding;
use crate::incident::MEDIUM;
use crate::span::MINUTE;

pub fn resolve(mut findings: Vec<Finding>, surroundings: &Surroundings<'_>) -> Vec<Finding> {
    findings.sort_by(|one, other| other.score().total_cmp(&one.score()));
    drop_parts_of_uploads(&mut findings);
    let is_request = |finding: &Finding| {
        matches!(finding.kind, Kind::BruteForce | Kind::Flood) && finding.is_on_channel()
    };
    join_by(
        &mut findings,
        |finding| {
            is_request(finding).then_some((finding.example.0.server, finding.example.0.service))
        },
        flood::of_crowd,
    );
    drop_parts_of_floods(&mut findings);
    let is_refused = |finding: &Finding| {
        finding.kind == Kind::BruteForce
            && finding.has_failed
            && !finding.is_doubted()
            && !noise::is_noise(finding, surroundings)
    };
    join_by(
        &mut findings,
        |finding| is_refused(finding).then_some(finding.example.0.client),
        brute_force::of_spraying,
    );
    findings
}

/// Replaces each group of findings with the same key by what `join` makes of it, if anything.
fn join_by<K: Ord>(
    findings: &mut Vec<Finding>,
    key: impl Fn(&Finding) -> Option<K>,
    join: fn(&[&Finding]) -> Option<Finding>,
) {
    let mut groups = BTreeMap::<K, Vec<&Finding>>::new();
    for finding in findings.iter() {
        if let Some(key) = key(finding) {
            groups.entry(key).or_default().push(finding);
        }
    }
    let joined: BTreeMap<K, Finding> =
        groups.into_iter().filter_map(|(key, members)| Some((key, join(&members)?))).collect();
    findings.retain(|finding| key(finding).is_none_or(|key| !joined.contains_key(&key)));
    findings.extend(joined.into_values());
}

/// An upload in equal parts also looks like a beacon, or like guessing.
fn drop_parts_of_uploads(findings: &mut Vec<Finding>) {
    let is_upload =
        |finding: &&Finding| finding.kind == Kind::Exfiltration && finding.score() >= MEDIUM;
    let uploads: HashSet<_> =
        findings.iter().filter(is_upload).map(|finding| finding.example.0).collect();
    findings.retain(|finding| {
        !matches!(finding.kind, Kind::Beacon | Kind::BruteForce)
            || !uploads.contains(&finding.example.0)
    });
}

/// Seen from its sources, a flood also looks like a scan, a beacon or an upload.
fn drop_parts_of_floods(findings: &mut Vec<Finding>) {
    let mut floods = HashMap::<_, Vec<Scope>>::new();
    for flood in
        findings.iter().filter(|finding| finding.kind == Kind::Flood && finding.score() >= MEDIUM)
    {
        floods.entry(flood.scope.servers.sole()).or_default().push(flood.scope.clone());
    }
    findings.retain(|Finding { kind, scope, has_failed, .. }| {
        let is_part_of = |flood: &Scope| {
            let is_same_source =
                flood.clients.sole().is_none() && *has_failed || flood.clients == scope.clients;
            let is_same_service = flood.protos == scope.protos
                && (flood.ports.sole().is_none() || flood.ports == scope.ports);
            is_same_source && is_same_service && flood.span.is_near(scope.span, MINUTE)
        };
        *kind == Kind::Flood
            || !floods.get(&scope.servers.sole()).into_iter().flatten().any(is_part_of)
    });
}
