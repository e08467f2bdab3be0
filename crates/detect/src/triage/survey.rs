//! A look over all hosts, to learn what is usual here.

use rayon::prelude::*;

use crate::Policy;
use crate::context::{Context, Direction};
use crate::endpoint::Address;
use crate::evidence::Surroundings;
use crate::population::{Population, Profile};
use crate::state::channel::Entry;
use crate::state::shard::{Shard, is_same_client};

/// A shard, with each client's channels together.
pub struct View<'a> {
    pub shard: &'a Shard,
    pub channels: Vec<Entry<'a>>,
}

impl<'a> View<'a> {
    pub fn new(shard: &'a Shard) -> Self {
        Self { shard, channels: shard.sorted_channels() }
    }

    pub fn channels_of(&self, client: Address) -> &[Entry<'a>] {
        let start = self.channels.partition_point(|(triple, _)| triple.client < client);
        &self.channels[start..self.channels.partition_point(|(triple, _)| triple.client <= client)]
    }
    pub fn clients(&self) -> impl Iterator<Item = (Address, &[Entry<'a>])> {
        self.channels.chunk_by(is_same_client).map(|channels| (channels[0].0.client, channels))
    }
}

/// Whether a client, given by its channels, calls in from outside.
pub fn is_visitor(channels: &[Entry<'_>], context: &Context<'_>) -> bool {
    channels.first().is_some_and(|(triple, _)| context.direction(triple) == Direction::Inbound)
}

/// What is usual here, and among how many clients. Visitors from outside are not "here".
pub fn survey<'a>(views: &[View<'a>], policy: &'a Policy) -> (Surroundings<'a>, u64) {
    let context =
        Context::new(&policy.local, views.iter().flat_map(|view| view.channels.iter().copied()));
    let residents = || {
        let clients = views.par_iter().flat_map_iter(|view| {
            view.clients().map(|(client, channels)| (view.shard, client, channels))
        });
        clients.filter(|(_, _, channels)| !is_visitor(channels, &context))
    };
    let hosts: Vec<_> = residents()
        .filter_map(|(shard, client, channels)| {
            Some((client.fingerprint(), (client, shard.hosts.get(&client)?, channels)))
        })
        .collect();
    let channels = residents()
        .flat_map_iter(|(_, _, channels)| channels)
        .map(|&entry| (entry.0.fingerprint(), entry))
        .collect();
    let clients = hosts.len() as u64;
    let (hosts, channels) = rayon::join(
        || {
            Population::new(
                hosts,
                |(client, host, channels)| Profile::of_host(client, host, channels, &context),
                "",
            )
        },
        || Population::new(channels, |entry| Profile::of_channel(entry, &context), " per service"),
    );
    (Surroundings { context, hosts, channels }, clients)
}
