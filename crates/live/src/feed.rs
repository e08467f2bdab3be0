//! Makes flows of whatever a source puts in the inbox.

use std::sync::Arc;
use std::time::{Duration, Instant};

use flowsift_engine::monitor::REPLY_TIME;
use flowsift_flow::{Flow, Meter, MeterSettings, Nanos, Sequencer};
use flowsift_ingest::Unused;
use flowsift_ingest::live::Joiner;

use crate::Error;
use crate::broker::Link;
use crate::inbox::{Inbox, Load, Taken};
use crate::metrics::Metric;
use crate::sources::Source;
use crate::state::Bookmark;
use crate::status::Status;

pub const ROUND: Duration = Duration::from_millis(250);
/// After a signal to stop, a source that gives nothing for this long is taken to wait on a pipe.
const GRACE: Duration = Duration::from_secs(1);

pub struct Feed {
    inbox: Arc<Inbox>,
    status: Arc<Status>,
    pub meter: Meter,
    sequencer: Sequencer,
    joiner: Joiner,
    /// The time of the latest packet, and when it was known.
    clock: Option<(Nanos, Instant)>,
    last_second: Instant,
    last_load: Instant,
    /// The rows so far, for as long as none has been a flow and that has not been told.
    flowless_rows: Option<u64>,
    /// Up to here, the source has been made into flows.
    pub bookmark: Bookmark,
    /// Once the source has no more, whether that is for a fault.
    pub ending: Option<Result<(), Error>>,
}

/// What a round brought.
pub struct Round {
    pub flows: Vec<Flow>,
    /// Whether open flows may have changed.
    pub has_traffic: bool,
}

impl Feed {
    pub fn start(
        source: Source,
        settings: MeterSettings,
        bookmark: Bookmark,
        link: Arc<Link>,
        status: Arc<Status>,
    ) -> Result<Self, Error> {
        let (meter, joiner, inbox) =
            (Meter::new(settings)?, Joiner::new(settings)?, Arc::default());
        source.start(&bookmark, link, &inbox, &status)?;
        let (sequencer, now) = (Sequencer::default(), Instant::now());
        Ok(Self {
            inbox,
            status,
            meter,
            sequencer,
            joiner,
            clock: None,
            last_second: now,
            last_load: now,
            flowless_rows: Some(0),
            bookmark,
            ending: None,
        })
    }

    pub fn next(&mut self) -> Round {
        let mut round =
            Round { flows: std::mem::take(&mut self.bookmark.held), has_traffic: false };
        match self.inbox.take(ROUND) {
            Taken::Load(load) => self.unload(*load, &mut round),
            Taken::End(outcome) => self.ending = Some(outcome),
            Taken::Nothing if !self.status.is_stopping() => self.last_load = Instant::now(),
            Taken::Nothing => self.ending = (self.last_load.elapsed() >= GRACE).then_some(Ok(())),
        }
        if self.last_second.elapsed() >= Duration::from_secs(1) {
            self.last_second = Instant::now();
            self.joiner.pass_second(&mut round.flows);
        }
        let least = if self.ending.is_some() { 1 } else { 1000 };
        if self.flowless_rows.take_if(|rows| *rows >= least).is_some() {
            self.status.warn("no row so far is a flow; Zeek has them in its conn log, and Suricata needs `flow` among its EVE types");
        }
        self.count(&round.flows);
        round
    }

    /// Whether more waits than a pause would bring.
    pub fn is_behind(&self) -> bool {
        self.inbox.fullness() > 0.25
    }

    /// For a state.
    pub fn bookmark(&self) -> Bookmark {
        let held = if self.bookmark.logs.is_empty() {
            Vec::new()
        } else {
            self.joiner.waiting().collect()
        };
        Bookmark { held, ..self.bookmark.clone() }
    }

    /// Ends all that is open.
    pub fn flush(&mut self) -> Vec<Flow> {
        let mut flows = self.sequencer.order(self.meter.flush());
        self.joiner.flush(&mut flows);
        self.count(&flows);
        flows
    }

    /// That of the packets, which goes on while none come.
    pub fn time(&self) -> Option<Nanos> {
        self.clock.map(|(time, known)| time.saturating_add(known.elapsed().as_nanos() as Nanos))
    }

    /// Gives `take` the open flows that are old enough to be judged.
    pub fn preview(&self, take: &mut dyn FnMut(&[Flow])) {
        self.time().inspect(|time| {
            self.sequencer.preview(&self.meter, time.saturating_sub(REPLY_TIME), take)
        });
        self.joiner.preview(take);
    }

    fn unload(&mut self, mut load: Load, round: &mut Round) {
        round.has_traffic = load.frames + load.parcel.bytes() > 0;
        round.flows.append(&mut load.flows);
        self.last_load = Instant::now();
        if let Some(time) = load.time {
            self.clock = Some((time, self.last_load));
            let ended = self.sequencer.order(self.meter.process(&load.batch));
            match round.flows.is_empty() {
                true => round.flows = ended,
                false => round.flows.extend(ended),
            }
        }
        self.joiner.push(&mut load.parcel, &mut round.flows);
        if let Some(bookmark) = load.bookmark.take() {
            self.bookmark = bookmark;
        }

        let rows = &load.parcel.rows;
        if rows.rows > 0 {
            self.status.add(Metric::Received, "row", rows.rows);
        }
        let unused: u64 = rows.unused().map(|(_, count)| count).sum();
        self.flowless_rows =
            self.flowless_rows.filter(|_| unused == rows.rows).map(|count| count + unused);
        rows.unused().for_each(|(cause, count)| match cause {
            Unused::Bad => self.status.add(Metric::Dropped, "bad rows", count),
            _ => self.status.add(Metric::Skipped, format!("rows {}", cause.describe()), count),
        });
        load.parcel.warnings.iter().for_each(|warning| self.status.warn_sparingly(warning));
        self.inbox.give_back(load);
    }

    fn count(&self, flows: &[Flow]) {
        let Self { status, meter, joiner, inbox, .. } = self;
        let (mut packets, mut bytes) = (0_u64, 0_u64);
        for side in flows.iter().flat_map(|flow| [&flow.outbound, &flow.inbound]) {
            packets = packets.saturating_add(side.packets.get().unwrap_or(0));
            bytes = bytes.saturating_add(side.bytes.get().unwrap_or(0));
        }
        status.add(Metric::Flows, "", flows.len() as u64);
        status.add(Metric::FlowPackets, "", packets);
        status.add(Metric::FlowBytes, "", bytes);
        status.set(Metric::OpenFlows, "", (meter.open_count() + joiner.waiting_count()) as f64);
        status.set(
            Metric::Evicted,
            "open flows (see --max-flows)",
            (meter.evicted() + joiner.evicted()) as f64,
        );
        status.set(Metric::Skipped, "flows that were logged twice", joiner.repeated() as f64);
        status.set(Metric::Fullness, "input queue", inbox.fullness());
    }
}
