//! From the start of a frame down to its IP header.

use super::Skip;
use super::bytes::{after, array, u8_at, u16_at, u32_at};

/// A number from the tcpdump registry of link-layer header types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkType(pub u16);

impl LinkType {
    pub const ETHERNET: Self = Self(1);
    pub const RAW: Self = Self(101);

    pub fn is_supported(self) -> bool {
        find_ip(self, &[]) != Err(Skip::UnknownLinkType)
    }
}

/// What the bytes in hand begin with.
#[derive(Clone, Copy)]
pub enum Layer {
    Ethernet,
    /// The payload of this EtherType.
    Typed(u16),
    Llc,
    Ppp,
    Mpls,
    Ip,
}

#[inline]
pub fn find_ip(link: LinkType, frame: &[u8]) -> Result<&[u8], Skip> {
    let (layer, bytes) = match link {
        LinkType::ETHERNET => (Layer::Ethernet, frame),
        other => other_link(other, frame)?,
    };
    descend(layer, bytes)
}

fn other_link(mut link: LinkType, mut frame: &[u8]) -> Result<(Layer, &[u8]), Skip> {
    let little_u16 = |frame, at| array(frame, at).map(u16::from_le_bytes);
    // Apple's PKTAP and CACE's PPI wrap a frame of another link type.
    let wrapped = match link.0 {
        149 | 258 => Some((little_u16(frame, 0)?, little_u16(frame, 8)?)),
        192 => Some((little_u16(frame, 2)?, little_u16(frame, 4)?)),
        _ => None,
    };
    if let Some((header_length, inner)) = wrapped {
        (link, frame) = (LinkType(inner), after(frame, header_length.into())?);
    }
    Ok(match link.0 {
        1 => (Layer::Ethernet, frame),
        // BSD loopback: an address family, whose values and byte order vary by system.
        0 | 108 => (Layer::Ip, after(frame, 4)?),
        12 | 14 | 101 | 228 | 229 => (Layer::Ip, frame),
        9 | 50 => (Layer::Ppp, frame),
        // Cisco HDLC, then Linux's SLL and SLL2.
        104 => (Layer::Typed(u16_at(frame, 2)?), after(frame, 4)?),
        113 => (Layer::Typed(u16_at(frame, 14)?), after(frame, 16)?),
        276 => (Layer::Typed(u16_at(frame, 0)?), after(frame, 20)?),
        105 => (Layer::Llc, wifi_payload(frame)?),
        127 => (Layer::Llc, wifi_payload(after(frame, little_u16(frame, 2)?.into())?)?),
        239 => (Layer::Ip, nflog_payload(frame)?),
        _ => return Err(Skip::UnknownLinkType),
    })
}

/// Every round consumes bytes or moves on to a later layer, so the loop ends.
#[inline]
pub fn descend(mut layer: Layer, mut bytes: &[u8]) -> Result<&[u8], Skip> {
    // Most frames are plain IP on Ethernet.
    if matches!(layer, Layer::Ethernet) && matches!(u16_at(bytes, 12)?, 0x0800 | 0x86DD) {
        return after(bytes, 14);
    }
    loop {
        let (next, header_length) = match layer {
            Layer::Ip => return Ok(bytes),
            Layer::Ethernet => (Layer::Typed(u16_at(bytes, 12)?), 14),
            Layer::Typed(ether_type) => typed(ether_type, bytes)?,
            Layer::Llc => match array(bytes, 0)? {
                [0xAA, 0xAA, 3, 0, 0, 0 | 0xF8] => (Layer::Typed(u16_at(bytes, 6)?), 8),
                _ => return Err(Skip::NotIp),
            },
            Layer::Ppp => ppp(bytes)?,
            Layer::Mpls if u32_at(bytes, 0)? & 0x100 == 0 => (Layer::Mpls, 4),
            // MPLS does not name its payload; like routers, go by the first four bits.
            Layer::Mpls => match u8_at(bytes, 4)? >> 4 {
                4 | 6 => (Layer::Ip, 4),
                0 if u16_at(bytes, 4)? == 0 => (Layer::Ethernet, 8),
                _ => (Layer::Ethernet, 4),
            },
        };
        (layer, bytes) = (next, after(bytes, header_length)?);
    }
}

fn typed(ether_type: u16, bytes: &[u8]) -> Result<(Layer, usize), Skip> {
    Ok(match ether_type {
        0x0800 | 0x86DD => (Layer::Ip, 0),
        // VLAN tags.
        0x8100 | 0x88A8 | 0x9100 | 0x9200 => (Layer::Typed(u16_at(bytes, 2)?), 4),
        0x8847 | 0x8848 => (Layer::Mpls, 0),
        // A PPPoE session, and PPP in GRE.
        0x8864 => (Layer::Ppp, 6),
        0x880B => (Layer::Ppp, 0),
        // Bridged Ethernet: plain, 802.1ah, and Cisco FabricPath.
        0x6558 => (Layer::Ethernet, 0),
        0x88E7 => (Layer::Ethernet, 4),
        0x8903 => (Layer::Ethernet, 2),
        // Cisco's VN-Tag.
        0x8926 => (Layer::Typed(u16_at(bytes, 4)?), 6),
        // An 802.3 length.
        ..=1500 => (Layer::Llc, 0),
        _ => return Err(Skip::NotIp),
    })
}

fn ppp(bytes: &[u8]) -> Result<(Layer, usize), Skip> {
    // The address and control bytes, and a protocol's leading zero, may each be left out.
    let at = if bytes.starts_with(&[0xFF, 3]) { 2 } else { 0 };
    let (protocol, end) = match u8_at(bytes, at)? {
        short if short & 1 == 1 => (short.into(), at + 1),
        _ => (u16_at(bytes, at)?, at + 2),
    };
    match protocol {
        0x21 | 0x57 => Ok((Layer::Ip, end)),
        0x281 | 0x283 => Ok((Layer::Mpls, end)),
        _ => Err(Skip::NotIp),
    }
}

/// The body of an unencrypted 802.11 data frame.
fn wifi_payload(frame: &[u8]) -> Result<&[u8], Skip> {
    let [kind, flags] = array(frame, 0)?;
    let carries_data = kind & 0x4C == 0x08;
    if !carries_data || flags & 0x40 != 0 {
        return Err(Skip::NotIp);
    }
    let fourth_address = if flags & 3 == 3 { 6 } else { 0 };
    let quality_of_service = match (kind & 0x80, flags & 0x80) {
        (0, _) => 0,
        (_, 0) => 2,
        _ => 6,
    };
    after(frame, 24 + fourth_address + quality_of_service)
}

fn nflog_payload(frame: &[u8]) -> Result<&[u8], Skip> {
    const PAYLOAD: u16 = 9;
    let mut attributes = after(frame, 4)?;
    loop {
        // Fields have the capturing host's byte order, which shows in the small type number.
        let [a, b, c, d] = array(attributes, 0)?;
        let read = if c == 0 { u16::from_be_bytes } else { u16::from_le_bytes };
        if read([c, d]) == PAYLOAD {
            return after(attributes, 4);
        }
        attributes = after(attributes, usize::from(read([a, b])).max(4).next_multiple_of(4))?;
    }
}
