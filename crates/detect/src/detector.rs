//! The stream: flows go in, and incidents can be asked for at any time.

use flowsift_flow::protocol::TCP;
use flowsift_flow::{Flow, Nanos};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::contact::{Contact, Outcome};
use crate::endpoint::Address;
use crate::state::shard::Shard;
use crate::state::target::Burst;
use crate::suspicion::Suspicions;
use crate::{AllowList, Digest, Incident, LocalNetworks, Share, triage};

/// Fixed, so that results never depend on the number of threads.
const SHARDS: usize = 16;
/// Hosts, channels and targets that are remembered, each of about 250 bytes.
const CAPACITY: usize = 600_000;
/// Capacity is enforced at multiples of this many flows, wherever batches were cut.
const FLOWS_PER_CHECK: u64 = 8192;
/// For fewer flows, waking threads costs more than it saves.
const FEWEST_FOR_THREADS: usize = 1024;

/// What the user knows about the network. It applies when incidents are asked for, so it can
/// change without reading anything again.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub local: LocalNetworks,
    pub allowed: AllowList,
}

/// What the incidents are based on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub flows: u64,
    /// TCP flows that carried data.
    pub conversations: u64,
    /// Those of them that had packets in one direction only.
    pub one_sided: u64,
    /// The clients that behaviour was compared across.
    pub clients: u64,
    /// Channels that were dropped to stay within the memory limit.
    pub forgotten: u64,
}

impl Seen {
    /// The share of conversations seen in one direction only, if that is most of them.
    pub fn one_sided_share(&self) -> Option<f64> {
        Some(self.one_sided as f64 / self.conversations.max(1) as f64).filter(|&share| share >= 0.5)
    }

    /// With the conversations that another detector saw.
    pub(crate) fn joined(self, other: Self) -> Self {
        Self {
            conversations: self.conversations.saturating_add(other.conversations),
            one_sided: self.one_sided.saturating_add(other.one_sided),
            ..self
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    /// Best first.
    pub incidents: Vec<Incident>,
    /// How many more the allow-list hid.
    pub allowed: usize,
    pub seen: Seen,
    /// Whether there were enough clients to say what is usual here.
    pub has_population: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detector {
    shards: [Shard; SHARDS],
    capacity: usize,
    seen: Seen,
    share: Share,
    suspicions: Suspicions,
    #[serde(skip)]
    before_supposing: Option<Seen>,
}

impl Default for Detector {
    fn default() -> Self {
        Self::with_capacity(CAPACITY)
    }
}

impl Detector {
    /// Remembers about `capacity` hosts, channels and targets in all.
    pub fn with_capacity(capacity: usize) -> Self {
        let (shards, seen, share, suspicions) = Default::default();
        Self { shards, capacity, seen, share, suspicions, before_supposing: None }
    }

    /// Passes over the hosts of other shares.
    pub fn of_share(share: Share) -> Self {
        Self { share, ..Self::default() }
    }

    pub fn share(&self) -> Share {
        self.share
    }

    /// Takes flows in order of their end, give or take a few minutes.
    pub fn observe(&mut self, mut flows: &[Flow]) {
        while !flows.is_empty() {
            let until_check = FLOWS_PER_CHECK - self.seen.flows % FLOWS_PER_CHECK;
            let part;
            (part, flows) = flows.split_at(flows.len().min(until_check as usize));
            self.distribute(part);
            if self.seen.flows.is_multiple_of(FLOWS_PER_CHECK) {
                self.stay_within_capacity();
            }
        }
    }

    /// The incidents in all that has been seen. An incident keeps its `id` as it grows.
    pub fn assess(&self, policy: &Policy) -> Assessment {
        self.assess_with(policy, &[]).0
    }

    /// With the digests of the `others` that share the hosts. It then gives its own too, and the
    /// incidents include some that another [reports](Share::reports).
    pub fn assess_with(&self, policy: &Policy, others: &[&Digest]) -> (Assessment, Option<Digest>) {
        let seen = Seen { forgotten: self.forgotten(), ..self.seen };
        let is_shared = !self.share.is_whole();
        triage::assess(&self.shards, policy, &self.suspicions, seen, is_shared.then_some(others))
    }

    /// Takes flows that are not over yet, until they are [taken back](Self::take_back).
    pub fn suppose(&mut self, flows: &[Flow]) {
        self.before_supposing.get_or_insert(self.seen);
        self.shards.iter_mut().for_each(Shard::begin_supposing);
        self.distribute(flows);
    }

    /// To be called before any more flows are observed.
    pub fn take_back(&mut self) {
        self.seen = self.before_supposing.take().unwrap_or(self.seen);
        self.shards.par_iter_mut().for_each(Shard::take_back);
    }

    /// Keeps the sources of these incidents, and of no earlier ones, out of what counts as usual.
    pub fn suspect<'a>(&mut self, incidents: impl Iterator<Item = &'a Incident>) {
        self.suspicions = Suspicions::of(incidents);
    }

    /// Forgets what ended before `time`, so that what is usual follows the network.
    pub fn forget_before(&mut self, time: Nanos) {
        self.shards.par_iter_mut().for_each(|shard| shard.forget_before(time));
    }

    /// How many channels were dropped to stay within the capacity.
    pub fn forgotten(&self) -> u64 {
        self.shards.iter().map(|shard| shard.forgotten).sum()
    }

    /// The part of the capacity that is in use.
    pub fn fullness(&self) -> f64 {
        self.weight() as f64 / self.capacity.max(1) as f64
    }

    fn weight(&self) -> usize {
        self.shards.iter().map(|shard| shard.weight).sum()
    }

    fn distribute(&mut self, flows: &[Flow]) {
        let share = self.share;
        let shard_of = |address: Address| match share.holds(address) {
            true => address.fingerprint() as u8 % SHARDS as u8,
            false => u8::MAX,
        };
        let mut contacts = Vec::with_capacity(flows.len());
        let mut owners = Vec::with_capacity(flows.len());
        for flow in flows {
            self.seen.flows += 1;
            if let Some(contact) = Contact::new(flow, self.seen.flows) {
                let Contact { sent, received, .. } = contact;
                if contact.proto() == TCP
                    && sent.payload_bytes + received.payload_bytes > 0
                    && share.holds(contact.triple.client)
                {
                    self.seen.conversations += 1;
                    self.seen.one_sided += u64::from(sent.packets == 0 || contact.is_unanswered);
                }
                owners.push([shard_of(contact.triple.client), shard_of(Burst::victim(&contact))]);
                contacts.push((contact, self.seen.flows));
            }
        }
        let add = |(index, shard): (usize, &mut Shard)| {
            for ([client, victim], (contact, number)) in owners.iter().zip(&contacts) {
                if usize::from(*client) == index && contact.outcome != Outcome::Unsolicited {
                    shard.add_as_client(contact, *number);
                }
                if usize::from(*victim) == index {
                    shard.add_as_victim(contact, *number);
                }
            }
        };
        match contacts.len() {
            ..FEWEST_FOR_THREADS => self.shards.iter_mut().enumerate().for_each(add),
            _ => self.shards.par_iter_mut().enumerate().for_each(add),
        }
    }

    /// Forgets the half that matters least, as often as needed.
    fn stay_within_capacity(&mut self) {
        while self.weight() > self.capacity {
            let mut priorities: Vec<_> =
                self.shards.par_iter().flat_map_iter(Shard::priorities).collect();
            let middle = priorities.len() / 2;
            let cutoff = if priorities.is_empty() {
                (0, 0)
            } else {
                *priorities.select_nth_unstable(middle).1
            };
            self.shards.par_iter_mut().for_each(|shard| shard.forget(cutoff));
        }
    }
}
