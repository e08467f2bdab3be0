//! One open flow.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::settings::{ATTEMPT_TIMEOUT, LINGER, PAUSE};
use super::tcp::{self, Connection};
use super::wheel::Tick;
use super::{Ended, Glance, MeterSettings};
use crate::batch::{Counted, Names, Packet};
use crate::clock::{LONGEST_STEP_BACK, Steady};
use crate::key::{FlowKey, Side};
use crate::protocol::{TCP, usual_header_bytes};
use crate::{
    DnsQueries, EarlyPacket, Flow, Nanos, SECOND, SecondCounts, Source, State, Statistics, Volume,
    prefetch,
};

/// What a conversation keeps when a timeout splits it into records.
#[derive(Clone)]
pub struct Identity {
    client: Side,
    opened: Steady,
    continued: bool,
    connection: Connection,
    server_name: Option<Arc<str>>,
}

impl Identity {
    pub fn new(first: &Packet) -> Self {
        let client = tcp::client_by_handshake(first)
            .or_else(|| first.key.evident_client())
            .unwrap_or(first.sent_by_side_1.into());
        Self {
            client,
            opened: first.clock,
            continued: false,
            connection: Connection::default(),
            server_name: None,
        }
    }
}

/// What a packet means for the open flow with its key.
pub enum Fit {
    Belongs,
    /// The same conversation, in a new record.
    Continues,
    /// The flow has timed out, or this is a new connection.
    Follows,
}

/// Pairs are indexed by direction: from the client, then from the server.
#[derive(Clone)]
pub struct Conversation {
    pub key: FlowKey,
    pub deadline: Steady,
    /// When the table will next look at the deadline.
    pub timer: Tick,
    pub last_clock: Steady,
    packets: u32,
    start: Nanos,
    end: Nanos,
    last_sent: [Nanos; 2],
    burst_start: Nanos,
    payload_bytes: [u64; 2],
    statistics: Box<Statistics>,
    identity: Identity,
    dns: Option<DnsQueries>,
}

impl Conversation {
    /// The packet is still to be added.
    pub fn new(first: &Packet, identity: Identity) -> Self {
        Self {
            key: first.key,
            deadline: first.clock,
            timer: Tick::MAX,
            last_clock: first.clock,
            packets: 0,
            start: first.time,
            end: first.time,
            last_sent: [first.time; 2],
            burst_start: first.time,
            payload_bytes: [0; 2],
            statistics: Box::default(),
            identity,
            dns: None,
        }
    }

    /// Asks for the statistics that the next packet will change.
    #[inline]
    pub fn prefetch(&self, settings: &MeterSettings) {
        prefetch(&self.statistics.sides);
        prefetch(&self.statistics.gaps);
        if self.packets < settings.first_packets {
            prefetch(&self.statistics.early_packets);
        }
    }

    pub fn prefetch_statistics(&self) {
        prefetch(&*self.statistics);
    }

    /// Asks for the statistics that [`Self::finish`] needs.
    pub fn prefetch_ending(&self) {
        let Statistics { sides: [client, server], active, .. } = &*self.statistics;
        [&client.sizes, &server.sizes, active].into_iter().for_each(prefetch);
    }

    #[inline]
    pub fn fit(&self, packet: &Packet, settings: &MeterSettings) -> Fit {
        let Identity { connection, client, .. } = &self.identity;
        let since_end = packet.time.saturating_sub(self.end);
        let is_stale = packet.clock > self.deadline
            || !(-LONGEST_STEP_BACK..=Nanos::from(settings.idle_timeout) * SECOND)
                .contains(&since_end);
        if is_stale
            || tcp::is_opening(packet.tcp_flags)
                && !connection.owns_syn(packet, *client, since_end < 0)
        {
            Fit::Follows
        } else if self.is_overlong(packet.time, settings) {
            Fit::Continues
        } else {
            Fit::Belongs
        }
    }

    #[inline]
    pub fn add(&mut self, packet: &Packet, names: &Names, settings: &MeterSettings) {
        if let Some(client) = tcp::client_by_handshake(packet)
            && client != self.identity.client
            && !self.identity.connection.saw_handshake()
        {
            self.swap_roles();
        }
        let side = usize::from(packet.sent_by_side_1) ^ self.identity.client;
        let size = u64::from(packet.ip_bytes);
        let gap_since = |earlier: Nanos| packet.time.saturating_sub(earlier).max(0).unsigned_abs();
        let gap = gap_since(self.end);

        let statistics = &mut *self.statistics;
        if self.packets > 0 {
            statistics.gaps.add(gap);
        }
        if gap > PAUSE.unsigned_abs() {
            statistics.active.add(self.end.abs_diff(self.burst_start));
            statistics.idle.add(gap);
            self.burst_start = packet.time;
        }
        let sender = &mut statistics.sides[side];
        if sender.sizes.count() > 0 {
            sender.gaps.add(gap_since(self.last_sent[side]));
            self.last_sent[side] = self.last_sent[side].max(packet.time);
        } else {
            sender.first_window = packet.tcp_window;
            self.last_sent[side] = packet.time;
        }
        sender.sizes.add(size);
        for (count, flag) in sender.flags.iter_mut().zip(FLAG_COUNTS[usize::from(packet.tcp_flags)])
        {
            *count = count.wrapping_add(flag);
        }
        if self.packets < settings.first_packets {
            statistics.early_packets.push(EarlyPacket {
                signed_size: packet.ip_bytes as i32 * (1 - 2 * side as i32),
                gap_micros: ((gap + 500) / 1000) as u32,
                payload_bytes: Some(packet.payload_bytes.try_into().unwrap_or(u16::MAX)),
            });
        }
        if settings.per_second {
            count_second(&mut statistics.seconds, gap_since(self.start), side, 1, size);
        }

        self.payload_bytes[side] =
            self.payload_bytes[side].saturating_add(packet.payload_bytes.into());
        self.start = self.start.min(packet.time);
        self.end = self.end.max(packet.time);
        self.last_clock = packet.clock;
        self.packets = self.packets.saturating_add(1);

        self.identity.connection.add(packet);
        self.deadline = packet.clock.saturating_add(self.timeout(settings).unsigned_abs());
        if !packet.name.is_empty() {
            self.note_name(names.get(packet.name), packet.is_dns_query);
        }
    }

    /// Whether what comes at this time goes in a new record.
    #[inline]
    pub fn is_overlong(&self, time: Nanos, settings: &MeterSettings) -> bool {
        time.saturating_sub(self.start) >= Nanos::from(settings.active_timeout) * SECOND
            && !self.identity.connection.is_closed()
    }

    /// They are taken to have passed in the middle of their period.
    pub fn add_counted(&mut self, counted: &Counted, clock: Steady, settings: &MeterSettings) {
        let Counted { key, sender, period: [from, to], packets, ip_bytes } = *counted;
        let side = usize::from(sender == 1) ^ self.identity.client;
        let time = from.max(self.start).midpoint(to.max(self.start));
        let statistics = &mut *self.statistics;
        statistics.is_partial = true;
        statistics.sides[side].sizes.add_unseen(packets.into(), ip_bytes);
        if settings.per_second {
            count_second(
                &mut statistics.seconds,
                time.abs_diff(self.start),
                side,
                packets,
                ip_bytes,
            );
        }
        let headers =
            u64::from(packets) * u64::from(usual_header_bytes(key.address(0), Some(key.proto())));
        self.payload_bytes[side] =
            self.payload_bytes[side].saturating_add(ip_bytes.saturating_sub(headers));
        self.end = self.end.max(time);
        self.last_clock = clock;
        self.packets = self.packets.saturating_add(packets);
        self.deadline = clock.saturating_add(self.timeout(settings).unsigned_abs());
    }

    pub fn glance(&self) -> Glance {
        Glance { key: self.key, start: self.start, packets: self.packets }
    }

    /// A handshake that was stored late shows that the roles were guessed wrongly.
    #[cold]
    fn swap_roles(&mut self) {
        self.identity.client ^= 1;
        self.statistics.swap_sides();
        self.payload_bytes.swap(0, 1);
        self.last_sent.swap(0, 1);
    }

    #[inline]
    fn timeout(&self, settings: &MeterSettings) -> Nanos {
        let idle = Nanos::from(settings.idle_timeout) * SECOND;
        // Retries back off, so each one earns a longer wait.
        let for_attempt = ATTEMPT_TIMEOUT + self.end.saturating_sub(self.start).min(idle) * 4;
        let connection = &self.identity.connection;
        let while_open = select_unpredictable(connection.is_attempt(), for_attempt, idle);
        idle.min(select_unpredictable(connection.is_closed(), LINGER, while_open))
    }

    fn note_name(&mut self, name: &str, is_dns_query: bool) {
        if is_dns_query {
            DnsQueries::add(&mut self.dns, name);
        } else {
            self.identity.server_name.get_or_insert_with(|| name.into());
        }
    }

    /// For the next record of a conversation that is still going.
    pub fn continuation(&self) -> Identity {
        Identity { continued: true, ..self.identity.clone() }
    }

    /// What to remember of a flow that went quiet, if a later packet could not tell by itself.
    pub fn worth_remembering(&self) -> Option<Identity> {
        let connection = &self.identity.connection;
        if self.key.proto() == TCP {
            (!connection.is_closed() && !connection.is_attempt()).then(|| self.continuation())
        } else {
            self.key
                .evident_client()
                .is_none()
                .then(|| Identity { continued: false, ..self.identity.clone() })
        }
    }

    /// Ends this record, and begins another in its slot and under its timer.
    #[inline]
    pub fn give_way_to(&mut self, first: &Packet, identity: Identity) -> Ended {
        let next = Self { timer: self.timer, ..Self::new(first, identity) };
        std::mem::replace(self, next).finish(first.clock)
    }

    pub fn finish(mut self, due: Steady) -> Ended {
        let Identity { client, opened, continued, connection, server_name } = self.identity;
        let statistics = &mut *self.statistics;
        statistics.active.add(self.end.abs_diff(self.burst_start));

        let [outbound, inbound] = [0, 1].map(|side| Volume {
            packets: statistics.sides[side].sizes.count().into(),
            bytes: statistics.sides[side].sizes.sum().into(),
            payload_bytes: self.payload_bytes[side].into(),
        });
        let has_sent = |side: Side| statistics.sides[side].sizes.count() > 0;
        let state = match self.key.proto() {
            TCP => connection.state(client),
            proto => State::of_datagrams(proto, has_sent(0), has_sent(1)),
        };
        let flow = Flow {
            start: self.start,
            end: self.end,
            src_ip: self.key.address(client),
            dst_ip: self.key.address(1 - client),
            ports: self.key.ports_from(client),
            proto: Some(self.key.proto()),
            outbound,
            inbound,
            state: Some(state),
            saw_syn: Some(statistics.saw_syn()),
            continued: Some(continued),
            server_name,
            dns: self.dns,
            statistics: Some(self.statistics),
            data_packets: None,
            source: Source { shows_names: true, ..Source::default() },
        };
        Ended { due, last_packet: self.last_clock, opened, flow }
    }
}

/// Each flags byte spread out as eight counts, so that adding them is one vector operation.
static FLAG_COUNTS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut cell = 0;
    while cell < 256 * 8 {
        table[cell / 8][cell % 8] = (cell as u32 / 8) >> (cell % 8) & 1;
        cell += 1;
    }
    table
};

fn count_second(
    seconds: &mut Vec<SecondCounts>,
    since_start: u64,
    side: Side,
    packets: u32,
    bytes: u64,
) {
    let second = (since_start / SECOND.unsigned_abs()) as u32;
    if seconds.last().is_none_or(|last| last.second < second) {
        seconds.push(SecondCounts { second, ..SecondCounts::default() });
    }
    if let Some(counts) = seconds.last_mut() {
        counts.packets[side] = counts.packets[side].saturating_add(packets);
        counts.bytes[side] = counts.bytes[side].saturating_add(bytes);
    }
}
