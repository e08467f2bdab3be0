//! What can be wrong with an input.

use std::{fmt, io};

const ACCEPTED: &str = "flowsift reads pcap and pcapng captures, plain, gzip or zstd";

/// An input that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{input}: {problem}")]
pub struct Error {
    pub input: String,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("is {0}; {ACCEPTED}")]
    NotACapture(String),
    #[error("holds no captures; {ACCEPTED}")]
    EmptyFolder,
}

/// Something that was left out, while the rest was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    CutOff {
        input: String,
        packets: u64,
    },
    /// `offset` counts bytes after decompression.
    Damaged {
        input: String,
        packets: u64,
        offset: u64,
        cause: String,
    },
    UnknownLinkType {
        input: String,
        link_type: u16,
    },
    NoTimestamps {
        input: String,
        packets: u64,
    },
    OtherFiles {
        folder: String,
        count: usize,
        example: String,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CutOff { input, packets } => {
                write!(
                    f,
                    "{input}: the capture is cut off; it was read up to its last whole packet, number {packets}"
                )
            }
            Self::Damaged { input, packets, offset, cause } => write!(
                f,
                "{input}: damaged at byte {offset}, after packet {packets} ({cause}); the rest of it was not read"
            ),
            Self::UnknownLinkType { input, link_type } => {
                write!(f, "{input}: link type {link_type} is not supported")
            }
            Self::NoTimestamps { input, packets } => {
                write!(
                    f,
                    "{input}: packets without a timestamp ({packets}) took that of the packet before"
                )
            }
            Self::OtherFiles { folder, count: 1, example } => {
                write!(f, "{folder}: skipped 1 file that is not a capture: {example}")
            }
            Self::OtherFiles { folder, count, example } => {
                write!(
                    f,
                    "{folder}: skipped {count} files that are not captures, such as {example}"
                )
            }
        }
    }
}
