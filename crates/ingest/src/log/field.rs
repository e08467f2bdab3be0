//! What a column can mean.

use std::fmt;
use std::str::FromStr;

use flowsift_table::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Start,
    /// Where the start's date and time have a column each.
    TimeOfDay,
    End,
    Duration,
    DurationMs,
    DurationUs,
    DurationNs,
    SrcIp,
    SrcPort,
    DstIp,
    DstPort,
    Proto,
    PacketsOut,
    PacketsIn,
    BytesOut,
    BytesIn,
    PayloadOut,
    PayloadIn,
    State,
    FlagsOut,
    FlagsIn,
    ServerName,
    /// Of the first packets with data; negative from the server.
    PayloadSizes,
    PayloadGaps,
    // The rest occur in particular formats only.
    /// What kind of row this is, in a log that mixes several.
    Event,
    /// When a row that is no flow was logged.
    EventTime,
    ProtoNumber,
    IcmpType,
    IcmpCode,
    TotalPackets,
    TotalBytes,
    MissedBytes,
    History,
    Direction,
    Sampled,
    Action,
    Query,
    Answers,
    LongQueries,
    Continued,
}

impl Field {
    pub const COUNT: usize = Self::Continued as usize + 1;

    /// Those that users can map, by the names of the flow table's columns where it has them.
    pub(crate) const NAMED: [(Self, &str); 24] = [
        (Self::Start, "start"),
        (Self::TimeOfDay, "time_of_day"),
        (Self::End, "end"),
        (Self::Duration, "duration"),
        (Self::DurationMs, "duration_ms"),
        (Self::DurationUs, "duration_us"),
        (Self::DurationNs, "duration_ns"),
        (Self::SrcIp, "src_ip"),
        (Self::SrcPort, "src_port"),
        (Self::DstIp, "dst_ip"),
        (Self::DstPort, "dst_port"),
        (Self::Proto, "proto"),
        (Self::PacketsOut, "packets_out"),
        (Self::PacketsIn, "packets_in"),
        (Self::BytesOut, "bytes_out"),
        (Self::BytesIn, "bytes_in"),
        (Self::PayloadOut, "payload_bytes_out"),
        (Self::PayloadIn, "payload_bytes_in"),
        (Self::State, "state"),
        (Self::FlagsOut, "tcp_flags_out"),
        (Self::FlagsIn, "tcp_flags_in"),
        (Self::ServerName, "server_name"),
        (Self::PayloadSizes, "payload_sizes"),
        (Self::PayloadGaps, "payload_gaps_ms"),
    ];

    /// Each with the seconds in its unit.
    pub(crate) const DURATIONS: [(Self, f64); 4] = [
        (Self::Duration, 1.0),
        (Self::DurationMs, 1e-3),
        (Self::DurationUs, 1e-6),
        (Self::DurationNs, 1e-9),
    ];

    pub fn name(self) -> Option<&'static str> {
        Self::NAMED.iter().find(|(field, _)| *field == self).map(|(_, name)| *name)
    }

    /// Fields that say the same thing in different units.
    pub(crate) fn is_rival_of(self, other: Self) -> bool {
        let is_duration = |field| Self::DURATIONS.iter().any(|(known, _)| *known == field);
        self == other || is_duration(self) && is_duration(other)
    }

    pub(crate) fn kind(self) -> Kind {
        use Field::*;
        match self {
            Start | End | EventTime => Kind::Time,
            Duration | DurationMs | DurationUs | DurationNs | SrcPort | DstPort | PacketsOut
            | PacketsIn | BytesOut | BytesIn | PayloadOut | PayloadIn | TotalPackets
            | TotalBytes | MissedBytes => Kind::Number,
            _ => Kind::Category,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub struct UnknownField(String);

impl fmt::Display for UnknownField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Field::NAMED.map(|(_, name)| name).join(", ");
        write!(f, "'{}' is no field of a flow; they are {names}", self.0)
    }
}

impl FromStr for Field {
    type Err = UnknownField;

    fn from_str(text: &str) -> Result<Self, UnknownField> {
        let known = Self::NAMED.iter().find(|(_, name)| super::is_same_name(name, text));
        known.map(|(field, _)| *field).ok_or_else(|| UnknownField(text.into()))
    }
}
