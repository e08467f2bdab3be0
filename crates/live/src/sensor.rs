//! Publishes a source's flows for workers to judge.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use flowsift_detect::words::counted;

use crate::broker::{Publisher, glimpses};
use crate::feed::{Feed, ROUND, Round};
use crate::metrics::Metric;
use crate::state::{Change, Keeper, State};
use crate::status::Status;
use crate::voice::LastWord;
use crate::{Broker, Error, Settings, service};

/// With this many bytes unconfirmed, the source is left to wait. That is about two million flows.
const MOST_WAITING: usize = 128 << 20;
/// After a signal to stop, a broker that confirms nothing for this long is left.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Sensor {
    feed: Feed,
    status: Arc<Status>,
    keeper: Option<Keeper>,
    publisher: Publisher,
    next_glimpse: Instant,
    _last_word: LastWord,
}

impl Sensor {
    /// Without a number of `workers`, it is that of the stream, or 1 if there is none yet.
    pub fn start(
        Settings { source, meter, state, metrics, tell }: Settings,
        broker: Broker,
        workers: Option<u8>,
    ) -> Result<Self, Error> {
        let (keeper, state) = Keeper::open(state.as_deref())?;
        if let Some(keeper) = keeper.as_ref().filter(|_| state.memory.is_some()) {
            let problem =
                "holds what was learned without --publish; a sensor needs a file of its own".into();
            return Err(Error::OtherState { path: keeper.path.clone(), problem });
        }
        let (status, _last_word) = service::start(tell, metrics)?;

        let publisher = Publisher::start(broker, workers, status.clone())?;
        let feed = Feed::start(source, meter, state.bookmark, Arc::default(), status.clone())?;
        Ok(Self { feed, status, keeper, publisher, next_glimpse: Instant::now(), _last_word })
    }

    /// Until the source ends, or a signal says to stop.
    pub fn run(mut self) -> Result<(), Error> {
        while self.feed.ending.is_none() {
            if self.publisher.waiting().bytes < MOST_WAITING || self.status.is_stopping() {
                let Round { flows, has_traffic } = self.feed.next();
                self.publisher.publish(&flows)?;
                self.show_open_flows()?;
                self.keeper
                    .iter_mut()
                    .filter(|_| has_traffic || !flows.is_empty())
                    .for_each(|keeper| keeper.note(Change::News));
            } else {
                std::thread::sleep(ROUND);
            }
            if self.keeper.as_ref().is_some_and(Keeper::is_due) && self.is_confirmed_within(ROUND) {
                // A failure has been told, and it is tried again.
                drop(self.save());
            }
            self.end_round();
        }
        self.publisher.publish(&self.feed.flush())?;
        let finished = self.finish();
        self.status.say_totals();
        self.feed.ending.take().unwrap_or(Ok(())).and(finished)
    }

    fn show_open_flows(&mut self) -> io::Result<()> {
        let start = Instant::now();
        if start >= self.next_glimpse && self.is_confirmed_within(ROUND / 5) {
            self.publisher.show(&glimpses::choose(&|take| self.feed.preview(take)))?;
            self.next_glimpse = Instant::now() + glimpses::PAUSE.max(start.elapsed() * 20);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        let (mut waiting, mut last_progress) = (self.publisher.waiting(), Instant::now());
        while !self.is_confirmed_within(ROUND) {
            if !self.status.is_stopping() || self.publisher.waiting() != waiting {
                (waiting, last_progress) = (self.publisher.waiting(), Instant::now());
            } else if last_progress.elapsed() >= PATIENCE {
                return Err(Error::Undelivered(format!(
                    "{} for the broker",
                    counted(waiting.flows, "flow")
                )));
            }
            self.end_round();
        }
        self.save()
    }

    fn is_confirmed_within(&self, time: Duration) -> bool {
        let start = Instant::now();
        while self.publisher.waiting().flows > 0 && start.elapsed() < time {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.publisher.waiting().flows == 0
    }

    /// Only once the broker has all that was read.
    fn save(&mut self) -> Result<(), Error> {
        let state = State {
            memory: None,
            bookmark: self.feed.bookmark(),
            unwritten: String::new(),
            digests: Vec::new(),
        };
        self.keeper.as_mut().map_or(Ok(()), |keeper| keeper.save(&state, &self.status))
    }

    fn end_round(&self) {
        self.status.set(Metric::Waiting, "broker", self.publisher.waiting().bytes as f64);
        if self.status.wants_reload.swap(false, Relaxed) {
            self.status.say("A sensor has nothing to reload.".into());
        }
        self.status.end_round();
    }
}
