//! Templates, compiled to the places of the few fields that we read.

use smallvec::SmallVec;

use super::field::{BY_ROLE, Field, Meaning, Unit};
use super::message::{FIRST_TEMPLATE_ID, Subject};
use crate::Protocol;
use crate::error::{Fault, Malformed};
use crate::reader::Reader;

/// In place of a length: each record gives its own. H3C uses this in NetFlow v9 too.
const VARIABLE_LENGTH: u16 = u16::MAX;
const ENTERPRISE_BIT: u16 = 0x8000;

const _: () = assert!(Field::COUNT <= u64::BITS as usize);

/// One entry of a template set.
pub enum Announcement {
    Define(u16, Box<Template>),
    Withdraw(u16),
    WithdrawAll,
}

/// A record is cut into pieces: runs of fixed-length fields, and between them the values of
/// variable length. Most templates make one piece.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    offset: u32,
    piece: u16,
    length: u16,
    rank: u8,
    unit: Unit,
}

#[derive(Debug)]
pub struct Template {
    pub subject: Subject,
    places: [Place; Field::COUNT],
    /// A bit for each field that has a place.
    present: u64,
    /// The length of the run before each value of variable length.
    runs: Vec<u32>,
    last_run: u32,
    shortest_record: usize,
}

impl Announcement {
    /// `None` once only padding is left.
    pub fn read(
        protocol: Protocol,
        subject: Subject,
        set: &mut Reader<'_>,
    ) -> Result<Option<Self>, Malformed> {
        if set.rest.len() < 4 || set.is_padding() {
            return Ok(None);
        }
        let start = *set;
        let (id, size) = (set.u16()?, set.u16()?);
        let refuse = |fault| Err(start.malformed(fault).in_template(id));
        let is_v9_options = (protocol, subject) == (Protocol::NetflowV9, Subject::Options);
        match (id, size) {
            (2 | 3, 0) if protocol == Protocol::Ipfix => return Ok(Some(Self::WithdrawAll)),
            (..FIRST_TEMPLATE_ID, _) => return refuse(Fault::ReservedTemplateId),
            (_, 0) if !is_v9_options => return Ok(Some(Self::Withdraw(id))),
            _ => {}
        }
        let template = Template::read(protocol, subject, size, set);
        match template.map_err(|malformed| malformed.in_template(id))? {
            template if template.shortest_record == 0 => refuse(Fault::EmptyTemplate),
            template => Ok(Some(Self::Define(id, template))),
        }
    }
}

impl Template {
    fn read(
        protocol: Protocol,
        subject: Subject,
        size: u16,
        set: &mut Reader<'_>,
    ) -> Result<Box<Self>, Malformed> {
        let (v9_scopes, elements) = match (protocol, subject) {
            (_, Subject::Flows) => (0, size),
            (Protocol::Ipfix, Subject::Options) => set.u16().map(|_scope_count| (0, size))?,
            // NetFlow v9 gives both lists in bytes.
            (_, Subject::Options) => (size / 4, set.u16()? / 4),
        };
        let places = [Place::default(); Field::COUNT];
        let mut template = Box::new(Self {
            subject,
            places,
            present: 0,
            runs: Vec::new(),
            last_run: 0,
            shortest_record: 0,
        });
        for _ in 0..v9_scopes {
            template.append(Meaning::of_v9_scope(set.u16()?), set.u16()?);
        }
        for _ in 0..elements {
            let (id, length) = (set.u16()?, set.u16()?);
            let meaning = if protocol == Protocol::Ipfix && id & ENTERPRISE_BIT != 0 {
                Meaning::of_element(set.u32()?, id & !ENTERPRISE_BIT)
            } else {
                Meaning::of_element(0, id)
            };
            template.append(meaning, length);
        }
        template.drop_lone_responder(Field::Packets, Field::ReversePackets);
        template.drop_lone_responder(Field::Bytes, Field::ReverseBytes);
        Ok(template)
    }

    /// A responder's counter goes with an initiator's. Huawei uses the number for something else.
    fn drop_lone_responder(&mut self, forward: Field, reverse: Field) {
        let is_by_role = |field| self.places[field as usize].rank == BY_ROLE;
        if is_by_role(reverse) && !is_by_role(forward) {
            self.present &= !(1 << reverse as u32);
        }
    }

    /// A set has room for 16,383 fields at most, so that neither pieces nor offsets overflow.
    fn append(&mut self, meaning: Option<Meaning>, length: u16) {
        let run = 2 * self.runs.len() as u16;
        let (piece, offset);
        if length == VARIABLE_LENGTH {
            (piece, offset) = (run + 1, 0);
            self.runs.push(std::mem::take(&mut self.last_run));
            self.shortest_record += 1;
        } else {
            (piece, offset) = (run, self.last_run);
            self.last_run += u32::from(length);
            self.shortest_record += usize::from(length);
        }
        if let Some(Meaning { field, rank, unit }) = meaning
            && length > 0
            && (!self.has(field) || rank < self.places[field as usize].rank)
        {
            self.places[field as usize] = Place { offset, piece, length, rank, unit };
            self.present |= 1 << field as u32;
        }
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.runs.capacity() * size_of::<u32>()
    }

    #[inline]
    pub fn has(&self, field: Field) -> bool {
        self.present >> field as u32 & 1 != 0
    }

    pub fn comes_before(&self, field: Field, other: Field) -> bool {
        let position = |field| {
            let place: Place = self.places[field as usize];
            (place.piece, place.offset)
        };
        position(field) < position(other)
    }

    /// Visits the records of a data set, and returns how many bytes were left over as padding.
    #[inline]
    pub fn for_each_record(
        &self,
        mut set: Reader<'_>,
        mut visit: impl FnMut(&Values<'_>),
    ) -> Result<usize, Malformed> {
        let mut pieces = SmallVec::<[&[u8]; 32]>::new();
        // Padding should be shorter than a record, but zeros to the end of the set never are one.
        let zeros = set.rest.iter().rev().take_while(|&&byte| byte == 0).count();
        while set.rest.len() >= self.shortest_record.max(zeros + 1) {
            pieces.clear();
            for &run in &self.runs {
                pieces.push(set.bytes(run as usize)?);
                let length = match set.u8()? {
                    u8::MAX => set.u16()?,
                    short => short.into(),
                };
                pieces.push(set.bytes(length.into())?);
            }
            pieces.push(set.bytes(self.last_run as usize)?);
            visit(&Values { template: self, pieces: &pieces });
        }
        Ok(set.rest.len())
    }
}

/// One record, read through its template.
pub struct Values<'a> {
    pub template: &'a Template,
    pieces: &'a [&'a [u8]],
}

impl<'a> Values<'a> {
    #[inline(always)]
    pub fn bytes(&self, field: Field) -> Option<&'a [u8]> {
        if !self.template.has(field) {
            return None;
        }
        let Place { offset, piece, length, .. } = self.template.places[field as usize];
        let piece = self.pieces[usize::from(piece)];
        match length {
            VARIABLE_LENGTH => Some(piece),
            _ => piece.get(offset as usize..offset as usize + usize::from(length)),
        }
    }

    /// Exporters may write a number in fewer bytes than its type has.
    #[inline(always)]
    pub fn number(&self, field: Field) -> Option<u64> {
        self.bytes(field).and_then(big_endian)
    }

    pub fn unit(&self, field: Field) -> Unit {
        self.template.places[field as usize].unit
    }
}

#[inline(always)]
fn big_endian(bytes: &[u8]) -> Option<u64> {
    match *bytes {
        [a] => Some(a.into()),
        [a, b] => Some(u16::from_be_bytes([a, b]).into()),
        [a, b, c, d] => Some(u32::from_be_bytes([a, b, c, d]).into()),
        [a, b, c, d, e, f, g, h] => Some(u64::from_be_bytes([a, b, c, d, e, f, g, h])),
        _ => (1..8)
            .contains(&bytes.len())
            .then(|| bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))),
    }
}
