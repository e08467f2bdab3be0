//! A look over all hosts, to learn what is usual here.

use rayon::prelude::*;

use crate::context::{Context, Direction};
use crate::endpoint::Address;
use crate::evidence::Surroundings;
use crate::population::{Population, Profile, sample};
use crate::state::channel::Entry;
use crate::state::shard::{Shard, is_same_client};
use crate::suspicion::Suspicions;
use crate::{Digest, Policy};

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

pub struct Survey<'a> {
    pub surroundings: Surroundings<'a>,
    pub clients: u64,
    /// Of this detector's hosts, and of its channels.
    pub samples: [Vec<(u64, Profile)>; 2],
}

/// Visitors from outside are not "here", and suspects do not show what is usual.
pub fn survey<'a>(
    views: &[View<'a>],
    policy: &'a Policy,
    suspicions: &'a Suspicions,
    others: &[&Digest],
) -> Survey<'a> {
    let channels = views.iter().flat_map(|view| view.channels.iter().copied());
    let elsewhere = others.iter().map(|digest| &digest.sightings);
    let context = Context::new(&policy.local, suspicions, channels, elsewhere);
    let residents = || {
        let clients = views.par_iter().flat_map_iter(|view| {
            view.clients().map(|(client, channels)| (view.shard, client, channels))
        });
        clients.filter(|(_, client, channels)| {
            !is_visitor(channels, &context) && !suspicions.has_client(*client)
        })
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
    let hosts = sample(hosts).map(|(fingerprint, (client, host, channels))| {
        (fingerprint, Profile::of_host(client, host, channels, &context))
    });
    let channels = sample(channels)
        .map(|(fingerprint, entry)| (fingerprint, Profile::of_channel(entry, &context)));
    let samples: [Vec<_>; 2] = [hosts.collect(), channels.collect()];
    let population = |of: usize, per| {
        let elsewhere = others.iter().flat_map(|digest| &digest.samples[of]);
        Population::new(samples[of].iter().chain(elsewhere).copied().collect(), per)
    };
    let (hosts, channels) = rayon::join(|| population(0, ""), || population(1, " per service"));
    Survey { surroundings: Surroundings { context, hosts, channels }, clients, samples }
}
