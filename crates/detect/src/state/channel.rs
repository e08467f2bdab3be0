//! What one client has done with one service of one server.

use std::sync::Arc;

use flowsift_flow::Nanos;
use flowsift_flow::protocol::TCP;
use serde::{Deserialize, Serialize};

use super::runs::History;
use super::transfers::Transfers;
use super::window::Windows;
use crate::contact::{Contact, Outcome};
use crate::endpoint::{Service, Triple};
use crate::span::Span;

/// A channel with its key.
pub type Entry<'a> = (&'a Triple, &'a Channel);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Channel {
    /// The number of the last flow, among all that the detector has seen.
    pub last_used: u64,
    pub span: Span,
    pub flows: u64,
    pub first_outcome: Outcome,
    pub first_client_port: u16,
    /// Attempts that carried no conversation.
    pub probes: u32,
    pub was_answered: bool,
    pub was_served: bool,
    pub server_name: Option<Arc<str>>,
    /// Some of its flows came from a source that shows names.
    could_show_name: bool,
    pub windows: Windows<()>,
    pub history: History,
    pub transfers: Option<Box<Transfers>>,
}

impl Channel {
    pub fn new(first: &Contact<'_>) -> Self {
        Self {
            last_used: 0,
            span: first.span,
            flows: 0,
            first_outcome: first.outcome,
            first_client_port: first.client_port,
            probes: 0,
            was_answered: false,
            was_served: false,
            server_name: None,
            could_show_name: false,
            windows: Windows::new(first),
            history: History::default(),
            transfers: None,
        }
    }

    pub fn add(&mut self, contact: &Contact<'_>, flow_number: u64) {
        let Contact { flow, outcome, .. } = *contact;
        self.last_used = flow_number;
        self.span = self.span.join(contact.span);
        self.flows += 1;
        if outcome.is_probe() {
            // TCP retries by itself; elsewhere each packet is the sender's own attempt.
            let attempts = if contact.proto() == TCP { 1 } else { contact.sent.packets.max(1) };
            self.probes = self.probes.saturating_add(attempts.try_into().unwrap_or(u32::MAX));
        }
        self.was_answered |= matches!(outcome, Outcome::Empty | Outcome::Served | Outcome::Ongoing);
        self.was_served |= outcome == Outcome::Served;
        if flow.server_name.is_some() && self.server_name != flow.server_name {
            self.server_name.clone_from(&flow.server_name);
        }
        self.could_show_name |= flow.source.shows_names;
        self.windows.add(contact);
        self.history.add(contact);
        Transfers::add(&mut self.transfers, contact);
    }

    /// Forgets what ended before `time`, and tells whether anything is left.
    pub fn keeps_since(&mut self, time: Nanos) -> bool {
        self.windows.forget_before(time);
        self.history.forget_before(time);
        self.transfers.iter_mut().for_each(|transfers| transfers.forget_before(time));
        self.span.end >= time
    }

    /// Whether the client knows the server by name. Where the source cannot tell, web servers
    /// are taken to have names, as nearly all do.
    pub fn is_named(&self, service: Service) -> bool {
        self.server_name.is_some() || !self.could_show_name && matches!(service.port, 80 | 443)
    }

    /// The client's first approach was only to see whether anything is there.
    pub fn is_probed(&self) -> bool {
        self.first_outcome.is_probe() || self.first_outcome == Outcome::Unknown && self.flows <= 3
    }

    /// One look and no more, as when reading a banner.
    pub fn is_glance(&self) -> bool {
        let window = self.windows.busiest();
        self.first_outcome == Outcome::Served
            && self.flows <= 3
            && self.span.seconds() < 15.0
            && window.bytes_out < 3000 * self.flows
    }

    /// Its share of the detector's capacity.
    pub fn weight(&self) -> usize {
        1 + self.history.len() / 12
    }

    /// How much would be lost by forgetting it; higher is more.
    pub fn worth(&self) -> u8 {
        let has_evidence =
            self.history.has_runs() || self.transfers.as_ref().is_some_and(|all| all.is_notable());
        if has_evidence { 2 } else { (self.flows > 2 || self.was_served).into() }
    }
}
