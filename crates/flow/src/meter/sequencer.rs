//! Puts the shards' flows in one order, and names their servers.

use rayon::prelude::*;

use super::{Ended, Harvest};
use crate::batch::{Answer, Names};
use crate::{Flow, NameCache};

/// Flows come out in the order in which their end became certain. That is the order of their
/// end times, give or take the idle timeout.
#[derive(Default)]
pub struct Sequencer {
    names: NameCache,
}

impl Sequencer {
    /// Takes each of a meter's harvests in turn.
    pub fn order(&mut self, Harvest { mut ended, answers, names }: Harvest) -> Vec<Flow> {
        let mut order = Vec::with_capacity(ended.iter().map(Vec::len).sum());
        for (flows, shard) in ended.iter().zip(0u32..) {
            let keys = flows.iter().flatten().map(|ended| (ended.due, ended.last_packet));
            order.extend(keys.zip(0u32..).map(|(key, index)| (key, shard, index)));
        }
        order.par_sort_unstable();
        let in_order = order
            .iter()
            .filter_map(|&(_, shard, index)| ended[shard as usize][index as usize].take());

        // Answers and flows meet the cache in clock order, wherever the batch was cut.
        let mut answers = answers.iter().peekable();
        let mut flows = Vec::with_capacity(order.len());
        for Ended { due, opened, mut flow, .. } in in_order {
            while let Some(answer) = answers.next_if(|answer| answer.clock < due) {
                self.learn(answer, &names);
            }
            if flow.server_name.is_none() {
                flow.server_name = self.names.lookup(flow.src_ip, flow.dst_ip, opened);
            }
            flows.push(flow);
        }
        answers.for_each(|answer| self.learn(answer, &names));
        flows
    }

    fn learn(&mut self, answer: &Answer, names: &Names) {
        self.names.learn(answer.client, answer.address, names.get(answer.name), answer.clock);
    }
}
