//! The question and the addresses in a DNS message, read in place.

use std::net::IpAddr;

use super::Skip;
use super::bytes::{after, array, u8_at, u16_at};

const HEADER_LENGTH: usize = 12;
const LONGEST_NAME: usize = 255;
const MOST_ANSWERS: u16 = 64;

pub struct Message<'a> {
    bytes: &'a [u8],
    question_name_end: usize,
}

impl<'a> Message<'a> {
    /// A standard query, or its response, with one question.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let is_standard = u8_at(bytes, 2).ok()? & 0x78 == 0 && u16_at(bytes, 4).ok()? == 1;
        let question_name_end = end_of_name(bytes, HEADER_LENGTH).ok()?;
        let is_plausible =
            question_name_end <= HEADER_LENGTH + LONGEST_NAME && question_name_end <= bytes.len();
        (is_standard && is_plausible).then_some(Self { bytes, question_name_end })
    }

    /// A message that fills a TCP segment, behind its length.
    pub fn parse_framed(segment: &'a [u8]) -> Option<Self> {
        let (length, bytes) = segment.split_first_chunk()?;
        Self::parse(bytes).filter(|_| usize::from(u16::from_be_bytes(*length)) == bytes.len())
    }

    pub fn is_response(&self) -> bool {
        self.bytes[2] & 0x80 != 0
    }

    pub fn question_labels(&self) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = &self.bytes[HEADER_LENGTH..self.question_name_end];
        std::iter::from_fn(move || {
            let (&length, tail) =
                rest.split_first().filter(|(length, _)| (1..64).contains(*length))?;
            let label;
            (label, rest) = tail.split_at_checked(length.into())?;
            Some(label)
        })
    }

    /// The A and AAAA answers. They all belong to the question, through whatever aliases.
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        let mut at = self.question_name_end + 4;
        let mut next_record = move || {
            let fields = end_of_name(self.bytes, at)?;
            let length = u16_at(self.bytes, fields + 8)?;
            let data = after(self.bytes, fields + 10)?;
            at = fields + 10 + usize::from(length);
            Ok::<_, Skip>(match (u16_at(self.bytes, fields)?, length) {
                (1, 4) => Some(IpAddr::from(array::<4>(data, 0)?)),
                (28, 16) => Some(IpAddr::from(array::<16>(data, 0)?)),
                _ => None,
            })
        };
        let count = u16_at(self.bytes, 6).unwrap_or(0).min(MOST_ANSWERS);
        (0..count).map_while(move |_| next_record().ok()).flatten()
    }
}

fn end_of_name(bytes: &[u8], mut at: usize) -> Result<usize, Skip> {
    loop {
        match u8_at(bytes, at)? {
            0 => return Ok(at + 1),
            length @ 1..64 => at += 1 + usize::from(length),
            0xC0.. => return Ok(at + 2),
            _ => return Err(Skip::MalformedHeader),
        }
    }
}
