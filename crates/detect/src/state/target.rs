//! Traffic that pressed on one host without holding a conversation, from any number of sources.

use flowsift_flow::protocol::{TCP, UDP, is_icmp};
use flowsift_flow::{Nanos, SECOND, State};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::distinct::Distinct;
use crate::contact::{Contact, Outcome};
use crate::endpoint::{Address, Service, Triple};
use crate::span::Span;

const BURST_LENGTH: Nanos = 10 * SECOND;
/// Flows arrive out of order by up to the idle timeout, so several bursts are open at once.
const OPEN_BURSTS: usize = 32;
/// Further floods on one victim join the latest of their protocol.
const MOST_FLOODS: usize = 16;
/// A burst with less pressure than this is forgotten.
const LEAST_PRESSURE: f64 = 100.0;

/// The value that most of the weight went to, found in one pass (Boyer and Moore).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Leader<T> {
    value: T,
    lead: f64,
}

impl<T: Copy + PartialEq> Leader<T> {
    fn merge(&mut self, other: Self) {
        self.lead += if self.value == other.value { other.lead } else { -other.lead };
        if self.lead < 0.0 {
            *self = Self { value: other.value, lead: -self.lead };
        }
    }
}

/// Pressure is counted in connection attempts. A further packet in a flow counts for a part of
/// one, since it costs the victim less and ordinary one-way streams have many.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Burst {
    pub span: Span,
    pub pressure: f64,
    /// The highest pressure per second of the bursts merged into this one.
    peak_rate: f64,
    pub flows: u64,
    pub answered_flows: u64,
    unasked_flows: u64,
    pub packets: u64,
    pub bytes: u64,
    pub payload_bytes: u64,
    pub sources: Distinct<256>,
    pub services: Distinct<64>,
    source: Leader<Address>,
    service: Leader<Service>,
    source_port: Leader<u16>,
    /// The first flow, with its source port.
    pub example: (Triple, u16),
}

impl Burst {
    /// `None` for traffic that is a conversation, or may be half of one.
    pub fn new(contact: &Contact<'_>) -> Option<Self> {
        let Contact { mut triple, outcome, .. } = *contact;
        let (mut sent, mut source_port) = (contact.sent, contact.client_port);
        if outcome == Outcome::Unsolicited {
            let is_download = contact.received.packets > 10
                && (contact.proto() == TCP || triple.service.port == 443);
            if is_download {
                return None;
            }
            (triple.client, triple.server, sent) = (triple.server, triple.client, contact.received);
            std::mem::swap(&mut triple.service.port, &mut source_port)
        } else if !outcome.is_probe() && !is_icmp(contact.proto()) && !is_drowning(contact)
            || contact.is_uneven_ping() && outcome != Outcome::Silent
        {
            return None;
        }
        if !triple.service.has_port() {
            triple.service.port = 0;
        }

        let further_packets = sent.packets.saturating_sub(1) as f64;
        // Logs and metrics often take a new socket for each datagram.
        let first_packet =
            if contact.proto() == UDP && outcome == Outcome::Silent { 0.4 } else { 1.0 };
        let pressure = first_packet
            + match contact.proto() {
                TCP => {
                    (further_packets - 8.0).max(0.0) * if outcome.is_probe() { 0.5 } else { 0.2 }
                }
                proto if is_icmp(proto) => further_packets * 0.5,
                // Media and telemetry go to high ports, and logs to these two.
                _ if triple.service.port >= 1024 || matches!(triple.service.port, 162 | 514) => {
                    further_packets * 0.07
                }
                _ => further_packets * 0.2,
            };
        Some(Self {
            span: contact.span,
            pressure,
            peak_rate: 0.0,
            flows: 1,
            answered_flows: (outcome == Outcome::Empty).into(),
            unasked_flows: (outcome == Outcome::Unsolicited).into(),
            packets: sent.packets.max(1),
            bytes: sent.bytes,
            payload_bytes: sent.payload_bytes,
            sources: [triple.client.fingerprint()].into_iter().collect(),
            services: [triple.service.fingerprint()].into_iter().collect(),
            source: Leader { value: triple.client, lead: pressure },
            service: Leader { value: triple.service, lead: pressure },
            source_port: Leader { value: source_port, lead: pressure },
            example: (triple, source_port),
        })
    }

    pub fn victim(contact: &Contact<'_>) -> Address {
        if contact.outcome == Outcome::Unsolicited {
            contact.triple.client
        } else {
            contact.triple.server
        }
    }

    pub fn rate(&self) -> f64 {
        self.peak_rate.max(self.pressure / self.span.seconds().max(1.0))
    }

    pub fn sole_source(&self) -> Option<Address> {
        self.dominant(self.source)
    }

    pub fn sole_service(&self) -> Option<Service> {
        self.dominant(self.service)
    }

    pub fn sole_source_port(&self) -> Option<u16> {
        self.dominant(self.source_port)
    }

    fn dominant<T>(&self, leader: Leader<T>) -> Option<T> {
        (leader.lead >= 0.7 * self.pressure).then_some(leader.value)
    }

    /// Fast port scans press too, but come from few sources, try each port only a few times,
    /// and send little.
    fn is_flood(&self) -> bool {
        let (sources, ports) = (self.sources.count(), self.services.count());
        let payload = self.payload_bytes / self.packets;
        let is_heavy = payload >= 256 || payload >= 16 && self.packets >= 5000 * sources;
        let is_port_scan =
            ports >= 20 && !is_heavy && (20 * sources..8 * ports * sources).contains(&self.packets);
        self.pressure >= LEAST_PRESSURE
            && self.rate() >= 10.0
            && (self.is_reflected() || !is_port_scan)
    }

    /// Mostly replies to questions that the victim never asked.
    pub fn is_reflected(&self) -> bool {
        self.unasked_flows * 2 > self.flows
    }

    pub fn proto(&self) -> u8 {
        self.example.0.service.proto
    }

    fn merge(&mut self, other: &Self) {
        self.span = self.span.join(other.span);
        self.pressure += other.pressure;
        self.flows += other.flows;
        self.answered_flows += other.answered_flows;
        self.unasked_flows += other.unasked_flows;
        self.packets = self.packets.saturating_add(other.packets);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.payload_bytes = self.payload_bytes.saturating_add(other.payload_bytes);
        self.sources.merge(&other.sources);
        self.services.merge(&other.services);
        self.source.merge(other.source);
        self.service.merge(other.service);
        self.source_port.merge(other.source_port);
    }

    /// Joins a flood that is under way or of the same make, if this is one.
    fn add_to(&self, floods: &mut Vec<Self>) {
        if !self.is_flood() {
            return;
        }
        let make = |burst: &Self| (burst.sole_source(), burst.sole_service());
        let is_full = floods.len() >= MOST_FLOODS;
        let is_same = |flood: &&mut Self| {
            flood.proto() == self.proto()
                && (is_full
                    || make(flood) == make(self)
                    || flood.span.is_near(self.span, BURST_LENGTH))
        };
        match floods.iter_mut().rev().find(is_same) {
            Some(flood) => {
                flood.peak_rate = flood.rate().max(self.rate());
                flood.merge(self);
            }
            None => floods.push(self.clone()),
        }
    }
}

/// UDP with so few replies that no transfer could be running on them, or TCP segments of
/// a connection that does not exist.
fn is_drowning(contact: &Contact<'_>) -> bool {
    match contact.proto() {
        UDP => contact.knows_replies() && contact.sent.packets / 1000 > contact.received.packets,
        TCP => {
            contact.outcome == Outcome::Ongoing
                && !contact.is_continued()
                && (contact.is_unanswered || contact.flow.state == Some(State::Rstrh))
        }
        _ => false,
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Target {
    /// The number of the last flow, among all that the detector has seen.
    pub last_used: u64,
    /// Each with the end time of its first flow.
    open: SmallVec<[(Nanos, Burst); 1]>,
    floods: Vec<Burst>,
}

impl Target {
    pub fn add(&mut self, burst: Burst, flow_number: u64) {
        self.last_used = flow_number;
        let is_near =
            |opened: Nanos| opened.abs_diff(burst.span.end) <= BURST_LENGTH.unsigned_abs();
        if let Some((_, open)) = self
            .open
            .iter_mut()
            .rev()
            .find(|(opened, open)| is_near(*opened) && open.proto() == burst.proto())
        {
            return open.merge(&burst);
        }
        if self.open.len() == OPEN_BURSTS {
            self.open.remove(0).1.add_to(&mut self.floods);
        }
        self.open.push((burst.span.end, burst));
    }

    /// Forgets what ended before `time`, and tells whether anything is left.
    pub fn keeps_since(&mut self, time: Nanos) -> bool {
        self.open.retain(|(_, burst)| burst.span.end >= time);
        self.floods.retain(|flood| flood.span.end >= time);
        self.weight() > 0
    }

    /// The floods so far, the open bursts included.
    pub fn floods(&self) -> Vec<Burst> {
        let mut floods = self.floods.clone();
        self.open.iter().for_each(|(_, burst)| burst.add_to(&mut floods));
        floods
    }

    /// Its share of the detector's capacity.
    pub fn weight(&self) -> usize {
        self.open.len() + self.floods.len()
    }

    /// How much would be lost by forgetting it; higher is more.
    pub fn worth(&self) -> u8 {
        if !self.floods.is_empty() || self.open.iter().any(|(_, burst)| burst.is_flood()) {
            2
        } else {
            0
        }
    }
}
