//! The files behind the paths that a user gave.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::fmt::temporal::DateTimePrinter;
use walkdir::WalkDir;

use crate::captures::Captures;
use crate::content::Content;
use crate::log::mapping;
use crate::schema::Worth;
use crate::source::{self, Progress};
use crate::{Error, Options, Problem, Purpose, Warning};

pub struct Inputs {
    /// The paths as the user gave them.
    pub(crate) given: Vec<PathBuf>,
    pub(crate) captures: Captures,
    /// Tables, logs and raw exports, in the order given.
    pub(crate) others: Vec<Input>,
    pub(crate) options: Options,
    pub(crate) purpose: Purpose,
    pub(crate) progress: Progress,
    pub(crate) warnings: Vec<Warning>,
    /// Where each input really is, so that none is read twice.
    seen: HashSet<PathBuf>,
    total_bytes: Option<u64>,
}

pub(crate) struct Input {
    pub path: PathBuf,
    pub is_table: bool,
    pub worth: Worth,
    /// Why it has no flows.
    pub lack: Option<Problem>,
    /// A pipe cannot be opened again. Regular files stay closed until their turn, as a folder may
    /// hold thousands.
    content: Option<Content>,
}

impl Input {
    pub fn open(
        &mut self,
        options: &Options,
        progress: Option<&Progress>,
    ) -> Result<Content, Error> {
        let reopen = || Content::open(&self.path, options, progress);
        self.content
            .take()
            .map_or_else(reopen, Ok)
            .map_err(|problem| Error::at(&self.path, problem))
    }

    /// Looks at the first rows, and leaves them to be read.
    pub fn peek<T>(
        &mut self,
        options: &Options,
        look: impl FnOnce(&Content) -> T,
    ) -> Result<T, Error> {
        match &self.content {
            Some(content) => Ok(look(content)),
            None => self.open(options, None).map(|content| look(&content)),
        }
    }
}

/// An input that has been looked at.
struct Candidate {
    input: Input,
    /// `None` for a pipe.
    size: Option<u64>,
    is_capture: bool,
}

impl Inputs {
    /// Checks every input before any is read. A path is a file, a folder, or `-`.
    pub fn open(paths: &[PathBuf], options: Options, purpose: Purpose) -> Result<Self, Error> {
        let progress = Progress::default();
        let mut inputs = Self {
            given: paths.to_vec(),
            captures: Captures::new(progress.clone()),
            others: Vec::new(),
            options,
            purpose,
            progress,
            warnings: Vec::new(),
            seen: HashSet::new(),
            total_bytes: Some(0),
        };
        let (mut skipped, mut candidates) = (Vec::new(), Vec::new());
        for path in paths {
            let found = match !source::is_stdin(path) && path.is_dir() {
                true => inputs.choose_in(path, &mut skipped)?,
                false if inputs.seen.contains(&real_path(path)) => Vec::new(),
                false => vec![inputs.look_at(path).map_err(|problem| Error::at(path, problem))?],
            };
            // Each is read once, however often it is named.
            let is_new = |it: &Candidate| inputs.seen.insert(real_path(&it.input.path));
            candidates.extend(found.into_iter().filter(is_new));
        }
        if purpose == Purpose::TrafficOrRows {
            let is_plain =
                |it: &Candidate| matches!(it.input.lack, Some(Problem::NoAddresses { .. }));
            let are_plain = candidates.iter().all(is_plain) && inputs.options.map.is_empty();
            inputs.purpose = if are_plain { Purpose::Examples } else { Purpose::Traffic };
        }
        let needs_flows = matches!(inputs.purpose, Purpose::Flows | Purpose::Traffic);
        let (mut best, mut first_lack) = (Worth::Nothing, None);
        for mut candidate in candidates {
            best = best.max(candidate.input.worth);
            let lack = candidate.input.lack.take_if(|_| needs_flows);
            match lack.map(|problem| Error::at(&candidate.input.path, problem)) {
                // A table that was asked for by name is not passed over.
                Some(error) if !matches!(error.problem, Problem::NoFlows(_)) => return Err(error),
                Some(error) if candidate.input.worth == Worth::Nothing => {
                    skipped.push(error.input.clone());
                    first_lack = first_lack.or(Some(error));
                }
                lack => {
                    first_lack = first_lack.or(lack);
                    inputs.add(candidate)?;
                }
            }
        }
        if let Some(error) = first_lack.filter(|_| best <= Worth::Names) {
            return Err(error);
        }
        if let Some(example) = skipped.first().cloned() {
            inputs.warnings.push(Warning::OtherFiles { count: skipped.len(), example });
        }
        Ok(inputs)
    }

    /// The zone that the options give, by its name or as an offset.
    pub fn time_zone(&self) -> Option<String> {
        DateTimePrinter::new().time_zone_to_string(self.options.table.time_zone.as_ref()?).ok()
    }

    /// What they were opened for, or have turned out to be good for.
    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    /// For messages about them all.
    pub fn name(&self) -> String {
        let first = self.given.first().map(|path| source::name(path)).unwrap_or_default();
        if self.given.len() > 1 {
            format!("{first} and {} more", self.given.len() - 1)
        } else {
            first
        }
    }

    pub fn count(&self) -> usize {
        self.captures.count + self.others.len()
    }

    /// Counts a file that is read beside them, such as a model, for [`includes`](Self::includes).
    pub fn protect(&mut self, path: &Path) {
        self.seen.insert(real_path(path));
    }

    pub fn protect_all(&mut self, others: &Self) {
        self.seen.extend(others.seen.iter().cloned());
    }

    /// Whether `path` is one of the inputs, under any name.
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

    /// Takes some of the inputs away, to be read by themselves.
    pub(crate) fn split_off(&mut self, is_taken: impl Fn(&Path) -> bool) -> Self {
        Self {
            given: self.given.clone(),
            captures: self.captures.split_off(&is_taken),
            others: self.others.extract_if(.., |input| is_taken(&input.path)).collect(),
            options: self.options.clone(),
            purpose: self.purpose,
            progress: self.progress(),
            warnings: Vec::new(),
            seen: HashSet::new(),
            total_bytes: None,
        }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.others.iter().map(|input| &*input.path).chain(self.captures.paths())
    }

    /// The files worth reading, in a folder and those below it.
    fn choose_in(
        &mut self,
        folder: &Path,
        skipped: &mut Vec<String>,
    ) -> Result<Vec<Candidate>, Error> {
        let (mut found, mut first_error) = (Vec::new(), None);
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry.map_err(|cause| Error::at(folder, std::io::Error::other(cause)))?;
            let path = entry.path();
            if entry.file_type().is_dir() {
                continue;
            }
            // Opening a pipe or a device could wait for ever. Links are followed to files only.
            match path.is_file().then(|| self.look_at(path)) {
                Some(Ok(candidate)) => found.push(candidate),
                Some(Err(Problem::Io(cause))) => return Err(Error::at(path, cause)),
                Some(Err(problem @ Problem::NoColumn { .. })) => {
                    first_error = first_error.or(Some(Error::at(path, problem)));
                    skipped.push(source::name(path));
                }
                Some(Err(problem @ (Problem::Table(_) | Problem::DamagedArchive(_)))) => {
                    let (input, cause) = (source::name(path), format!("skipped: {problem}"));
                    self.warnings.push(Warning::Unreadable { input, cause });
                    first_error = first_error.or(Some(Error::at(path, problem)));
                }
                _ => skipped.push(source::name(path)),
            }
        }
        let best = found.iter().map(|candidate| candidate.input.worth).max();
        let takes_tables = match self.purpose {
            Purpose::Inspection => true,
            Purpose::Examples | Purpose::TrafficOrRows => best == Some(Worth::Nothing),
            Purpose::Flows | Purpose::Traffic => false,
        };
        let is_wanted = |Candidate { input, .. }: &Candidate| match takes_tables {
            true => !matches!(input.lack, Some(Problem::Unrecognised(_))),
            false => {
                input.worth > Worth::Nothing && Some(input.worth) == best
                    || input.worth == Worth::Names
            }
        };
        if !found.iter().any(is_wanted) {
            let wanted = if takes_tables { "traffic or a table" } else { "flows" };
            return Err(
                first_error.unwrap_or_else(|| Error::at(folder, Problem::EmptyFolder(wanted)))
            );
        }
        let (wanted, others): (Vec<_>, Vec<_>) = found.into_iter().partition(is_wanted);
        skipped.extend(others.iter().map(|candidate| source::name(&candidate.input.path)));
        Ok(wanted)
    }

    fn look_at(&self, path: &Path) -> Result<Candidate, Problem> {
        let metadata = if source::is_stdin(path) { None } else { Some(path.metadata()?) };
        let size = metadata.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
        let content = Content::open(path, &self.options, size.is_none().then_some(&self.progress))?;
        let (worth, lack) = match &content {
            Content::Table(reader, schema) => {
                schema.worth(reader, path, &mapping::choose(schema, reader, &self.options)?)
            }
            _ => (Worth::Flows, None),
        };
        let is_capture = matches!(content, Content::Capture(_));
        let is_table = matches!(content, Content::Table(..));
        let content = size.is_none().then_some(content);
        let input = Input { path: path.to_owned(), is_table, worth, lack, content };
        Ok(Candidate { input, size, is_capture })
    }

    fn add(&mut self, candidate: Candidate) -> Result<(), Error> {
        let Candidate { mut input, size, is_capture, .. } = candidate;
        self.total_bytes = self.total_bytes.zip(size).map(|(total, size)| total + size);
        if is_capture && let Content::Capture(source) = input.open(&self.options, None)? {
            let added = self.captures.add(input.path.clone(), source, size.is_some());
            return added.map_err(|cause| Error::at(&input.path, cause));
        }
        self.others.push(input);
        Ok(())
    }
}

fn real_path(path: &Path) -> PathBuf {
    let real = (!source::is_stdin(path) && path.is_file()).then(|| path.canonicalize().ok());
    real.flatten().unwrap_or_else(|| path.to_owned())
}
