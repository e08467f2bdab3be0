//! A flow, seen as one host's attempt to use another's service.

use flowsift_flow::protocol::{TCP, is_echo_request, is_icmp};
use flowsift_flow::{Flow, Ports, State};
use serde::{Deserialize, Serialize};

use crate::endpoint::{Service, Triple};
use crate::span::Span;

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
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Silent | Self::Refused)
    }

    pub fn is_probe(self) -> bool {
        matches!(self, Self::Silent | Self::Refused | Self::Empty | Self::Stray)
    }

    pub fn is_new_connection(self) -> bool {
        matches!(self, Self::Silent | Self::Refused | Self::Empty | Self::Served)
    }
}

pub struct Contact<'a> {
    pub flow: &'a Flow,
    pub triple: Triple,
    pub outcome: Outcome,
}

impl<'a> Contact<'a> {
    /// `None` for what is no attempt to reach a host: announcements, and ICMP other than pings.
    pub fn new(flow: &'a Flow) -> Option<Self> {
        let Ports { src, dst } = flow.ports.unwrap_or(Ports { src: 0, dst: 0 });
        let is_ping = is_echo_request(flow.proto, src);
        let triple = Triple {
            client: flow.src_ip.into(),
            server: flow.dst_ip.into(),
            service: Service { proto: flow.proto, port: if is_ping { 0 } else { dst } },
        };
        let is_announcement =
            flow.proto != TCP && flow.inbound.packets == 0 && triple.server.is_group();
        if is_announcement || is_icmp(flow.proto) && !is_ping {
            return None;
        }
        let outcome = match (flow.outbound.packets, flow.inbound.packets) {
            (0, 1..) => Outcome::Unsolicited,
            _ if flow.proto == TCP => tcp_outcome(flow),
            (_, 0) => Outcome::Silent,
            _ if flow.continued => Outcome::Ongoing,
            _ if is_ping => Outcome::Empty,
            _ => Outcome::Served,
        };
        Some(Self { flow, triple, outcome })
    }

    pub fn span(&self) -> Span {
        Span { start: self.flow.start, end: self.flow.end }
    }

    /// Pings whose sizes vary, as when they carry data.
    pub fn is_uneven_ping(&self) -> bool {
        let sizes = || self.flow.statistics.as_ref().map(|statistics| statistics.sizes());
        is_icmp(self.flow.proto) && sizes().is_some_and(|sizes| sizes.min() != sizes.max())
    }

    pub fn client_port(&self) -> u16 {
        self.flow.ports.map_or(0, |ports| ports.src)
    }
}

fn tcp_outcome(flow: &Flow) -> Outcome {
    const SYN: usize = 1;
    let saw_syn = match &flow.statistics {
        Some(statistics) => statistics.sides[0].flags[SYN] > 0,
        None => !matches!(flow.state, State::Oth | State::Rstrh | State::Shr),
    };
    let (sent, received) = (flow.outbound.payload_bytes, flow.inbound.payload_bytes);
    let is_unanswered = flow.inbound.packets == 0;
    match flow.state {
        State::S0 => Outcome::Silent,
        State::Rej => Outcome::Refused,
        _ if flow.continued => Outcome::Ongoing,
        state if !saw_syn => {
            let is_stray = sent + received == 0
                && flow.outbound.packets <= 3
                && (is_unanswered || state == State::Rstrh);
            if is_stray { Outcome::Stray } else { Outcome::Ongoing }
        }
        _ if sent > 0 || received > LONGEST_GREETING => Outcome::Served,
        _ if is_unanswered => Outcome::Silent,
        _ => Outcome::Empty,
    }
}
