//! Lateral movement: logins to local hosts that nobody else logs in to, from one host to many,
//! or from each to the next.

use flowsift_flow::protocol::TCP;

use super::episodes;
use crate::Kind;
use crate::context::{Context, Direction};
use crate::finding::{Finding, Subject, clue, strength, strongest};
use crate::span::{HOUR, seconds_between};
use crate::state::channel::Entry;
use crate::state::pattern::Quartiles;
use crate::words::{counted, duration, list};

const SSH: u16 = 22;
/// SSH, Telnet, RPC, NetBIOS, SMB, RDP, VNC and WinRM.
const ADMIN_PORTS: [u16; 9] = [SSH, 23, 135, 139, 445, 3389, 5900, 5985, 5986];
const HOSTS: [f64; 2] = [4.0, 20.0];
const HOSTS_FOR_A_SUSPECT: [f64; 2] = [2.0, 8.0];
const HOPS: [f64; 2] = [3.0, 8.0];
const LONGEST_CHAIN: usize = 32;
/// A service with more clients than this is a server that hosts are meant to use.
const MOST_CLIENTS: u32 = 2;

/// Whether a channel is a session of remote administration with a host that few others reach so.
pub fn is_login((triple, channel): Entry<'_>, context: &Context<'_>) -> bool {
    channel.was_served
        && triple.service.proto == TCP
        && ADMIN_PORTS.contains(&triple.service.port)
        && (context.direction(triple) == Direction::Internal || triple.is_on_link())
        && context.audience(triple) <= MOST_CLIENTS
}

/// `logins` are all of one client's. `suspicion` says what else is known against it.
pub fn of_fan_out(mut logins: Vec<Entry<'_>>, suspicion: Option<&str>) -> Option<Finding> {
    logins.sort_by_key(|(_, channel)| channel.span.start);
    strongest(episodes(&logins, HOUR).filter_map(|episode| judge(episode, suspicion)))
}

fn judge(logins: &[Entry<'_>], suspicion: Option<&str>) -> Option<Finding> {
    let mut seen = foldhash::HashSet::default();
    let arrivals: Vec<&Entry<'_>> =
        logins.iter().filter(|(triple, _)| seen.insert(triple.server)).collect();
    let [(first_triple, first_channel), _, ..] = arrivals[..] else { return None };
    let (client, hosts) = (first_triple.client, arrivals.len() as u64);
    let mut finding = Finding::covering(Kind::Lateral, logins)?;
    let span = finding.scope.span;

    let mut services: Vec<_> = logins.iter().map(|(triple, _)| triple.service).collect();
    services.sort_unstable();
    services.dedup();
    let service_names = list(services.iter().map(ToString::to_string), 0);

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

/// Logins that go from host to host, each within an hour of the one before. `logins` are those
/// of the whole network.
pub fn of_chains(mut logins: Vec<Entry<'_>>) -> Vec<Finding> {
    logins.sort_by_key(|(triple, channel)| (channel.span.start, **triple));
    let mut chains: Vec<Vec<Entry<'_>>> = Vec::new();
    let mut ending_at = foldhash::HashMap::default();
    for login @ (triple, channel) in logins {
        let continues = |&index: &usize| {
            let chain: &[Entry<'_>] = &chains[index];
            chain.len() < LONGEST_CHAIN
                && chain.last().is_some_and(|(_, last)| {
                    channel.span.start.abs_diff(last.span.start) <= HOUR.unsigned_abs()
                })
                && chain.iter().all(|(earlier, _)| earlier.client != triple.server)
        };
        let index = ending_at.remove(&triple.client).filter(continues).unwrap_or_else(|| {
            chains.push(Vec::new());
            chains.len() - 1
        });
        chains[index].push(login);
        // A second service on the same hop must not cut a chain short.
        let known = ending_at.entry(triple.server).or_insert(index);
        let is_stale =
            chains[*known].last().is_some_and(|(_, last)| !last.span.is_near(channel.span, HOUR));
        if is_stale || chains[index].len() > chains[*known].len() {
            *known = index;
        }
    }
    chains
        .iter()
        .filter(|chain| chain.len() >= HOPS[0] as usize)
        .filter_map(|chain| of_chain(chain))
        .collect()
}

fn of_chain(chain: &[Entry<'_>]) -> Option<Finding> {
    let (mut finding, hops) = (Finding::covering(Kind::Lateral, chain)?, chain.len() as f64);
    let origin = finding.example.0.client;
    let path = chain
        .iter()
        .fold(origin.to_string(), |path, (triple, _)| format!("{path} > {}", triple.server));
    finding.origin = Some(origin);
    finding.summary =
        format!("logins went from host to host in {}: {path}", finding.scope.span.words());
    finding.outcome = format!("they reached {}", chain.last()?.0.server);
    let text =
        format!("{hops} hosts in a row were logged in to from the one before; a jump host makes 2");
    finding.support(strength(hops, HOPS), clue("hops", hops, [1.0, 2.0], text));
    Some(finding)
}
