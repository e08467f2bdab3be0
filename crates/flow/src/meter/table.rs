//! A bounded table of open flows.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::conversation::{Conversation, Fit, Identity};
use super::wheel::{self, Tick, Wheel};
use super::{Ended, MeterSettings, tcp};
use crate::batch::{Counted, Names, Packet, SHARDS};
use crate::clock::Steady;
use crate::key::FlowKey;
use crate::prefetch;
use crate::recent::Recent;

const MOST_REMEMBERED: usize = 7000;
const GROUP: usize = 32;
const NO_SLOT: u32 = u32::MAX;

pub struct FlowTable {
    pub settings: MeterSettings,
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
    ended: Vec<Option<Ended>>,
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

    /// Reaching a flow takes three steps through memory. Each is taken for a whole group of
    /// packets before the next, so that the waits overlap.
    pub fn add_all(&mut self, packets: &[Packet], names: &Names) {
        for group in packets.chunks(GROUP) {
            let (mut hashes, mut likely_slots) = ([0; GROUP], [NO_SLOT; GROUP]);
            for (packet, hash) in group.iter().zip(&mut hashes) {
                *hash = self.hash(&packet.key);
            }
            for (&hash, likely) in hashes[..group.len()].iter().zip(&mut likely_slots) {
                if let Some(&(slot, _)) = self.index.find(widen(hash), |&(_, other)| other == hash)
                {
                    prefetch(&self.slots[slot as usize]);
                    *likely = slot;
                }
            }
            for &slot in &likely_slots {
                if let Some(Some(open)) = self.slots.get(slot as usize) {
                    open.prefetch(&self.settings);
                }
            }
            for ((packet, hash), likely_slot) in group.iter().zip(hashes).zip(likely_slots) {
                self.add(packet, hash, likely_slot, names);
            }
        }
    }

    #[inline]
    fn add(&mut self, packet: &Packet, hash: u32, likely_slot: u32, names: &Names) {
        self.expire(packet.clock);
        let found = match self.holds(likely_slot, &packet.key) {
            true => Some(likely_slot),
            false => self.find(&packet.key, hash),
        };
        let slot = found.unwrap_or_else(|| self.open(packet, hash));
        let Some(open) = &mut self.slots[slot as usize] else { return };

        let successor = found.and_then(|_| match open.fit(packet, &self.settings) {
            Fit::Belongs => None,
            Fit::Continues => Some(open.continuation()),
            Fit::Follows => Some(resume(open.worth_remembering(), packet)),
        });
        if let Some(identity) = successor {
            self.ended.push(Some(open.give_way_to(packet, identity)));
        }
        open.add(packet, names, &self.settings);
        self.set_timer(slot);
    }

    pub fn add_counted(&mut self, counted: &Counted, clock: Steady) {
        let hash = self.hash(&counted.key);
        let slot = self
            .find(&counted.key, hash)
            .unwrap_or_else(|| self.open(&counted.stand_in(clock), hash));
        let Some(open) = &mut self.slots[slot as usize] else { return };
        if open.is_overlong(counted.period[0], &self.settings) {
            self.ended.push(Some(open.give_way_to(&counted.stand_in(clock), open.continuation())));
        }
        open.add_counted(counted, clock, &self.settings);
        self.set_timer(slot);
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn conversations(&self) -> impl Iterator<Item = &Conversation> {
        self.slots.iter().flatten()
    }

    #[inline]
    fn holds(&self, slot: u32, key: &FlowKey) -> bool {
        matches!(self.slots.get(slot as usize), Some(Some(open)) if open.key == *key)
    }

    #[inline]
    fn find(&self, key: &FlowKey, hash: u32) -> Option<u32> {
        self.index.find(widen(hash), |&(slot, _)| self.holds(slot, key)).map(|&(slot, _)| slot)
    }

    /// A later deadline is found when the timer goes off, which saves a timer for each packet.
    #[inline]
    fn set_timer(&mut self, slot: u32) {
        let Some(open) = &mut self.slots[slot as usize] else { return };
        let tick = self.timers.tick_for(open.deadline);
        if tick < open.timer {
            open.timer = tick;
            self.timers.set(slot, tick);
            self.drop_dead_timers();
        }
    }

    #[inline]
    pub fn expire(&mut self, now: Steady) {
        while let Some((slot, tick)) = self.timers.take_due(now) {
            self.end_or_postpone(slot, tick, wheel::time_of(tick));
        }
    }

    pub fn take_ended(&mut self) -> Vec<Option<Ended>> {
        let likely_count = self.ended.len() * 5 / 4;
        std::mem::replace(&mut self.ended, Vec::with_capacity(likely_count))
    }

    pub fn flush(&mut self) -> Vec<Option<Ended>> {
        self.index.clear();
        self.free.clear();
        self.timers.clear();
        // Collected in place, which saves a second table's worth of memory.
        let open = std::mem::take(&mut self.slots).into_iter();
        open.filter_map(|open| Some(Some(open?.finish(Steady::MAX)))).collect()
    }

    /// They die out by themselves, unless the capture's clock stands still.
    fn drop_dead_timers(&mut self) {
        if self.timers.len() > 8 * self.slots.len() + 1024 {
            self.timers.clear();
            for (place, slot) in self.slots.iter().zip(0..) {
                place.iter().for_each(|open| self.timers.set(slot, open.timer));
            }
        }
    }

    fn hash(&self, key: &FlowKey) -> u32 {
        (self.hasher.hash_one(key) >> 32) as u32
    }

    /// The packet is still to be added, and the timer to be set.
    fn open(&mut self, packet: &Packet, hash: u32) -> u32 {
        while self.index.len() >= self.settings.max_flows as usize / SHARDS
            && let Some((slot, tick)) = self.timers.take_earliest()
        {
            self.evicted += u64::from(self.end_or_postpone(slot, tick, packet.clock));
        }
        let identity = resume(self.dormant.remove(&packet.key), packet);
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.slots[slot as usize] = Some(Conversation::new(packet, identity));
        self.index.insert_unique(widen(hash), (slot, hash), |&(_, hash)| widen(hash));
        slot
    }

    /// Deals with a slot whose timer was taken. Returns whether its flow ended.
    fn end_or_postpone(&mut self, slot: u32, tick: Tick, due: Steady) -> bool {
        if let Some(soon) = self.timers.upcoming(tick, 8) {
            prefetch(&self.slots[soon as usize]);
        }
        if let Some(Some(soon)) =
            self.timers.upcoming(tick, 4).map(|soon| &self.slots[soon as usize])
            && soon.deadline < wheel::time_of(tick)
        {
            soon.prefetch_ending();
        }

        let place = &mut self.slots[slot as usize];
        let Some(open) = place.as_mut().filter(|open| open.timer == tick) else { return false };
        open.timer = self.timers.tick_for(open.deadline);
        if open.timer > tick {
            self.timers.set(slot, open.timer);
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
        self.ended.push(Some(open.finish(due)));
        true
    }
}

/// A packet takes up what is remembered of its conversation, unless it opens a new one.
fn resume(remembered: Option<Identity>, packet: &Packet) -> Identity {
    remembered
        .filter(|_| !tcp::is_opening(packet.tcp_flags))
        .unwrap_or_else(|| Identity::new(packet))
}
