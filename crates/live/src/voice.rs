//! Tells the operator things on a thread of its own, since standard error can block as well.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use crate::spawn;

/// Further ones are dropped; what they tell is in the metrics too.
const MOST_WAITING: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(2);

/// A line for the operator.
pub enum Notice {
    Progress(String),
    Warning(String),
}

pub type Tell = fn(Notice);

#[derive(Clone)]
pub struct Voice {
    notices: SyncSender<Notice>,
    waiting: Arc<AtomicUsize>,
}

/// When it is dropped, it waits a little for all to be said.
pub struct LastWord(Arc<AtomicUsize>);

impl Voice {
    pub fn new(tell: Tell) -> io::Result<(Self, LastWord)> {
        let ((notices, queue), waiting) =
            (sync_channel(MOST_WAITING), Arc::<AtomicUsize>::default());
        let left = waiting.clone();
        spawn("notices", move || {
            for notice in queue {
                tell(notice);
                left.fetch_sub(1, SeqCst);
            }
        })?;
        Ok((Self { notices, waiting: waiting.clone() }, LastWord(waiting)))
    }

    pub fn tell(&self, notice: Notice) {
        self.waiting.fetch_add(1, SeqCst);
        if self.notices.try_send(notice).is_err() {
            self.waiting.fetch_sub(1, SeqCst);
        }
    }
}

impl Drop for LastWord {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.0.load(SeqCst) > 0 && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}
