//! The files that flowsift stores: a mark, the format's version, the length and SHA-256 of the
//! rest, and then the content as MessagePack with named fields, compressed with zstd.

use std::io::{self, BufReader, BufWriter, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

const MOST_GB: u64 = 4;

/// A kind of file.
pub struct Sealed {
    /// Its first byte and its line ends show up a transfer as text, as PNG's do.
    pub mark: &'static [u8; 16],
    pub version: u32,
    pub noun: &'static str,
    /// For zstd.
    pub level: i32,
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("is not a flowsift {0}")]
    OfAnotherKind(&'static str),
    #[error(
        "is a {noun} of format {found}, and this flowsift reads those up to {known}; upgrade flowsift"
    )]
    Newer { noun: &'static str, found: u32, known: u32 },
    #[error("is a damaged {0}: {1}")]
    Damaged(&'static str, String),
    #[error("is a {0} past the limit of {MOST_GB} GB")]
    TooLarge(&'static str),
}

/// Counts what passes.
struct Tally<W>(W, u64);

impl<W: Write> Write for Tally<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|count| self.1 += *count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Sealed {
    /// Whether a file that starts with `head` is meant to be of this kind, damaged or not.
    pub fn is_meant(&self, head: &[u8]) -> bool {
        head.get(1..11) == Some(&self.mark[1..11])
    }

    pub fn write(&self, content: &impl Serialize, mut out: impl Write) -> io::Result<()> {
        let packer = Tally(zstd::Encoder::new(Vec::new(), self.level)?, 0);
        let mut plain = BufWriter::with_capacity(1 << 17, packer);
        rmp_serde::encode::write_named(&mut plain, content).map_err(io::Error::other)?;
        let Tally(packer, length) = plain.into_inner().map_err(|error| error.into_error())?;
        if length > MOST_GB << 30 {
            return Err(io::Error::other(FileError::TooLarge(self.noun)));
        }
        let body = packer.finish()?;
        let length = (body.len() as u64).to_le_bytes();
        [self.mark, &self.version.to_le_bytes()[..], &length, &Sha256::digest(&body), &body]
            .into_iter()
            .try_for_each(|part| out.write_all(part))
    }

    pub fn read<T: DeserializeOwned>(&self, mut input: impl Read) -> Result<T, FileError> {
        let Self { noun, version: known, .. } = *self;
        let damaged = |cause: &str| FileError::Damaged(noun, cause.into());
        let mut take = |length: u64| {
            let mut bytes = Vec::new();
            input.by_ref().take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        let head = take(self.mark.len() as u64 + 4 + 8 + 32)?;
        if !self.is_meant(&head) {
            return Err(FileError::OfAnotherKind(noun));
        }
        let parts = || {
            let (mark, rest) = head.split_first_chunk()?;
            let (version, rest) = rest.split_first_chunk()?;
            let (length, checksum) = rest.split_first_chunk()?;
            Some((mark, u32::from_le_bytes(*version), u64::from_le_bytes(*length), checksum))
        };
        let (mark, found, length, checksum) = parts().ok_or_else(|| damaged("it is cut off"))?;
        if mark != self.mark || found == 0 {
            return Err(damaged("its first bytes were changed"));
        } else if found > known {
            return Err(FileError::Newer { noun, found, known });
        }
        let body = take(length.min(MOST_GB << 30) + 1)?;
        if (body.len() as u64) < length {
            return Err(damaged("it is cut off"));
        } else if body.len() as u64 > length || Sha256::digest(&body)[..] != *checksum {
            return Err(damaged("its checksum does not match"));
        }

        let mut plain = BufReader::new(zstd::Decoder::with_buffer(&body[..])?.take(MOST_GB << 30));
        rmp_serde::from_read(&mut plain).map_err(|cause| match plain.get_ref().limit() {
            0 => FileError::TooLarge(noun),
            _ => damaged(&cause.to_string()),
        })
    }
}
