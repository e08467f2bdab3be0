//! What each kind of incident looks like, and what harmless traffic looks like it.
//!
//! Amounts come in pairs: the one at which an incident becomes medium, and the one at which it
//! becomes high. `docs/detection.md` lists them.

pub mod anomaly;
pub mod beacon;
pub mod brute_force;
pub mod exfiltration;
pub mod flood;
pub mod lateral;
pub mod noise;
pub mod repetition;
pub mod scan;

use flowsift_flow::Nanos;

use crate::Reason;
use crate::context::Context;
use crate::finding::clue;
use crate::population::Population;
use crate::state::channel::Entry;

/// What evidence is held against.
pub struct Surroundings<'a> {
    pub context: Context<'a>,
    pub hosts: Population,
    pub channels: Population,
}

/// Splits channels, in order of their first contact, wherever more than `gap` passes.
fn episodes<'a, 'b>(
    channels: &'a [Entry<'b>],
    gap: Nanos,
) -> impl Iterator<Item = &'a [Entry<'b>]> {
    channels.chunk_by(move |one, next| next.1.span.start.saturating_sub(one.1.span.start) <= gap)
}

/// How many peers a client has in the manner of peer-to-peer software: unnamed hosts, each on a
/// high port of its own, and some of them gone.
fn swarm_size(channels: &[Entry<'_>]) -> usize {
    let peers = channels
        .iter()
        .filter(|(triple, channel)| triple.service.port >= 1024 && channel.server_name.is_none());
    if peers.clone().filter(|(_, channel)| !channel.was_answered).count()
        < peers.clone().count() / 10
    {
        return 0;
    }
    let mut peers: Vec<_> = peers.map(|(triple, _)| (triple.service.port, triple.server)).collect();
    peers.sort_unstable();
    let lone =
        peers.chunk_by(|one, other| one.0 == other.0).filter(|same_port| same_port.len() <= 2);
    let mut servers: Vec<_> = lone.map(|same_port| same_port[0].1).collect();
    servers.sort_unstable();
    servers.chunk_by(|one, other| one == other).filter(|same_host| same_host.len() <= 2).count()
}

const SMALLEST_SWARM: usize = 15;

fn swarm_doubt(peers: usize) -> Option<Reason> {
    let text = format!(
        "but it has {peers} peers, each on a port of its own, as peer-to-peer software does"
    );
    (peers >= SMALLEST_SWARM)
        .then(|| clue("peers", peers as f64, [0.0, SMALLEST_SWARM as f64], text))
}

fn shared_service_doubt(clients: u32) -> Reason {
    let text = format!("but {clients} hosts use this service, which suggests an ordinary one");
    clue("clients", clients.into(), [1.0, 1.0], text)
}

fn habit_doubt(windows: u32) -> Reason {
    let text = format!(
        "but it was about as busy in all its {windows} windows of 5 min, so this is its habit"
    );
    clue("busy_windows", windows.into(), [1.0, 5.0], text)
}
