//! Encodes single Ethernet frames.

use std::net::{IpAddr, SocketAddr};

use etherparse::{IpHeaders, PacketBuilder, PacketBuilderStep, TcpHeader};

pub const FIN: u8 = 0x01;
pub const SYN: u8 = 0x02;
pub const RST: u8 = 0x04;
pub const PSH: u8 = 0x08;
pub const ACK: u8 = 0x10;
pub const URG: u8 = 0x20;

const ETHERNET_LEN: usize = 14;
const TTL: u8 = 64;
static ZEROS: [u8; 65_535] = [0; 65_535];

#[derive(Clone, Copy)]
pub enum Payload<'a> {
    /// Stored in full.
    Whole(&'a [u8]),
    /// Counted in the length fields, but cut from the stored frame.
    Filler(u32),
}

impl<'a> Payload<'a> {
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Whole(bytes) => bytes,
            Self::Filler(len) => &ZEROS[..len as usize],
        }
    }
}

pub struct Frame {
    pub stored: Vec<u8>,
    pub wire_len: u32,
}

/// The fields of a TCP header that vary.
#[derive(Default)]
pub struct Segment {
    pub flags: u8,
    pub seq: u32,
    pub ack: u32,
    pub options: &'static [u8],
}

impl Frame {
    pub fn tcp(src: SocketAddr, dst: SocketAddr, segment: Segment, payload: Payload) -> Self {
        let has = |flag| segment.flags & flag != 0;
        let mut header = TcpHeader::new(src.port(), dst.port(), segment.seq, 64_240);
        (header.fin, header.syn, header.rst) = (has(FIN), has(SYN), has(RST));
        (header.psh, header.ack, header.urg) = (has(PSH), has(ACK), has(URG));
        header.acknowledgment_number = if header.ack { segment.ack } else { 0 };
        header.set_options_raw(segment.options).expect("options fit");
        let builder = ip(src.ip(), dst.ip()).tcp_header(header);
        Self::cut(payload, |out, bytes| builder.write_to_vec(out, bytes))
    }

    pub fn udp(src: SocketAddr, dst: SocketAddr, payload: Payload) -> Self {
        let builder = ip(src.ip(), dst.ip()).udp(src.port(), dst.port());
        Self::cut(payload, |out, bytes| builder.write_to_vec(out, bytes))
    }

    /// ICMP for IPv4; `rest` is the second word of the header.
    pub fn icmp(src: IpAddr, dst: IpAddr, kind: (u8, u8), rest: u32, payload: Payload) -> Self {
        let builder = ip(src, dst).icmpv4_raw(kind.0, kind.1, rest.to_be_bytes());
        Self::cut(payload, |out, bytes| builder.write_to_vec(out, bytes))
    }

    /// What an ICMP error quotes of this IPv4 frame: the IP header and eight bytes more.
    pub fn quote(&self) -> &[u8] {
        &self.stored[ETHERNET_LEN..ETHERNET_LEN + 28]
    }

    /// Changes the time to live of an IPv4 frame.
    pub fn with_ttl(mut self, ttl: u8) -> Self {
        let bytes = &mut self.stored[ETHERNET_LEN..ETHERNET_LEN + 20];
        let (mut header, _) = etherparse::Ipv4Header::from_slice(bytes).expect("an IPv4 frame");
        header.time_to_live = ttl;
        header.header_checksum = header.calc_header_checksum();
        bytes.copy_from_slice(&header.to_bytes());
        self
    }

    fn cut<E: std::fmt::Debug>(
        payload: Payload,
        write: impl FnOnce(&mut Vec<u8>, &[u8]) -> Result<(), E>,
    ) -> Self {
        let mut whole = Vec::with_capacity(96 + payload.bytes().len());
        write(&mut whole, payload.bytes()).expect("the payload fits in an IP packet");
        let stored_len = match payload {
            Payload::Whole(_) => whole.len(),
            Payload::Filler(len) => whole.len() - len as usize,
        };
        Self { stored: whole[..stored_len].to_vec(), wire_len: whole.len() as u32 }
    }
}

fn ip(src: IpAddr, dst: IpAddr) -> PacketBuilderStep<IpHeaders> {
    let link = PacketBuilder::ethernet2(mac(src), mac(dst));
    match (src, dst) {
        (IpAddr::V4(src), IpAddr::V4(dst)) => link.ipv4(src.octets(), dst.octets(), TTL),
        (IpAddr::V6(src), IpAddr::V6(dst)) => link.ipv6(src.octets(), dst.octets(), TTL),
        _ => panic!("{src} and {dst} are of different families"),
    }
}

/// Outside hosts all appear with the router's address.
fn mac(ip: IpAddr) -> [u8; 6] {
    match ip {
        IpAddr::V4(ip) if ip.is_multicast() => [1, 0, 0x5e, 0, 0, ip.octets()[3]],
        IpAddr::V4(ip) if ip.is_private() => [2, 0, 0, 0, 0, ip.octets()[3]],
        IpAddr::V6(ip) if ip.is_unique_local() => [2, 0, 0, 0, 0, ip.octets()[15]],
        _ => [2, 0, 0, 0, 0, 1],
    }
}
