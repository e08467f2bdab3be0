//! The file that lets a restart go on where the last run stopped.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use flowsift_detect::{FileError, Sealed};
use flowsift_engine::monitor::Memory;
use flowsift_flow::Flow;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::broker::StreamPosition;
use crate::metrics::Metric;
use crate::sources::LogPosition;
use crate::status::{Concern, Status};

const FILE: Sealed =
    Sealed { mark: b"\x89flowsift-s\r\n\x1a\n\0", version: 1, noun: "state", level: -1 };
/// After news, which a crash would have told again, and after any other change.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// Saving may take one part in this many of the time.
const PAUSE_PER_EFFORT: u32 = 30;

/// How far a source that can be read again has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bookmark {
    pub logs: Vec<LogPosition>,
    pub stream: StreamPosition,
    /// Of rows before the positions: those that still waited for their other direction.
    pub held: Vec<Flow>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State<M = Memory> {
    /// A sensor has none.
    pub memory: Option<M>,
    pub bookmark: Bookmark,
    /// Lines that the memory has as told, and that their reader has not taken.
    pub unwritten: String,
    /// The last that each of the other workers sent.
    pub digests: Vec<Vec<u8>>,
}

/// What has happened since the last save.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Nothing,
    Traffic,
    News,
}

pub struct Keeper {
    pub path: PathBuf,
    /// Locked for as long as it is open.
    _lock: File,
    change: Change,
    last_save: Instant,
    effort: Duration,
}

impl Keeper {
    /// A file that is not there yet, or is empty, holds the default state.
    pub fn open(path: Option<&Path>) -> Result<(Option<Self>, State), Error> {
        let Some(given) = path else { return Ok((None, State::default())) };
        // A link stays a link.
        let path = given.canonicalize().unwrap_or(given.into());
        let unfit =
            |problem: &str| Error::OtherState { path: given.into(), problem: problem.into() };
        let unsaved = |cause| Error::Save { path: given.into(), cause };
        if path.exists() && !path.is_file() {
            return Err(unfit("is no plain file; name a file for the state"));
        }
        let lock = File::options()
            .create(true)
            .append(true)
            .open(path.with_added_extension("lock"))
            .map_err(unsaved)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => unfit("is in use by another flowsift"),
            TryLockError::Error(cause) => unsaved(cause),
        })?;
        let state = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(State::default()),
            Ok(file) if file.metadata().is_ok_and(|it| it.len() == 0) => Ok(State::default()),
            opened => opened.map_err(FileError::from).and_then(|file| FILE.read(file)),
        };
        let state = state.map_err(|cause| Error::State { path: given.into(), cause })?;
        let (last_save, effort) = (Instant::now(), Duration::ZERO);
        Ok((Some(Self { path, _lock: lock, change: Change::Nothing, last_save, effort }), state))
    }

    pub fn note(&mut self, change: Change) {
        self.change = self.change.max(change);
    }

    pub fn is_due(&self) -> bool {
        let pause =
            PAUSES[usize::from(self.change != Change::News)].max(self.effort * PAUSE_PER_EFFORT);
        self.change != Change::Nothing && self.last_save.elapsed() >= pause
    }

    /// A failure leaves the old file whole.
    pub fn save(&mut self, state: &State<&Memory>, status: &Status) -> Result<(), Error> {
        let (start, draft) = (Instant::now(), self.path.with_added_extension("new"));
        let saved = self
            .replace(&draft, state)
            .map_err(|cause| Error::Save { path: self.path.clone(), cause });
        match saved {
            Ok(()) => self.change = Change::Nothing,
            Err(_) => drop(fs::remove_file(&draft)),
        }
        (self.last_save, self.effort) = (Instant::now(), start.elapsed());
        status.add(Metric::Saves, "done", saved.is_ok().into());
        status.add(Metric::Saves, "failed", saved.is_err().into());
        status.set(Metric::Seconds, "save", self.effort.as_secs_f64());
        status.set_trouble(
            Concern::State,
            saved.as_ref().err().map(|error| format!("{error}; the last one stays")),
        );
        saved
    }

    fn replace(&self, draft: &Path, state: &State<&Memory>) -> io::Result<()> {
        drop(fs::remove_file(draft));
        let mut options = File::options();
        // It tells who talked to whom.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create_new(true).open(draft)?;
        FILE.write(state, &file)?;
        file.sync_all()?;
        fs::rename(draft, &self.path)?;
        #[cfg(unix)]
        std::path::absolute(&self.path)?
            .parent()
            .map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
        Ok(())
    }
}
