//! The headers and sets of NetFlow v9 (RFC 3954) and IPFIX (RFC 7011) messages.

use crate::Protocol;
use crate::error::{Fault, Malformed};
use crate::framing::SHORTEST_HEAD;
use crate::reader::Reader;

pub const FIRST_TEMPLATE_ID: u16 = 256;

const IPFIX_HEADER_LENGTH: u16 = 16;
const SET_HEADER_LENGTH: u16 = 4;

/// The payload of a jumbo frame. A longer set is believed only when all of it is in sight.
const LONGEST_USUAL_SET: usize = 9000;

/// What the records of a template describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Flows,
    /// The exporter itself: its samplers, interfaces and so on.
    Options,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Templates(Subject),
    /// Records of the template with this id.
    Data(u16),
    Reserved,
}

pub struct Set<'a> {
    pub content: Content,
    pub body: Reader<'a>,
    /// How many of its bytes lie past the end of the message.
    pub missing: usize,
}

pub struct Message<'a> {
    protocol: Protocol,
    /// NetFlow's count of records, or IPFIX's length in bytes.
    size: u16,
    /// Milliseconds. IPFIX has none.
    pub uptime: Option<u32>,
    pub seconds: u32,
    pub domain: u32,
    sets: Reader<'a>,
    /// How many of the bytes that an IPFIX header promises are not there.
    missing: usize,
}

impl<'a> Message<'a> {
    pub fn read(protocol: Protocol, mut bytes: Reader<'a>) -> Result<Self, Malformed> {
        let start = bytes;
        let (_version, size) = (bytes.u16()?, bytes.u16()?);
        let uptime = if protocol == Protocol::Ipfix { None } else { Some(bytes.u32()?) };
        let (seconds, _sequence, domain) = (bytes.u32()?, bytes.u32()?, bytes.u32()?);
        let length = match protocol {
            Protocol::Ipfix => size.checked_sub(IPFIX_HEADER_LENGTH).map(usize::from),
            _ => Some(bytes.rest.len()),
        };
        let length = length.ok_or(start.malformed(Fault::BadLength(size)))?;
        let sets = bytes.at_most(length);
        Ok(Self {
            protocol,
            size,
            uptime,
            seconds,
            domain,
            sets,
            missing: length - sets.rest.len(),
        })
    }

    pub fn next_set(&mut self) -> Result<Option<Set<'a>>, Malformed> {
        if self.sets.is_padding() {
            return if self.missing == 0 { Ok(None) } else { Err(self.cut_short()) };
        }
        let mut sets = self.sets;
        let (id, length) = (sets.u16()?, sets.u16()?);
        let body_length = length.checked_sub(SET_HEADER_LENGTH).map(usize::from);
        let body_length = body_length.ok_or(self.sets.malformed(Fault::BadLength(length)))?;
        let content = match (self.protocol, id) {
            (Protocol::NetflowV9, 0) | (Protocol::Ipfix, 2) => Content::Templates(Subject::Flows),
            (Protocol::NetflowV9, 1) | (Protocol::Ipfix, 3) => Content::Templates(Subject::Options),
            (_, FIRST_TEMPLATE_ID..) => Content::Data(id),
            _ => Content::Reserved,
        };
        let body = sets.at_most(body_length);
        self.sets = sets;
        Ok(Some(Set { content, body, missing: body_length - body.rest.len() }))
    }

    pub fn cut_short(&self) -> Malformed {
        self.sets.malformed(Fault::CutShort)
    }

    /// NetFlow v9 has no length, and exporters disagree on what its count counts. So a message
    /// ends where, after whole sets and any zeros, a version number stands in place of a set id.
    fn bytes_to_next_message(&self) -> Option<usize> {
        let rest = self.sets.rest;
        let zeros = rest.iter().position(|&byte| byte != 0)?;
        // A template set has id 0 too, but cannot be as short as a version number. After just two
        // zeros comes the high byte of its length.
        let mut starts = [3, 1].into_iter().filter_map(|back| zeros.checked_sub(back));
        starts.find(|&start| zeros != 2 && Protocol::of(&rest[start..]).is_some())
    }
}

pub fn length(protocol: Protocol, bytes: Reader<'_>) -> Option<usize> {
    let mut message = Message::read(protocol, bytes).ok()?;
    if protocol == Protocol::Ipfix {
        return Some(message.size.into());
    }
    loop {
        if let Some(padding) = message.bytes_to_next_message() {
            return Some(message.sets.offset + padding);
        }
        message.next_set().ok()??;
    }
}

pub fn is_plausible(protocol: Protocol, mut head: Reader<'_>) -> Result<bool, Malformed> {
    let length = length(protocol, head).unwrap_or(usize::MAX);
    let may_go_on = head.rest.len() >= SHORTEST_HEAD && length > head.rest.len();
    let mut message = Message::read(protocol, head.at_most(length))?;
    let Some(first) = message.next_set()? else { return Ok(false) };

    let set_length = first.body.rest.len() + first.missing;
    let fits = match protocol {
        Protocol::Ipfix => {
            let is_usual = usize::from(message.size) <= LONGEST_USUAL_SET
                || matches!(first.content, Content::Templates(_))
                || [0, message.missing].contains(&first.missing);
            message.missing == 0 && first.missing == 0
                || may_go_on && is_usual && first.missing <= message.missing
        }
        _ => {
            usize::from(message.size) <= LONGEST_USUAL_SET / 4
                && (first.missing == 0 || may_go_on && set_length <= LONGEST_USUAL_SET)
        }
    };
    let starts_well = match first.content {
        Content::Templates(_) => { first.body }.u16()? >= FIRST_TEMPLATE_ID,
        Content::Data(_) => set_length > 0,
        Content::Reserved => false,
    };
    // Faults further on are for the decoder to report.
    let goes_on_well = match message.next_set() {
        Ok(None) => true,
        Ok(Some(second)) => {
            second.content != Content::Reserved && (second.missing == 0 || may_go_on)
        }
        Err(malformed) => malformed.fault == Fault::CutShort && may_go_on,
    };
    Ok(fits && starts_well && goes_on_well)
}
