//! The part of OpenFlow 1.3 that a controller needs, after the ONF's specification 1.3.5.

mod incoming;
mod matching;
mod outgoing;

pub use incoming::{Counters, Message, MeterFeatures, PacketIn, Reply};
pub use matching::{Mac, Match, Transport};
pub use outgoing::{Action, Command, FlowMod, Outbox, Rate};

pub const VERSION: u8 = 4;
const HEADER: usize = 8;

pub mod port {
    pub const FLOOD: u32 = 0xffff_fffb;
    pub const CONTROLLER: u32 = 0xffff_fffd;
    pub const ANY: u32 = 0xffff_ffff;
}

/// The packet is in the message, and not in one of the switch's buffers.
pub const NO_BUFFER: u32 = 0xffff_ffff;

mod kind {
    pub const HELLO: u8 = 0;
    pub const ERROR: u8 = 1;
    pub const ECHO_REQUEST: u8 = 2;
    pub const ECHO_REPLY: u8 = 3;
    pub const FEATURES_REQUEST: u8 = 5;
    pub const FEATURES_REPLY: u8 = 6;
    pub const PACKET_IN: u8 = 10;
    pub const FLOW_REMOVED: u8 = 11;
    pub const PORT_STATUS: u8 = 12;
    pub const PACKET_OUT: u8 = 13;
    pub const FLOW_MOD: u8 = 14;
    pub const MULTIPART_REQUEST: u8 = 18;
    pub const MULTIPART_REPLY: u8 = 19;
    pub const BARRIER_REQUEST: u8 = 20;
    pub const METER_MOD: u8 = 29;
}

mod multipart {
    pub const FLOWS: u16 = 1;
    pub const METERS: u16 = 9;
    pub const METER_FEATURES: u16 = 11;
}

/// A hello's element that lists versions.
const VERSION_BITMAP: u16 = 1;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("a message claims to be {0} bytes long, which is less than its header")]
    Length(usize),
    #[error("a message is of version {0}, where OpenFlow 1.3 has 4")]
    Version(u8),
    #[error("a message of type {0} is cut short or inconsistent")]
    Body(u8),
}

/// One message, not yet decoded.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    pub version: u8,
    pub kind: u8,
    /// A reply has that of its request.
    pub xid: u32,
    pub body: &'a [u8],
}

impl<'a> Envelope<'a> {
    /// Takes the next message off the front of `stream`, once all of it is there.
    pub fn take(stream: &mut &'a [u8]) -> Result<Option<Self>, Malformed> {
        let Some(&[version, kind, high, low, xid @ ..]) = stream.first_chunk::<HEADER>() else {
            return Ok(None);
        };
        // Before waiting for a length that may be garbage too.
        if version != VERSION && kind != kind::HELLO {
            return Err(Malformed::Version(version));
        }
        let length = usize::from(u16::from_be_bytes([high, low]));
        let Some((message, rest)) = stream.split_at_checked(length) else { return Ok(None) };
        let body = message.get(HEADER..).ok_or(Malformed::Length(length))?;
        *stream = rest;
        Ok(Some(Self { version, kind, xid: u32::from_be_bytes(xid), body }))
    }
}
