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
const OPEN_BURSTS: usize = 16;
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
        let Contact { flow, mut triple, outcome } = *contact;
        let (mut sent, mut source_port) = (flow.outbound, contact.client_port());
        if outcome == Outcome::Unsolicited {
            let is_download = sent.packets == 0
                && flow.inbound.packets > 10
                && (flow.proto == TCP || triple.service.port == 443);
            if is_download {
                return None;
            }
            (triple.client, triple.server, sent) = (triple.server, triple.client, flow.inbound);
            std::mem::swap(&mut triple.service.port, &mut source_port);
        } else if !outcome.is_probe() && !is_icmp(flow.proto) && !is_drowning(contact) {
            return None;
        }
        if !triple.service.has_port() {
            triple.service.port = 0;
        }

        let further_packets = sent.packets.saturating_sub(1) as f64;
        let pressure = 1.0
            + match flow.proto {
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
            span: contact.span(),
            pressure,
            peak_rate: 0.0,
            flows: 1,
            answered_flows: (outcome == Outcome::Empty).into(),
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

    /// A fast port scan presses too, but tries each port once and sends next to nothing.
    fn is_flood(&self) -> bool {
        let is_port_scan = self.packets < 20 * self.services.count()
            && self.payload_bytes < 64 * self.packets
            && self.sole_source().is_some();
        self.pressure >= LEAST_PRESSURE && self.rate() >= 10.0 && !is_port_scan
    }

    fn merge(&mut self, other: &Self) {
        self.span = self.span.join(other.span);
        self.pressure += other.pressure;
        self.flows += other.flows;
        self.answered_flows += other.answered_flows;
        self.packets = self.packets.saturating_add(other.packets);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.payload_bytes = self.payload_bytes.saturating_add(other.payload_bytes);
        self.sources.merge(&other.sources);
        self.services.merge(&other.services);
        self.source.merge(other.source);
        self.service.merge(other.service);
        self.source_port.merge(other.source_port);
    }

    fn add_to(&self, flood: &mut Option<Box<Self>>) {
        match flood {
            _ if !self.is_flood() => {}
            None => *flood = Some(Box::new(self.clone())),
            Some(flood) => {
                flood.peak_rate = flood.rate().max(self.rate());
                flood.merge(self);
            }
        }
    }
}

/// UDP with so few replies that no transfer could be running on them, or TCP segments of
/// a connection that does not exist.
fn is_drowning(Contact { flow, outcome, .. }: &Contact<'_>) -> bool {
    match flow.proto {
        UDP => flow.outbound.packets / 1000 > flow.inbound.packets,
        TCP => {
            *outcome == Outcome::Ongoing
                && !flow.continued
                && (flow.inbound.packets == 0 || flow.state == State::Rstrh)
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
    flood: Option<Box<Burst>>,
}

impl Target {
    pub fn add(&mut self, burst: Burst, flow_number: u64) {
        self.last_used = flow_number;
        let is_near =
            |opened: Nanos| opened.abs_diff(burst.span.end) <= BURST_LENGTH.unsigned_abs();
        if let Some((_, open)) = self.open.iter_mut().rev().find(|(opened, _)| is_near(*opened)) {
            return open.merge(&burst);
        }
        if self.open.len() == OPEN_BURSTS {
            self.open.remove(0).1.add_to(&mut self.flood);
        }
        self.open.push((burst.span.end, burst));
    }

    /// All the bursts that were floods, as one.
    pub fn flood(&self) -> Option<Box<Burst>> {
        let mut flood = self.flood.clone();
        self.open.iter().for_each(|(_, burst)| burst.add_to(&mut flood));
        flood
    }

    /// Its share of the detector's capacity.
    pub fn weight(&self) -> usize {
        self.open.len()
    }

    /// How much would be lost by forgetting it; higher is more.
    pub fn worth(&self) -> u8 {
        if self.flood.is_some() || self.open.iter().any(|(_, burst)| burst.is_flood()) {
            2
        } else {
            0
        }
    }
}
