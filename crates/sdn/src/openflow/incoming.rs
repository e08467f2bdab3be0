//! What a switch says.

use super::{Envelope, Malformed, VERSION, VERSION_BITMAP, kind, matching, multipart};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    Hello {
        speaks_our_version: bool,
    },
    Error {
        kind: u16,
        code: u16,
    },
    EchoRequest(&'a [u8]),
    Features {
        switch: u64,
        is_auxiliary: bool,
    },
    PacketIn(PacketIn<'a>),
    FlowRemoved(Counters),
    PortStatus {
        port: u32,
        is_up: bool,
    },
    /// A long reply comes in several parts.
    Reply {
        part: Reply,
        is_last: bool,
    },
    /// Nothing that a controller has to act on.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PacketIn<'a> {
    pub buffer: u32,
    pub wire_length: u16,
    /// No entry took it, as opposed to an entry that sent it here.
    pub is_unmatched: bool,
    pub table: u8,
    pub cookie: u64,
    pub in_port: u32,
    pub frame: &'a [u8],
}

/// Those of one flow entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counters {
    pub cookie: u64,
    pub packets: u64,
    /// Of whole frames.
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Flows(Vec<Counters>),
    /// Each meter, and the packets that it has dropped.
    Meters(Vec<(u32, u64)>),
    MeterFeatures(MeterFeatures),
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MeterFeatures {
    /// Of those that can drop.
    pub meters: u32,
    pub counts_bits: bool,
    pub counts_packets: bool,
}

/// Big-endian fields, by their offsets.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn array<const N: usize>(self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    pub fn u8(self, at: usize) -> Option<u8> {
        self.0.get(at).copied()
    }

    pub fn u16(self, at: usize) -> Option<u16> {
        self.array(at).map(u16::from_be_bytes)
    }

    pub fn u32(self, at: usize) -> Option<u32> {
        self.array(at).map(u32::from_be_bytes)
    }

    fn u64(self, at: usize) -> Option<u64> {
        self.array(at).map(u64::from_be_bytes)
    }

    pub fn from(self, at: usize) -> Option<Self> {
        self.0.get(at..).map(Self)
    }

    /// Reads records that each give their own length at `length_at`. `read` must refuse an empty one.
    fn records<T>(mut self, length_at: usize, read: fn(Self) -> Option<T>) -> Option<Vec<T>> {
        let mut all = Vec::new();
        while !self.0.is_empty() {
            let (record, rest) = self.0.split_at_checked(self.u16(length_at)?.into())?;
            all.push(read(Self(record))?);
            self = Self(rest);
        }
        Some(all)
    }
}

impl<'a> Envelope<'a> {
    pub fn decode(&self) -> Result<Message<'a>, Malformed> {
        self.message().ok_or(Malformed::Body(self.kind))
    }

    fn message(&self) -> Option<Message<'a>> {
        const PORT_DELETED: u8 = 1;
        let body = Fields(self.body);
        Some(match self.kind {
            kind::HELLO => Message::Hello {
                speaks_our_version: versions(body)
                    .map_or(self.version >= VERSION, |bitmap| bitmap >> VERSION & 1 == 1),
            },
            kind::ERROR => Message::Error { kind: body.u16(0)?, code: body.u16(2)? },
            kind::ECHO_REQUEST => Message::EchoRequest(self.body),
            kind::FEATURES_REPLY => {
                Message::Features { switch: body.u64(0)?, is_auxiliary: body.u8(13)? != 0 }
            }
            kind::PACKET_IN => {
                let (in_port, after_match) = matching::in_port(body.from(16)?)?;
                Message::PacketIn(PacketIn {
                    buffer: body.u32(0)?,
                    wire_length: body.u16(4)?,
                    is_unmatched: body.u8(6)? == 0,
                    table: body.u8(7)?,
                    cookie: body.u64(8)?,
                    in_port,
                    frame: after_match.from(2)?.0,
                })
            }
            kind::FLOW_REMOVED => Message::FlowRemoved(counters(body, 0, 24)?),
            kind::PORT_STATUS => {
                // The lowest bits say that it was turned off, and that its link is down.
                let is_down = (body.u32(40)? | body.u32(44)?) & 1 == 1;
                let is_up = !is_down && body.u8(0)? != PORT_DELETED;
                Message::PortStatus { port: body.u32(8)?, is_up }
            }
            kind::MULTIPART_REPLY => Message::Reply {
                part: reply(body.u16(0)?, body.from(8)?)?,
                is_last: body.u16(2)? & 1 == 0,
            },
            _ => Message::Other,
        })
    }
}

fn versions(mut elements: Fields<'_>) -> Option<u32> {
    while elements.u16(0)? != VERSION_BITMAP {
        elements = elements.from(usize::from(elements.u16(2)?).max(1).next_multiple_of(8))?;
    }
    elements.u32(4)
}

fn counters(fields: Fields<'_>, cookie_at: usize, packets_at: usize) -> Option<Counters> {
    let (packets, bytes) = (fields.u64(packets_at)?, fields.u64(packets_at + 8)?);
    Some(Counters { cookie: fields.u64(cookie_at)?, packets, bytes })
}

fn reply(kind: u16, body: Fields<'_>) -> Option<Reply> {
    const DROP_BAND: u32 = 1 << 1;
    Some(match kind {
        multipart::FLOWS => Reply::Flows(body.records(0, |entry| counters(entry, 24, 32))?),
        multipart::METERS => Reply::Meters(
            body.records(4, |meter| Some((meter.u32(0)?, meter.from(40)?.u64(0).unwrap_or(0))))?,
        ),
        multipart::METER_FEATURES => Reply::MeterFeatures(MeterFeatures {
            meters: if body.u32(4)? & DROP_BAND == 0 { 0 } else { body.u32(0)? },
            counts_bits: body.u32(8)? & 1 != 0,
            counts_packets: body.u32(8)? & 2 != 0,
        }),
        _ => Reply::Other,
    })
}
