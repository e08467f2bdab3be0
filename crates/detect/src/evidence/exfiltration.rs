//! Exfiltration: large uploads to outside servers, and data hidden in DNS names or pings.

use flowsift_flow::protocol::{DNS_PORT, TCP};

use super::{Surroundings, shared_service_doubt, swarm_doubt, swarm_size};
use crate::Kind;
use crate::context::Direction;
use crate::finding::{Finding, clue, ramp, strength, strongest};
use crate::population::Feature;
use crate::state::channel::Entry;
use crate::state::transfers::{Domain, Tally};
use crate::words::{bytes, count, counted, percent};

const BYTES_TO_ADDRESS: [f64; 2] = [10e6, 200e6];
const BYTES_TO_NAME: [f64; 2] = [100e6, 5e9];
/// Calls and VPNs send much over UDP.
const BYTES_IN_STREAM: [f64; 2] = [200e6, 10e9];
const LONG_QUERIES: [f64; 2] = [100.0, 1000.0];
const BYTES_IN_ODD_PINGS: [f64; 2] = [20e3, 1e6];
const BYTES_IN_EVEN_PINGS: [f64; 2] = [200e3, 50e6];

/// `channels` are all of one client's.
pub fn find(channels: &[Entry<'_>], surroundings: &Surroundings<'_>) -> Vec<Finding> {
    let swarm = std::cell::LazyCell::new(|| swarm_size(channels));
    let strongest_on = |&entry: &Entry<'_>| {
        let transfers = entry.1.transfers.as_deref()?;
        let tunnel = transfers.domains.iter().max_by_key(|domain| domain.distinct_queries());
        let candidates = [
            transfers.upload.and_then(|daily| upload(entry, daily.largest, &swarm, surroundings)),
            transfers
                .odd_pings
                .and_then(|daily| ping_tunnel(entry, daily.largest, BYTES_IN_ODD_PINGS)),
            transfers
                .even_pings
                .and_then(|daily| ping_tunnel(entry, daily.largest, BYTES_IN_EVEN_PINGS)),
            tunnel.and_then(|domain| dns_tunnel(entry, domain, channels)),
        ];
        strongest(candidates.into_iter().flatten())
    };
    channels.iter().filter_map(strongest_on).collect()
}

fn upload(
    entry: Entry<'_>,
    tally: Tally,
    swarm: &impl std::ops::Deref<Target = usize>,
    surroundings: &Surroundings<'_>,
) -> Option<Finding> {
    let (triple, channel) = entry;
    let amounts = match channel.is_named(triple.service) {
        _ if triple.service.proto != TCP && !matches!(triple.service.port, 443 | DNS_PORT) => {
            BYTES_IN_STREAM
        }
        true => BYTES_TO_NAME,
        false => BYTES_TO_ADDRESS,
    };
    let sent = tally.sent as f64;
    let context = &surroundings.context;
    let is_leaving = context.direction(triple) == Direction::Outbound
        && !(triple.client.ip().is_ipv6() && triple.is_on_link())
        && (channel.transfers.as_ref()?.is_client_known || context.is_local(triple.client));
    if sent < amounts[0] / 4.0 || !is_leaving {
        return None;
    }
    let mut finding = Finding::on_channel(Kind::Exfiltration, entry, tally.span, tally.flows);
    let observed = format!("sent {} in {}", bytes(sent), tally.span.words());
    finding.summary = format!(
        "{} sent {} to {} in {}",
        triple.client,
        bytes(sent),
        finding.server(),
        tally.span.words()
    );
    finding.outcome = if channel.was_answered {
        format!("the server took the data, over {}", counted(tally.flows, "connection"))
    } else {
        "no reply was seen".into()
    };
    let reason =
        surroundings.channels.compare(Feature::BytesOut, triple.client, sent, observed, amounts[0]);
    // The roots change only how slowly the score falls below medium.
    finding.support(strength(sent.sqrt(), amounts.map(f64::sqrt)), reason);
    let share = sent / (sent + tally.received as f64);
    let text = format!(
        "{} of the bytes went out; clients usually receive more than they send",
        percent(share)
    );
    finding.support(ramp(share, 0.5, 0.85), clue("upload_share", share, [0.0, 0.5], text));

    let clients = surroundings.context.audience(triple);
    if clients >= 3 {
        finding.doubt(shared_service_doubt(clients));
    }
    if triple.service.port >= 1024
        && channel.server_name.is_none()
        && let Some(doubt) = swarm_doubt(**swarm)
    {
        finding.doubt(doubt);
    }
    Some(finding)
}

fn dns_tunnel(entry: Entry<'_>, domain: &Domain, channels: &[Entry<'_>]) -> Option<Finding> {
    let (tally, queries) = (domain.tally, domain.distinct_queries());
    if (queries as f64) < LONG_QUERIES[0] / 2.0 {
        return None;
    }
    let mut finding = Finding::on_channel(Kind::Exfiltration, entry, tally.span, tally.flows);
    let under = domain.name.as_ref().map(|name| format!(" under {name}")).unwrap_or_default();
    finding.server_name.clone_from(&domain.name);
    finding.summary = format!(
        "{} seems to tunnel data in DNS names{under}, through {}",
        entry.0.client, entry.0.server
    );
    finding.outcome = tunnel_outcome(tally);
    let text = format!(
        "asked for {} different long names{under} in {}; ordinary software stays under {}",
        count(queries),
        tally.span.words(),
        LONG_QUERIES[0]
    );
    finding.support_amount("long_queries", queries as f64, LONG_QUERIES, text);
    let is_under_domain =
        |name: &str| domain.name.as_ref().is_some_and(|domain| name.ends_with(domain.as_str()));
    let visits = channels.iter().filter(|(triple, channel)| {
        triple.service.port != DNS_PORT
            && channel.server_name.as_deref().is_some_and(is_under_domain)
    });
    let visits: u64 = visits.map(|(_, channel)| channel.flows).sum();
    if visits * 4 >= queries {
        let text = format!(
            "but it made {} to servers under that domain, so the names are real",
            counted(visits, "connection")
        );
        finding.doubt(clue("connections_to_domain", visits as f64, [0.0, 0.0], text));
    }
    Some(finding)
}

fn ping_tunnel(entry: Entry<'_>, tally: Tally, amounts: [f64; 2]) -> Option<Finding> {
    // An echo of the same size says nothing new.
    let carried = tally.sent.max(tally.received) as f64;
    if carried < amounts[0] / 2.0 || tally.messages < 20 {
        return None;
    }
    let mut finding = Finding::on_channel(Kind::Exfiltration, entry, tally.span, tally.flows);
    finding.summary =
        format!("{} seems to tunnel data in pings to {}", entry.0.client, entry.0.server);
    finding.outcome = tunnel_outcome(tally);
    let text = format!(
        "{} carried {} in {}; a ping usually holds 32 or 56 B",
        counted(tally.messages, "ping"),
        bytes(carried),
        tally.span.words()
    );
    finding.support_amount("ping_bytes", carried, amounts, text);
    Some(finding)
}

fn tunnel_outcome(tally: Tally) -> String {
    format!("{} went out and {} came back", bytes(tally.sent as f64), bytes(tally.received as f64))
}
