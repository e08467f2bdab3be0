//! Gives the detector a heavy flow in parts while it runs, as an exporter's active timeout would.
//! Otherwise a flood or an upload within one flow would be found only when it is over.

use flowsift_flow::{Count, Flow, FlowKey, Glance, Meter, Nanos, SECOND, Volume};
use foldhash::HashMap;

const BETWEEN_PARTS: Nanos = 5 * SECOND;
/// Lighter flows stay whole, since beacons and logins are told by their sizes.
const LEAST_PACKETS: u32 = 2000;

#[derive(Default)]
pub struct Instalments {
    given: HashMap<FlowKey, Given>,
    due: Nanos,
}

/// A flow as it stood when a part of it was last given.
struct Given {
    packets: u32,
    end: Nanos,
    volumes: [Volume; 2],
}

impl Instalments {
    /// What is new of the open flows that have grown enough, every few seconds.
    pub fn take_due(&mut self, meter: &Meter, now: Nanos) -> Vec<Flow> {
        if now < self.due {
            return Vec::new();
        }
        self.due = now + BETWEEN_PARTS;
        let flows = meter.open_flows(|Glance { key, start, packets }| {
            let given = || self.given.get(&key).map_or(0, |given| given.packets);
            packets >= LEAST_PACKETS
                && now - start >= BETWEEN_PARTS
                && packets.saturating_sub(given()) >= LEAST_PACKETS
        });
        let part = |flow: Flow| {
            let (packets, volumes) = (Glance::packets_of(&flow), [flow.outbound, flow.inbound]);
            match self.given.insert(flow.key(), Given { packets, end: flow.end, volumes }) {
                Some(before) => after(&before, &flow),
                None => flow,
            }
        };
        flows.into_iter().map(part).collect()
    }

    /// What has not been given of these flows, which have ended. `None` if that is all of each.
    pub fn rest_of(&mut self, flows: &[Flow]) -> Option<Vec<Flow>> {
        flows.iter().find(|flow| !self.given.is_empty() && self.given.contains_key(&flow.key()))?;
        let rest = |flow: &Flow| match self.given.remove(&flow.key()) {
            Some(before) if before.volumes == [flow.outbound, flow.inbound] => None,
            Some(before) => Some(after(&before, flow)),
            None => Some(flow.clone()),
        };
        Some(flows.iter().filter_map(rest).collect())
    }
}

fn after(before: &Given, flow: &Flow) -> Flow {
    let less = |now: Count, then: Count| {
        now.get().zip(then.get()).map(|(now, then)| now.saturating_sub(then)).into()
    };
    let since = |now: Volume, then: Volume| Volume {
        packets: less(now.packets, then.packets),
        bytes: less(now.bytes, then.bytes),
        payload_bytes: less(now.payload_bytes, then.payload_bytes),
    };
    Flow {
        start: before.end,
        outbound: since(flow.outbound, before.volumes[0]),
        inbound: since(flow.inbound, before.volumes[1]),
        saw_syn: Some(false),
        continued: Some(true),
        ..flow.clone()
    }
}
