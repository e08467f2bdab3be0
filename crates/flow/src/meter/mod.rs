//! Packets in, flows out.

mod conversation;
mod names;
mod settings;
mod table;
mod tcp;
mod wheel;

use rayon::prelude::*;

use crate::Flow;
use crate::batch::{Batch, SHARDS};
use crate::clock::Steady;
use names::NameCache;
pub use settings::{MeterSettings, SettingsError};
use table::FlowTable;

/// A finished flow, with the readings that order it and name it.
struct Ended {
    due: Steady,
    last_packet: Steady,
    opened: Steady,
    flow: Flow,
}

/// Flows come out in the order in which their end became certain. That is the order of their
/// end times, give or take the idle timeout.
pub struct Meter {
    tables: Vec<FlowTable>,
    names: NameCache,
}

impl Meter {
    pub fn new(settings: MeterSettings) -> Result<Self, SettingsError> {
        settings.validate()?;
        let tables = (0..SHARDS).map(|_| FlowTable::new(settings)).collect();
        Ok(Self { tables, names: NameCache::default() })
    }

    /// Meters a batch, and returns the flows that had ended by its last frame.
    pub fn process(&mut self, batch: &Batch) -> Vec<Flow> {
        self.tables.par_iter_mut().zip(&batch.shards).with_max_len(1).for_each(
            |(table, packets)| {
                table.add_all(packets, &batch.names);
                table.expire(batch.clock);
            },
        );
        self.collect(batch)
    }

    /// Ends every open flow.
    pub fn flush(&mut self) -> Vec<Flow> {
        self.tables.par_iter_mut().for_each(FlowTable::flush);
        self.collect(&Batch::default())
    }

    /// How many flows were ended early because the table was full.
    pub fn evicted(&self) -> u64 {
        self.tables.iter().map(|table| table.evicted).sum()
    }

    fn collect(&mut self, batch: &Batch) -> Vec<Flow> {
        let mut order: Vec<_> = (self.tables.iter().zip(0u32..))
            .flat_map(|(table, shard)| {
                table
                    .ended
                    .iter()
                    .flatten()
                    .zip(0u32..)
                    .map(move |(ended, index)| (ended.due, ended.last_packet, shard, index))
            })
            .collect();
        order.par_sort_unstable();
        let ended = order.iter().filter_map(|&(.., shard, index)| {
            self.tables[shard as usize].ended[index as usize].take()
        });

        // Answers and flows meet the cache in clock order, wherever the batch was cut.
        let mut answers = batch.answers.iter().peekable();
        let mut flows = Vec::with_capacity(order.len());
        for Ended { due, opened, mut flow, .. } in ended {
            while let Some(answer) = answers.next_if(|answer| answer.clock < due) {
                self.names.learn(answer, &batch.names);
            }
            if flow.server_name.is_none() {
                flow.server_name = self.names.lookup(flow.src_ip, flow.dst_ip, opened);
            }
            flows.push(flow);
        }
        answers.for_each(|answer| self.names.learn(answer, &batch.names));
        self.tables.iter_mut().for_each(|table| table.ended.clear());
        flows
    }
}
