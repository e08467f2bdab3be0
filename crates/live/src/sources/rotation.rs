//! One log, whatever is done to its file: renamed, copied and emptied, or replaced.
//!
//! A file is known by its first bytes, which also holds for a copy and across a restart.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flowsift_flow::Nanos;
use flowsift_ingest::live::{LogLines, Parcel};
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
    fn is_in(&self, mut file: &File) -> io::Result<bool> {
        let mut head = Vec::new();
        file.rewind()?;
        file.take(self.head.len() as u64).read_to_end(&mut head)?;
        Ok(head == self.head && file.metadata()?.len() >= self.offset)
    }
}

impl Followed {
    pub fn new(path: PathBuf, is_alone: bool, positions: &[LogPosition]) -> Self {
        let name = path.display().to_string();
        let position = positions.iter().find(|position| position.path == name).cloned();
        let position = position.unwrap_or_else(|| LogPosition {
            lines: LogLines::new(name.clone(), is_alone),
            path: name,
            head: Vec::new(),
            offset: 0,
        });
        Self { path, file: None, position, fault: None }
    }

    pub fn is_open(&self) -> bool {
        self.file.is_some()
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
        let LogPosition { head, offset, lines, .. } = &mut self.position;
        match step.unwrap_or(Step::Wait) {
            Step::Wait => return Ok(false),
            Step::Bytes(bytes) => {
                let unknown = bytes.iter().skip(head.len().saturating_sub(*offset as usize));
                head.extend(unknown.take(HEAD_BYTES.saturating_sub(head.len())));
                *offset += bytes.len() as u64;
                lines.feed(&bytes, parcel)?;
            }
            Step::Successor => {
                lines.finish(parcel)?;
                (*head, *offset, *lines, self.file) = (Vec::new(), 0, lines.successor(), None);
            }
        }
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

        let Some(mut file) = self.file.as_ref() else {
            status.add(Metric::Dropped, "ends of logs that were rotated out of reach", 1);
            status.warn_sparingly(format!(
                "{}: the old file is gone, with any rows after byte {}",
                position.path, position.offset
            ));
            return Ok(Step::Successor);
        };
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(position.offset))?;
        file.take(READ_BYTES).read_to_end(&mut bytes)?;
        Ok(match bytes.is_empty() {
            false => Step::Bytes(bytes),
            true if has_successor => Step::Successor,
            true => Step::Wait,
        })
    }

    /// The longest file beside the path that begins as this log did.
    fn find_moved(&self) -> Option<File> {
        let entries = fs::read_dir(self.path.parent().unwrap_or(Path::new("."))).ok()?;
        let paths = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file());
        let files =
            paths.flat_map(File::open).filter(|file| self.position.is_in(file).unwrap_or(false));
        files.max_by_key(|file| file.metadata().map_or(0, |metadata| metadata.len()))
    }
}

enum Step {
    Bytes(Vec<u8>),
    /// This file is done with, and the one at the path is next.
    Successor,
    Wait,
}
