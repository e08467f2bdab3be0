//! Lateral movement: one local host that logs in to others which nobody else logs in to.

use flowsift_flow::protocol::TCP;

use super::{Surroundings, episodes};
use crate::Kind;
use crate::context::Direction;
use crate::filter::Scope;
use crate::finding::{Finding, Subject, clue, strength};
use crate::span::{HOUR, Span, seconds_between};
use crate::state::channel::Entry;
use crate::state::pattern::Quartiles;
use crate::words::{counted, duration, list};

const SSH: u16 = 22;
/// SSH, Telnet, RPC, NetBIOS, SMB, RDP, VNC and WinRM.
const ADMIN_PORTS: [u16; 9] = [SSH, 23, 135, 139, 445, 3389, 5900, 5985, 5986];
const HOSTS: [f64; 2] = [4.0, 20.0];
const HOSTS_FOR_A_SUSPECT: [f64; 2] = [2.0, 8.0];
/// A service with more clients than this is a server that hosts are meant to use.
const MOST_CLIENTS: u32 = 2;

/// `channels` are all of one client's. `suspicion` says what else is known against it.
pub fn find(
    channels: &[Entry<'_>],
    suspicion: Option<&str>,
    surroundings: &Surroundings<'_>,
) -> Option<Finding> {
    let context = &surroundings.context;
    let is_login = |(triple, channel): &Entry<'_>| {
        channel.was_served
            && triple.service.proto == TCP
            && ADMIN_PORTS.contains(&triple.service.port)
            && context.direction(triple) == Direction::Internal
            && context.audience(triple) <= MOST_CLIENTS
    };
    let mut logins: Vec<Entry<'_>> = channels.iter().copied().filter(is_login).collect();
    logins.sort_by_key(|(_, channel)| channel.span.start);
    let findings = episodes(&logins, HOUR).filter_map(|episode| judge(episode, suspicion));
    findings.max_by(|one, other| one.score().total_cmp(&other.score()))
}

fn judge(logins: &[Entry<'_>], suspicion: Option<&str>) -> Option<Finding> {
    let mut seen = foldhash::HashSet::default();
    let arrivals: Vec<&Entry<'_>> =
        logins.iter().filter(|(triple, _)| seen.insert(triple.server)).collect();
    let [(first_triple, first_channel), _, ..] = arrivals[..] else { return None };
    let (client, hosts) = (first_triple.client, arrivals.len() as u64);
    let span = logins.iter().map(|(_, channel)| channel.span).reduce(Span::join)?;
    let scope = Scope::new(logins.iter().map(|(triple, _)| *triple), span);
    let flows = logins.iter().map(|(_, channel)| channel.flows).sum();

    let mut services: Vec<_> = logins.iter().map(|(triple, _)| triple.service).collect();
    services.sort_unstable();
    services.dedup();
    let service_names = list(services.iter().map(ToString::to_string), 0);
    let mut finding = Finding::new(
        Kind::Lateral,
        scope,
        flows,
        (**first_triple, first_channel.first_client_port),
    );
    finding.subject = Some(Subject::Host(client));
    finding.summary = format!(
        "{client} reached {} over {service_names} in {}",
        counted(hosts, "local host"),
        span.words()
    );
    finding.outcome = format!(
        "it held sessions with {}",
        list(arrivals.iter().take(12).map(|(triple, _)| triple.server.to_string()), hosts)
    );

    let amounts = if suspicion.is_some() { HOSTS_FOR_A_SUSPECT } else { HOSTS };
    let text = format!(
        "used remote administration on {hosts} hosts that others do not log in to; ordinary hosts stay under {}",
        HOSTS[0]
    );
    finding.support(
        strength(hosts as f64, amounts),
        clue("administered_hosts", hosts as f64, [0.0, HOSTS[0]], text),
    );
    if let Some(suspicion) = suspicion {
        finding.support(1.0, clue("other_incidents", 1.0, [0.0, 0.0], suspicion.into()));
        return Some(finding);
    }

    let last_arrival = arrivals.last()?.1.span.start;
    let step = seconds_between(first_channel.span.start, last_arrival) / (hosts - 1) as f64;
    let stay = Quartiles::of(logins.iter().map(|(_, channel)| channel.span.seconds())).median;
    let is_in_parallel = step < 2.0 || step < 7.0 && stay > 6.0 * step;
    if is_in_parallel && services.iter().all(|service| service.port == SSH) {
        let text =
            format!("but it reached them {} apart, as configuration tools do", duration(step));
        finding.doubt(clue("seconds_between_hosts", step, [7.0, 3600.0], text));
    }
    let returns =
        Quartiles::of(logins.iter().map(|(_, channel)| channel.windows.count().into())).median;
    if returns >= 3.0 {
        let text =
            format!("but it came back to them in {returns} windows of 5 min, as scheduled jobs do");
        finding.doubt(clue("returns", returns, [1.0, 2.0], text));
    }
    Some(finding)
}
