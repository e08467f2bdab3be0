//! Who talked to whom in normal traffic, and so what is new.

use flowsift_flow::Flow;
use serde::{Deserialize, Serialize};

use crate::LocalNetworks;
use crate::contact::{Contact, Outcome};
use crate::endpoint::{Triple, mix};

/// 16 MB. With more, nothing is called new.
const MOST_FINGERPRINTS: usize = 2_000_000;

/// What is new about a channel, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Newness {
    /// The client is a local host that had not been seen.
    Host,
    /// No host had used the service.
    Service,
    /// The client had not used it.
    ServiceForClient,
    /// The client had not used it on this local server.
    Server,
}

impl Newness {
    const ALL: [Self; 4] = [Self::Host, Self::Service, Self::ServiceForClient, Self::Server];

    fn fingerprint(self, triple: &Triple) -> u64 {
        let own = match self {
            Self::Host => triple.client.fingerprint(),
            Self::Service => triple.service.fingerprint(),
            Self::ServiceForClient => {
                mix(triple.client.fingerprint()) ^ triple.service.fingerprint()
            }
            Self::Server => triple.fingerprint(),
        };
        mix(own.wrapping_add(self as u64))
    }

    pub fn describe(self, Triple { client, server, service }: &Triple) -> String {
        match self {
            Self::Host => format!("{client} is not in the training traffic"),
            Self::Service => format!("no host used {service} in the training traffic"),
            Self::ServiceForClient => {
                format!("{client} did not use {service} in the training traffic")
            }
            Self::Server => {
                format!("{client} did not use {server} on {service} in the training traffic")
            }
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Acquaintances {
    /// In order.
    fingerprints: Vec<u64>,
    are_too_many: bool,
}

/// Failed attempts and leftovers say nothing about which services there are.
fn is_use(flow: &Flow) -> bool {
    Contact::new(flow, 0).is_some_and(|contact| {
        contact.triple == Triple::of(flow)
            && matches!(contact.outcome, Outcome::Served | Outcome::Unknown)
    })
}

impl Acquaintances {
    pub fn add<'a>(&mut self, flows: impl Iterator<Item = &'a Flow>) {
        let mut all: foldhash::HashSet<u64> = self.fingerprints.drain(..).collect();
        for flow in flows {
            let triple = Triple::of(flow);
            all.insert(Newness::Host.fingerprint(&triple));
            if is_use(flow) {
                all.extend(Newness::ALL.map(|kind| kind.fingerprint(&triple)));
                all.insert(Newness::Host.fingerprint(&Triple { client: triple.server, ..triple }));
            }
        }
        self.are_too_many |= all.len() > MOST_FINGERPRINTS;
        if !self.are_too_many {
            self.fingerprints.extend(all);
            self.fingerprints.sort_unstable();
        }
    }

    pub fn newness(&self, flow: &Flow, local: &LocalNetworks) -> Option<Newness> {
        let triple = Triple::of(flow);
        let is_new =
            |kind: Newness| self.fingerprints.binary_search(&kind.fingerprint(&triple)).is_err();
        // Most flows are on a known channel, and then all else is known too.
        if self.fingerprints.is_empty() || !is_new(Newness::Server) {
            return None;
        }
        // New visitors and new outside servers turn up all day.
        let (is_local, is_use) = (local.contains(triple.client.ip()), is_use(flow));
        let matters = |kind: Newness| match kind {
            Newness::Host => is_local,
            Newness::Service => is_use,
            Newness::ServiceForClient => is_local && is_use,
            Newness::Server => is_local && local.contains(triple.server.ip()) && is_use,
        };
        Newness::ALL.into_iter().find(|&kind| matters(kind) && is_new(kind))
    }
}
