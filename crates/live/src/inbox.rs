//! A bounded queue from a source's thread to the analysis. Its last load is added to until it is
//! full or taken, so that loads are large when there is much, and prompt when there is little.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use flowsift_flow::{Batch, Flow, Nanos};
use flowsift_ingest::live::Parcel;

use crate::state::Bookmark;
use crate::{Error, lock};

/// About a million packets, or two million records.
const MOST_LOADS: usize = 64;
const FULL_FRAMES: usize = 16_384;
const FULL_BYTES: usize = 2 << 20;
const FULL_FLOWS: usize = 2048;

#[derive(Default)]
pub struct Load {
    pub batch: Batch,
    pub frames: usize,
    /// The decoder's, if it has touched the batch.
    pub time: Option<Nanos>,
    pub parcel: Parcel,
    pub flows: Vec<Flow>,
    /// How far the source has been read, with this load.
    pub bookmark: Option<Bookmark>,
}

impl Load {
    fn is_full(&self) -> bool {
        self.frames >= FULL_FRAMES
            || self.parcel.bytes() >= FULL_BYTES
            || self.flows.len() >= FULL_FLOWS
    }
}

#[derive(Default)]
pub struct Inbox {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    loads: VecDeque<Load>,
    /// Empty, with their memory.
    spares: Vec<Load>,
    ending: Option<Result<(), Error>>,
}

pub enum Taken {
    Load(Box<Load>),
    Nothing,
    End(Result<(), Error>),
}

impl Inbox {
    /// Waits for room.
    pub fn fill<T>(&self, fill: impl FnOnce(&mut Load) -> T) -> T {
        let is_full = |queue: &mut Queue| queue.loads.len() >= MOST_LOADS;
        let mut queue = self
            .changed
            .wait_while(lock(&self.queue), is_full)
            .unwrap_or_else(PoisonError::into_inner);
        let Queue { loads, spares, .. } = &mut *queue;
        if loads.back().is_none_or(Load::is_full) {
            loads.push_back(spares.pop().unwrap_or_default());
        }
        let last = loads.len() - 1;
        let filled = fill(&mut loads[last]);
        if loads[last].is_full() {
            self.changed.notify_all();
        }
        filled
    }

    pub fn end(&self, outcome: Result<(), Error>) {
        lock(&self.queue).ending = Some(outcome);
        self.changed.notify_all();
    }

    /// Waits this long at most for a full load.
    pub fn take(&self, patience: Duration) -> Taken {
        let is_filling = |queue: &mut Queue| {
            queue.ending.is_none() && !queue.loads.front().is_some_and(Load::is_full)
        };
        let waited = self.changed.wait_timeout_while(lock(&self.queue), patience, is_filling);
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        self.changed.notify_all();
        match queue.loads.pop_front() {
            Some(load) => Taken::Load(load.into()),
            None => queue.ending.take().map_or(Taken::Nothing, Taken::End),
        }
    }

    /// Its batch and its parcel's entries are used again.
    pub fn give_back(&self, mut load: Load) {
        load.batch.clear();
        (load.parcel.rows, load.parcel.warnings) = Default::default();
        let spares = &mut lock(&self.queue).spares;
        if spares.len() < 4 {
            spares.push(Load { batch: load.batch, parcel: load.parcel, ..Load::default() });
        }
    }

    pub fn fullness(&self) -> f64 {
        lock(&self.queue).loads.iter().filter(|load| load.is_full()).count() as f64
            / MOST_LOADS as f64
    }
}
