//! Packets in, flows out.

mod conversation;
mod sequencer;
pub(crate) mod settings;
mod table;
pub(crate) mod tcp;
mod wheel;

use rayon::prelude::*;

use crate::batch::{Answer, Batch, Names, SHARDS};
use crate::clock::Steady;
use crate::{Flow, FlowKey, Nanos};
pub use sequencer::Sequencer;
pub use settings::{MeterSettings, SettingsError};
use table::FlowTable;

/// A finished flow, with the readings that order it and name it.
struct Ended {
    due: Steady,
    last_packet: Steady,
    opened: Steady,
    flow: Flow,
}

/// The flows that ended during one batch, for the [`Sequencer`].
#[derive(Default)]
pub struct Harvest {
    /// By shard. Each is taken when its turn comes.
    ended: Vec<Vec<Option<Ended>>>,
    answers: Vec<Answer>,
    names: Names,
}

/// What is quick to tell of an open flow.
#[derive(Clone, Copy, Debug)]
pub struct Glance {
    pub key: FlowKey,
    pub start: Nanos,
    pub packets: u32,
}

impl Glance {
    /// What [`Self::packets`] was when `flow` was copied.
    pub fn packets_of(flow: &Flow) -> u32 {
        let [out, back] = [flow.outbound, flow.inbound].map(|side| side.packets.get().unwrap_or(0));
        out.saturating_add(back).try_into().unwrap_or(u32::MAX)
    }
}

/// The open flows.
pub struct Meter {
    tables: Vec<FlowTable>,
}

impl Meter {
    pub fn new(settings: MeterSettings) -> Result<Self, SettingsError> {
        settings.validate()?;
        Ok(Self { tables: (0..SHARDS).map(|_| FlowTable::new(settings)).collect() })
    }

    /// Meters a batch, and returns the flows that had ended by its last frame.
    pub fn process(&mut self, batch: &Batch) -> Harvest {
        let shards =
            self.tables.par_iter_mut().zip(&batch.shards).zip(&batch.counted).with_max_len(1);
        let ended = shards.map(|((table, packets), counted)| {
            table.add_all(packets, &batch.names);
            counted.iter().for_each(|counted| table.add_counted(counted, batch.clock));
            table.expire(batch.clock);
            table.take_ended()
        });
        Harvest {
            ended: ended.collect(),
            answers: batch.answers.clone(),
            names: batch.names.clone(),
        }
    }

    /// Copies of the open flows that `is_wanted`, as they stand.
    pub fn open_flows(&self, is_wanted: impl Fn(Glance) -> bool + Sync) -> Vec<Flow> {
        let copies = self.tables.par_iter().flat_map_iter(|table| {
            let wanted = table.conversations().filter(|open| is_wanted(open.glance()));
            wanted.map(|open| open.clone().finish(0).flow)
        });
        copies.collect()
    }

    /// Open flows keep what they have listed so far.
    pub fn change(&mut self, settings: MeterSettings) -> Result<(), SettingsError> {
        settings.validate()?;
        self.tables.iter_mut().for_each(|table| table.settings = settings);
        Ok(())
    }

    pub fn open_count(&self) -> usize {
        self.tables.iter().map(FlowTable::len).sum()
    }

    /// Ends every open flow.
    pub fn flush(&mut self) -> Harvest {
        Harvest {
            ended: self.tables.par_iter_mut().map(FlowTable::flush).collect(),
            ..Harvest::default()
        }
    }

    /// How many flows were ended early because the table was full.
    pub fn evicted(&self) -> u64 {
        self.tables.iter().map(|table| table.evicted).sum()
    }
}
