//! The bytes of a file or of standard input, decompressed.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub type Stream = Box<dyn Read + Send>;

/// How many bytes have been read, before decompression. Clones share the count.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    pub fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

struct Counted(Stream, Progress);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.0.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

pub fn open(path: &Path, progress: &Progress) -> io::Result<Stream> {
    let raw: Stream =
        if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut raw = Counted(raw, progress.clone());
    let mut head = Vec::new();
    raw.by_ref().take(64).read_to_end(&mut head)?;
    let (is_gzip, is_zstd) = (infer::archive::is_gz(&head), is_zstd(&head));
    let whole = Cursor::new(head).chain(raw);
    Ok(if is_gzip {
        Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(1 << 17, whole)))
    } else if is_zstd {
        let mut decoder = zstd::Decoder::new(whole)?;
        // What `zstd --long=31` writes.
        decoder.window_log_max(31)?;
        Box::new(decoder)
    } else {
        Box::new(whole)
    })
}

/// A frame, or the skippable frame that `pzstd` puts first.
fn is_zstd(head: &[u8]) -> bool {
    matches!(head, [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..])
}

/// What content that is no capture seems to be, to complete "the file is".
pub fn describe(head: &[u8]) -> String {
    match infer::get(head) {
        _ if head.is_empty() => "empty".into(),
        Some(kind) => format!("in {} format ({})", kind.extension(), kind.mime_type()),
        None if !head.contains(&0) => "text, not a capture".into(),
        None => "binary data of an unknown kind".into(),
    }
}
