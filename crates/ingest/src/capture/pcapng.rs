//! The blocks of a pcapng file.
//!
//! Read here rather than by `pcap_parser`, which allocates for each packet's options and
//! refuses binary time resolutions.

use flowsift_flow::{Frame, LinkType, Nanos, SECOND};

use super::{LONGEST_RECORD, Record};

const SECTION: u32 = 0x0A0D_0D0A;
const INTERFACE: u32 = 1;
const OBSOLETE_PACKET: u32 = 2;
const SIMPLE_PACKET: u32 = 3;
const ENHANCED_PACKET: u32 = 6;
const BYTE_ORDER_MAGIC: u32 = 0x1A2B_3C4D;
const MOST_INTERFACES: usize = 65_536;

pub fn is_pcapng(head: &[u8]) -> bool {
    head.starts_with(&SECTION.to_be_bytes())
}

struct Interface {
    link: LinkType,
    snap_length: u32,
    ticks_per_second: u64,
    /// Where a tick is a whole number of nanoseconds, which spares each packet a division.
    nanos_per_tick: Option<u64>,
    offset_seconds: i64,
    is_used: bool,
}

impl Interface {
    fn time(&self, ticks: u64) -> Nanos {
        let nanos = match self.nanos_per_tick {
            Some(nanos_per_tick) => i128::from(ticks) * i128::from(nanos_per_tick),
            None => i128::from(ticks) * i128::from(SECOND) / i128::from(self.ticks_per_second),
        };
        (nanos + i128::from(self.offset_seconds) * i128::from(SECOND)).clamp(0, Nanos::MAX.into())
            as Nanos
    }
}

#[derive(Default)]
pub struct Pcapng {
    is_big_endian: bool,
    interfaces: Vec<Interface>,
    latest_time: Nanos,
    latest_was_untimed: bool,
    pub untimed_packets: u64,
}

impl Pcapng {
    pub fn used_link_types(&self) -> Vec<LinkType> {
        let used = self.interfaces.iter().filter(|interface| interface.is_used);
        let numbers: std::collections::BTreeSet<u16> =
            used.map(|interface| interface.link.0).collect();
        numbers.into_iter().map(LinkType).collect()
    }

    /// The packet last returned was taken; until then it may be returned again.
    pub fn count_packet(&mut self) {
        self.untimed_packets += u64::from(self.latest_was_untimed);
    }

    #[inline(always)]
    pub fn record<'a>(&mut self, bytes: &'a [u8]) -> Record<'a> {
        let (Some(kind), Some(first_word)) = (self.u32_at(bytes, 0), self.u32_at(bytes, 8)) else {
            return Record::Incomplete;
        };
        if kind == SECTION {
            if first_word == BYTE_ORDER_MAGIC.swap_bytes() {
                self.is_big_endian = !self.is_big_endian;
            } else if first_word != BYTE_ORDER_MAGIC {
                return Record::Damaged("a section has no byte order mark");
            }
            self.interfaces.clear();
        }
        let length = self.u32_at(bytes, 4).unwrap_or(0) as usize;
        if !(12..=LONGEST_RECORD).contains(&length) {
            return Record::Damaged("a block's length is impossible");
        }
        match self.u32_at(bytes, length - 4) {
            None => return Record::Incomplete,
            Some(repeated) if repeated as usize != length => {
                return Record::Damaged("a block's two lengths differ");
            }
            Some(_) => {}
        }

        let body = &bytes[8..length - 4];
        let frame = match kind {
            ENHANCED_PACKET => self.timed_packet(first_word as usize, body),
            OBSOLETE_PACKET => {
                self.u16_at(body, 0).and_then(|interface| self.timed_packet(interface.into(), body))
            }
            SIMPLE_PACKET => self.simple_packet(body),
            INTERFACE if self.interfaces.len() == MOST_INTERFACES => {
                return Record::Damaged("a section has more than 65,536 interfaces");
            }
            INTERFACE => {
                let Some(interface) = self.interface(body) else {
                    return Record::Damaged("an interface's description is invalid");
                };
                self.interfaces.push(interface);
                return Record::Other { length };
            }
            _ => return Record::Other { length },
        };
        frame.map_or(Record::Damaged("a packet does not fit its block or interface"), |frame| {
            Record::Packet { frame, length }
        })
    }

    #[inline(always)]
    fn timed_packet<'a>(&mut self, interface: usize, body: &'a [u8]) -> Option<Frame<'a>> {
        let ticks = u64::from(self.u32_at(body, 4)?) << 32 | u64::from(self.u32_at(body, 8)?);
        let (captured, wire_length) = (self.u32_at(body, 12)?, self.u32_at(body, 16)?);
        let interface = self.interfaces.get_mut(interface)?;
        interface.is_used = true;
        (self.latest_time, self.latest_was_untimed) = (interface.time(ticks), false);
        let bytes = body.get(20..)?.get(..captured as usize)?;
        Some(Frame { time: self.latest_time, link: interface.link, bytes, wire_length })
    }

    fn simple_packet<'a>(&mut self, body: &'a [u8]) -> Option<Frame<'a>> {
        let wire_length = self.u32_at(body, 0)?;
        let interface = self.interfaces.first_mut()?;
        (interface.is_used, self.latest_was_untimed) = (true, true);
        let captured = (wire_length.min(interface.snap_length) as usize).min(body.len() - 4);
        Some(Frame {
            time: self.latest_time,
            link: interface.link,
            bytes: &body[4..][..captured],
            wire_length,
        })
    }

    #[cold]
    fn interface(&self, body: &[u8]) -> Option<Interface> {
        const TIME_RESOLUTION: u16 = 9;
        const TIME_OFFSET: u16 = 14;
        let (mut ticks_per_second, mut offset_seconds) = (1_000_000, 0);
        let mut at = 8;
        while let (Some(code @ 1..), Some(length)) =
            (self.u16_at(body, at), self.u16_at(body, at + 2))
        {
            match code {
                TIME_RESOLUTION => {
                    let resolution = *body.get(at + 4)?;
                    let base: u64 = if resolution & 0x80 == 0 { 10 } else { 2 };
                    ticks_per_second = base.checked_pow((resolution & 0x7F).into())?;
                }
                TIME_OFFSET => {
                    offset_seconds = i64::from_le_bytes(self.little_endian(body, at + 4)?)
                }
                _ => {}
            }
            at += 4 + usize::from(length).next_multiple_of(4);
        }
        let second = SECOND.unsigned_abs();
        Some(Interface {
            link: LinkType(self.u16_at(body, 0)?),
            snap_length: Some(self.u32_at(body, 4)?).filter(|&limit| limit > 0).unwrap_or(u32::MAX),
            ticks_per_second,
            nanos_per_tick: second
                .is_multiple_of(ticks_per_second)
                .then(|| second / ticks_per_second),
            offset_seconds,
            is_used: false,
        })
    }

    #[inline(always)]
    fn little_endian<const N: usize>(&self, bytes: &[u8], at: usize) -> Option<[u8; N]> {
        let mut field = *bytes.get(at..)?.first_chunk::<N>()?;
        if self.is_big_endian {
            field.reverse();
        }
        Some(field)
    }

    fn u16_at(&self, bytes: &[u8], at: usize) -> Option<u16> {
        self.little_endian(bytes, at).map(u16::from_le_bytes)
    }

    #[inline(always)]
    fn u32_at(&self, bytes: &[u8], at: usize) -> Option<u32> {
        self.little_endian(bytes, at).map(u32::from_le_bytes)
    }
}
