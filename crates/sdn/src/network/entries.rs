//! The flow entries that the controller has installed, on all switches.
//!
//! An entry is for one direction of a flow. Where a flow crosses several switches, the first to
//! see a direction is the one that counts it and shows its first packets.

use flowsift_flow::{Counted, FlowKey, Nanos, SECOND};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::orders::Treatment;
use super::switch::Switch;
use super::{Link, cookie, priority};
use crate::openflow::{Action, Command, Counters, FlowMod, Match, PacketIn, port};

/// In seconds. A flow that goes on after that gets a new entry.
const IDLE_TIMEOUT: u16 = 10;
/// Until then, the entry that counts may just be being replaced.
const SETTLING_TIME: Nanos = 5 * SECOND;
const SHORTEST_IP_PACKET: u64 = 20;

pub struct Entry {
    pub switch: u64,
    pub link: Link,
    pub matching: Match,
    pub out_port: u32,
    pub key: FlowKey,
    pub sender: usize,
    pub link_bytes: u8,
    pub treatment: Treatment,
    pub is_counted: bool,
    /// It sends a copy of each packet to the controller.
    pub is_mirrored: bool,
    pub installed: Nanos,
    /// When the switch last told its counters.
    pub polled: Nanos,
    /// The packets and frame bytes of its counters that the meter has been given.
    pub accounted: [u64; 2],
}

impl Entry {
    pub fn actions(&self) -> SmallVec<[Action; 4]> {
        let mut actions = self.treatment.actions(self.out_port);
        actions.extend(self.is_mirrored.then_some(Action::Output(port::CONTROLLER)));
        actions
    }

    pub fn send(&self, command: Command, cookie: u64, switch: &mut Switch) {
        switch.outbox.flow_mod(&FlowMod {
            idle_timeout: IDLE_TIMEOUT,
            tells_removal: true,
            meter: switch.meters.of_limit(self.treatment.limit),
            actions: &self.actions(),
            ..FlowMod::new(command, cookie, priority::FLOW, self.matching)
        });
    }

    /// For a packet that the controller has seen, and that its counters will hold too.
    pub fn account_for(&mut self, packet: &PacketIn<'_>) {
        let [packets, bytes] = self.accounted;
        self.accounted =
            [packets.saturating_add(1), bytes.saturating_add(packet.wire_length.into())];
    }

    /// The packets that have passed unseen since it was last asked.
    fn count(&mut self, counters: Counters, now: Nanos) -> Option<Counted> {
        let period = [std::mem::replace(&mut self.polled, now), now];
        // A counter that the switch does not keep has all bits set.
        let packets = counters
            .packets
            .checked_sub(self.accounted[0])
            .filter(|&packets| packets > 0 && counters.packets != u64::MAX)?;
        let bytes = counters.bytes.saturating_sub(self.accounted[1]);
        self.accounted = [counters.packets, counters.bytes];
        let packets = u32::try_from(packets).unwrap_or(u32::MAX);
        let [link_bytes, least, most] =
            [self.link_bytes.into(), SHORTEST_IP_PACKET, u16::MAX.into()]
                .map(|it| it * u64::from(packets));
        let ip_bytes = bytes.saturating_sub(link_bytes).clamp(least, most);
        Some(Counted { key: self.key, sender: self.sender, period, packets, ip_bytes })
    }
}

/// Both directions of a flow.
#[derive(Default)]
pub struct Conversation {
    /// Of the entries that stand. Those that were replaced only wait for their last counters.
    pub cookies: SmallVec<[u64; 2]>,
    /// How many of its packets the controller has been shown.
    pub seen: u32,
}

pub struct Entries {
    pub by_cookie: HashMap<u64, Entry>,
    pub conversations: HashMap<FlowKey, Conversation>,
    serial: u64,
}

impl Entries {
    /// Cookies count on from the time, so that an earlier run's are not taken for this one's.
    pub fn new(now: Nanos) -> Self {
        let (by_cookie, conversations) = Default::default();
        Self { by_cookie, conversations, serial: now.unsigned_abs() / 1000 }
    }

    pub fn of(&self, key: &FlowKey) -> impl Iterator<Item = (u64, &Entry)> {
        let cookies = self.conversations.get(key).into_iter().flat_map(|it| &it.cookies);
        cookies.filter_map(|cookie| Some((*cookie, self.by_cookie.get(cookie)?)))
    }

    /// The packets to pass on. If the entry that counted them is gone, this one takes over.
    pub fn count(&mut self, counters: Counters, now: Nanos) -> Option<Counted> {
        let entry = self.by_cookie.get_mut(&counters.cookie)?;
        let counted = entry.count(counters, now)?;
        if entry.is_counted {
            return Some(counted);
        }
        let is_settled = now - entry.installed > SETTLING_TIME;
        let is_orphan =
            !self.of(&counted.key).any(|(_, it)| it.sender == counted.sender && it.is_counted);
        self.by_cookie.get_mut(&counters.cookie)?.is_counted = is_settled && is_orphan;
        None
    }

    pub fn next_cookie(&mut self) -> u64 {
        self.serial += 1;
        cookie::of_flow(self.serial)
    }

    pub fn remove(&mut self, cookie: u64) {
        let Some(Entry { key, .. }) = self.by_cookie.remove(&cookie) else { return };
        let Some(conversation) = self.conversations.get_mut(&key) else { return };
        conversation.cookies.retain(|own| *own != cookie);
        if conversation.cookies.is_empty() {
            self.conversations.remove(&key);
        }
    }
}
