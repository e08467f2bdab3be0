//! Where results go. A file is replaced only once its new content is complete.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flowsift_ingest::Inputs;
use tempfile::NamedTempFile;

pub struct Output {
    name: String,
    sink: Sink,
}

enum Sink {
    Stdout(io::Stdout),
    /// A device or a pipe, which cannot be replaced.
    Direct(File),
    Replacing {
        draft: NamedTempFile,
        target: PathBuf,
    },
}

impl Output {
    pub fn open(path: Option<&Path>, inputs: &Inputs) -> Result<Self> {
        Self::unless(path, |path| inputs.includes(path))
    }

    /// For a command without inputs, which has `read` some other files.
    pub fn open_beside<'a>(path: &Path, read: impl Iterator<Item = &'a PathBuf>) -> Result<Self> {
        let mut read = read.filter_map(|file| file.canonicalize().ok());
        Self::unless(Some(path), |path| {
            path.canonicalize().is_ok_and(|path| read.any(|it| it == path))
        })
    }

    fn unless(path: Option<&Path>, is_input: impl FnOnce(&Path) -> bool) -> Result<Self> {
        let Some(path) = path.filter(|path| !matches!(path.to_str(), Some("-" | "/dev/stdout")))
        else {
            return Ok(Self { name: "standard output".into(), sink: Sink::Stdout(io::stdout()) });
        };
        let name = path.display().to_string();
        ensure!(!is_input(path), "{name}: is an input, and would be overwritten");
        let sink = Sink::at(path).with_context(|| format!("cannot write {name}"))?;
        Ok(Self { name, sink })
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.sink, Sink::Stdout(_))
    }

    pub fn is_terminal(&self) -> bool {
        matches!(&self.sink, Sink::Stdout(stdout) if stdout.is_terminal())
    }

    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
        match &mut self.sink {
            Sink::Stdout(stdout) => stdout,
            Sink::Direct(file) => file,
            Sink::Replacing { draft, .. } => draft.as_file_mut(),
        }
    }

    /// Writes all there is through a buffer, and finishes.
    pub fn write_all(
        mut self,
        write: impl FnOnce(&mut BufWriter<&mut (dyn Write + Send)>) -> io::Result<()>,
    ) -> Result<()> {
        let mut out = BufWriter::new(self.writer());
        let written = write(&mut out).and_then(|()| out.flush());
        drop(out);
        self.finish(written)
    }

    /// Keeps what was written, if that went well. A reader that has left is no error.
    pub fn finish(self, written: io::Result<()>) -> Result<()> {
        let kept = written.and_then(|()| match self.sink {
            Sink::Replacing { draft, target } => {
                draft.persist(target).map(drop).map_err(io::Error::from)
            }
            _ => Ok(()),
        });
        match kept {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            other => other.with_context(|| format!("cannot write {}", self.name)),
        }
    }
}

impl Sink {
    fn at(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return File::options().write(true).open(path).map(Self::Direct);
        }
        // A link stays a link, and its target is replaced.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        fs::metadata(folder)?;
        // Created as any file would be, not with a temporary file's private permissions.
        let draft = tempfile::Builder::new()
            .prefix(".flowsift-")
            .make_in(folder, |path| File::create_new(path))?;
        if let Some(metadata) = existing {
            draft.as_file().set_permissions(metadata.permissions())?;
        }
        Ok(Self::Replacing { draft, target })
    }
}
