//! From findings to incidents, best first.

use flowsift_flow::protocol::UNKNOWN;

use crate::context::Direction;
use crate::endpoint::{Address, mix, text_fingerprint};
use crate::evidence::{Surroundings, noise};
use crate::finding::{Finding, ramp};
use crate::incident::{HIGH, MEDIUM};
use crate::{Incident, Severity};

/// Failed attempts from outside score below this, and other medium incidents above it.
const NOISE_CEILING: f64 = 0.55;

pub fn incidents(findings: Vec<Finding>, surroundings: &Surroundings<'_>) -> Vec<Incident> {
    let (noise, others): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| noise::is_noise(finding, surroundings));
    let noise = noise::group(noise).into_iter().map(|finding| (finding, true));
    let place = |(finding, is_noise): (Finding, bool)| {
        let is_inbound = surroundings.context.direction(&finding.example.0) == Direction::Inbound;
        incident(finding, is_noise, is_inbound)
    };
    let mut incidents =
        others.into_iter().map(|finding| (finding, false)).chain(noise).map(place).collect();
    rank(&mut incidents);
    incidents
}

/// Makes room at the bottom of the medium range for noise, and puts noise there.
fn placed(score: f64, is_noise: bool) -> f64 {
    match score {
        ..MEDIUM => score,
        _ if is_noise => MEDIUM + (NOISE_CEILING - MEDIUM) * ramp(score, MEDIUM, 1.0),
        ..HIGH => NOISE_CEILING + (HIGH - NOISE_CEILING) * ramp(score, MEDIUM, HIGH),
        _ => score,
    }
}

pub fn incident(finding: Finding, is_noise: bool, is_inbound: bool) -> Incident {
    let raw = finding.score();
    let score = placed(raw, is_noise);
    let mut reasons = finding.reasons();
    reasons.iter_mut().for_each(|reason| reason.contribution *= score / raw);

    let scope = &finding.scope;
    let (client, server) = (finding.origin.or(scope.clients.sole()), scope.servers.sole());
    let (proto, port) = (scope.protos.sole().filter(|&proto| proto != UNKNOWN), scope.ports.sole());
    let is_victims_story = client.is_none() || is_inbound;
    let parts = [
        client.map(Address::fingerprint),
        server.map(Address::fingerprint),
        proto.map(u64::from),
        port.map(u64::from),
    ];
    let id = parts.into_iter().fold(
        text_fingerprint(finding.kind.as_str())
            ^ finding.class.as_deref().map_or(0, |class| mix(text_fingerprint(class)))
            ^ u64::from(finding.example.0.server.ip().is_ipv6()),
        |id, part| mix(id ^ part.unwrap_or(u64::MAX)),
    );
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
        class: finding.class,
        server_name: finding.server_name,
        summary: finding.summary,
        outcome: finding.outcome,
    }
}

/// Best first. Of two views of the same thing, the better is kept, so that ids are unique.
pub fn rank(incidents: &mut Vec<Incident>) {
    incidents.sort_by(|one, other| {
        other.score.total_cmp(&one.score).then((one.start, one.id).cmp(&(other.start, other.id)))
    });
    let mut ids = foldhash::HashSet::default();
    incidents.retain(|incident| ids.insert(incident.id));
    incidents.iter_mut().zip(1..).for_each(|(incident, rank)| incident.rank = rank);
}
