//! Many captures as one stream of frames.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use flowsift_flow::{Frame, Nanos};

use crate::capture::Capture;
use crate::source::{self, Peeked, Progress};
use crate::{Error, Warning};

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
    pub count: usize,
    progress: Progress,
    pub warnings: Vec<Warning>,
}

impl Captures {
    pub fn new(progress: Progress) -> Self {
        Self { queue: BTreeMap::new(), open: 0, count: 0, progress, warnings: Vec::new() }
    }

    /// `source` is the start of the capture at `path`.
    pub fn add(&mut self, path: PathBuf, source: Peeked, can_reopen: bool) -> io::Result<()> {
        let mut capture = Capture::new(source::name(&path), source);
        self.count += 1;
        match capture.read(Nanos::MIN, &mut 0, &mut |_| ())? {
            None => self.warnings.append(&mut capture.warnings),
            Some(time) => {
                let capture = (!can_reopen).then(|| Box::new(capture));
                self.open += usize::from(capture.is_some());
                self.queue.insert((time, self.count), Input { path, capture });
            }
        }
        Ok(())
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.queue.values().map(|input| &*input.path)
    }

    /// Takes some of the captures away, before any is read.
    pub fn split_off(&mut self, is_taken: impl Fn(&Path) -> bool) -> Self {
        let queue: BTreeMap<_, _> =
            self.queue.extract_if(.., |_, input| is_taken(&input.path)).collect();
        let open = queue.values().filter(|input| input.capture.is_some()).count();
        self.open -= open;
        Self { open, count: queue.len(), queue, ..Self::new(self.progress.clone()) }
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
                    let source = source::open(&path, &self.progress);
                    Box::new(Capture::new(
                        source::name(&path),
                        source.map_err(|cause| Error::at(&path, cause))?,
                    ))
                }
            };
            let until = match self.queue.first_key_value() {
                Some((&(next, _), _)) if self.open < MOST_OPEN => next,
                _ => Nanos::MAX,
            };
            match capture
                .read(until, &mut budget, &mut take)
                .map_err(|cause| Error::at(&path, cause))?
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
}
