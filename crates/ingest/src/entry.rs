//! What logs and exports yield, and how it is packed while it waits to be sorted.

use std::net::IpAddr;
use std::sync::Arc;

use flowsift_flow::{Flow, FlowKey, Nanos, Record, SECOND, Source};
use serde::{Deserialize, Serialize};

/// A name is taken in this long before its time, so that rounding cannot put it after its flow.
const NAME_LEAD: Nanos = SECOND;

/// Stands for a kind of input. Two kinds may describe the same traffic; two files of one kind
/// are parts of one record.
pub type Origin = u8;

#[derive(Debug, Serialize, Deserialize)]
pub enum Entry {
    Flow(Flow),
    Record(Record, Source),
    Name { time: Nanos, name: Arc<str>, sighting: Sighting },
}

/// Where a name was seen.
#[derive(Debug, Serialize, Deserialize)]
pub enum Sighting {
    Hello(FlowKey),
    Query(FlowKey),
    Answer { client: IpAddr, addresses: Vec<IpAddr> },
}

impl Entry {
    pub fn lacks_protocol(&self) -> bool {
        matches!(
            self,
            Self::Flow(Flow { proto: None, .. }) | Self::Record(Record { proto: None, .. }, _)
        )
    }

    fn place(&self) -> Nanos {
        match self {
            // Without times, rows stay in their order.
            Self::Flow(flow) if !flow.source.timing.has_start() => 0,
            Self::Flow(flow) => flow.end,
            Self::Record(record, _) => record.end,
            Self::Name { time, .. } => time.saturating_sub(NAME_LEAD),
        }
    }
}

/// Entries as bytes, each behind its place in time and its length. They take a quarter of the
/// space that way, and can go to a file as they are.
#[derive(Default)]
pub struct Packed {
    pub bytes: Vec<u8>,
    pub contents: Contents,
}

/// What kinds of entry there are.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    pub has_names: bool,
    /// A bit for each origin's flows, and one for its one-way records.
    accounts: u128,
}

impl Contents {
    pub fn merge(&mut self, other: Self) {
        self.has_names |= other.has_names;
        self.accounts |= other.accounts;
    }

    /// Whether one conversation could be there twice.
    pub fn may_repeat(self) -> bool {
        self.accounts.count_ones() > 1
    }
}

pub const HEADER_BYTES: usize = 12;

/// The place, and the length with the header.
#[inline]
pub fn header(bytes: &[u8]) -> Option<(Nanos, usize)> {
    let (place, rest) = bytes.split_first_chunk()?;
    Some((Nanos::from_le_bytes(*place), u32::from_le_bytes(*rest.first_chunk()?) as usize))
}

/// Each packed entry, with its place.
pub fn split(mut bytes: &[u8]) -> impl Iterator<Item = (Nanos, &[u8])> {
    std::iter::from_fn(move || {
        let (place, length) = header(bytes)?;
        let entry;
        (entry, bytes) = bytes.split_at_checked(length.max(HEADER_BYTES))?;
        Some((place, entry))
    })
}

pub fn unpack(entry: &[u8]) -> postcard::Result<(Origin, Entry)> {
    postcard::from_bytes(entry.get(HEADER_BYTES..).unwrap_or_default())
}

/// Appends byte by byte, as most values are too short to be worth a call to `memcpy`.
struct Appending<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appending<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

impl Packed {
    pub fn append(&mut self, other: &Self) {
        self.bytes.extend_from_slice(&other.bytes);
        self.contents.merge(other.contents);
    }

    #[inline]
    pub fn push(&mut self, origin: Origin, entry: &Entry) {
        let start = self.bytes.len();
        self.bytes.extend(entry.place().to_le_bytes());
        self.bytes.extend([0; 4]);
        // Writing these types to memory cannot fail.
        let _ = postcard::serialize_with_flavor(&(origin, entry), Appending(&mut self.bytes));
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start + 8..start + HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
        match entry {
            Entry::Flow(_) => self.contents.accounts |= 1 << (origin % 64),
            Entry::Record(..) => self.contents.accounts |= 1 << (origin % 64 + 64),
            Entry::Name { .. } => self.contents.has_names = true,
        }
    }
}
