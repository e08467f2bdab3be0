//! The bytes of a file or of standard input, decompressed.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use flowsift_table::Stream;

/// Enough to tell what a file is.
const HEAD_BYTES: u64 = 2048;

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

/// A stream whose first bytes have been looked at.
pub struct Peeked {
    pub head: Vec<u8>,
    /// What cut the head short.
    pub fault: Option<io::Error>,
    rest: Stream,
    pub is_compressed: bool,
}

impl Peeked {
    fn new(mut rest: Stream, is_compressed: bool) -> Self {
        let mut head = Vec::new();
        let fault = rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).err();
        Self { head, fault, rest, is_compressed }
    }

    /// From the start, with any fault where it was.
    pub fn into_stream(self) -> Stream {
        Box::new(Cursor::new(self.head).chain(Failing(self.fault)).chain(self.rest))
    }
}

struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

pub fn open(path: &Path, progress: &Progress) -> io::Result<Peeked> {
    let raw: Stream =
        if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let raw = Peeked::new(Box::new(Counted(raw, progress.clone())), false);
    let decompressed: Stream = if infer::archive::is_gz(&raw.head) {
        let buffered = BufReader::with_capacity(1 << 17, raw.into_stream());
        Box::new(flate2::bufread::MultiGzDecoder::new(buffered))
    } else if is_zstd(&raw.head) {
        let mut decoder = zstd::Decoder::new(raw.into_stream())?;
        // What `zstd --long=31` writes.
        decoder.window_log_max(31)?;
        Box::new(decoder)
    } else if infer::archive::is_xz(&raw.head) {
        Box::new(lzma_rust2::XzReader::new(BufReader::new(raw.into_stream()), true))
    } else if matches!(raw.head[..], [b'B', b'Z', b'h', b'1'..=b'9', ..]) {
        Box::new(bzip2::read::MultiBzDecoder::new(raw.into_stream()))
    } else {
        return Ok(raw);
    };
    Ok(Peeked::new(decompressed, true))
}

/// A frame, or the skippable frame that `pzstd` puts first.
fn is_zstd(head: &[u8]) -> bool {
    matches!(head, [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..])
}

/// What content that cannot be read seems to be, to complete "the file is".
pub fn describe(head: &[u8]) -> Option<String> {
    match infer::get(head) {
        _ if head.is_empty() => Some("empty".into()),
        _ if head.starts_with(&[0x0C, 0xA5]) => {
            Some("in nfcapd's own format (pipe it through `nfdump -r FILE -o csv`)".into())
        }
        kind => kind.map(|kind| format!("in {} format ({})", kind.extension(), kind.mime_type())),
    }
}
