//! Where a stream of flows stands in time, though some of them bear wrong times.

use flowsift_flow::{Flow, Nanos, SECOND};
use serde::{Deserialize, Serialize};

/// The stream's time is the median end of this many flows.
const WITNESSES: usize = 101;
/// A flow that ended this much before the others is counted as late. It is still used.
const LATENESS: Nanos = 600 * SECOND;
/// In this time, what is always going on has shown itself as a habit.
const SETTLING: Nanos = 1800 * SECOND;
/// History is trimmed this many times within its length.
const TRIMS: Nanos = 24;

#[derive(Default, Serialize, Deserialize)]
pub struct Calendar {
    ends: Vec<Nanos>,
    time: Option<Nanos>,
    began: Option<Nanos>,
    /// Before this, all is forgotten.
    pub horizon: Option<Nanos>,
    /// How far the latest flow's end was ahead of the wall clock.
    #[serde(skip)]
    lead: Option<Nanos>,
    #[serde(skip)]
    pub late: u64,
}

impl Calendar {
    pub fn observe(&mut self, flows: &[Flow], now: Nanos) {
        let earliest = self.time.map_or(Nanos::MIN, |time| time.saturating_sub(LATENESS));
        self.late += flows.iter().filter(|flow| flow.end < earliest).count() as u64;
        self.lead =
            self.lead.max(flows.iter().map(|flow| flow.end.saturating_sub(now).min(0)).max());
        if self.began.is_none() {
            self.began = median(flows.iter().take(WITNESSES).map(|flow| flow.start).collect());
        }
        self.ends.extend(flows.iter().rev().take(WITNESSES).map(|flow| flow.end));
        self.ends.drain(..self.ends.len().saturating_sub(WITNESSES));
        self.time = median(self.ends.clone()).map(|time| time.min(now));
    }

    /// The latest end that a flow could have by `now`.
    pub fn latest(&self, now: Nanos) -> Nanos {
        now.saturating_add(self.lead.unwrap_or(0))
    }

    /// Whether something that started at this time is a change from how the network was.
    pub fn is_onset(&self, start: Nanos) -> bool {
        self.began.is_some_and(|began| start.saturating_sub(began) >= SETTLING)
    }

    /// Moves the horizon on and gives it, if that is due.
    pub fn trim(&mut self, history: Nanos) -> Option<Nanos> {
        let wanted = self.time?.saturating_sub(history);
        let is_due = |horizon: Nanos| wanted.saturating_sub(horizon) >= history / TRIMS;
        self.horizon.is_none_or(is_due).then(|| *self.horizon.insert(wanted))
    }
}

fn median(mut times: Vec<Nanos>) -> Option<Nanos> {
    times.sort_unstable();
    times.get(times.len().saturating_sub(1) / 2).copied()
}
