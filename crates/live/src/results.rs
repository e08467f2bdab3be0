//! What a watch writes, and what becomes of it when it is not taken.

use std::io::{self, ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use flowsift_detect::words::counted;
use flowsift_engine::monitor::Event;
use flowsift_report::live::{Lines, News};

use crate::metrics::Metric;
use crate::status::{Concern, Status};
use crate::{Error, Spool, now};

/// With this many bytes unread, lines about flows are dropped.
const MOST_FOR_FLOWS: usize = 16 << 20;
/// With this many, incidents wait in the detector until the reader is back.
const MOST_FOR_INCIDENTS: usize = 32 << 20;

pub struct Results {
    pub lines: Lines<Spool>,
    status: Arc<Status>,
}

impl Results {
    /// Begins with the lines that the last run left `unwritten`.
    pub fn new(
        lines: Lines<impl Write + Send + 'static>,
        unwritten: &str,
        status: Arc<Status>,
    ) -> io::Result<Self> {
        News::ALL.into_iter().for_each(|news| status.add(Metric::Lines, news.as_str(), 0));
        let mut out = Spool::new(lines.out)?;
        out.write_all(unwritten.as_bytes())?;
        out.flush()?;
        Ok(Self { lines: Lines { out, style: lines.style }, status })
    }

    pub fn has_room_for_incidents(&self) -> bool {
        self.lines.out.waiting() < MOST_FOR_INCIDENTS
    }

    pub fn write_about_flows<'a>(
        &mut self,
        mut events: impl Iterator<Item = Event<'a>>,
    ) -> io::Result<()> {
        let time = now();
        events.try_for_each(|event| self.lines.event(&event, time))?;
        let dropped =
            if self.lines.out.waiting() >= MOST_FOR_FLOWS { self.lines.out.discard() } else { 0 };
        self.status.add(Metric::Dropped, "lines about flows that were not read in time", dropped);
        self.lines.out.flush()
    }

    /// Tells whether any event was worth a line.
    pub fn write_about_incidents(&mut self, events: &[Event<'_>]) -> io::Result<bool> {
        let mut has_news = false;
        for event in events {
            if let Some(news) = self.lines.style.news(event) {
                self.lines.event(event, now())?;
                self.status.add(Metric::Lines, news.as_str(), 1);
                has_news = true;
            }
        }
        self.lines.out.flush().map(|()| has_news)
    }

    pub fn mind_reader(&self) {
        let out = &self.lines.out;
        self.status.set(Metric::Waiting, "reader", out.waiting() as f64);
        let trouble = match out.fault() {
            // A reader that has left is no error.
            Some(fault) if fault.kind() == ErrorKind::BrokenPipe => {
                return self.status.is_stopping.store(true, Relaxed);
            }
            Some(fault) => Some(format!("cannot write the results ({fault}); they are held back")),
            None => out
                .is_stalled()
                .then(|| "the results are not being read; they are held back".into()),
        };
        self.status.set_trouble(Concern::Output, trouble);
    }

    /// For a state. Lines that are just on their way would be written again after a crash.
    pub fn unwritten(&self) -> String {
        self.lines.out.wait(Duration::from_millis(20));
        self.lines.out.unwritten()
    }

    /// At the end: lines that are left over are an error, unless they `are_kept` in a state.
    pub fn account_for_rest(&self, are_kept: bool) -> Result<(), Error> {
        let lines = self.lines.out.unwritten().trim_start().lines().count() as u64;
        let what = format!("{} of results", counted(lines, "line"));
        match self.lines.out.fault() {
            _ if lines == 0 => {}
            _ if are_kept => {
                self.status.warn(format!("{what} could not be written; the next run writes them"))
            }
            Some(fault) if fault.kind() == ErrorKind::BrokenPipe => {}
            Some(fault) => return Err(Error::Undelivered(format!("{what} ({fault})"))),
            None => return Err(Error::Undelivered(format!("{what} (nothing read them)"))),
        }
        Ok(())
    }
}
