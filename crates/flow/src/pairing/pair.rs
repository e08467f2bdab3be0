//! The records of one conversation, so far.

use super::{Leg, Record};
use crate::key::{FlowKey, Side};
use crate::meter::settings::{ATTEMPT_TIMEOUT, LINGER, PAUSE};
use crate::meter::tcp::is_opening;
use crate::protocol::tcp_flags::{ACK, FIN, RST, SYN};
use crate::protocol::{FIRST_EPHEMERAL_PORT, TCP};
use crate::{Count, Flow, MeterSettings, Nanos, SECOND, Source, State, Volume};

#[derive(Clone)]
pub struct Pair {
    pub key: FlowKey,
    pub end: Nanos,
    /// The pairer's second in which its last record came.
    pub arrived: u32,
    start: Nanos,
    proto: Option<u8>,
    /// By the side of the key that sent them.
    legs: [Option<Leg>; 2],
    /// `None` where both sides began at the same time.
    first_sender: Option<Side>,
    /// The client of the flow that this one continues.
    earlier_client: Option<Side>,
    source: Source,
}

impl Pair {
    pub fn new(key: FlowKey, sender: Side, record: &Record, source: Source) -> Self {
        // Some exporters write zeros for a direction or for flags that they know nothing of.
        let tidy = |leg: Leg| Leg { tcp_flags: leg.tcp_flags.filter(|&flags| flags != 0), ..leg };
        let has_sent = |leg: &Leg| leg.packets.unwrap_or(0) > 0 || leg.bytes.unwrap_or(0) > 0;
        let mut legs = [None; 2];
        legs[sender] = Some(tidy(record.forward));
        legs[1 - sender] = record.reverse.filter(has_sent).map(tidy);
        Self {
            key,
            end: record.end,
            arrived: 0,
            start: record.start,
            proto: record.proto,
            legs,
            first_sender: Some(sender),
            earlier_client: None,
            source: Source { is_sampled: record.is_sampled, ..source },
        }
    }

    /// Whether `next`, which has the same key and ends no earlier, is part of this flow.
    pub fn takes(&self, next: &Self, settings: &MeterSettings) -> bool {
        let gap = next.start.saturating_sub(self.end);
        let idle = Nanos::from(settings.idle_timeout) * SECOND;
        let repeats_a_side = (0..2).any(|side| self.legs[side].and(next.legs[side]).is_some());
        let longest_gap = match self.proto {
            Some(TCP) if repeats_a_side && next.all_flags() & SYN != 0 => {
                // A retry, or one connection as two interfaces saw it.
                if is_opening(self.all_flags()) { ATTEMPT_TIMEOUT } else { SECOND }
            }
            Some(TCP) if self.is_closed() => LINGER,
            Some(TCP) => idle,
            // An exporter waits longer than this before it calls a flow idle.
            _ if repeats_a_side && !self.source.is_sampled => PAUSE,
            _ => idle,
        };
        let is_too_long =
            next.start.saturating_sub(self.start) >= Nanos::from(settings.active_timeout) * SECOND;
        gap <= longest_gap.min(idle) && !(repeats_a_side && is_too_long)
    }

    pub fn joined(self, next: &Self) -> Self {
        let first_sender = match self.start.cmp(&next.start) {
            std::cmp::Ordering::Less => self.first_sender,
            std::cmp::Ordering::Equal => {
                self.first_sender.filter(|_| self.first_sender == next.first_sender)
            }
            std::cmp::Ordering::Greater => next.first_sender,
        };
        let join_legs = |one: Leg, other: Leg| Leg {
            packets: either(one.packets, other.packets, u64::saturating_add),
            bytes: either(one.bytes, other.bytes, u64::saturating_add),
            tcp_flags: either(one.tcp_flags, other.tcp_flags, |one, other| one | other),
        };
        Self {
            start: self.start.min(next.start),
            end: self.end.max(next.end),
            legs: [0, 1].map(|side| either(self.legs[side], next.legs[side], join_legs)),
            first_sender,
            source: Source {
                is_sampled: self.source.is_sampled || next.source.is_sampled,
                ..self.source
            },
            ..self
        }
    }

    /// The end and the client, unless the conversation is over or never began.
    pub fn unfinished(&self) -> Option<(Nanos, Side)> {
        (!self.is_closed() && !is_opening(self.all_flags())).then(|| (self.end, self.client()))
    }

    /// Continues the conversation that [`Self::unfinished`] told of, if this follows on from it.
    pub fn follow(&mut self, earlier: Option<(Nanos, Side)>, settings: &MeterSettings) {
        let longest_gap = match self.proto {
            Some(TCP) if self.all_flags() & SYN != 0 => return,
            Some(TCP) => Nanos::from(settings.idle_timeout) * SECOND,
            _ => PAUSE,
        };
        let earlier = earlier.filter(|(end, _)| self.start.saturating_sub(*end) <= longest_gap);
        self.earlier_client = earlier.map(|(_, client)| client);
    }

    pub fn is_one_way(&self) -> bool {
        self.legs.contains(&None)
    }

    pub fn flow(&self) -> Flow {
        let client = self.client();
        let (by_client, by_server) = (self.legs[client], self.legs[1 - client]);
        let volume = |leg: Option<Leg>, other: Option<Leg>| {
            // Silence is zero of whatever the source counts; but a sample can miss a side.
            let other = other.filter(|_| !self.source.is_sampled).unwrap_or_default();
            let silence =
                Leg { packets: other.packets.map(|_| 0), bytes: other.bytes.map(|_| 0), ..other };
            let Leg { packets, bytes, .. } = leg.unwrap_or(silence);
            Volume { packets: packets.into(), bytes: bytes.into(), payload_bytes: Count::default() }
        };
        let flags = |leg: Option<Leg>| leg.map_or(Some(0), |leg| leg.tcp_flags);
        let state = match self.proto {
            Some(TCP) if self.source.is_sampled && !is_opening(self.all_flags()) => None,
            Some(TCP) => flags(by_client)
                .zip(flags(by_server))
                .map(|(client, server)| State::of_flags(client, server)),
            _ if self.source.is_sampled => None,
            proto => proto
                .map(|proto| State::of_datagrams(proto, by_client.is_some(), by_server.is_some())),
        };
        // A client that is only a guess is not said to have begun anything.
        let is_toss_up = self.likely_client().is_none();
        let [src_ip, dst_ip] = [client, 1 - client].map(|side| self.key.address(side));
        Flow {
            ports: self.key.ports_from(client),
            proto: self.proto,
            outbound: volume(by_client, by_server),
            inbound: volume(by_server, by_client),
            state,
            saw_syn: flags(by_client).map(|flags| flags & SYN != 0).or(is_toss_up.then_some(false)),
            continued: Some(self.earlier_client.is_some()),
            source: self.source,
            ..Flow::between(src_ip, dst_ip, self.start, self.end)
        }
    }

    fn client(&self) -> Side {
        let by_higher_port =
            || Some(self.key.ports_from(0)?).map(|it| usize::from(it.dst > it.src));
        self.likely_client().or_else(by_higher_port).unwrap_or(0)
    }

    /// `None` where it would be a toss-up.
    fn likely_client(&self) -> Option<Side> {
        // Only a client can have sent a SYN and no ACK.
        let asker = (0..2).find(|&side| self.flags(side) & (SYN | ACK) == SYN);
        let by_ephemeral_port = || {
            let ports = self.key.ports_from(0)?;
            let is_ephemeral = [ports.src, ports.dst].map(|port| port >= FIRST_EPHEMERAL_PORT);
            let lacks_order =
                self.first_sender.is_none() || self.is_one_way() && self.proto == Some(TCP);
            (lacks_order && is_ephemeral[0] != is_ephemeral[1])
                .then_some(usize::from(is_ephemeral[1]))
        };
        (self.earlier_client.or(asker))
            .or_else(|| self.key.evident_client())
            .or_else(|| (0..2).find(|&side| self.was_refused(side)))
            .or_else(by_ephemeral_port)
            .or(self.first_sender)
    }

    /// Without flags, sizes tell: a SYN has options, and the reset that answers it has none.
    fn was_refused(&self, side: Side) -> bool {
        let bare = if self.key.address(side).is_ipv6() { 60 } else { 40 };
        let options = |side: Side| {
            let Leg { packets, bytes, tcp_flags: None } = self.legs[side]? else { return None };
            bytes?.checked_div(packets.filter(|packets| *packets <= 3)?)?.checked_sub(bare)
        };
        self.proto == Some(TCP)
            && matches!((options(side), options(1 - side)), (Some(4..=24), Some(0)))
    }

    fn flags(&self, side: Side) -> u8 {
        let flags = self.legs[side].and_then(|leg| leg.tcp_flags);
        flags.filter(|_| self.proto == Some(TCP)).unwrap_or(0)
    }

    fn all_flags(&self) -> u8 {
        self.flags(0) | self.flags(1)
    }

    fn is_closed(&self) -> bool {
        self.all_flags() & RST != 0 || self.flags(0) & self.flags(1) & FIN != 0
    }
}

/// Both values combined, or the one that there is.
fn either<T>(one: Option<T>, other: Option<T>, combine: impl Fn(T, T) -> T) -> Option<T> {
    one.into_iter().chain(other).reduce(combine)
}
