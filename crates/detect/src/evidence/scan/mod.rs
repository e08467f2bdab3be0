//! Scans: many ports of one host, one service on many hosts, or both.

mod search;

use flowsift_flow::Nanos;
use flowsift_flow::protocol::is_icmp;
use serde::{Deserialize, Serialize};

use super::Surroundings;
use crate::Kind;
use crate::endpoint::{Address, Triple};
use crate::filter::Scope;
use crate::finding::{Finding, Subject, clue};
use crate::population::Feature;
use crate::span::MINUTE;
use crate::state::distinct::Distinct;
use crate::words::{count, counted, list, percent};
pub use search::find;
use search::{NEIGHBOURS, PORTS};

/// Probing that resumes within this time is the same scan.
const LONGEST_PAUSE: Nanos = 2 * MINUTE;
const MOST_SCANS: usize = 4;
const MOST_ANSWERS: usize = 12;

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

/// Joins a client's scans that are close in time or would be reported alike; and all of them,
/// if they are so many that they are steps of one.
pub fn merge(mut scans: Vec<Scan>) -> Vec<Scan> {
    fn join_neighbours(scans: &mut Vec<Scan>, belong_together: impl Fn(&Scan, &Scan) -> bool) {
        scans.dedup_by(|later, earlier| {
            let is_same = earlier.client() == later.client() && belong_together(earlier, later);
            if is_same {
                earlier.absorb(later);
            }
            is_same
        });
    }
    scans.sort_by_key(|scan| (scan.client(), scan.scope.span.start));
    join_neighbours(&mut scans, |one, other| {
        one.scope.span.is_near(other.scope.span, LONGEST_PAUSE)
    });
    scans.sort_by_key(|scan| (scan.client(), scan.identity()));
    join_neighbours(&mut scans, |one, other| one.identity() == other.identity());
    let by_client = scans.chunk_by(|one, other| one.client() == other.client());
    let prolific: Vec<Address> =
        by_client.filter(|all| all.len() > MOST_SCANS).map(|all| all[0].client()).collect();
    join_neighbours(&mut scans, |one, _| prolific.binary_search(&one.client()).is_ok());
    scans
}

impl Scan {
    pub fn strength(&self) -> f64 {
        self.strength
    }

    pub fn end(&self) -> Nanos {
        self.scope.span.end
    }

    fn client(&self) -> Address {
        self.example.0.client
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
        let many_hosts = self.hosts.counted("host", self.targets);
        let mut finding = Finding::new(Kind::Scan, self.scope.clone(), self.flows, self.example);
        finding.subject = Some(Subject::Host(client));
        finding.server_name = self.server_name.clone().filter(|_| hosts == 1);
        finding.has_failed = true;
        finding.summary = match (hosts, ports) {
            (1, _) => format!("{client} scanned {} of {server} in {time}", counted(ports, "port")),
            (_, 0) if is_icmp(service.proto) => format!("{client} pinged {many_hosts} in {time}"),
            (_, 0 | 1) if self.scope.protos.sole().is_some() => {
                format!("{client} swept {many_hosts} for {service} in {time}")
            }
            _ => {
                format!("{client} scanned {} across {many_hosts} in {time}", counted(ports, "port"))
            }
        };

        let answers =
            self.answers.iter().map(|Triple { server, service, .. }| match (hosts, ports) {
                (1, _) => service.to_string(),
                (_, 0 | 1) if self.scope.protos.sole().is_some() => server.to_string(),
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
