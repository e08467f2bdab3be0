//! Frames in, packets out: link layers, IP, tunnels, fragments, and the names in DNS and TLS.

mod bytes;
mod dns;
mod fragments;
mod ip;
mod link;
mod tls;
mod transport;
mod tunnel;

use std::net::IpAddr;

use crate::Ports;
use crate::batch::{Answer, Batch, Packet};
use crate::clock::{Clock, Nanos, Timeline};
use crate::protocol::{DNS_PORT, TCP, UDP};
use fragments::Fragments;
pub use link::LinkType;
use tls::Hellos;

/// A packet as it was captured.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    pub time: Nanos,
    pub link: LinkType,
    pub bytes: &'a [u8],
    /// The length before any snap length cut it.
    pub wire_length: u32,
}

/// What one packet's headers say, inside any tunnels.
#[derive(Clone, Copy, Debug)]
pub struct Headers<'a> {
    pub src_ip: IpAddr,
    pub dst_ip: IpAddr,
    pub proto: u8,
    /// For ICMP, as in a flow that this packet begins.
    pub ports: Option<Ports>,
    pub ip_bytes: u32,
    pub tcp_flags: u8,
    /// What was captured of the bytes after the transport header.
    pub payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Decodes a frame on its own, such as a sample or the carrier of a flow export.
    pub fn headers(self) -> Result<Headers<'a>, Skip> {
        let mut datagram = self.datagram()?;
        while let Some(inner) = tunnel::inner(&datagram) {
            datagram = inner;
        }
        let (packet, payload) = transport::parse(&datagram, self.time, 0)?;
        let (key, sender) = (packet.key, usize::from(packet.sent_by_side_1));
        Ok(Headers {
            src_ip: key.address(sender),
            dst_ip: key.address(1 - sender),
            proto: key.proto(),
            ports: key.ports_from(sender),
            ip_bytes: packet.ip_bytes,
            tcp_flags: packet.tcp_flags,
            payload,
        })
    }

    #[inline(always)]
    fn datagram(self) -> Result<ip::Datagram<'a>, Skip> {
        let uncaptured = (self.wire_length as usize).saturating_sub(self.bytes.len());
        ip::parse(link::find_ip(self.link, self.bytes)?, uncaptured)
    }
}

/// Why a frame is in no flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    /// ARP, spanning tree and the like.
    NotIp,
    UnknownLinkType,
    CutShort,
    MalformedHeader,
    /// The packet inside was counted whole, with the first fragment.
    TunnelFragment,
}

impl Skip {
    const ALL: [Self; 5] = [
        Self::NotIp,
        Self::UnknownLinkType,
        Self::CutShort,
        Self::MalformedHeader,
        Self::TunnelFragment,
    ];

    /// Whether the frame may have held traffic that the flows now lack.
    pub fn is_loss(self) -> bool {
        !matches!(self, Self::NotIp | Self::TunnelFragment)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::NotIp => "not IP",
            Self::UnknownLinkType => "of an unsupported link type",
            Self::CutShort => "cut off inside a header",
            Self::MalformedHeader => "with a malformed header",
            Self::TunnelFragment => "later fragments of a tunnel packet",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DecodeCounts {
    pub frames: u64,
    skipped: [u64; Skip::ALL.len()],
}

impl DecodeCounts {
    /// The causes that occurred, with their counts.
    pub fn skipped(&self) -> impl Iterator<Item = (Skip, u64)> {
        Skip::ALL.into_iter().zip(self.skipped).filter(|&(_, count)| count > 0)
    }
}

/// The stage of metering that must see frames in order.
#[derive(Default)]
pub struct Decoder {
    clock: Clock,
    fragments: Fragments,
    hellos: Hellos,
    counts: DecodeCounts,
}

impl Decoder {
    #[inline]
    pub fn push(&mut self, frame: Frame<'_>, batch: &mut Batch) {
        self.counts.frames += 1;
        self.advance_to(frame.time, batch);
        if let Err(cause) = self.decode(frame, batch) {
            self.counts.skipped[cause as usize] += 1;
        }
    }

    /// Lets time pass, so that a live source's flows end when no frames come.
    #[inline]
    pub fn advance_to(&mut self, time: Nanos, batch: &mut Batch) {
        batch.clock = self.clock.advance_to(time);
        while let Some(orphan) = self.fragments.take_overdue(batch.clock) {
            self.push_late(orphan, batch);
        }
    }

    /// Gives up on the fragments that still wait for their first part.
    pub fn flush(&mut self, batch: &mut Batch) {
        while let Some(orphan) = self.fragments.take_overdue(u64::MAX) {
            self.push_late(orphan, batch);
        }
    }

    pub fn counts(&self) -> &DecodeCounts {
        &self.counts
    }

    /// That of the latest frame, unless time was let pass.
    pub fn time(&self) -> Nanos {
        self.clock.high_water
    }

    pub fn timeline(&self) -> Timeline {
        self.clock.timeline
    }

    #[inline]
    fn decode(&mut self, frame: Frame<'_>, batch: &mut Batch) -> Result<(), Skip> {
        let mut datagram = frame.datagram()?;
        while let Some(inner) = tunnel::inner(&datagram) {
            if let Some(id) = datagram.fragment_id() {
                let waiting = self.fragments.begin_tunnelled(id, batch.clock);
                self.counts.skipped[Skip::TunnelFragment as usize] += waiting as u64;
            }
            datagram = inner;
        }

        let (mut packet, payload) = transport::parse(&datagram, frame.time, batch.clock)?;
        if !payload.is_empty() {
            self.find_names(&mut packet, payload, batch);
        }
        match datagram.fragment_id() {
            None => batch.push(packet),
            Some(id) if datagram.is_later_fragment() => {
                if let Some(packet) = self.fragments.follow(id, packet)? {
                    batch.push(packet);
                }
            }
            Some(id) => {
                batch.push(packet);
                for follower in self.fragments.begin(id, &packet) {
                    self.push_late(follower, batch);
                }
            }
        }
        Ok(())
    }

    fn push_late(&mut self, packet: Packet, batch: &mut Batch) {
        batch.push(Packet { clock: batch.clock, ..packet });
        batch.clock = self.clock.next_reading();
    }

    #[inline]
    fn find_names(&mut self, packet: &mut Packet, payload: &[u8], batch: &mut Batch) {
        let sender = usize::from(packet.sent_by_side_1);
        let Some(ports) = packet.key.ports_from(sender) else { return };
        let is_dns = ports.src == DNS_PORT || ports.dst == DNS_PORT;
        let message = match packet.key.proto() {
            UDP if is_dns => dns::Message::parse(payload),
            TCP if is_dns => dns::Message::parse_framed(payload),
            TCP => {
                if let Some(name) = self.hellos.server_name(packet, payload) {
                    packet.name = batch.names.add(std::iter::once(name));
                }
                return;
            }
            _ => return,
        };
        let Some(message) = message else { return };
        let name = batch.names.add(message.question_labels());
        if message.is_response() {
            let (clock, client) = (packet.clock, packet.key.address(1 - sender));
            let answers =
                message.addresses().map(|address| Answer { clock, client, address, name });
            batch.answers.extend(answers);
        } else {
            packet.name = name;
            packet.is_dns_query = true;
        }
    }
}
