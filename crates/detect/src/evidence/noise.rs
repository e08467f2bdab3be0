//! The Internet's background: failed attempts from outside, grouped by their victim.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Surroundings;
use crate::Kind;
use crate::context::Direction;
use crate::endpoint::Address;
use crate::finding::{Finding, clue};
use crate::state::channel::Entry;
use crate::state::distinct::Distinct;
use crate::state::shard::is_same_client;
use crate::words::{counted, list};

/// Fewer sources than this are each worth an incident of their own.
const FEWEST_SOURCES: usize = 3;
/// For probes that were too few, from each source, to be a scan.
const SCATTERED_PROBES: f64 = 0.3;

pub fn is_noise(finding: &Finding, surroundings: &Surroundings<'_>) -> bool {
    finding.has_failed && surroundings.context.direction(&finding.example.0) == Direction::Inbound
}

/// The failed attempts of outsiders on one server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probes {
    pub sources: u64,
    pub services: Distinct<8>,
    outline: Finding,
}

impl Probes {
    pub fn of(failed: &[Entry<'_>]) -> Option<Self> {
        Some(Self {
            sources: failed.chunk_by(is_same_client).count() as u64,
            services: failed.iter().map(|(triple, _)| triple.service.fingerprint()).collect(),
            outline: Finding::covering(Kind::Scan, failed)?,
        })
    }

    /// To those of other outsiders.
    pub fn add_to(&self, server: Address, all: &mut HashMap<Address, Self>) {
        let join = |known: &mut Self| {
            known.sources = known.sources.saturating_add(self.sources);
            known.services.merge(&self.services);
            let mut both = [&known.outline, &self.outline];
            both.sort_by_key(|outline| outline.scope.span.start);
            let flows = both[0].flows.saturating_add(both[1].flows);
            known.outline = Finding::joining(Kind::Scan, &both, flows);
        };
        all.entry(server).and_modify(join).or_insert_with(|| self.clone());
    }
}

/// One finding for all the failed attempts on an exposed server.
pub fn probes(victim: Address, probes: &Probes) -> Finding {
    let (mut finding, sources) = (probes.outline.clone(), probes.sources);
    let (span, flows) = (finding.scope.span, finding.flows);
    finding.has_failed = true;
    finding.summary =
        format!("{} probed {victim} in {}", counted(sources, "outside host"), span.words());
    finding.outcome = "nothing was seen to be open".into();
    let text = format!(
        "{} made {} that failed, as happens to any host on the Internet",
        counted(sources, "outside host"),
        counted(flows, "attempt")
    );
    finding.support(SCATTERED_PROBES, clue("sources", sources as f64, [0.0, 20.0], text));
    finding
}

/// Groups noise by victim: guessing in one finding, and all other probing in another.
pub fn group(noise: Vec<Finding>) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<Finding>>::new();
    for finding in noise {
        let kind = if finding.kind == Kind::BruteForce { Kind::BruteForce } else { Kind::Scan };
        // One filter cannot hold both kinds of address.
        let is_ipv6 = finding.example.0.server.ip().is_ipv6();
        groups.entry((kind, finding.scope.servers.sole(), is_ipv6)).or_default().push(finding);
    }
    let mut grouped = Vec::new();
    for ((kind, victim, _), mut members) in groups {
        members.sort_by(|one, other| other.score().total_cmp(&one.score()));
        if members.iter().filter(|member| member.scope.clients.sole().is_some()).count()
            < FEWEST_SOURCES
        {
            grouped.append(&mut members);
        } else {
            grouped.push(join(kind, victim, &members));
        }
    }
    grouped
}

/// `members` are not empty, and the strongest is first.
fn join(kind: Kind, victim: Option<Address>, members: &[Finding]) -> Finding {
    let strongest = &members[0];
    let (singles, crowd): (Vec<&Finding>, Vec<&Finding>) =
        members.iter().partition(|member| member.scope.clients.sole().is_some());
    // The crowd's flows include nearly all of the scanners'.
    let total = |findings: &[&Finding]| findings.iter().map(|finding| finding.flows).sum::<u64>();
    let flows = total(&singles).max(total(&crowd));
    let mut sources: Vec<Address> = singles.iter().map(|single| single.example.0.client).collect();
    let mut seen = foldhash::HashSet::default();
    sources.retain(|source| seen.insert(*source));

    let mut finding = Finding::joining(kind, &members.iter().collect::<Vec<_>>(), flows);
    let (who, whom) = (
        counted(sources.len() as u64, "outside host"),
        victim.map_or("the local network".into(), |victim| victim.to_string()),
    );
    let (deed, outcome) = match kind {
        Kind::BruteForce => ("guessed at logins on", "no login seems to have worked".into()),
        _ => (
            "scanned",
            format!("of what {} tried, {}", strongest.example.0.client, strongest.outcome),
        ),
    };
    finding.summary = format!("{who} {deed} {whom} in {}", finding.scope.span.words());
    finding.outcome = outcome;

    let text = format!(
        "the sources were {}",
        list(sources.iter().take(5).map(ToString::to_string), sources.len() as u64)
    );
    let mut reasons = vec![crate::Reason {
        contribution: 1.0,
        ..clue("sources", sources.len() as f64, [0.0, 0.0], text)
    }];
    for member in singles.iter().take(3).chain(&crowd) {
        reasons.extend(
            member
                .reasons()
                .into_iter()
                .take(1)
                .map(|reason| crate::Reason { text: member.summary.clone(), ..reason }),
        );
    }
    finding.rest_on(strongest.score(), reasons.into_iter());
    finding
}
