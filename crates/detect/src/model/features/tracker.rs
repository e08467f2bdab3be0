//! Follows traffic, and tells of each flow what came before it.

use flowsift_flow::{Flow, MeterSettings};
use flowsift_table::Frame;
use serde::{Deserialize, Serialize};

use super::graph::{Graph, Past};
use super::windows::{NO_WINDOW, WindowValues, Windows};

/// What a model looks at besides a row's own columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    pub windows: bool,
    /// Of each host. This and the next need the windows too.
    pub neighbours: usize,
    /// Of the client's last ones.
    pub flows: usize,
    /// Of a flow's first ones.
    pub packets: u32,
    /// A flow's counts for each of its seconds.
    #[serde(default)]
    pub seconds: bool,
}

impl Needs {
    /// Enough for both.
    pub fn join(self, other: Self) -> Self {
        Self {
            windows: self.windows || other.windows,
            neighbours: self.neighbours.max(other.neighbours),
            flows: self.flows.max(other.flows),
            packets: self.packets.max(other.packets),
            seconds: self.seconds || other.seconds,
        }
    }

    /// The settings under which the meter lists what is needed, and no more.
    pub fn meter(&self, settings: MeterSettings) -> MeterSettings {
        MeterSettings { first_packets: self.packets, per_second: self.seconds, ..settings }
    }

    pub(crate) fn has_graph(&self) -> bool {
        self.neighbours > 0 || self.flows > 0
    }
}

/// Takes flows in order of their ends. Its memory is bounded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tracker {
    windows: Option<Windows>,
    graph: Option<Graph>,
}

impl Tracker {
    pub fn new(needs: Needs) -> Self {
        let graph = needs.has_graph().then(|| Graph::new(needs.neighbours, needs.flows));
        Self { windows: needs.windows.then(Windows::default), graph }
    }

    pub fn observe(&mut self, flow: &Flow) -> (WindowValues, Past) {
        let Some(windows) = &mut self.windows else { return (NO_WINDOW, Past::default()) };
        let values = windows.observe(flow);
        let past = self.graph.as_mut().map(|graph| graph.observe(flow, windows, &values));
        (values, past.unwrap_or_default())
    }

    /// The windows of rows in any order, and their pasts if those are needed. `None` if no row is
    /// a flow with a time.
    pub fn of_all(flows: &[Option<Flow>], needs: Needs) -> Option<(Frame, Vec<Past>)> {
        let timed = |(row, flow): (usize, &Option<Flow>)| Some((flow.as_ref()?.timed_end()?, row));
        let mut order: Vec<_> = flows.iter().enumerate().filter_map(timed).collect();
        order.sort_unstable();
        let (mut tracker, mut values) = (Self::new(needs), vec![NO_WINDOW; flows.len()]);
        let mut pasts = vec![Past::default(); if needs.has_graph() { flows.len() } else { 0 }];
        for (row, flow) in order.iter().filter_map(|&(_, row)| Some((row, flows[row].as_ref()?))) {
            let past;
            (values[row], past) = tracker.observe(flow);
            if let Some(place) = pasts.get_mut(row) {
                *place = past;
            }
        }
        (!order.is_empty() || flows.is_empty()).then(|| (Windows::frame(&values), pasts))
    }
}
