//! The host graph, as it stood when each flow ended: hosts are its nodes, and flows its edges.

use std::sync::Arc;

use flowsift_flow::{Flow, Nanos, State};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::windows::{HostValues, WindowValues, Windows};
use crate::endpoint::{Address, Triple};
use crate::span::HOUR;

/// An edge is forgotten after this long, or after so many later flows.
const LIFE: Nanos = HOUR;
const MOST_FLOWS: u64 = 500_000;

/// The fields of the flow record behind [`Edge::traffic`].
pub const TRAFFIC: [&str; 6] =
    ["duration_ms", "packets_out", "packets_in", "bytes_out", "bytes_in", "state"];

/// A flow, and what was known of its hosts when it ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edge {
    serial: u64,
    pub end: Nanos,
    pub triple: Triple,
    /// Its milliseconds, its packets and bytes each way, and whether it was refused or unanswered.
    pub traffic: [f32; 6],
    /// The pair's flows, ports and mean sizes.
    pub pair: [f32; 4],
    /// The client, and the server.
    pub hosts: [HostValues; 2],
}

/// The edges around a flow, each list with the oldest first and the flow itself last. A row that is
/// no flow has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Past {
    edges: Box<[Arc<Edge>]>,
    /// Where the second and third lists begin.
    cuts: [u16; 2],
}

impl Past {
    pub(crate) fn own(&self) -> Option<&Edge> {
        self.edges.last().map(|edge| &**edge)
    }

    /// The latest flow with each of the peers that the client (0) or the server (1) met last.
    pub(crate) fn peers(&self, side: usize) -> &[Arc<Edge>] {
        let cuts = [0, self.cuts[0].into(), self.cuts[1].into()];
        self.edges.get(cuts[side]..cuts[side + 1]).unwrap_or_default()
    }

    /// The last flows that the client opened.
    pub(crate) fn opened(&self) -> &[Arc<Edge>] {
        self.edges.get(self.cuts[1].into()..).unwrap_or_default()
    }
}

/// Takes flows in order of their ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph {
    most_peers: usize,
    most_opened: usize,
    flows: u64,
    hosts: HashMap<Address, Host>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Host {
    peers: Vec<Arc<Edge>>,
    opened: Vec<Arc<Edge>>,
}

impl Edge {
    /// Whether this host is the client (0) or the server (1).
    pub fn side_of(&self, host: Address) -> usize {
        usize::from(self.triple.client != host)
    }

    pub fn address(&self, side: usize) -> Address {
        [self.triple.client, self.triple.server][side]
    }

    fn is_known_at(&self, now: &Self) -> bool {
        self.end.abs_diff(now.end) < LIFE.unsigned_abs() && now.serial - self.serial < MOST_FLOWS
    }
}

impl Graph {
    pub fn new(most_peers: usize, most_opened: usize) -> Self {
        Self { most_peers, most_opened: most_opened.max(1), ..Self::default() }
    }

    /// `windows` has just given these `values` for the flow.
    pub fn observe(&mut self, flow: &Flow, windows: &Windows, values: &WindowValues) -> Past {
        let triple = Triple::of(flow);
        let edge = Arc::new(Edge {
            serial: self.flows,
            end: flow.end,
            triple,
            traffic: traffic(flow),
            pair: Windows::of_pair(values),
            hosts: [triple.client, triple.server].map(|host| windows.of_host(host)),
        });
        self.flows += 1;
        if self.flows.is_multiple_of(MOST_FLOWS / 4) {
            self.sweep(&edge);
        }
        let (mut edges, mut cuts, mut opened) = (Vec::new(), [0; 2], Vec::new());
        for (side, cut) in cuts.iter_mut().enumerate() {
            let [own, peer] = [side, 1 - side].map(|side| edge.address(side));
            let host = self.hosts.entry(own).or_default();
            if self.most_peers > 0 {
                host.peers.retain(|old| old.address(1 - old.side_of(own)) != peer);
                edges.extend_from_slice(add(&mut host.peers, &edge, self.most_peers));
            }
            *cut = edges.len() as u16;
            if side == 0 {
                opened = add(&mut host.opened, &edge, self.most_opened).to_vec();
            }
        }
        Past { edges: edges.into_iter().chain(opened).collect(), cuts }
    }

    /// Frees the memory of hosts that have gone quiet.
    fn sweep(&mut self, now: &Edge) {
        self.hosts.retain(|_, Host { peers, opened }| {
            peers.retain(|edge| edge.is_known_at(now));
            opened.retain(|edge| edge.is_known_at(now));
            !(peers.is_empty() && opened.is_empty())
        });
    }
}

fn add<'a>(list: &'a mut Vec<Arc<Edge>>, edge: &Arc<Edge>, most: usize) -> &'a [Arc<Edge>] {
    list.retain(|old| old.is_known_at(edge));
    list.drain(..(list.len() + 1).saturating_sub(most));
    list.push(edge.clone());
    list
}

fn traffic(flow: &Flow) -> [f32; 6] {
    let number = |count: Option<u64>| count.map_or(f32::NAN, |count| count as f32);

    let milliseconds = flow.end.saturating_sub(flow.start) as f32 / 1e6;
    let has_failed = |state| matches!(state, State::S0 | State::Rej | State::Rstos0 | State::Sh);
    [
        if flow.source.timing.has_duration() { milliseconds } else { f32::NAN },
        number(flow.outbound.packets.get()),
        number(flow.inbound.packets.get()),
        number(flow.outbound.any_bytes()),
        number(flow.inbound.any_bytes()),
        flow.state.map_or(f32::NAN, |state| has_failed(state).into()),
    ]
}

#[cfg(test)]
mod tests {
    use flowsift_flow::SECOND;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn agrees_with_searching_all_earlier_flows() {
        let mut random = Pcg64::seed_from_u64(1);
        let (mut windows, mut graph) = (Windows::default(), Graph::new(3, 4));
        let (mut seen, mut now) = (Vec::<(u64, Flow)>::new(), 0);
        for serial in 0..1200 {
            now += random.random_range(0..400) * SECOND;
            let [client, server] = [(); 2].map(|()| [10, 0, 0, random.random_range(1..9)].into());
            let flow = Flow::between(client, server, now, now);
            let values = windows.observe(&flow);
            let past = graph.observe(&flow, &windows, &values);
            seen.push((serial, flow));
            if serial % 100 == 0 {
                graph.sweep(past.own().unwrap());
            }

            let newest_first = || seen.iter().rev().filter(|(_, flow)| now - flow.end < LIFE);
            let serials =
                |edges: &[Arc<Edge>]| edges.iter().rev().map(|it| it.serial).collect::<Vec<_>>();
            let opened = newest_first().filter(|(_, flow)| flow.src_ip == client).map(|it| it.0);
            assert_eq!(serials(past.opened()), opened.take(4).collect::<Vec<_>>());
            for (side, host) in [client, server].into_iter().enumerate() {
                let mut met = std::collections::HashSet::new();
                let latest = newest_first().filter(|(_, Flow { src_ip, dst_ip, .. })| {
                    [src_ip, dst_ip].contains(&&host)
                        && met.insert(if *src_ip == host { dst_ip } else { src_ip })
                });
                assert_eq!(
                    serials(past.peers(side)),
                    latest.take(3).map(|it| it.0).collect::<Vec<_>>()
                );
            }
        }
    }
}
