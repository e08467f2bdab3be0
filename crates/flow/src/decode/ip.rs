//! IPv4 and IPv6 headers.

use etherparse::{Ipv4HeaderSlice, Ipv6HeaderSlice, err};

use super::Skip;
use super::bytes::{after, array, u8_at, u16_at, u32_at, up_to};
use crate::key::Address;
use crate::protocol::{TCP, UDP};

/// Above any offloaded packet, and small enough that sums of lengths cannot overflow.
const LONGEST_DATAGRAM: usize = 1 << 24;

pub struct Datagram<'a> {
    /// Source, then destination.
    pub addresses: [Address; 2],
    pub is_ipv6: bool,
    /// The protocol after any extension headers.
    pub proto: u8,
    pub length: usize,
    /// As captured, without link-layer padding.
    pub payload: &'a [u8],
    /// As sent.
    pub payload_length: usize,
    fragment: Option<Fragment>,
}

#[derive(Clone, Copy)]
struct Fragment {
    /// The identification field; IPv4 adds the protocol.
    id: u32,
    is_first: bool,
}

/// What the fragments of one datagram have in common.
pub type FragmentId = ([Address; 2], u32);

impl Datagram<'_> {
    pub fn fragment_id(&self) -> Option<FragmentId> {
        self.fragment.map(|fragment| (self.addresses, fragment.id))
    }

    pub fn is_later_fragment(&self) -> bool {
        self.fragment.is_some_and(|fragment| !fragment.is_first)
    }
}

/// `uncaptured` bytes followed `bytes` on the wire.
#[inline(always)]
pub fn parse(bytes: &[u8], uncaptured: usize) -> Result<Datagram<'_>, Skip> {
    // Segmentation offload and jumbograms leave the length field at zero.
    let wire_length = bytes.len().saturating_add(uncaptured).min(LONGEST_DATAGRAM);
    match u8_at(bytes, 0)? >> 4 {
        4 => ipv4(bytes, wire_length),
        6 => ipv6(bytes, wire_length),
        _ => Err(Skip::MalformedHeader),
    }
}

#[inline(always)]
fn ipv4(bytes: &[u8], wire_length: usize) -> Result<Datagram<'_>, Skip> {
    let header = Ipv4HeaderSlice::from_slice(bytes).map_err(|error| match error {
        err::ipv4::HeaderSliceError::Len(_) => Skip::CutShort,
        err::ipv4::HeaderSliceError::Content(_) => Skip::MalformedHeader,
    })?;
    let length = match header.total_len() {
        0 => wire_length,
        stated => stated.into(),
    };
    let header_length = header.slice().len();
    let payload_length = length.checked_sub(header_length).ok_or(Skip::MalformedHeader)?;
    let proto = header.protocol().0;
    Ok(Datagram {
        addresses: [header.source(), header.destination()]
            .map(|octets| [0, u32::from_be_bytes(octets).into()]),
        is_ipv6: false,
        proto,
        length,
        payload: up_to(after(bytes, header_length)?, payload_length),
        payload_length,
        fragment: header.is_fragmenting_payload().then(|| Fragment {
            id: u32::from(proto) << 16 | u32::from(header.identification()),
            is_first: header.fragments_offset().value() == 0,
        }),
    })
}

#[inline(always)]
fn ipv6(bytes: &[u8], wire_length: usize) -> Result<Datagram<'_>, Skip> {
    const HOP_BY_HOP: u8 = 0;
    let header = Ipv6HeaderSlice::from_slice(bytes).map_err(|_| Skip::CutShort)?;
    let mut proto = header.next_header().0;
    let mut at = header.slice().len();
    let length = match header.payload_length() {
        0 if matches!(proto, HOP_BY_HOP | TCP | UDP) => wire_length,
        stated => at + usize::from(stated),
    };

    let mut fragment = None::<Fragment>;
    while fragment.is_none_or(|fragment| fragment.is_first) {
        let extension_length = match proto {
            // With routing, and destination options.
            HOP_BY_HOP | 43 | 60 => (usize::from(u8_at(bytes, at + 1)?) + 1) * 8,
            // Authentication.
            51 => (usize::from(u8_at(bytes, at + 1)?) + 2) * 4,
            44 => {
                let (offset_and_more, id) = (u16_at(bytes, at + 2)? & !6, u32_at(bytes, at + 4)?);
                fragment = (offset_and_more != 0)
                    .then_some(Fragment { id, is_first: offset_and_more == 1 });
                8
            }
            _ => break,
        };
        proto = u8_at(bytes, at)?;
        at += extension_length;
    }

    let payload_length = length.checked_sub(at).ok_or(Skip::MalformedHeader)?;
    let half = |at| array(bytes, at).map(u64::from_be_bytes);
    Ok(Datagram {
        addresses: [[half(8)?, half(16)?], [half(24)?, half(32)?]],
        is_ipv6: true,
        proto,
        length,
        payload: up_to(after(bytes, at)?, payload_length),
        payload_length,
        fragment,
    })
}
