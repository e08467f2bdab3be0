//! What is known about the network as a whole, for judging any one part of it.

use foldhash::HashMap;

use crate::LocalNetworks;
use crate::endpoint::{Address, Service, Triple};
use crate::state::channel::Entry;
use crate::state::distinct::Distinct;
use crate::state::shard::is_same_client;

/// With failed attempts from this many outside hosts, a server is taken to face the Internet.
const FEWEST_STRANGERS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Also where neither end is known to be local.
    Outbound,
    Inbound,
    Internal,
}

pub struct Context<'a> {
    local: &'a LocalNetworks,
    /// How many clients each service of each server has served.
    audiences: HashMap<(Address, Service), u32>,
    /// The client that has used a port, or `None` once there are several.
    users: HashMap<Service, Option<Address>>,
    /// Servers that face the Internet, with the outsiders' channels that failed.
    pub exposed: HashMap<Address, Vec<Entry<'a>>>,
}

impl<'a> Context<'a> {
    /// Each client's channels must be together in `channels`.
    pub fn new(local: &'a LocalNetworks, channels: impl Iterator<Item = Entry<'a>>) -> Self {
        let (mut audiences, mut users) = (HashMap::default(), HashMap::default());
        let mut exposed = HashMap::<_, Vec<Entry<'a>>>::default();
        for entry @ (triple, channel) in channels {
            if channel.was_answered {
                *audiences.entry((triple.server, triple.service)).or_default() += 1;
                let user = users.entry(triple.service).or_insert(Some(triple.client));
                *user = user.filter(|&user| user == triple.client);
            } else if channel.server_name.is_none() && !local.contains(triple.client.ip()) {
                exposed.entry(triple.server).or_default().push(entry);
            }
        }
        exposed.retain(|_, failed| {
            // Many clients that fail on one service are those of a dead server.
            let services: Distinct<8> =
                failed.iter().map(|(triple, _)| triple.service.fingerprint()).collect();
            failed.chunk_by(is_same_client).count() >= FEWEST_STRANGERS && services.count() >= 5
        });
        Self { local, audiences, users, exposed }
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

    /// How many clients use this service of this server, this one included.
    pub fn audience(&self, triple: &Triple) -> u32 {
        self.audiences.get(&(triple.server, triple.service)).copied().unwrap_or(1)
    }
}
