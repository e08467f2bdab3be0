//! Server names, as DNS answers gave them.

use std::net::IpAddr;
use std::sync::Arc;

use crate::batch::{Answer, Names};
use crate::clock::Steady;
use crate::recent::Recent;

const MOST_ADDRESSES: usize = 100_000;

/// Many names can share an address, so the name before the newest is kept for flows that were
/// already open when the newest was looked up.
struct Known {
    name: Arc<str>,
    since: Steady,
    previous: Option<Arc<str>>,
}

pub struct NameCache {
    by_client: Recent<(IpAddr, IpAddr), Known>,
    /// For clients that asked from another address, or whose resolver asked for them.
    by_address: Recent<IpAddr, Arc<str>>,
    /// One message gives several addresses for one name.
    latest: Arc<str>,
}

impl Default for NameCache {
    fn default() -> Self {
        Self {
            by_client: Recent::new(MOST_ADDRESSES),
            by_address: Recent::new(MOST_ADDRESSES),
            latest: Arc::default(),
        }
    }
}

impl NameCache {
    pub fn learn(&mut self, answer: &Answer, names: &Names) {
        let name = names.get(answer.name);
        if name.is_empty() {
            return;
        }
        if *self.latest != *name {
            self.latest = name.into();
        }
        let key = (answer.client, answer.address);
        let known = match self.by_client.remove(&key) {
            Some(known) if known.name == self.latest => known,
            other => Known {
                name: self.latest.clone(),
                since: answer.clock,
                previous: other.map(|known| known.name),
            },
        };
        self.by_client.insert(key, known);
        self.by_address.insert(answer.address, self.latest.clone());
    }

    pub fn lookup(&self, client: IpAddr, server: IpAddr, opened: Steady) -> Option<Arc<str>> {
        match self.by_client.get(&(client, server)) {
            Some(Known { since, previous: Some(previous), .. }) if opened < *since => {
                Some(previous)
            }
            Some(known) => Some(&known.name),
            None => self.by_address.get(&server),
        }
        .cloned()
    }
}
