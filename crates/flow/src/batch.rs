//! Decoded packets on their way from the decoder to the meter.

use std::net::IpAddr;

use crate::Nanos;
use crate::clock::Steady;
use crate::key::FlowKey;
use crate::names::push_name;

/// Fixed, so that the flows that share a table never depend on the number of threads.
pub(crate) const SHARDS: usize = 16;

/// All that the meter needs to know of a packet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packet {
    pub key: FlowKey,
    pub time: Nanos,
    pub clock: Steady,
    pub ip_bytes: u32,
    pub payload_bytes: u32,
    pub tcp_sequence: u32,
    pub tcp_window: Option<u16>,
    /// The server's name in a TLS hello, or the name in a DNS query.
    pub name: NameRef,
    pub is_dns_query: bool,
    pub tcp_flags: u8,
    pub sent_by_side_1: bool,
}

/// Packets that went one way unseen, and of which a switch tells the number.
#[derive(Clone, Copy, Debug)]
pub struct Counted {
    pub key: FlowKey,
    /// The side of the key that sent them.
    pub sender: usize,
    /// They passed between these times.
    pub period: [Nanos; 2],
    pub packets: u32,
    pub ip_bytes: u64,
}

impl Counted {
    /// A packet to open a flow with.
    pub(crate) fn stand_in(&self, clock: Steady) -> Packet {
        Packet {
            key: self.key,
            time: self.period[0],
            clock,
            ip_bytes: 0,
            payload_bytes: 0,
            tcp_sequence: 0,
            tcp_window: None,
            name: NameRef::default(),
            is_dns_query: false,
            tcp_flags: 0,
            sent_by_side_1: self.sender == 1,
        }
    }
}

/// A name in a batch's text; empty by default.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NameRef {
    start: u32,
    end: u32,
}

impl NameRef {
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// The names seen in a batch, back to back, so that no packet needs an allocation.
#[derive(Clone, Default)]
pub(crate) struct Names(Vec<u8>);

impl Names {
    pub fn add<'a>(&mut self, labels: impl Iterator<Item = &'a [u8]>) -> NameRef {
        let start = self.0.len();
        push_name(&mut self.0, labels);
        NameRef { start: start as u32, end: self.0.len() as u32 }
    }

    pub fn get(&self, name: NameRef) -> &str {
        str::from_utf8(self.0.get(name.start as usize..name.end as usize).unwrap_or_default())
            .unwrap_or_default()
    }
}

/// A DNS answer that told `client` to find `name` at `address`.
#[derive(Clone, Copy)]
pub(crate) struct Answer {
    pub clock: Steady,
    pub client: IpAddr,
    pub address: IpAddr,
    pub name: NameRef,
}

/// Reusable: [`Batch::clear`] keeps the memory.
#[derive(Default)]
pub struct Batch {
    pub(crate) shards: [Vec<Packet>; SHARDS],
    pub(crate) counted: [Vec<Counted>; SHARDS],
    pub(crate) names: Names,
    pub(crate) answers: Vec<Answer>,
    /// The clock after the last frame, decodable or not.
    pub(crate) clock: Steady,
}

impl Batch {
    pub fn clear(&mut self) {
        self.shards.iter_mut().for_each(Vec::clear);
        self.counted.iter_mut().for_each(Vec::clear);
        self.names.0.clear();
        self.answers.clear();
    }

    /// They are metered after the batch's frames.
    pub fn add_counted(&mut self, counted: Counted) {
        self.counted[counted.key.fingerprint() as usize % SHARDS].push(counted);
    }

    #[inline]
    pub(crate) fn push(&mut self, packet: Packet) {
        let shard = &mut self.shards[packet.key.fingerprint() as usize % SHARDS];
        shard.push(packet);
        shard.spare_capacity_mut().get(2).into_iter().for_each(crate::prefetch);
    }
}
