//! The model file: a mark, the format's version, the length and SHA-256 of the rest, and then the
//! model as MessagePack with named fields, compressed with zstd.

use std::io::{self, BufReader, Read, Write};

use sha2::{Digest, Sha256};

use super::Model;

/// The first byte and the line ends show up a transfer as text, as PNG's do.
const MARK: &[u8; 16] = b"\x89flowsift-m\r\n\x1a\n\0";
const VERSION: u32 = 1;
const MOST_GB: u64 = 4;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("is not a flowsift model")]
    NotAModel,
    #[error(
        "is a model of format {0}, and this flowsift reads those up to {VERSION}; upgrade flowsift"
    )]
    Newer(u32),
    #[error("is a damaged model: {0}")]
    Damaged(String),
    #[error("is a model past the limit of {MOST_GB} GB")]
    TooLarge,
}

/// Whether a file that starts with `head` is meant to be a model, damaged or not.
pub fn is_model(head: &[u8]) -> bool {
    head.get(1..11) == Some(&MARK[1..11])
}

impl Model {
    /// The same model always gives the same bytes.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let plain = rmp_serde::to_vec_named(self).map_err(io::Error::other)?;
        if plain.len() as u64 > MOST_GB << 30 {
            return Err(io::Error::other(FileError::TooLarge));
        }
        let body = zstd::bulk::compress(&plain, 3)?;
        let length = (body.len() as u64).to_le_bytes();
        [MARK, &VERSION.to_le_bytes()[..], &length, &Sha256::digest(&body), &body]
            .into_iter()
            .try_for_each(|part| out.write_all(part))
    }

    pub fn read(mut input: impl Read) -> Result<Self, FileError> {
        let damaged = |cause: &str| FileError::Damaged(cause.into());
        let mut take = |length: u64| {
            let mut bytes = Vec::new();
            input.by_ref().take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        let head = take(MARK.len() as u64 + 4 + 8 + 32)?;
        if !is_model(&head) {
            return Err(FileError::NotAModel);
        }
        let parts = || {
            let (mark, rest) = head.split_first_chunk()?;
            let (version, rest) = rest.split_first_chunk()?;
            let (length, checksum) = rest.split_first_chunk()?;
            Some((mark, u32::from_le_bytes(*version), u64::from_le_bytes(*length), checksum))
        };
        let (mark, version, length, checksum) = parts().ok_or_else(|| damaged("it is cut off"))?;
        if mark != MARK || version == 0 {
            return Err(damaged("its first bytes were changed"));
        } else if version > VERSION {
            return Err(FileError::Newer(version));
        }
        let body = take(length.min(MOST_GB << 30) + 1)?;
        if (body.len() as u64) < length {
            return Err(damaged("it is cut off"));
        } else if body.len() as u64 > length || Sha256::digest(&body)[..] != *checksum {
            return Err(damaged("its checksum does not match"));
        }

        let mut plain = BufReader::new(zstd::Decoder::with_buffer(&body[..])?.take(MOST_GB << 30));
        match rmp_serde::from_read::<_, Self>(&mut plain) {
            Ok(model) if model.is_whole() => Ok(model),
            Ok(_) => Err(damaged("its parts do not fit together")),
            Err(_) if plain.get_ref().limit() == 0 => Err(FileError::TooLarge),
            Err(cause) => Err(FileError::Damaged(cause.to_string())),
        }
    }
}
