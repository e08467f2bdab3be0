//! A bounded table of open flows.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::conversation::{Conversation, Fit, Identity};
use super::wheel::Wheel;
use super::{Ended, MeterSettings, tcp};
use crate::batch::{Names, Packet, SHARDS};
use crate::clock::Steady;
use crate::key::FlowKey;
use crate::recent::Recent;

const MOST_REMEMBERED: usize = 7000;

pub struct FlowTable {
    settings: MeterSettings,
    /// Seeded afresh in each run, so that no capture can be made to collide. Nothing is ever
    /// done in hash order.
    hasher: RandomState,
    /// Each flow's slot, and its hash for when the index grows.
    index: HashTable<(u32, u32)>,
    slots: Vec<Option<Conversation>>,
    free: Vec<u32>,
    timers: Wheel,
    /// Conversations that went quiet and may wake.
    dormant: Recent<FlowKey, Identity>,
    pub ended: Vec<Ended>,
    pub evicted: u64,
}

/// The index looks at both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl FlowTable {
    pub fn new(settings: MeterSettings) -> Self {
        Self {
            settings,
            hasher: RandomState::default(),
            index: HashTable::new(),
            slots: Vec::new(),
            free: Vec::new(),
            timers: Wheel::default(),
            dormant: Recent::new(MOST_REMEMBERED),
            ended: Vec::new(),
            evicted: 0,
        }
    }

    #[inline]
    pub fn add(&mut self, packet: &Packet, names: &Names) {
        self.expire(packet.clock);
        let hash = self.hash(&packet.key);
        let found = self.index.find(widen(hash), |&(slot, _)| {
            self.slots[slot as usize].as_ref().is_some_and(|open| open.key == packet.key)
        });
        let Some(&(slot, _)) = found else { return self.open(packet, hash, names) };
        let Some(open) = &mut self.slots[slot as usize] else { return };

        let earlier_deadline = open.deadline;
        let successor = match open.fit(packet, &self.settings) {
            Fit::Belongs => None,
            Fit::Continues => Some(open.continuation()),
            Fit::Follows => Some(resume(open.worth_remembering(), packet)),
        };
        if let Some(identity) = successor {
            let previous = std::mem::replace(open, Conversation::new(packet, identity));
            self.ended.push(previous.finish(packet.clock));
        }
        open.add(packet, names, &self.settings);
        if open.deadline < earlier_deadline {
            self.timers.hasten(slot, open.deadline);
        }
    }

    #[inline]
    pub fn expire(&mut self, now: Steady) {
        while let Some((slot, due)) = self.timers.take_due(now) {
            self.end_or_postpone(slot, due);
        }
    }

    pub fn flush(&mut self) {
        let open = std::mem::take(&mut self.slots).into_iter().flatten();
        self.ended.extend(open.map(|open| open.finish(Steady::MAX)));
        self.index.clear();
        self.free.clear();
        self.timers = Wheel::default();
    }

    fn hash(&self, key: &FlowKey) -> u32 {
        (self.hasher.hash_one(key) >> 32) as u32
    }

    fn open(&mut self, packet: &Packet, hash: u32, names: &Names) {
        while self.index.len() >= self.settings.max_flows as usize / SHARDS
            && let Some(slot) = self.timers.take_earliest()
        {
            self.evicted += u64::from(self.end_or_postpone(slot, packet.clock));
        }
        let identity = resume(self.dormant.remove(&packet.key), packet);
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        let open = self.slots[slot as usize].insert(Conversation::new(packet, identity));
        open.add(packet, names, &self.settings);
        self.timers.set(slot, open.deadline);
        self.index.insert_unique(widen(hash), (slot, hash), |&(_, hash)| widen(hash));
    }

    /// Deals with a slot whose timer was taken. Returns whether its flow ended.
    fn end_or_postpone(&mut self, slot: u32, due: Steady) -> bool {
        let place = &mut self.slots[slot as usize];
        if let Some(open) = place
            && self.timers.was_early(slot, open.deadline)
        {
            self.timers.set(slot, open.deadline);
            return false;
        }
        let Some(open) = place.take() else { return false };
        if let Ok(entry) =
            self.index.find_entry(widen(self.hash(&open.key)), |&(other, _)| other == slot)
        {
            entry.remove();
        }
        self.free.push(slot);
        if let Some(identity) = open.worth_remembering() {
            self.dormant.insert(open.key, identity);
        }
        self.ended.push(open.finish(due));
        true
    }
}

/// A packet takes up what is remembered of its conversation, unless it opens a new one.
fn resume(remembered: Option<Identity>, packet: &Packet) -> Identity {
    remembered
        .filter(|_| !tcp::is_opening(packet.tcp_flags))
        .unwrap_or_else(|| Identity::new(packet))
}
