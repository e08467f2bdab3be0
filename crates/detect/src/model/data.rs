//! What models learn from, and what they judge.

use flowsift_flow::Flow;
use flowsift_table::{Breach, Frame};

use super::Past;

/// Each list but the last two has an item for each row of `features`, or is empty.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub features: &'a Frame,
    /// These two are from a [`Tracker`](super::Tracker), where the rows have addresses and times.
    pub windows: Option<&'a Frame>,
    pub pasts: &'a [Past],
    pub flows: &'a [Option<Flow>],
    pub ports: &'a [Option<u16>],
    /// Columns of the flow record that nothing is to be learned from, windows and graphs included.
    pub ignored_fields: &'a [String],
    /// The plain rules that fired, in order of their rows.
    pub breaches: &'a [Breach],
}

impl<'a> Data<'a> {
    /// Features alone.
    pub fn of(features: &'a Frame) -> Self {
        Self {
            features,
            windows: None,
            pasts: &[],
            flows: &[],
            ports: &[],
            ignored_fields: &[],
            breaches: &[],
        }
    }

    pub fn all_rows(&self) -> Vec<usize> {
        (0..self.features.rows()).collect()
    }

    /// Whether `name` ends with that of an ignored field. Payload bytes may stand in for bytes.
    pub(super) fn ignores(&self, name: &str) -> bool {
        self.ignored_fields.iter().any(|field| name.ends_with(field.trim_start_matches("payload_")))
    }

    pub(super) fn breaches_of(&self, row: usize) -> &'a [Breach] {
        let from = &self.breaches[self.breaches.partition_point(|breach| breach.row < row)..];
        &from[..from.iter().take_while(|breach| breach.row == row).count()]
    }

    /// The fewest packets that are listed of a flow that had more, if that is under `wanted`.
    pub(super) fn packets_cut_at(&self, rows: &[usize], wanted: u32) -> Option<u32> {
        let statistics = rows.iter().filter_map(|&row| self.flow(row)?.statistics.as_deref());
        let cut = statistics.filter(|it| (it.early_packets.len() as u64) < it.sizes().count());
        cut.map(|it| it.early_packets.len() as u32).min().filter(|&listed| listed < wanted)
    }

    pub(super) fn flow(&self, row: usize) -> Option<&'a Flow> {
        self.flows.get(row)?.as_ref()
    }
}

#[derive(Clone, Copy)]
pub struct Truth<'a> {
    pub classes: &'a [String],
    /// If so, it is the first class.
    pub has_benign: bool,
    /// Each row's index into `classes`, if it has a label.
    pub rows: &'a [Option<u32>],
}

impl Truth<'_> {
    pub fn class(&self, row: usize) -> Option<u32> {
        self.rows.get(row).copied().flatten().filter(|&class| (class as usize) < self.classes.len())
    }

    pub fn is_benign(&self, row: usize) -> bool {
        self.has_benign && self.class(row) == Some(0)
    }
}
