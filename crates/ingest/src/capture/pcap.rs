//! The records of a pcap file.

use flowsift_flow::{Frame, LinkType, Nanos, SECOND};
use pcap_parser::{
    PcapHeader, parse_pcap_frame, parse_pcap_frame_be, parse_pcap_frame_modified, parse_pcap_header,
};

use super::{LONGEST_RECORD, Record};

/// Writers sometimes exceed the snap length that they state, but not libpcap's own limit.
const LIBPCAP_SNAP_LENGTH: u32 = 262_144;

pub fn is_pcap(head: &[u8]) -> bool {
    head.len() >= 4 && !matches!(parse_pcap_header(head), Err(error) if !error.is_incomplete())
}

#[derive(Default)]
pub struct Pcap {
    header: Option<PcapHeader>,
}

impl Pcap {
    pub fn link_type(&self) -> Option<LinkType> {
        self.header.as_ref().map(link_type)
    }

    #[inline(always)]
    pub fn record<'a>(&mut self, bytes: &'a [u8]) -> Record<'a> {
        let Some(header) = &self.header else { return self.file_header(bytes) };
        let Some(&[.., a, b, c, d]) = bytes.first_chunk::<12>() else { return Record::Incomplete };
        let (captured, parsed) = if header.is_bigendian() {
            (u32::from_be_bytes([a, b, c, d]), parse_pcap_frame_be(bytes))
        } else if header.is_modified_format() {
            (u32::from_le_bytes([a, b, c, d]), parse_pcap_frame_modified(bytes))
        } else {
            (u32::from_le_bytes([a, b, c, d]), parse_pcap_frame(bytes))
        };
        // Files joined by `cat` repeat the header, which reads as a packet of no bytes.
        if captured == 0 && is_pcap(bytes) {
            return self.file_header(bytes);
        }
        if captured > header.snaplen.clamp(LIBPCAP_SNAP_LENGTH, LONGEST_RECORD as u32) {
            return Record::Damaged("a packet's length is impossible");
        }
        let Ok((rest, packet)) = parsed else { return Record::Incomplete };
        let fraction =
            Nanos::from(packet.ts_usec) * if header.is_nanosecond_precision() { 1 } else { 1000 };
        let frame = Frame {
            time: Nanos::from(packet.ts_sec) * SECOND + fraction,
            link: link_type(header),
            bytes: packet.data,
            wire_length: packet.origlen,
        };
        Record::Packet { frame, length: bytes.len() - rest.len() }
    }

    #[cold]
    fn file_header<'a>(&mut self, bytes: &'a [u8]) -> Record<'a> {
        let Ok((_, header)) = parse_pcap_header(bytes) else { return Record::Incomplete };
        Record::Other { length: self.header.insert(header).size() }
    }
}

/// The field's upper bits describe the frame check sequence.
fn link_type(header: &PcapHeader) -> LinkType {
    LinkType(header.network.0 as u16)
}
