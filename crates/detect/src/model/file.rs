//! The model file.

use std::io::{self, Read, Write};

use sha2::{Digest, Sha256};

use super::Model;
use crate::sealed::{FileError, Sealed};

const FILE: Sealed =
    Sealed { mark: b"\x89flowsift-m\r\n\x1a\n\0", version: 1, noun: "model", level: 3 };

/// Whether a file that starts with `head` is meant to be a model, damaged or not.
pub fn is_model(head: &[u8]) -> bool {
    FILE.is_meant(head)
}

impl Model {
    /// The same model always gives the same bytes.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        FILE.write(self, out)
    }

    pub fn read(input: impl Read) -> Result<Self, FileError> {
        let model: Self = FILE.read(input)?;
        let misfit = || FileError::Damaged(FILE.noun, "its parts do not fit together".into());
        model.is_whole().then_some(model).ok_or_else(misfit)
    }

    /// Tells one model from another.
    pub fn fingerprint(&self) -> [u8; 32] {
        Sha256::digest(rmp_serde::to_vec(self).unwrap_or_default()).into()
    }
}
