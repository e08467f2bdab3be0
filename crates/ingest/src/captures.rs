//! Many captures as one stream of frames.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use flowsift_flow::{Frame, Nanos};
use walkdir::WalkDir;

use crate::capture::Capture;
use crate::source::{self, Progress};
use crate::{Error, Problem, Warning};

/// With this many open, a capture is read to its end rather than interleaved with more.
const MOST_OPEN: usize = 200;

struct Input {
    path: PathBuf,
    /// Regular files stay closed until their turn.
    capture: Option<Box<Capture>>,
}

/// Frames come in time order across files, whatever the files are called: rotated files follow
/// one another, and files that overlap, such as the two sides of a tap, are interleaved.
pub struct Captures {
    /// By the time of the next frame, then by the order given.
    queue: BTreeMap<(Nanos, usize), Input>,
    open: usize,
    /// Where each capture really is, so that none is read twice.
    seen: HashSet<PathBuf>,
    total_bytes: Option<u64>,
    progress: Progress,
    pub(crate) warnings: Vec<Warning>,
}

impl Captures {
    /// Checks every input before any is read. A path is a file, a folder, or `-`.
    pub fn open(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut captures = Self {
            queue: BTreeMap::new(),
            open: 0,
            seen: HashSet::new(),
            total_bytes: Some(0),
            progress: Progress::default(),
            warnings: Vec::new(),
        };
        for path in paths {
            if !source::is_stdin(path) && path.is_dir() {
                captures.add_folder(path)?;
            } else {
                captures.add(path).map_err(|problem| error(path, problem))?;
            }
        }
        Ok(captures)
    }

    pub fn count(&self) -> usize {
        self.seen.len()
    }

    /// Whether `path` is one of the captures, under any name.
    pub fn includes(&self, path: &Path) -> bool {
        let reads_stdin = self.seen.iter().any(|input| source::is_stdin(input));
        let redirected = Path::new("/dev/stdin")
            .canonicalize()
            .ok()
            .filter(|file| reads_stdin && file.is_file());
        path.canonicalize().is_ok_and(|real| self.seen.contains(&real) || Some(real) == redirected)
    }

    /// `None` where an input is a pipe.
    pub fn total_bytes(&self) -> Option<u64> {
        self.total_bytes
    }

    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Gives `take` the next frames, at most `budget` of them. Returns whether any are left.
    pub fn read(
        &mut self,
        mut budget: usize,
        mut take: impl FnMut(Frame<'_>),
    ) -> Result<bool, Error> {
        while budget > 0
            && let Some(((_, order), Input { path, capture })) = self.queue.pop_first()
        {
            let mut capture = match capture {
                Some(capture) => capture,
                None => {
                    self.open += 1;
                    Box::new(
                        Capture::open(&path, &self.progress)
                            .map_err(|problem| error(&path, problem))?,
                    )
                }
            };
            let until = match self.queue.first_key_value() {
                Some((&(next, _), _)) if self.open < MOST_OPEN => next,
                _ => Nanos::MAX,
            };
            match capture
                .read(until, &mut budget, &mut take)
                .map_err(|cause| error(&path, cause.into()))?
            {
                Some(next) => {
                    // Out of budget, it stays first, so that the order does not depend on budgets.
                    let place = if next <= until { Nanos::MIN } else { next };
                    self.queue.insert((place, order), Input { path, capture: Some(capture) });
                }
                None => {
                    self.open -= 1;
                    self.warnings.append(&mut capture.warnings);
                }
            }
        }
        Ok(!self.queue.is_empty())
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let entries = WalkDir::new(folder).sort_by_file_name();
        let (mut found_any, mut others) = (false, Vec::new());
        for entry in entries {
            let entry =
                entry.map_err(|cause| error(folder, std::io::Error::other(cause).into()))?;
            if entry.file_type().is_dir() {
                continue;
            }
            // Opening a pipe or a device could wait for ever. Links are followed to files only.
            match entry.path().is_file().then(|| self.add(entry.path())) {
                Some(Ok(())) => found_any = true,
                None | Some(Err(Problem::NotACapture(_))) => {
                    others.push(source::name(entry.path()))
                }
                Some(Err(problem)) => return Err(error(entry.path(), problem)),
            }
        }
        if !found_any {
            return Err(error(folder, Problem::EmptyFolder));
        }
        if let Some(example) = others.first().cloned() {
            self.warnings.push(Warning::OtherFiles {
                folder: source::name(folder),
                count: others.len(),
                example,
            });
        }
        Ok(())
    }

    fn add(&mut self, path: &Path) -> Result<(), Problem> {
        let metadata = if source::is_stdin(path) { None } else { Some(path.metadata()?) };
        let size = metadata.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
        let real = if size.is_some() { path.canonicalize()? } else { path.to_owned() };
        if self.seen.contains(&real) {
            return Ok(());
        }

        let progress = if size.is_some() { &Progress::default() } else { &self.progress };
        let mut capture = Capture::open(path, progress)?;
        let first = capture.read(Nanos::MIN, &mut 0, &mut |_| ())?;
        self.seen.insert(real);
        match first {
            None => self.warnings.append(&mut capture.warnings),
            Some(time) => {
                // A pipe cannot be opened again.
                let capture = size.is_none().then(|| Box::new(capture));
                self.open += usize::from(capture.is_some());
                self.total_bytes = self.total_bytes.zip(size).map(|(total, size)| total + size);
                self.queue
                    .insert((time, self.seen.len()), Input { path: path.to_owned(), capture });
            }
        }
        Ok(())
    }
}

fn error(path: &Path, problem: Problem) -> Error {
    Error { input: source::name(path), problem }
}
