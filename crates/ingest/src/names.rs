//! What DNS and TLS logs say of the flows beside them.

use std::sync::Arc;

use flowsift_flow::protocol::DNS_PORT;
use flowsift_flow::{DnsQueries, Flow, FlowKey, NameCache, Nanos, Recent, SECOND};

use crate::assemble::{CLOCK_SLACK, REMEMBERED};
use crate::entry::Sighting;

/// Names that were logged longer ago than this are from some other record of traffic.
const LONGEST_LULL: Nanos = 3600 * SECOND;

pub struct Names {
    /// When the latest DNS message was logged, and the latest hello.
    last_lookup: Option<Nanos>,
    last_hello: Option<Nanos>,
    answers: NameCache,
    hellos: Recent<FlowKey, (Nanos, Arc<str>)>,
    queries: Recent<FlowKey, DnsQueries>,
}

impl Names {
    pub fn new() -> Self {
        Self {
            last_lookup: None,
            last_hello: None,
            answers: NameCache::default(),
            hellos: Recent::new(REMEMBERED),
            queries: Recent::new(REMEMBERED),
        }
    }

    pub fn learn(&mut self, time: Nanos, name: Arc<str>, sighting: Sighting) {
        match sighting {
            Sighting::Hello(_) => self.last_hello = Some(time),
            _ => self.last_lookup = Some(time),
        }
        match sighting {
            Sighting::Hello(key) => self.hellos.insert(key, (time, name)),
            Sighting::Query(key) => {
                let mut queries = self.queries.remove(&key);
                DnsQueries::add(&mut queries, &name);
                queries.into_iter().for_each(|queries| self.queries.insert(key, queries));
            }
            Sighting::Answer { client, addresses } => {
                addresses
                    .into_iter()
                    .for_each(|address| self.answers.learn(client, address, &name, reading(time)));
            }
        }
    }

    pub fn give_to(&mut self, flow: &mut Flow) {
        let is_recent = |last: Option<Nanos>| {
            last.is_some_and(|last| flow.start.saturating_sub(last) <= LONGEST_LULL)
        };
        let is_tls = flow.ports.is_some_and(|ports| ports.dst == 443);
        flow.source.shows_names |=
            is_recent(self.last_lookup) || is_tls && is_recent(self.last_hello);
        let key = flow.key();
        if flow.dns.is_none() && flow.ports.is_some_and(|ports| ports.dst == DNS_PORT) {
            flow.dns = self.queries.remove(&key);
        }
        if flow.server_name.is_none() {
            let is_its_own = |time: Nanos| {
                flow.continued == Some(true) || time >= flow.start.saturating_sub(CLOCK_SLACK)
            };
            let hello = self.hellos.get(&key).filter(|(time, _)| is_its_own(*time));
            let by_answer = || self.answers.lookup(flow.src_ip, flow.dst_ip, reading(flow.start));
            flow.server_name = hello.map(|(_, name)| name.clone()).or_else(by_answer);
        }
    }
}

fn reading(time: Nanos) -> u64 {
    time.abs_diff(Nanos::MIN)
}
