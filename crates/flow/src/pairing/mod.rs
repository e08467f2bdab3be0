//! One-way records in, two-way flows out.

mod pair;

use std::collections::VecDeque;
use std::net::IpAddr;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::key::{FlowKey, Side};
use crate::protocol::UNKNOWN;
use crate::{Flow, MeterSettings, Nanos, Ports, Recent, SECOND, SettingsError, Source};
use pair::Pair;

/// Exporters mostly send the two directions of a conversation within this time.
const REPLY_SECONDS: u32 = 3;

/// What an exporter says of one direction of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub start: Nanos,
    pub end: Nanos,
    pub src_ip: IpAddr,
    pub dst_ip: IpAddr,
    /// For ICMP, the type and the code.
    pub ports: Option<Ports>,
    pub proto: Option<u8>,
    pub forward: Leg,
    /// From the few exporters that report both directions at once.
    pub reverse: Option<Leg>,
    /// The counts were scaled up from a sample of the packets.
    pub is_sampled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leg {
    pub packets: Option<u64>,
    /// IP bytes.
    pub bytes: Option<u64>,
    /// All the flags that were sent.
    pub tcp_flags: Option<u8>,
}

/// Joins the records of each conversation, as the meter joins its packets. Every record's counts
/// go into exactly one flow.
#[derive(Clone)]
pub struct Pairer {
    settings: MeterSettings,
    /// In order of their ends. A pair that grows moves to the back, and leaves a gap.
    waiting: VecDeque<Option<Pair>>,
    /// How many places have left the front of `waiting`.
    departed: usize,
    /// The place of each key's latest pair.
    places: HashMap<FlowKey, usize>,
    /// The end and the client of conversations that may go on. Exporters can take far longer
    /// than the idle timeout to report again.
    unfinished: Recent<FlowKey, (Nanos, Side)>,
    evicted: u64,
    /// Those that have passed for a live source.
    seconds: u32,
}

impl Pairer {
    pub fn new(settings: MeterSettings) -> Result<Self, SettingsError> {
        settings.validate()?;
        Ok(Self {
            settings,
            waiting: VecDeque::new(),
            departed: 0,
            places: HashMap::new(),
            unfinished: Recent::new(settings.max_flows as usize / 2),
            evicted: 0,
            seconds: 0,
        })
    }

    /// Takes records in order of their ends, and appends flows in that order too.
    pub fn push(&mut self, record: &Record, source: Source, flows: &mut Vec<Flow>) {
        self.advance_to(record.end, flows);
        let ends = [record.src_ip, record.dst_ip];
        let (key, sender) = FlowKey::between(ends, record.proto.unwrap_or(UNKNOWN), record.ports);
        let mut pair = Pair::new(key, sender, record, source);

        let place = self.places.insert(key, self.departed + self.waiting.len());
        match place.and_then(|place| self.waiting.get_mut(place - self.departed)) {
            Some(slot) => match slot.take_if(|earlier| earlier.takes(&pair, &self.settings)) {
                Some(earlier) => pair = earlier.joined(&pair),
                None => pair.follow(slot.as_ref().and_then(Pair::unfinished), &self.settings),
            },
            None => pair.follow(self.unfinished.remove(&key), &self.settings),
        }
        pair.arrived = self.seconds;
        self.waiting.push_back(Some(pair));

        if self.waiting.len() > self.settings.max_flows as usize {
            self.evicted += u64::from(self.depart(flows).is_some_and(|pair| pair.is_one_way()));
        }
    }

    /// Appends the flows that no record from `now` on could belong to.
    pub fn advance_to(&mut self, now: Nanos, flows: &mut Vec<Flow>) {
        let latest_due = now.saturating_sub(Nanos::from(self.settings.idle_timeout) * SECOND);
        let is_due = |slot: &Option<Pair>| slot.as_ref().is_none_or(|pair| pair.end < latest_due);
        while self.waiting.front().is_some_and(is_due) {
            self.depart(flows);
        }
    }

    /// For a live source, whose records may stop or bear wrong times: none waits longer than the
    /// idle timeout by the wall clock.
    pub fn pass_second(&mut self, flows: &mut Vec<Flow>) {
        self.seconds = self.seconds.saturating_add(1);
        let earliest = self.seconds.saturating_sub(self.settings.idle_timeout);
        let is_due = |slot: &Option<Pair>| slot.as_ref().is_none_or(|pair| pair.arrived < earliest);
        while self.waiting.front().is_some_and(is_due) {
            self.depart(flows);
        }
    }

    /// The flows that wait, as they stand, without those whose other half may be on its way.
    pub fn preview(&self) -> impl Iterator<Item = Flow> {
        let is_ripe =
            |pair: &&Pair| !pair.is_one_way() || self.seconds - pair.arrived >= REPLY_SECONDS;
        self.waiting.iter().flatten().filter(is_ripe).map(Pair::flow)
    }

    pub fn waiting(&self) -> impl Iterator<Item = Flow> {
        self.waiting.iter().flatten().map(Pair::flow)
    }

    pub fn waiting_count(&self) -> usize {
        self.places.len()
    }

    pub fn flush(&mut self, flows: &mut Vec<Flow>) {
        while !self.waiting.is_empty() {
            self.depart(flows);
        }
    }

    /// How many records stopped waiting for their other half because the table was full.
    pub fn evicted(&self) -> u64 {
        self.evicted
    }

    fn depart(&mut self, flows: &mut Vec<Flow>) -> Option<Pair> {
        let slot = self.waiting.pop_front()?;
        self.departed += 1;
        let pair = slot?;
        if self.places.get(&pair.key) == Some(&(self.departed - 1)) {
            self.places.remove(&pair.key);
            if let Some(unfinished) = pair.unfinished() {
                self.unfinished.insert(pair.key, unfinished);
            }
        }
        flows.push(pair.flow());
        Some(pair)
    }
}
