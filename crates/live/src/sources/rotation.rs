//! One log, whatever is done to its file: renamed, copied and emptied, or replaced.
//!
//! A file is known by its first bytes, which also holds for a copy and across a restart.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use flowsift_flow::Nanos;
use flowsift_ingest::live::{LogLines, Parcel, Role};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::metrics::Metric;
use crate::status::Status;

/// Enough to reach past a header to the first times.
const HEAD_BYTES: usize = 2048;
const READ_BYTES: u64 = 4 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct LogPosition {
    path: String,
    /// The start of what has been read.
    head: Vec<u8>,
    offset: u64,
    /// The file's time when it was last read.
    modified: Option<SystemTime>,
    lines: LogLines,
}

pub struct Followed {
    path: PathBuf,
    /// The one that `position` is in, which may no longer be at the path.
    file: Option<File>,
    position: LogPosition,
    /// Why it cannot be read at the moment.
    pub fault: Option<String>,
}

impl LogPosition {
    fn start(path: String, lines: LogLines) -> Self {
        Self { path, head: Vec::new(), offset: 0, modified: None, lines }
    }

    fn is_in(&self, mut file: &File) -> io::Result<bool> {
        let mut head = Vec::new();
        file.rewind()?;
        file.take(self.head.len() as u64).read_to_end(&mut head)?;
        Ok(head == self.head && file.metadata()?.len() >= self.offset)
    }
}

impl Followed {
    pub fn new(path: PathBuf, role: Role, positions: &[LogPosition]) -> Self {
        let name = path.display().to_string();
        // The same file may be reached by another path than last time.
        let is_same_file = |position: &&LogPosition| {
            File::open(&path).and_then(|file| position.is_in(&file)).unwrap_or(false)
        };
        let known = positions.iter().find(|position| position.path == name);
        let position = match known.or_else(|| positions.iter().find(is_same_file)) {
            Some(known) => LogPosition { path: name, ..known.clone() },
            None => LogPosition::start(name.clone(), LogLines::new(name, role)),
        };
        Self { path, file: None, position, fault: None }
    }

    pub fn was_found(&self) -> bool {
        self.file.is_some() || self.position.modified.is_some()
    }

    pub fn reached(&self) -> Option<Nanos> {
        self.position.lines.reached
    }

    /// At the end of the last whole line.
    pub fn position(&self) -> Option<LogPosition> {
        let offset = self.position.offset - self.position.lines.unread() as u64;
        (offset > 0).then(|| LogPosition { offset, ..self.position.clone() })
    }

    /// Tells whether it got any further.
    pub fn read(&mut self, parcel: &mut Parcel, status: &Status) -> Result<bool, Error> {
        let step = self.next(status);
        self.fault = step
            .as_ref()
            .err()
            .map(|cause| format!("cannot read {}: {cause}", self.path.display()));
        let bytes = match step.unwrap_or(Step::Wait) {
            Step::Wait => return Ok(false),
            Step::Bytes(bytes) => bytes,
            Step::Successor(file, bytes) => {
                let LogPosition { path, lines, modified, .. } = &mut self.position;
                lines.finish(parcel)?;
                self.position = LogPosition {
                    modified: *modified,
                    ..LogPosition::start(path.clone(), lines.successor())
                };
                self.file = file;
                bytes
            }
        };
        let LogPosition { head, offset, lines, .. } = &mut self.position;
        let unknown = bytes.iter().skip(head.len().saturating_sub(*offset as usize));
        head.extend(unknown.take(HEAD_BYTES.saturating_sub(head.len())));
        *offset += bytes.len() as u64;
        lines.feed(&bytes, parcel)?;
        Ok(true)
    }

    fn next(&mut self, status: &Status) -> io::Result<Step> {
        let at_path = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let position = &self.position;
        let is_at_path = at_path.as_ref().map_or(Ok(false), |file| position.is_in(file))?;
        // A writer goes on with a renamed file until it is told, so that is left only for one with content.
        let has_successor = !is_at_path
            && at_path.as_ref().map_or(Ok(0), |file| file.metadata().map(|it| it.len()))? > 0;
        if is_at_path {
            self.file = at_path;
        } else if position.offset == 0 {
            return Ok(Step::Wait);
        } else if !self.file.as_ref().map_or(Ok(false), |file| position.is_in(file))? {
            self.file = self.find_moved();
        }

        let Some(file) = self.file.as_ref() else {
            lose(
                format!(
                    "{}: the old file is gone, with any rows after byte {}",
                    position.path, position.offset
                ),
                status,
            );
            return self.successor(status);
        };
        let bytes = read_at(file, position.offset)?;
        self.position.modified = file.metadata()?.modified().ok();
        match bytes.is_empty() {
            false => Ok(Step::Bytes(bytes)),
            true if has_successor => self.successor(status),
            true => Ok(Step::Wait),
        }
    }

    /// The oldest file that was rotated after this one, or else the one at the path.
    fn successor(&self, status: &Status) -> io::Result<Step> {
        let time = |path: PathBuf| {
            Some((path.metadata().ok().filter(|it| it.len() > 0)?.modified().ok()?, path))
        };
        let rotated =
            self.neighbours().filter(|other| is_rotation_of(&self.path, other)).filter_map(time);
        let mut later: Vec<_> = rotated
            .filter(|(time, _)| self.position.modified.is_some_and(|own| *time > own))
            .collect();
        later.sort();
        for (_, path) in later {
            let file = File::open(&path)?;
            if path
                .extension()
                .is_some_and(|ending| ["gz", "zst", "xz", "bz2"].iter().any(|it| ending == *it))
            {
                lose(
                    format!(
                        "{} is compressed, and was not read; `flowsift scan` reads it",
                        path.display()
                    ),
                    status,
                );
            } else if !self.position.is_in(&file)? {
                let bytes = read_at(&file, 0)?;
                return Ok(Step::Successor(Some(file), bytes));
            }
        }
        Ok(Step::Successor(None, Vec::new()))
    }

    /// The longest file beside the path that begins as this log did.
    fn find_moved(&self) -> Option<File> {
        let files = self
            .neighbours()
            .flat_map(File::open)
            .filter(|file| self.position.is_in(file).unwrap_or(false));
        files.max_by_key(|file| file.metadata().map_or(0, |metadata| metadata.len()))
    }

    fn neighbours(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.path.with_file_name("")).into_iter().flatten();
        entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file())
    }
}

enum Step {
    Bytes(Vec<u8>),
    /// This file is done with. The next is the one at the path, unless one comes with its first bytes.
    Successor(Option<File>, Vec<u8>),
    Wait,
}

fn read_at(mut file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(READ_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

fn lose(warning: String, status: &Status) {
    status.add(Metric::Dropped, "logs or their ends that were rotated out of reach", 1);
    status.warn_sparingly(warning);
}

/// As `conn.log.1`, `conn.log-20240101` and `conn.2024-01-01.log` are of `conn.log`.
fn is_rotation_of(log: &Path, other: &Path) -> bool {
    let other = other.file_name().unwrap_or_default().as_encoded_bytes();
    let mut rests = [log.file_name(), log.file_stem()]
        .into_iter()
        .flatten()
        .filter_map(|start| other.strip_prefix(start.as_encoded_bytes()));
    rests.any(|rest| matches!(rest, [b'.' | b'-', b'0'..=b'9', ..]))
}
