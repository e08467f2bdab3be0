//! A flow, seen as one host's attempt to use another's service.

use flowsift_flow::protocol::{TCP, UDP, UNKNOWN, is_echo_request, is_icmp, is_reply};
use flowsift_flow::{Flow, Nanos, Ports, SECOND, State};
use serde::{Deserialize, Serialize};

use crate::endpoint::{Address, Service, Triple, mix};
use crate::span::Span;
use crate::traffic::Traffic;

/// Some meters count the padding of the shortest Ethernet frames as payload.
const MOST_PADDING: u64 = 6;
/// In both directions together.
const LONGEST_PROBE: u64 = 400;
/// A server that says no more than this has only greeted the client.
const LONGEST_GREETING: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// Nothing came back.
    Silent,
    Refused,
    /// Accepted, and then not used; or a ping that was answered.
    Empty,
    Served,
    /// A few TCP packets outside any connection: leftovers, or a stealthy probe.
    Stray,
    /// Part of a connection that began earlier.
    Ongoing,
    /// Replies to a client that never asked.
    Unsolicited,
    /// Too little to be a conversation, from a source that shows no replies.
    Unknown,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Silent | Self::Refused)
    }

    pub fn is_probe(self) -> bool {
        matches!(self, Self::Silent | Self::Refused | Self::Empty | Self::Stray)
    }

    pub fn is_new_connection(self) -> bool {
        matches!(self, Self::Silent | Self::Refused | Self::Empty | Self::Served | Self::Unknown)
    }
}

pub struct Contact<'a> {
    pub flow: &'a Flow,
    pub triple: Triple,
    /// Zero where there is none.
    pub client_port: u16,
    pub outcome: Outcome,
    pub span: Span,
    pub sent: Traffic,
    pub received: Traffic,
    /// The source counted the server's side, and found nothing.
    pub is_unanswered: bool,
}

impl<'a> Contact<'a> {
    /// `None` for what is no attempt to reach a host: announcements, and ICMP other than pings.
    /// `number` counts the flows so far.
    pub fn new(flow: &'a Flow, number: u64) -> Option<Self> {
        let proto = flow.proto.unwrap_or_else(|| likely_protocol(flow));
        let Ports { src, dst } = flow.ports.unwrap_or(Ports { src: 0, dst: 0 });
        let is_ping = is_echo_request(proto, src);
        let traffic = |volume| Traffic::of(volume, proto, flow.src_ip.is_ipv6());
        let mut ends =
            [(flow.src_ip, src, traffic(flow.outbound)), (flow.dst_ip, dst, traffic(flow.inbound))];
        let is_backwards = is_backwards(flow);
        if is_backwards {
            ends.reverse();
        }
        let [(client, client_port, sent), (server, port, received)] = ends;
        let service = Service { proto, port: if is_ping { 0 } else { port } };
        let triple = Triple { client: client.into(), server: server.into(), service };
        let is_unanswered = received.map_or(flow.state == Some(State::S0), |it| it.packets == 0);
        let is_announcement =
            proto != TCP && (is_unanswered || received.is_none()) && triple.server.is_group();
        if is_announcement || is_icmp(proto) && !is_ping {
            return None;
        }

        let mut contact = Self {
            flow,
            triple,
            client_port,
            outcome: Outcome::Served,
            span: unrounded(flow, number),
            sent: sent.unwrap_or_default(),
            received: received.unwrap_or_default(),
            is_unanswered,
        };
        contact.outcome = match sent {
            Some(Traffic { packets: 0, .. }) if contact.received.packets > 0 => {
                Outcome::Unsolicited
            }
            _ if is_backwards && (proto == TCP || sent.is_none()) => Outcome::Ongoing,
            _ if received.is_none() && contact.may_be_probe() => Outcome::Unknown,
            _ if proto == TCP => contact.tcp_outcome(sent.is_some()),
            _ if is_unanswered => Outcome::Silent,
            _ if contact.is_continued() || flow.source.is_sampled => Outcome::Ongoing,
            _ if is_ping => Outcome::Empty,
            _ => Outcome::Served,
        };
        Some(contact)
    }

    pub fn proto(&self) -> u8 {
        self.triple.service.proto
    }

    /// Whether `received` was counted, and is not just missing from the source.
    pub fn knows_replies(&self) -> bool {
        self.is_unanswered || self.received.packets > 0
    }

    pub fn is_continued(&self) -> bool {
        self.flow.continued == Some(true)
    }

    /// Pings whose sizes vary, as when they carry data.
    pub fn is_uneven_ping(&self) -> bool {
        let sizes = || self.flow.whole_statistics().map(|statistics| statistics.sizes());
        is_icmp(self.proto()) && sizes().is_some_and(|sizes| sizes.min() != sizes.max())
    }

    /// For a flow whose reply is not known. The commonest services nearly always answer.
    fn may_be_probe(&self) -> bool {
        let Self { flow, sent, triple, .. } = self;
        flow.state.is_none()
            && !flow.source.is_sampled
            && sent.bytes <= LONGEST_PROBE
            && !matches!(triple.service.port, 53 | 80 | 123 | 443)
    }

    fn tcp_outcome(&self, has_counts: bool) -> Outcome {
        let Self { flow, sent, received, is_unanswered, .. } = *self;
        let saw_syn = flow.saw_syn.unwrap_or(flow.state.map_or(!flow.source.is_sampled, shows_syn));
        let padding = if flow.state.is_none() { MOST_PADDING * sent.packets.min(3) } else { 0 };
        match flow.state {
            Some(State::S0) => Outcome::Silent,
            Some(State::Rej) => Outcome::Refused,
            _ if self.is_continued() => Outcome::Ongoing,
            state if !saw_syn => {
                let is_stray = sent.payload_bytes + received.payload_bytes == 0
                    && sent.packets <= 3
                    && state.is_some()
                    && (is_unanswered || state == Some(State::Rstrh));
                if is_stray { Outcome::Stray } else { Outcome::Ongoing }
            }
            _ if !has_counts || !self.knows_replies() || flow.source.is_sampled => Outcome::Served,
            _ if sent.payload_bytes > padding || received.payload_bytes > LONGEST_GREETING => {
                Outcome::Served
            }
            _ if is_unanswered => Outcome::Silent,
            // Without a second packet from the client, no handshake was completed.
            None if sent.packets == 1 && received.packets == 1 => Outcome::Refused,
            _ => Outcome::Empty,
        }
    }
}

/// Many logs take the first sender for the client, even when it sent a reply: the tail of a
/// connection, or the answer to a broadcast.
fn is_backwards(flow: &Flow) -> bool {
    let has_asked = match flow.proto {
        Some(UDP) => false,
        Some(TCP) | None => flow.saw_syn.unwrap_or(flow.state.is_some_and(shows_syn)),
        Some(_) => return false,
    };
    flow.statistics.is_none()
        && !has_asked
        && flow.continued != Some(true)
        && flow.ports.is_some_and(is_reply)
}

fn likely_protocol(flow: &Flow) -> u8 {
    match flow.ports.map(|ports| ports.dst) {
        None => UNKNOWN,
        Some(
            53 | 67 | 68 | 123 | 137 | 138 | 161 | 162 | 500 | 514 | 546 | 547 | 1900 | 4500 | 5353
            | 5355,
        ) => UDP,
        _ if Address::from(flow.dst_ip).is_group() => UDP,
        _ => TCP,
    }
}

fn shows_syn(state: State) -> bool {
    !matches!(state, State::Oth | State::Rstrh | State::Shr)
}

/// Times that were rounded to a second or a minute would give any busy channel that period, so
/// each flow is put at some point within its step.
fn unrounded(flow: &Flow, number: u64) -> Span {
    let step = u64::from(flow.source.clock_step) * SECOND.unsigned_abs();
    let shift = mix(number).checked_rem(step).unwrap_or(0) as Nanos;
    Span { start: flow.start.saturating_add(shift), end: flow.end.saturating_add(shift) }
}
