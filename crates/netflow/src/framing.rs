//! Tells export messages from other bytes, and finds where they end.

use std::fmt;

use crate::reader::Reader;
use crate::{sflow, templated, v5};

/// No message is longer: it has to fit a UDP datagram, or IPFIX's length field.
pub const LONGEST_MESSAGE: usize = u16::MAX as usize;

/// Fewer bytes than this are a whole payload or file, so no message runs on past them.
pub const SHORTEST_HEAD: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    NetflowV5,
    NetflowV9,
    Ipfix,
    Sflow,
}

impl Protocol {
    pub(crate) const ALL: [Self; 4] = [Self::NetflowV5, Self::NetflowV9, Self::Ipfix, Self::Sflow];

    /// By the version field alone.
    pub fn of(message: &[u8]) -> Option<Self> {
        match message {
            [0, 5, ..] => Some(Self::NetflowV5),
            [0, 9, ..] => Some(Self::NetflowV9),
            [0, 10, ..] => Some(Self::Ipfix),
            [0, 0, 0, 5, ..] => Some(Self::Sflow),
            _ => None,
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::NetflowV5 => "NetFlow v5",
            Self::NetflowV9 => "NetFlow v9",
            Self::Ipfix => "IPFIX",
            Self::Sflow => "sFlow",
        })
    }
}

/// The protocol of the export message that `head` starts with. `head` is a whole UDP payload, or
/// at least the first 2,048 bytes of a file.
pub fn recognise(head: &[u8]) -> Option<Protocol> {
    let protocol = Protocol::of(head)?;
    let head = Reader::new(head);
    let is_plausible = match protocol {
        Protocol::NetflowV5 => v5::is_plausible(head),
        Protocol::NetflowV9 | Protocol::Ipfix => templated::is_plausible(protocol, head),
        Protocol::Sflow => sflow::is_plausible(head),
    };
    is_plausible.unwrap_or(false).then_some(protocol)
}

/// The length of the first of several messages stored back to back, or `None` if more bytes are
/// needed. `is_end` says that no more will come; only empty `bytes` then give `None`.
///
/// The length is never 0, nor more than `bytes.len()` or 65,535. Bytes that are no message, or
/// only the start of one, are given a length too, so that decoding them reports the fault.
pub fn message_length(bytes: &[u8], is_end: bool) -> Option<usize> {
    let window = Reader::new(bytes).at_most(LONGEST_MESSAGE);
    let length = Protocol::of(bytes).and_then(|protocol| match protocol {
        Protocol::NetflowV5 => v5::length(window),
        Protocol::NetflowV9 | Protocol::Ipfix => templated::length(protocol, window),
        Protocol::Sflow => sflow::length(window),
    });
    let available = window.rest.len();
    let is_all_there_is = available == LONGEST_MESSAGE || is_end && available > 0;
    length.filter(|&length| length <= available).or(is_all_there_is.then_some(available))
}
