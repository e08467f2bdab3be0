//! A flow's neighbours and its sequence, as the networks take them. No address or date is among
//! the values.

use std::sync::Arc;

use flowsift_flow::{EarlyPacket, Nanos};
use flowsift_learn::{Error, Lists};
use flowsift_neural::Context;

use crate::Reason;
use crate::finding::clue;
use crate::model::features::{Edge, Past, TRAFFIC};
use crate::model::{Data, ModelError, Needs};
use crate::words::{counted, duration};

pub const NODE_VALUES: usize = 12;
pub const FLOW_VALUES: usize = 10;
pub const PACKET_VALUES: usize = 4;

/// Of some `rows` of the data. It is asked by their places in that list.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub(super) needs: Needs,
    data: Option<Data<'a>>,
    rows: &'a [usize],
    /// For each of [`TRAFFIC`]: 1, or NaN if it is ignored. What training never saw counts for nothing.
    mask: [f32; 6],
}

impl<'a> Surroundings<'a> {
    /// Every row is alone.
    pub(super) fn none() -> Self {
        Self { needs: Needs::default(), data: None, rows: &[], mask: [1.0; 6] }
    }

    /// With as much of what is `wanted` as the rows have. Packets take the place of flows.
    pub(super) fn available(wanted: Needs, data: &Data<'a>, rows: &'a [usize]) -> Self {
        let mut needs = match data.windows.is_some() && !data.pasts.is_empty() {
            true => wanted,
            false => Needs { packets: wanted.packets, ..Needs::default() },
        };
        if rows.iter().any(|&row| packets(data, row).is_empty()) {
            needs.packets = 0;
        }
        // A log may list fewer than the meter would.
        needs.packets = data.packets_cut_at(rows, needs.packets).unwrap_or(needs.packets);
        if needs.packets > 0 {
            needs.flows = 0;
        }
        let mask = TRAFFIC.map(|field| if data.ignores(field) { f32::NAN } else { 1.0 });
        Self { needs: Needs { windows: needs.has_graph(), ..needs }, data: Some(*data), rows, mask }
    }

    pub(super) fn new(
        needs: Needs,
        data: &Data<'a>,
        rows: &'a [usize],
    ) -> Result<Self, ModelError> {
        let lacks_packets = |&row: &usize| packets(data, row).is_empty();
        if needs.has_graph() && data.pasts.len() != data.features.rows() {
            Err(ModelError::NeedsWindows)
        } else if needs.packets > 0 && rows.iter().any(lacks_packets) {
            Err(ModelError::NeedsPackets)
        } else {
            Ok(Self { needs, data: Some(*data), rows, ..Self::none() })
        }
    }

    fn past(&self, place: usize) -> Option<(&'a Past, &'a Edge)> {
        let past = self.data?.pasts.get(*self.rows.get(place)?)?;
        Some((past, past.own()?))
    }

    fn packets(&self, place: usize) -> &'a [EarlyPacket] {
        let all = self.data.zip(self.rows.get(place)).map_or(&[][..], |it| packets(&it.0, *it.1));
        &all[..all.len().min(self.needs.packets as usize)]
    }

    /// What the graph shows of a row, in words. It is like rows of this `kind`.
    pub(super) fn graph_reason(&self, place: usize, kind: &str) -> Option<Reason> {
        let (past, most) = (self.past(place)?.0, self.needs.neighbours);
        let [client, server] = [0, 1].map(|side| last(past.peers(side), most).len());
        let [of_client, of_server] = [client, server].map(|peers| {
            counted(peers as u64, "peer") + if peers == most { " or more" } else { "" }
        });
        let text = format!(
            "the hosts' neighbours are like those in {kind}: the client has {of_client}, and the server {of_server}"
        );
        Some(clue("host_graph", client as f64, [f64::NAN; 2], text))
    }

    pub(super) fn sequence_reason(&self, place: usize, kind: &str) -> Option<Reason> {
        if self.needs.packets > 0 {
            let count = self.packets(place).len();
            let packets = counted(count as u64, "packet");
            let text =
                format!("the sizes and gaps of its first {packets} are like those in {kind}");
            return Some(clue("packet_sequence", count as f64, [f64::NAN; 2], text));
        }
        let (past, own) = self.past(place)?;
        let flows = last(past.opened(), self.needs.flows);
        let mut servers: Vec<_> = flows.iter().map(|edge| edge.triple.server).collect();
        servers.sort_unstable();
        servers.dedup();
        let text = match flows {
            [first, _, ..] => format!(
                "the client's last flows are like those in {kind}: {} to {} in {}",
                counted(flows.len() as u64, "flow"),
                counted(servers.len() as u64, "host"),
                duration(f64::from(milliseconds(first.end, own.end)) / 1000.0)
            ),
            _ => format!("it is the client's only recent flow, and like such flows in {kind}"),
        };
        Some(clue("flow_sequence", flows.len() as f64, [f64::NAN; 2], text))
    }
}

impl Context for Surroundings<'_> {
    fn nodes(&self, places: &[usize]) -> Result<Lists, Error> {
        Lists::new(NODE_VALUES, 2 * places.len(), |list, values| {
            let (side, Some((past, own))) = (list % 2, self.past(places[list / 2])) else { return };
            let mut push = |edge: &Edge, side: usize| {
                let ([flows, ports, sent, received], [of_time, .., of_sent, of_received, _]) =
                    (edge.pair, self.mask);
                values.extend([
                    side as f32,
                    milliseconds(edge.end, own.end),
                    edge.traffic[0] * of_time,
                ]);
                values.extend([flows, ports, sent * of_sent, received * of_received]);
                values.extend(edge.hosts[side]);
            };
            push(own, side);
            for edge in last(past.peers(side), self.needs.neighbours) {
                push(edge, 1 - edge.side_of(own.address(side)));
            }
        })
    }

    fn sequences(&self, places: &[usize]) -> Result<Lists, Error> {
        if self.needs.packets > 0 {
            return Lists::new(PACKET_VALUES, places.len(), |list, values| {
                for (number, packet) in self.packets(places[list]).iter().enumerate() {
                    let (size, gap) = (packet.signed_size as f32, packet.gap_micros as f32);
                    values.extend([size.abs(), f32::from(size < 0.0), gap, number as f32]);
                }
            });
        }
        Lists::new(FLOW_VALUES, places.len(), |list, values| {
            let Some((past, own)) = self.past(places[list]) else { return };
            let mut before = None;
            for edge in last(past.opened(), self.needs.flows) {
                values.extend(edge.traffic.iter().zip(self.mask).map(|(value, mask)| value * mask));
                values.extend([
                    before.replace(edge.end).map_or(f32::NAN, |it| milliseconds(it, edge.end)),
                    milliseconds(edge.end, own.end),
                    f32::from(edge.triple.server == own.triple.server),
                    f32::from(edge.triple.service == own.triple.service),
                ]);
            }
        })
    }
}

fn packets<'a>(data: &Data<'a>, row: usize) -> &'a [EarlyPacket] {
    data.flow(row).and_then(|flow| flow.statistics.as_deref()).map_or(&[], |it| &it.early_packets)
}

fn last(edges: &[Arc<Edge>], most: usize) -> &[Arc<Edge>] {
    &edges[edges.len().saturating_sub(most)..]
}

fn milliseconds(from: Nanos, to: Nanos) -> f32 {
    to.saturating_sub(from).max(0) as f32 / 1e6
}
