//! The fields that records are made from, by their numbers in IANA's IPFIX registry.

/// The enterprise number of RFC 5103, under which each element describes the way back.
const REVERSE: u32 = 29305;
/// The enterprise number of CERT, whose YAF has its own elements for TCP flags.
const CERT: u32 = 6871;
const CISCO: u32 = 9;

/// The rank of the counters of a connection's initiator and responder.
pub const BY_ROLE: u8 = 1;

/// Elements that say the same thing share a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    SrcIpv4,
    DstIpv4,
    SrcIpv6,
    DstIpv6,
    Proto,
    SrcPort,
    DstPort,
    UdpSrcPort,
    UdpDstPort,
    TcpSrcPort,
    TcpDstPort,
    IcmpTypeAndCode,
    IcmpType,
    IcmpCode,
    Icmpv6TypeAndCode,
    Icmpv6Type,
    Icmpv6Code,

    Packets,
    Bytes,
    /// Counted on the way out of the exporter, or else on the way back to the source.
    OutPackets,
    OutBytes,
    ReversePackets,
    ReverseBytes,
    TcpFlags,
    FirstTcpFlags,
    ReverseTcpFlags,
    ReverseFirstTcpFlags,

    Start,
    End,
    EventTime,
    Duration,
    StartUptime,
    EndUptime,
    BootTime,

    SamplerId,
    SelectorId,
    Interface,
    TemplateId,
    SamplingInterval,
    SamplerInterval,
    PacketInterval,
    PacketSpace,
    TimeInterval,
    TimeSpace,
    SampleSize,
    Population,
    Probability,

    FrameLength,
    FrameSection,
    IpSection,
}

impl Field {
    pub const COUNT: usize = Self::IpSection as usize + 1;
}

/// How a time is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Seconds,
    Milliseconds,
    Microseconds,
    NtpMicroseconds,
    NtpNanoseconds,
    MicrosecondsBeforeExport,
}

/// What an element is to us.
#[derive(Clone, Copy, Debug)]
pub struct Meaning {
    pub field: Field,
    /// Of a template's elements for one field, the first of the lowest rank is used.
    pub rank: u8,
    pub unit: Unit,
}

impl Meaning {
    pub fn of_element(enterprise: u32, id: u16) -> Option<Self> {
        let (field, rank) = match (enterprise, id) {
            (0, _) => return Self::of_time(id).or_else(|| iana(id).or(cisco(id)).map(Self::new)),
            (REVERSE, _) => match iana(id)? {
                (Field::Packets, rank) => (Field::ReversePackets, rank),
                (Field::Bytes, rank) => (Field::ReverseBytes, rank),
                (Field::TcpFlags, rank) => (Field::ReverseTcpFlags, rank),
                _ => return None,
            },
            // NetFlow v9 has the same numbers, with the enterprise bit left in.
            (CISCO, _) => cisco(id | 0x8000)?,
            (CERT, 14) => (Field::FirstTcpFlags, 0),
            (CERT, 15) => (Field::TcpFlags, 1),
            (CERT, 0x400e) => (Field::ReverseFirstTcpFlags, 0),
            (CERT, 0x400f) => (Field::ReverseTcpFlags, 1),
            _ => return None,
        };
        Some(Self::new((field, rank)))
    }

    /// NetFlow v9 numbers the scopes of options apart from other fields.
    pub fn of_v9_scope(id: u16) -> Option<Self> {
        match id {
            2 => Some(Self::new((Field::Interface, 0))),
            5 => Some(Self::new((Field::TemplateId, 0))),
            _ => None,
        }
    }

    fn new((field, rank): (Field, u8)) -> Self {
        Self { field, rank, unit: Unit::default() }
    }

    /// The finer the unit, the better the rank.
    fn of_time(id: u16) -> Option<Self> {
        let (field, rank, unit) = match id {
            156 => (Field::Start, 0, Unit::NtpNanoseconds),
            154 => (Field::Start, 1, Unit::NtpMicroseconds),
            152 => (Field::Start, 2, Unit::Milliseconds),
            158 => (Field::Start, 3, Unit::MicrosecondsBeforeExport),
            150 => (Field::Start, 4, Unit::Seconds),
            157 => (Field::End, 0, Unit::NtpNanoseconds),
            155 => (Field::End, 1, Unit::NtpMicroseconds),
            153 => (Field::End, 2, Unit::Milliseconds),
            159 => (Field::End, 3, Unit::MicrosecondsBeforeExport),
            151 => (Field::End, 4, Unit::Seconds),
            325 => (Field::EventTime, 0, Unit::NtpNanoseconds),
            324 => (Field::EventTime, 1, Unit::NtpMicroseconds),
            323 => (Field::EventTime, 2, Unit::Milliseconds),
            322 => (Field::EventTime, 3, Unit::Seconds),
            162 => (Field::Duration, 0, Unit::Microseconds),
            161 => (Field::Duration, 1, Unit::Milliseconds),
            160 => (Field::BootTime, 0, Unit::Milliseconds),
            _ => return None,
        };
        Some(Self { field, rank, unit })
    }
}

fn iana(id: u16) -> Option<(Field, u8)> {
    use Field::*;
    Some(match id {
        8 => (SrcIpv4, 0),
        12 => (DstIpv4, 0),
        27 => (SrcIpv6, 0),
        28 => (DstIpv6, 0),
        4 => (Proto, 0),
        7 => (SrcPort, 0),
        11 => (DstPort, 0),
        180 => (UdpSrcPort, 0),
        181 => (UdpDstPort, 0),
        182 => (TcpSrcPort, 0),
        183 => (TcpDstPort, 0),
        32 => (IcmpTypeAndCode, 0),
        176 => (IcmpType, 0),
        177 => (IcmpCode, 0),
        139 => (Icmpv6TypeAndCode, 0),
        178 => (Icmpv6Type, 0),
        179 => (Icmpv6Code, 0),
        6 => (TcpFlags, 0),

        // Deltas, a firewall's initiator and responder, totals, and at last whole frames.
        2 => (Packets, 0),
        298 => (Packets, BY_ROLE),
        86 => (Packets, 2),
        172 => (Packets, 3),
        430 => (Packets, 4),
        431 => (Packets, 5),
        1 => (Bytes, 0),
        231 => (Bytes, BY_ROLE),
        85 => (Bytes, 2),
        171 => (Bytes, 3),
        352 => (Bytes, 4),
        353 => (Bytes, 5),
        417 => (Bytes, 6),
        420 => (Bytes, 7),
        24 => (OutPackets, 0),
        23 => (OutBytes, 0),
        299 => (ReversePackets, BY_ROLE),
        232 => (ReverseBytes, BY_ROLE),

        22 => (StartUptime, 0),
        21 => (EndUptime, 0),

        48 => (SamplerId, 0),
        302 => (SelectorId, 0),
        10 => (Interface, 0),
        145 => (TemplateId, 0),
        34 => (SamplingInterval, 0),
        50 => (SamplerInterval, 0),
        305 => (PacketInterval, 0),
        306 => (PacketSpace, 0),
        307 => (TimeInterval, 0),
        308 => (TimeSpace, 0),
        309 => (SampleSize, 0),
        310 => (Population, 0),
        311 => (Probability, 0),

        312 => (FrameLength, 0),
        315 => (FrameSection, 0),
        // NetFlow v9's older number for a sampled frame.
        104 => (FrameSection, 1),
        313 => (IpSection, 0),
        _ => return None,
    })
}

/// Cisco's application visibility names a connection's client and server, not its source.
fn cisco(id: u16) -> Option<(Field, u8)> {
    let field = match id {
        45004 => Field::SrcIpv4,
        45005 => Field::DstIpv4,
        45006 => Field::SrcIpv6,
        45007 => Field::DstIpv6,
        45008 => Field::SrcPort,
        45009 => Field::DstPort,
        _ => return None,
    };
    Some((field, 1))
}
