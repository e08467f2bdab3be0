//! Who is at an attack that began while the network was watched. What they do is not taken for usual.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Incident;
use crate::endpoint::{Address, Triple};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Suspicions {
    clients: BTreeSet<Address>,
    /// Clients with their servers.
    pairs: BTreeSet<(Address, Address)>,
}

impl Suspicions {
    pub fn of<'a>(incidents: impl Iterator<Item = &'a Incident>) -> Self {
        let mut all = Self::default();
        for incident in incidents {
            let (client, server) =
                (incident.src_ip.map(Address::from), incident.dst_ip.map(Address::from));
            all.clients.extend(client);
            all.pairs.extend(client.zip(server));
        }
        all
    }

    pub fn has_client(&self, client: Address) -> bool {
        self.clients.contains(&client)
    }

    pub fn has_pair(&self, triple: &Triple) -> bool {
        self.pairs.contains(&(triple.client, triple.server))
    }
}
