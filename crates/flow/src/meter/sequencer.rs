//! Puts the shards' flows in one order, and names their servers.

use rayon::prelude::*;

use super::{Ended, Harvest, Meter};
use crate::batch::{Answer, Names};
use crate::{Flow, NameCache, Nanos, prefetch};

/// Few enough to stay in the cache.
const COPIES_AT_ONCE: usize = 256;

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
        for ended in in_order {
            while let Some(answer) = answers.next_if(|answer| answer.clock < ended.due) {
                self.learn(answer, &names);
            }
            flows.push(self.named(ended));
        }
        answers.for_each(|answer| self.learn(answer, &names));
        flows
    }

    /// Gives `take` what a flush would, of the flows that had begun by a time, and leaves them open.
    pub fn preview(&self, meter: &Meter, begun_by: Nanos, take: &mut dyn FnMut(&[Flow])) {
        let open = meter.tables.par_iter().flat_map_iter(|table| {
            let begun = table.conversations().filter(|open| open.glance().start <= begun_by);
            begun.map(|open| (open.last_clock, open))
        });
        let mut open: Vec<_> = open.collect();
        open.par_sort_by_key(|(last_packet, _)| *last_packet);
        let mut copies = Vec::with_capacity(COPIES_AT_ONCE);
        for (index, &(_, conversation)) in open.iter().enumerate() {
            open.get(index + 12).inspect(|&&(_, later)| prefetch(later));
            open.get(index + 6).inspect(|(_, soon)| soon.prefetch_statistics());
            copies.push(self.named(conversation.clone().finish(0)));
            if copies.len() == COPIES_AT_ONCE || index + 1 == open.len() {
                take(&copies);
                copies.clear();
            }
        }
    }

    #[inline]
    fn named(&self, Ended { opened, mut flow, .. }: Ended) -> Flow {
        if flow.server_name.is_none() {
            flow.server_name = self.names.lookup(flow.src_ip, flow.dst_ip, opened);
        }
        flow
    }

    fn learn(&mut self, answer: &Answer, names: &Names) {
        self.names.learn(answer.client, answer.address, names.get(answer.name), answer.clock);
    }
}
