//! A sensor's open flows, so that workers need not wait for them to end. They are sent every few
//! seconds, and no stream stores them.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use flowsift_engine::monitor::Preview;
use flowsift_flow::{Flow, FlowKey, Glance};

/// At least this long, and twenty times as long as making one takes.
pub const PAUSE: Duration = Duration::from_secs(3);
const MOST_FLOWS: usize = 10_000;
/// After this long, the sensor is taken to be gone.
const LIFE: Duration = Duration::from_secs(30);
const MOST_SENSORS: usize = 256;

/// All the open flows or, if there are too many, those that may be part of an attack.
pub fn choose(open: Preview<'_>) -> Vec<Flow> {
    let is_telling = |flow: &Flow| {
        flow.inbound.packets.get() == Some(0)
            || flow.outbound.packets.get() == Some(0)
            || Glance::packets_of(flow) >= 1000
            || flow.dns.as_ref().is_some_and(|queries| queries.long_count > 0)
    };
    let (mut chosen, mut are_many) = (Vec::new(), false);
    open(&mut |flows| {
        chosen.extend(flows.iter().filter(|flow| !are_many || is_telling(flow)).cloned());
        if chosen.len() > MOST_FLOWS && !std::mem::replace(&mut are_many, true) {
            chosen.retain(is_telling);
        }
        if chosen.len() > 2 * MOST_FLOWS {
            chosen.drain(..chosen.len() - MOST_FLOWS);
        }
    });
    chosen.split_off(chosen.len().saturating_sub(MOST_FLOWS))
}

/// The latest from each sensor, at a worker.
#[derive(Default)]
pub struct Glimpses(BTreeMap<u64, (Instant, HashMap<FlowKey, Flow>)>);

impl Glimpses {
    /// Tells whether they differ from the last.
    pub fn replace(&mut self, sensor: u64, flows: Vec<Flow>) -> bool {
        self.0.retain(|_, (heard, _)| heard.elapsed() < LIFE);
        if self.0.len() >= MOST_SENSORS {
            self.0.pop_first();
        }
        let flows: HashMap<_, _> = flows.into_iter().map(|flow| (flow.key(), flow)).collect();
        let is_new = self.0.get(&sensor).is_none_or(|(_, last)| *last != flows);
        self.0.insert(sensor, (Instant::now(), flows));
        is_new
    }

    /// So that none counts twice.
    pub fn remove(&mut self, ended: &[Flow]) {
        for (_, open) in self.0.values_mut().filter(|(_, open)| !open.is_empty()) {
            ended.iter().for_each(|flow| drop(open.remove(&flow.key())));
        }
    }

    pub fn preview(&self, take: &mut dyn FnMut(&[Flow])) {
        let fresh = self.0.values().filter(|(heard, _)| heard.elapsed() < LIFE);
        let mut flows: Vec<_> = fresh.flat_map(|(_, open)| open.values().cloned()).collect();
        flows.sort_by_key(|flow| (flow.end, flow.key().fingerprint()));
        take(&flows);
    }
}
