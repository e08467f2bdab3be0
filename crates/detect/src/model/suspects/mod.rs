//! From a model's judgements of single flows to a few incidents.

mod acquaintances;
mod grouping;
mod member;
mod rows;
mod weighing;

use flowsift_flow::{Flow, Nanos};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::serde_seq;
use serde::{Deserialize, Serialize};

use super::{Judgement, Model};
use crate::Policy;
use crate::endpoint::{Address, Triple};
use crate::span::Span;
pub use acquaintances::Acquaintances;
use acquaintances::Newness;
pub use rows::{Review, RowIdentity, RowIncident, RowVerdict};
pub use weighing::News;

/// Past this many, the weaker half are forgotten.
const MOST_CHANNELS: usize = 100_000;
const MOST_CLIENTS: usize = 1_000_000;

/// The channels on which a model raised alarms, or which are new to it. Each keeps a `T` for its
/// most suspicious flow, from which that flow can be explained later.
#[derive(Serialize, Deserialize)]
#[serde(bound(serialize = "T: Serialize", deserialize = "T: Deserialize<'de>"))]
pub struct Suspects<T> {
    #[serde(with = "serde_seq")]
    channels: IndexMap<Triple, Channel<T>, RandomState>,
    #[serde(with = "serde_seq")]
    clients: IndexMap<Address, Client, RandomState>,
    alarms: u64,
    pub forgotten: u64,
}

impl<T> Default for Suspects<T> {
    fn default() -> Self {
        let (channels, clients) = Default::default();
        Self { channels, clients, alarms: 0, forgotten: 0 }
    }
}

/// A client's flows, suspicious or not.
#[derive(Serialize, Deserialize)]
struct Client {
    flows: u64,
    since: Nanos,
}

/// The suspects, with what they are weighed by.
struct Hearing<'a, T> {
    model: &'a Model,
    policy: &'a Policy,
    suspects: &'a Suspects<T>,
}

#[derive(Serialize, Deserialize)]
pub struct Channel<T> {
    /// Since the first that was suspicious or new.
    flows: u64,
    span: Span,
    newness: Option<Newness>,
    client_port: u16,
    server_name: Option<std::sync::Arc<str>>,
    by_class: Vec<Alarms<T>>,
}

/// Those of one class on one channel.
#[derive(Serialize, Deserialize)]
pub struct Alarms<T> {
    flows: u64,
    /// Those that scored higher than any normal row.
    certain: u64,
    span: Span,
    strongest: (Judgement, T),
}

impl<T> Suspects<T> {
    pub fn observe(
        &mut self,
        model: &Model,
        policy: &Policy,
        flow: &Flow,
        judgement: &Judgement,
        keep: impl FnOnce() -> T,
    ) {
        let (triple, span) = (Triple::of(flow), Span { start: flow.start, end: flow.end });
        if self.clients.len() < MOST_CLIENTS || self.clients.contains_key(&triple.client) {
            self.clients
                .entry(triple.client)
                .or_insert(Client { flows: 0, since: flow.end })
                .flows += 1;
        }
        let is_alarm = model.is_suspicious(judgement);
        let newness = model.recollection.acquaintances.newness(flow, &policy.local);
        if !is_alarm && newness.is_none() && !self.channels.contains_key(&triple) {
            return;
        }
        let channel = self.channels.entry(triple).or_insert_with(|| Channel {
            flows: 0,
            span,
            newness,
            client_port: flow.ports.map_or(0, |ports| ports.src),
            server_name: flow.server_name.clone(),
            by_class: Vec::new(),
        });
        (channel.flows, channel.span) = (channel.flows + 1, channel.span.join(span));
        channel.newness = channel.newness.or(newness);
        if is_alarm {
            self.alarms += 1;
            channel.add(judgement, span, keep);
        }
        if self.channels.len() > MOST_CHANNELS {
            self.forget();
        }
    }

    /// Starts afresh with clients that have been counted since before `time`. Their alarms go too,
    /// since they are weighed against all the client's flows.
    pub fn forget_before(&mut self, time: Nanos) {
        let clients = &mut self.clients;
        self.channels.retain(|triple, channel| {
            clients.get(&triple.client).map_or(channel.span.start, |client| client.since) >= time
        });
        clients.retain(|_, client| client.since >= time);
    }

    fn new_in(&self, kind: Newness) -> impl Iterator<Item = &Triple> {
        self.channels
            .iter()
            .filter(move |(_, channel)| channel.newness == Some(kind))
            .map(|(triple, _)| triple)
    }

    fn forget(&mut self) {
        let weight = |channel: &Channel<T>| {
            channel.by_class.iter().map(|it| it.flows + it.certain).sum::<u64>()
        };
        self.channels.sort_by(|_, one, _, other| weight(other).cmp(&weight(one)));
        self.forgotten += (self.channels.len() - MOST_CHANNELS / 2) as u64;
        self.channels.truncate(MOST_CHANNELS / 2);
    }
}

impl<T> Channel<T> {
    fn add(&mut self, judgement: &Judgement, span: Span, keep: impl FnOnce() -> T) {
        let certain = u64::from(judgement.is_certain);
        match self.by_class.iter_mut().find(|alarms| alarms.strongest.0.class == judgement.class) {
            None => self.by_class.push(Alarms {
                flows: 1,
                certain,
                span,
                strongest: (*judgement, keep()),
            }),
            Some(alarms) => {
                (alarms.flows, alarms.certain) = (alarms.flows + 1, alarms.certain + certain);
                alarms.span = alarms.span.join(span);
                if judgement.score > alarms.strongest.0.score {
                    alarms.strongest = (*judgement, keep());
                }
            }
        }
    }
}
