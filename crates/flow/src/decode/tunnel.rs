//! Packets inside packets.

use super::Skip;
use super::bytes::{after, u8_at, u16_at};
use super::ip::{self, Datagram};
use super::link::{Layer, descend};
use crate::protocol::UDP;

const IPV4_IN_IP: u8 = 4;
const IPV6_IN_IP: u8 = 41;
const GRE: u8 = 47;

/// Where a tunnel's contents start, and with what.
type Contents = Result<(Layer, usize), Skip>;

/// The datagram that `outer` carries. Where it carries none that can be read, the outer one is
/// metered instead, so that nothing is lost and a port used by chance does no harm.
#[inline(always)]
pub fn inner<'a>(outer: &Datagram<'a>) -> Option<Datagram<'a>> {
    let (unwrap, at): (fn(&[u8]) -> Contents, usize) = match outer.proto {
        UDP => match u16_at(outer.payload, 2).ok()? {
            4789 | 8472 => (vxlan, 8),
            6081 => (geneve, 8),
            2152 => (gtp, 8),
            6635 => (|_| Ok((Layer::Mpls, 0)), 8),
            _ => return None,
        },
        IPV4_IN_IP | IPV6_IN_IP => (|_| Ok((Layer::Ip, 0)), 0),
        GRE => (gre, 0),
        _ => return None,
    };
    if outer.is_later_fragment() {
        return None;
    }
    open(unwrap, after(outer.payload, at).ok()?, outer.payload_length - outer.payload.len()).ok()
}

#[inline(never)]
fn open(
    unwrap: fn(&[u8]) -> Contents,
    header: &[u8],
    uncaptured: usize,
) -> Result<Datagram<'_>, Skip> {
    let (layer, at) = unwrap(header)?;
    ip::parse(descend(layer, after(header, at)?)?, uncaptured)
}

fn gre(header: &[u8]) -> Contents {
    const CHECKSUM: u16 = 0x8000;
    const KEY: u16 = 0x2000;
    const SEQUENCE: u16 = 0x1000;
    const ACKNOWLEDGEMENT: u16 = 0x0080;
    let flags = u16_at(header, 0)?;
    let at = 4 + 4 * (flags & (CHECKSUM | KEY | SEQUENCE | ACKNOWLEDGEMENT)).count_ones() as usize;
    Ok(match u16_at(header, 2)? {
        // ERSPAN I has no header of its own, and differs from II by having no sequence number.
        0x88BE if flags & SEQUENCE == 0 => (Layer::Ethernet, at),
        0x88BE => (Layer::Ethernet, at + 8),
        0x22EB => {
            let has_subheader = u8_at(header, at + 11)? & 1 == 1;
            let is_ip = u8_at(header, at + 10)? >> 2 & 0x1F == 2;
            (
                if is_ip { Layer::Ip } else { Layer::Ethernet },
                at + if has_subheader { 20 } else { 12 },
            )
        }
        ether_type => (Layer::Typed(ether_type), at),
    })
}

fn vxlan(header: &[u8]) -> Contents {
    let has_network_id = u8_at(header, 0)? & 0x08 != 0;
    if has_network_id { Ok((Layer::Ethernet, 8)) } else { Err(Skip::NotIp) }
}

fn geneve(header: &[u8]) -> Contents {
    match u8_at(header, 0)? {
        option_words @ 0..64 => {
            Ok((Layer::Typed(u16_at(header, 2)?), 8 + 4 * usize::from(option_words)))
        }
        _ => Err(Skip::NotIp),
    }
}

fn gtp(header: &[u8]) -> Contents {
    let flags = u8_at(header, 0)?;
    let is_version_1_user_data = flags & 0xF0 == 0x30 && u8_at(header, 1)? == 0xFF;
    if !is_version_1_user_data {
        return Err(Skip::NotIp);
    }
    let mut at = if flags & 7 == 0 { 8 } else { 12 };
    // Each extension ends with the type of the next.
    while flags & 4 != 0 && u8_at(header, at - 1)? != 0 {
        at += 4 * usize::from(u8_at(header, at)?.max(1));
    }
    Ok((Layer::Ip, at))
}
