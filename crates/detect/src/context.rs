//! What is known about the network as a whole, for judging any one part of it.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::LocalNetworks;
use crate::endpoint::{Address, Service, Triple, mix};
use crate::evidence::noise::Probes;
use crate::state::channel::Entry;
use crate::state::shard::is_same_client;
use crate::state::window::Windows;
use crate::suspicion::Suspicions;

/// With failed attempts from this many outside hosts, a server is taken to face the Internet.
const FEWEST_STRANGERS: u64 = 20;
/// The most probed servers that other detectors are told of.
const MOST_PROBED: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Also where neither end is known to be local.
    Outbound,
    Inbound,
    Internal,
}

pub struct Context<'a> {
    local: &'a LocalNetworks,
    pub suspicions: &'a Suspicions,
    /// How many clients each service of each server has served.
    audiences: HashMap<(Address, Service), u32>,
    /// The same among the clients of other detectors.
    audiences_elsewhere: HashMap<u32, u32>,
    /// The client that has used a port, or `None` once there are several or it is elsewhere.
    users: HashMap<Service, Option<Address>>,
    /// The ports that were used here.
    services: Vec<Service>,
    /// By server, the outsiders' channels that failed.
    failed: HashMap<Address, Vec<Entry<'a>>>,
    /// Servers that face the Internet.
    pub exposed: HashMap<Address, Probes>,
}

/// One detector's part of the context. Its lists begin with what matters most.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sightings {
    audiences: Vec<(u32, u32)>,
    services: Vec<Service>,
    probed: Vec<(Address, Probes)>,
}

impl Sightings {
    pub fn len(&self) -> usize {
        self.audiences.len() + self.services.len() + self.probed.len()
    }

    pub fn halve(&mut self) {
        self.audiences.truncate(self.audiences.len() / 2);
        self.services.truncate(self.services.len() / 2);
        self.probed.truncate(self.probed.len() / 2);
    }
}

/// Short, since there are many. A collision adds to a count that only ever calms a verdict.
fn fingerprint(server: Address, service: Service) -> u32 {
    mix(server.fingerprint() ^ service.fingerprint().rotate_left(17)) as u32
}

fn strangers(failed: &[Entry<'_>]) -> u64 {
    failed.chunk_by(is_same_client).count() as u64
}

impl<'a> Context<'a> {
    /// Each client's channels must be together in `channels`.
    pub fn new<'b>(
        local: &'a LocalNetworks,
        suspicions: &'a Suspicions,
        channels: impl Iterator<Item = Entry<'a>>,
        elsewhere: impl Iterator<Item = &'b Sightings>,
    ) -> Self {
        let (mut audiences, mut users) = (HashMap::default(), HashMap::default());
        let mut failed = HashMap::<_, Vec<Entry<'a>>>::default();
        for entry @ (triple, channel) in channels {
            if channel.was_answered {
                *audiences.entry((triple.server, triple.service)).or_default() +=
                    u32::from(!suspicions.has_pair(triple));
                let user = users.entry(triple.service).or_insert(Some(triple.client));
                *user = user.filter(|&user| user == triple.client);
            } else if channel.server_name.is_none() && !local.contains(triple.client.ip()) {
                failed.entry(triple.server).or_default().push(entry);
            }
        }

        let services = users.keys().copied().collect();
        let mut audiences_elsewhere = HashMap::<u32, u32>::default();
        let mut exposed = HashMap::<Address, Probes>::default();
        for sightings in elsewhere {
            for &(fingerprint, clients) in &sightings.audiences {
                let all = audiences_elsewhere.entry(fingerprint).or_default();
                *all = all.saturating_add(clients);
            }
            users.extend(sightings.services.iter().map(|&service| (service, None)));
            sightings
                .probed
                .iter()
                .for_each(|(server, probes)| probes.add_to(*server, &mut exposed));
        }
        for (server, failed) in &failed {
            if strangers(failed) >= FEWEST_STRANGERS || exposed.contains_key(server) {
                Probes::of(failed).inspect(|probes| probes.add_to(*server, &mut exposed));
            }
        }
        // Many clients that fail on one service are those of a dead server.
        exposed
            .retain(|_, probes| probes.sources >= FEWEST_STRANGERS && probes.services.count() >= 5);
        Self { local, suspicions, audiences, audiences_elsewhere, users, services, failed, exposed }
    }

    pub fn sightings(&self) -> Sightings {
        let audiences = self.audiences.iter();
        let mut audiences: Vec<_> = audiences
            .map(|(&(server, service), &clients)| (fingerprint(server, service), clients))
            .collect();
        audiences.sort_unstable_by_key(|&(fingerprint, clients)| (Reverse(clients), fingerprint));
        let mut services = self.services.clone();
        services.sort_unstable_by_key(|service| (service.port, service.proto));
        let mut failed: Vec<_> = self.failed.iter().collect();
        failed.sort_by_cached_key(|(server, failed)| (Reverse(strangers(failed)), **server));
        let probed = failed.into_iter().take(MOST_PROBED);
        let probed = probed.filter_map(|(server, failed)| Some((*server, Probes::of(failed)?)));
        Sightings { audiences, services, probed: probed.collect() }
    }

    pub fn is_local(&self, address: Address) -> bool {
        self.local.contains(address.ip()) || self.exposed.contains_key(&address)
    }

    pub fn direction(&self, triple: &Triple) -> Direction {
        match (self.is_local(triple.client), self.is_local(triple.server)) {
            (_, false) => Direction::Outbound,
            (false, true) => Direction::Inbound,
            (true, true) => Direction::Internal,
        }
    }

    /// Whether a channel goes to an unnamed outside host, on a port that only its client uses.
    pub fn is_odd(&self, (triple, channel): Entry<'_>) -> bool {
        channel.was_served
            && !channel.is_named(triple.service)
            && self.users.get(&triple.service) == Some(&Some(triple.client))
            && !self.is_local(triple.server)
    }

    /// How many clients use this service of this server: this one, and others that are not suspected of it.
    pub fn audience(&self, triple @ &Triple { server, service, .. }: &Triple) -> u32 {
        let here = self.audiences.get(&(server, service));
        let elsewhere = self.audiences_elsewhere.get(&fingerprint(server, service));
        let uncounted = u32::from(self.suspicions.has_pair(triple));
        here.into_iter()
            .chain(elsewhere)
            .fold(uncounted, |all, some| all.saturating_add(*some))
            .max(1)
    }

    /// Whether `client` has always been about as busy. An attack does not become a habit by lasting.
    pub fn is_habit<Extra: Default>(&self, client: Address, windows: &Windows<Extra>) -> bool {
        windows.is_even() && !self.suspicions.has_client(client)
    }
}
