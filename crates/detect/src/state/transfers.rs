//! Data that left a client: as uploads, inside DNS names, or inside pings.

use flowsift_flow::Nanos;
use flowsift_flow::protocol::{DNS_PORT, TCP, is_icmp};
use serde::{Deserialize, Serialize};

use super::distinct::Distinct;
use crate::contact::{Contact, Outcome};
use crate::endpoint::text_fingerprint;
use crate::span::{HOUR, Span};

const SMALLEST_UPLOAD: u64 = 2000;
/// Small uploads add up to a large one only within this time.
const LONGEST_TRANSFER: Nanos = 24 * HOUR;
/// Where names were not captured, DNS queries of this many bytes count as long.
const LONG_QUERY_BYTES: u64 = 120;
const MOST_DOMAINS: usize = 8;
/// Ordinary pings carry 32 or 56 bytes.
const LARGE_PING_BYTES: u64 = 100;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tally {
    pub span: Span,
    pub flows: u64,
    /// Packets sent; for DNS, the long queries among them.
    pub messages: u64,
    pub sent: u64,
    pub received: u64,
}

impl Tally {
    fn of(contact: &Contact<'_>) -> Self {
        Self {
            span: contact.span,
            flows: 1,
            messages: contact.sent.packets,
            sent: contact.sent.payload_bytes,
            received: contact.received.payload_bytes,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            span: self.span.join(other.span),
            flows: self.flows + other.flows,
            messages: self.messages.saturating_add(other.messages),
            sent: self.sent.saturating_add(other.sent),
            received: self.received.saturating_add(other.received),
        }
    }
}

/// The transfer under way, and the largest of any day.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Daily {
    current: Tally,
    pub largest: Tally,
}

impl Daily {
    fn add(daily: &mut Option<Self>, tally: Tally) {
        let Some(Self { current, largest }) = daily else {
            *daily = Some(Self { current: tally, largest: tally });
            return;
        };
        let is_same_day =
            tally.span.end.abs_diff(current.span.start) <= LONGEST_TRANSFER.unsigned_abs();
        *current = if is_same_day { current.plus(tally) } else { tally };
        if current.sent >= largest.sent {
            *largest = *current;
        }
    }
}

/// Long queries under one domain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Domain {
    pub name: Option<String>,
    pub tally: Tally,
    names: Distinct<256>,
}

impl Domain {
    /// Asking for one long name again and again carries no data.
    pub fn distinct_queries(&self) -> u64 {
        let distinct_share = (self.names.count() as f64 / self.tally.flows as f64).min(1.0);
        let is_all_distinct = !self.names.is_exact() && distinct_share > 0.8;
        (self.tally.messages as f64 * if is_all_distinct { 1.0 } else { distinct_share }).round()
            as u64
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Transfers {
    pub upload: Option<Daily>,
    /// Midway through a connection between two high ports, the client is only a guess.
    pub is_client_known: bool,
    /// Large pings whose sizes vary, or differ from those of their replies.
    pub odd_pings: Option<Daily>,
    /// Large pings that could be a test of the path.
    pub even_pings: Option<Daily>,
    pub domains: Vec<Domain>,
}

impl Transfers {
    /// Allocates only for the few channels that need it.
    pub fn add(transfers: &mut Option<Box<Self>>, contact: &Contact<'_>) {
        let tally = Tally::of(contact);
        let mean_sent = tally.sent / tally.messages.max(1);
        if is_icmp(contact.proto()) {
            let mean_received = tally.received / contact.received.packets.max(1);
            if mean_sent.max(mean_received) >= LARGE_PING_BYTES {
                let transfers = transfers.get_or_insert_default();
                let is_odd =
                    contact.is_uneven_ping() || mean_received != 0 && mean_received != mean_sent;
                Daily::add(
                    if is_odd { &mut transfers.odd_pings } else { &mut transfers.even_pings },
                    tally,
                );
            }
            return;
        }
        if contact.triple.service.port == DNS_PORT {
            match &contact.flow.dns {
                Some(queries) if queries.long_count > 0 => {
                    transfers.get_or_insert_default().add_queries(
                        Some(parent_domain(&queries.longest)),
                        text_fingerprint(&queries.longest),
                        Tally { messages: queries.long_count.into(), ..tally },
                    )
                }
                None if mean_sent >= LONG_QUERY_BYTES
                    && contact.proto() != TCP
                    && contact.knows_replies() =>
                {
                    transfers.get_or_insert_default().add_queries(
                        None,
                        crate::endpoint::mix(tally.span.start as u64),
                        tally,
                    );
                }
                _ => {}
            }
        }
        if tally.sent >= SMALLEST_UPLOAD
            && tally.sent / 2 > tally.received
            && contact.knows_replies()
        {
            let transfers = transfers.get_or_insert_default();
            Daily::add(&mut transfers.upload, tally);
            transfers.is_client_known |=
                contact.outcome != Outcome::Ongoing || contact.triple.service.port < 1024;
        }
    }

    pub fn forget_before(&mut self, time: Nanos) {
        self.domains.retain(|domain| domain.tally.span.end >= time);
        for daily in [&mut self.upload, &mut self.odd_pings, &mut self.even_pings] {
            daily.take_if(|daily| daily.current.span.end < time);
            if let Some(daily) = daily.as_mut().filter(|daily| daily.largest.span.end < time) {
                daily.largest = daily.current;
            }
        }
    }

    pub fn is_notable(&self) -> bool {
        self.upload.is_some_and(|upload| upload.largest.sent >= 1_000_000)
            || self.odd_pings.is_some()
            || self.domains.iter().any(|domain| domain.tally.messages >= 20)
    }

    fn add_queries(&mut self, parent: Option<&str>, name_fingerprint: u64, tally: Tally) {
        if let Some(domain) =
            self.domains.iter_mut().find(|domain| domain.name.as_deref() == parent)
        {
            domain.tally = domain.tally.plus(tally);
            domain.names.insert(name_fingerprint);
            return;
        }
        if self.domains.len() == MOST_DOMAINS {
            // The stalest of the less used half makes way, so a newcomer has time to grow.
            self.domains.sort_by_key(|domain| std::cmp::Reverse(domain.tally.messages));
            self.domains[MOST_DOMAINS / 2..]
                .sort_by_key(|domain| std::cmp::Reverse(domain.tally.span.end));
            self.domains.pop();
        }
        self.domains.push(Domain {
            name: parent.map(String::from),
            tally,
            names: [name_fingerprint].into_iter().collect(),
        });
    }
}

/// The last two labels, or three under the likes of `co.uk`.
fn parent_domain(name: &str) -> &str {
    let mut labels = name.rsplit('.');
    let is_country_zone = labels.next().is_some_and(|top| top.len() == 2)
        && labels.next().is_some_and(|second| second.len() <= 3);
    name.rmatch_indices('.')
        .nth(if is_country_zone { 2 } else { 1 })
        .map_or(name, |(dot, _)| &name[dot + 1..])
}
