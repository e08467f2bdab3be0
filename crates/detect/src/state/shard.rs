//! The state of a fixed share of the hosts.

use flowsift_flow::Nanos;
use foldhash::fast::RandomState;
use foldhash::{HashSet, HashSetExt};
use indexmap::IndexMap;
use indexmap::map::serde_seq;
use serde::{Deserialize, Serialize};

use super::channel::{Channel, Entry};
use super::host::Host;
use super::target::{Burst, Target};
use super::undo::Undo;
use crate::contact::Contact;
use crate::endpoint::{Address, Triple};
use crate::evidence::scan::{self, Scan};

const MOST_PAST_SCANS: usize = 256;

/// What is forgotten first comes first: by worth, then by age.
pub type Priority = (u8, u64);

/// Maps keep their order of insertion, so nothing depends on how keys hash.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shard {
    #[serde(with = "serde_seq")]
    pub hosts: IndexMap<Address, Host, RandomState>,
    #[serde(with = "serde_seq")]
    pub channels: IndexMap<Triple, Channel, RandomState>,
    #[serde(with = "serde_seq")]
    pub targets: IndexMap<Address, Target, RandomState>,
    /// Scans whose channels were forgotten.
    pub past_scans: Vec<Scan>,
    /// How much of the detector's capacity is used here.
    pub weight: usize,
    pub forgotten: u64,
    #[serde(skip)]
    supposing: Option<Supposing>,
}

/// The shard as it was before it took flows that are not over.
#[derive(Clone, Debug)]
struct Supposing {
    hosts: Undo<Host>,
    channels: Undo<Channel>,
    targets: Undo<Target>,
    weight: usize,
}

impl Shard {
    pub fn add_as_client(&mut self, contact: &Contact<'_>, flow_number: u64) {
        if let Some(before) = &mut self.supposing {
            before.hosts.note(&self.hosts, &contact.triple.client);
            before.channels.note(&self.channels, &contact.triple);
        }
        let weight = &mut self.weight;
        let host = self.hosts.entry(contact.triple.client).or_insert_with(|| {
            *weight += 1;
            Host::new(contact)
        });
        host.add(contact);
        let channel = self.channels.entry(contact.triple).or_insert_with(|| {
            *weight += 1;
            Channel::new(contact)
        });
        *weight = weight.saturating_sub(channel.weight());
        channel.add(contact, flow_number);
        *weight += channel.weight();
    }

    pub fn add_as_victim(&mut self, contact: &Contact<'_>, flow_number: u64) {
        if let Some(burst) = Burst::new(contact) {
            if let Some(before) = &mut self.supposing {
                before.targets.note(&self.targets, &Burst::victim(contact));
            }
            let target = self.targets.entry(Burst::victim(contact)).or_default();
            self.weight = self.weight.saturating_sub(target.weight());
            target.add(burst, flow_number);
            self.weight += target.weight();
        }
    }

    pub fn begin_supposing(&mut self) {
        self.supposing.get_or_insert_with(|| Supposing {
            hosts: Undo::begin(&self.hosts),
            channels: Undo::begin(&self.channels),
            targets: Undo::begin(&self.targets),
            weight: self.weight,
        });
    }

    pub fn take_back(&mut self) {
        let Some(before) = self.supposing.take() else { return };
        before.hosts.restore(&mut self.hosts);
        before.channels.restore(&mut self.channels);
        before.targets.restore(&mut self.targets);
        self.weight = before.weight;
    }

    pub fn priorities(&self) -> impl Iterator<Item = Priority> {
        let channels = self.channels.values().map(|channel| (channel.worth(), channel.last_used));
        channels.chain(self.targets.values().map(|target| (target.worth(), target.last_used)))
    }

    /// Forgets everything up to `cutoff`, but keeps a summary of the scans among it.
    pub fn forget(&mut self, cutoff: Priority) {
        let is_kept = |channel: &Channel| (channel.worth(), channel.last_used) > cutoff;
        let mut leaving: Vec<Entry<'_>> =
            self.channels.iter().filter(|(_, channel)| !is_kept(channel)).collect();
        self.forgotten += leaving.len() as u64;
        leaving.sort_unstable_by_key(|(triple, _)| triple.client);
        self.past_scans.extend(leaving.chunk_by(is_same_client).flat_map(scan::find));
        self.past_scans = scan::merge(std::mem::take(&mut self.past_scans));
        self.past_scans.sort_by(|one, other| other.strength().total_cmp(&one.strength()));
        self.past_scans.truncate(MOST_PAST_SCANS);

        self.channels.retain(|_, channel| is_kept(channel));
        self.targets.retain(|_, target| (target.worth(), target.last_used) > cutoff);
        self.drop_idle_hosts();
    }

    pub fn forget_before(&mut self, time: Nanos) {
        self.past_scans.retain(|scan| scan.end() >= time);
        self.channels.retain(|_, channel| channel.keeps_since(time));
        self.targets.retain(|_, target| target.keeps_since(time));
        self.hosts.values_mut().for_each(|host| host.windows.forget_before(time));
        self.drop_idle_hosts();
    }

    /// And weighs what is left.
    fn drop_idle_hosts(&mut self) {
        let mut clients = HashSet::with_capacity(self.channels.len());
        clients.extend(self.channels.keys().map(|triple| triple.client));
        self.hosts.retain(|address, _| clients.contains(address));
        self.weight = self.hosts.len()
            + self.channels.values().map(Channel::weight).sum::<usize>()
            + self.targets.values().map(Target::weight).sum::<usize>();
    }

    /// All channels, in order of their keys, so that each client's are together.
    pub fn sorted_channels(&self) -> Vec<Entry<'_>> {
        let mut keyed: Vec<(Triple, Entry<'_>)> =
            self.channels.iter().map(|entry| (*entry.0, entry)).collect();
        keyed.sort_unstable_by_key(|(triple, _)| *triple);
        keyed.into_iter().map(|(_, entry)| entry).collect()
    }
}

pub fn is_same_client(one: &Entry<'_>, other: &Entry<'_>) -> bool {
    one.0.client == other.0.client
}
