//! What a flow's hosts have done in the last three minutes.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use flowsift_flow::{Flow, Nanos, SECOND, Volume};
use flowsift_table::{Frame, Series};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::endpoint::{Address, Triple};

const LENGTH: Nanos = 180 * SECOND;
/// Past this many, the oldest leave the window early.
const MOST_FLOWS: usize = 1_000_000;

/// Each with its name, and what a sentence calls it.
const FEATURES: [(&str, &str); 13] = [
    ("window_pair_flows", "the count of flows between these hosts in 3 min"),
    ("window_pair_gap_ms", "the time since the last flow between these hosts"),
    ("window_pair_bytes_out", "the mean sent in a flow between these hosts in 3 min"),
    ("window_pair_bytes_in", "the mean received in a flow between these hosts in 3 min"),
    ("window_service_flows", "the count of the client's flows to this service in 3 min"),
    ("window_service_gap_ms", "the time since the client's last flow to this service"),
    ("window_service_bytes_out", "the mean sent in a flow to this service in 3 min"),
    ("window_service_bytes_in", "the mean received in a flow from this service in 3 min"),
    ("window_pair_services", "the count of this server's ports that the client tried in 3 min"),
    ("window_client_flows", "the count of the client's flows in 3 min"),
    ("window_client_servers", "the count of hosts that the client contacted in 3 min"),
    ("window_server_flows", "the count of flows to the server in 3 min"),
    ("window_server_clients", "the count of hosts that contacted the server in 3 min"),
];

pub type WindowValues = [f32; FEATURES.len()];

pub const NO_WINDOW: WindowValues = [f32::NAN; FEATURES.len()];
/// The features that count a host's peers.
pub const DEGREES: [&str; 2] = [FEATURES[10].0, FEATURES[12].0];

/// A host's flows and peers as a client, the same as a server, and its degree centrality.
pub type HostValues = [f32; 5];

pub fn phrase(name: &str) -> Option<&'static str> {
    FEATURES.iter().find(|(known, _)| *known == name).map(|(_, phrase)| *phrase)
}

/// Takes flows in order of their ends. A flow's values include itself, and nothing later.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Windows {
    flows: VecDeque<Past>,
    channels: HashMap<Triple, Tally>,
    pairs: HashMap<(Address, Address), Tally>,
    clients: HashMap<Address, Tally>,
    servers: HashMap<Address, Tally>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Past {
    end: Nanos,
    triple: Triple,
    bytes: [u64; 2],
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Tally {
    flows: u32,
    /// A pair's channels, or a host's pairs.
    members: u32,
    bytes: [u64; 2],
    last_end: Nanos,
}

impl Windows {
    pub fn frame(rows: &[WindowValues]) -> Frame {
        let column = |(index, (name, _)): (usize, &(&str, &str))| {
            ((*name).to_owned(), Series::Numbers(rows.iter().map(|row| row[index]).collect()))
        };
        Frame::new(rows.len(), FEATURES.iter().enumerate().map(column).collect())
    }

    pub fn observe(&mut self, flow: &Flow) -> WindowValues {
        // After the clock has stepped back, the flows before the step are no longer the past.
        let is_stale = |past: &mut Past| past.end.abs_diff(flow.end) >= LENGTH.unsigned_abs();
        while let Some(past) = {
            let is_full = self.flows.len() >= MOST_FLOWS;
            self.flows.pop_front_if(|past| is_full || is_stale(past))
        } {
            self.forget(&past);
        }
        // Capped, so that no sum can overflow.
        let size = |it: Volume| it.any_bytes().unwrap_or(0).min(1 << 43);
        let triple @ Triple { client, server, .. } = Triple::of(flow);
        let past = Past { end: flow.end, triple, bytes: [flow.outbound, flow.inbound].map(size) };
        self.flows.push_back(past);

        let (channel, channel_gap) = add(&mut self.channels, triple, &past, false);
        let (pair, pair_gap) = add(&mut self.pairs, (client, server), &past, channel.flows == 1);
        let (client, _) = add(&mut self.clients, client, &past, pair.flows == 1);
        let (server, _) = add(&mut self.servers, server, &past, pair.flows == 1);
        let mean = |tally: Tally, side: usize| tally.bytes[side] as f32 / tally.flows as f32;
        [
            pair.flows as f32,
            pair_gap,
            mean(pair, 0),
            mean(pair, 1),
            channel.flows as f32,
            channel_gap,
            mean(channel, 0),
            mean(channel, 1),
            pair.members as f32,
            client.flows as f32,
            client.members as f32,
            server.flows as f32,
            server.members as f32,
        ]
    }

    /// Of a flow's `values`: the pair's flows, ports and mean sizes.
    pub(super) fn of_pair(values: &WindowValues) -> [f32; 4] {
        [0, 8, 2, 3].map(|at| values[at])
    }

    pub(super) fn of_host(&self, host: Address) -> HostValues {
        let [client, server] =
            [&self.clients, &self.servers].map(|it| it.get(&host).copied().unwrap_or_default());
        let degree = (client.members + server.members) as f32;
        let centrality = degree / (self.clients.len() + self.servers.len()).max(1) as f32;
        [
            client.flows as f32,
            client.members as f32,
            server.flows as f32,
            server.members as f32,
            centrality,
        ]
    }

    fn forget(&mut self, past: &Past) {
        let Triple { client, server, .. } = past.triple;
        let ends_channel = remove(&mut self.channels, past.triple, past, false);
        let ends_pair = remove(&mut self.pairs, (client, server), past, ends_channel);
        remove(&mut self.clients, client, past, ends_pair);
        remove(&mut self.servers, server, past, ends_pair);
    }
}

/// Also gives the milliseconds since the flow before, which are at most the window's length.
fn add<K: Hash + Eq>(
    tallies: &mut HashMap<K, Tally>,
    key: K,
    past: &Past,
    is_new_member: bool,
) -> (Tally, f32) {
    let tally = tallies.entry(key).or_default();
    let gap = if tally.flows == 0 {
        LENGTH
    } else {
        past.end.saturating_sub(tally.last_end).clamp(0, LENGTH)
    };
    *tally = Tally {
        flows: tally.flows + 1,
        members: tally.members + u32::from(is_new_member),
        bytes: [0, 1].map(|side| tally.bytes[side] + past.bytes[side]),
        last_end: past.end,
    };
    (*tally, gap as f32 / 1e6)
}

/// Whether it was the last flow of its key.
fn remove<K: Hash + Eq>(
    tallies: &mut HashMap<K, Tally>,
    key: K,
    past: &Past,
    ends_member: bool,
) -> bool {
    let Entry::Occupied(mut entry) = tallies.entry(key) else { return false };
    let tally = entry.get_mut();
    tally.flows -= 1;
    tally.members -= u32::from(ends_member);
    tally.bytes = [0, 1].map(|side| tally.bytes[side] - past.bytes[side]);
    tally.flows == 0 && entry.remove().flows == 0
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use flowsift_flow::Ports;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn agree_with_counting_afresh() {
        let mut random = Pcg64::seed_from_u64(1);
        let (mut windows, mut seen, mut now) = (Windows::default(), Vec::<Flow>::new(), 0);
        for _ in 0..1500 {
            now += random.random_range(0..8) * SECOND;
            let [client, server] = [(); 2].map(|()| [10, 0, 0, random.random_range(1..5)].into());
            let mut flow = Flow::between(client, server, now, now);
            (flow.proto, flow.ports) =
                (Some(6), Some(Ports { src: 9, dst: random.random_range(1..4) }));
            flow.outbound.bytes = random.random_range(0..1000_u64).into();
            let values = windows.observe(&flow);
            seen.push(flow.clone());

            let recent = || seen.iter().filter(|past| now - past.end < LENGTH);
            let pair: Vec<_> =
                recent().filter(|it| (it.src_ip, it.dst_ip) == (client, server)).collect();
            let gap = pair.iter().nth_back(1).map_or(LENGTH, |before| now - before.end);
            let sent: u64 = pair.iter().filter_map(|it| it.outbound.bytes.get()).sum();
            let ports: HashSet<_> = pair.iter().map(|it| it.ports).collect();
            let clients: HashSet<_> =
                recent().filter(|it| it.dst_ip == server).map(|it| it.src_ip).collect();
            let same_port = pair.iter().filter(|it| it.ports == flow.ports).count();
            assert_eq!(
                values[..3],
                [pair.len() as f32, gap as f32 / 1e6, sent as f32 / pair.len() as f32]
            );
            assert_eq!(
                [4, 8, 12].map(|at| values[at] as usize),
                [same_port, ports.len(), clients.len()]
            );
            assert_eq!(windows.flows.len(), recent().count());
        }
    }
}
