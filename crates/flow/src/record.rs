//! The flow record.

use std::net::IpAddr;
use std::num::NonZeroU64;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::protocol::icmp_exchange;
use crate::{CommunityId, EarlyPacket, Nanos, State, Statistics};

/// A two-way conversation. `src` is the client and `dst` the server. What its source cannot
/// supply is missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    /// [`Source::timing`] says whether the times are known.
    pub start: Nanos,
    pub end: Nanos,
    pub src_ip: IpAddr,
    pub dst_ip: IpAddr,
    /// `None` for protocols without ports, and for fragments whose first part never came.
    pub ports: Option<Ports>,
    pub proto: Option<u8>,
    /// Client to server.
    pub outbound: Volume,
    /// Server to client.
    pub inbound: Volume,
    pub state: Option<State>,
    /// Whether the client's SYN is among this record's packets.
    pub saw_syn: Option<bool>,
    /// Whether the conversation began in an earlier record, which a timeout ended.
    pub continued: Option<bool>,
    /// From the TLS hello, or else from the DNS answer that led the client here.
    pub server_name: Option<Arc<str>>,
    pub dns: Option<DnsQueries>,
    /// Present where the flow was metered from packets.
    pub statistics: Option<Box<Statistics>>,
    /// Where a table lists the first packets that carried data. Their IP sizes are estimates.
    pub data_packets: Option<Box<[EarlyPacket]>>,
    pub source: Source,
}

impl Flow {
    /// A flow of which only the addresses and times are known.
    pub fn between(src_ip: IpAddr, dst_ip: IpAddr, start: Nanos, end: Nanos) -> Self {
        Self {
            start,
            end,
            src_ip,
            dst_ip,
            ports: None,
            proto: None,
            outbound: Volume::default(),
            inbound: Volume::default(),
            state: None,
            saw_syn: None,
            continued: None,
            server_name: None,
            dns: None,
            statistics: None,
            data_packets: None,
            source: Source::default(),
        }
    }

    /// Its statistics, if they were taken from all its packets.
    #[inline]
    pub fn whole_statistics(&self) -> Option<&Statistics> {
        self.statistics.as_deref().filter(|statistics| !statistics.is_partial)
    }

    /// Its end, if its source tells the time.
    pub fn timed_end(&self) -> Option<Nanos> {
        self.source.timing.has_start().then_some(self.end)
    }

    /// `None` where the protocol is unknown, or has ports and they were not seen.
    pub fn community_id(&self) -> Option<CommunityId> {
        let ports = self.ports.filter(|_| !self.source.lacks_client_port);
        CommunityId::new(self.src_ip, self.dst_ip, self.proto?, ports)
    }
}

/// Where a flow came from, and how well that source sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// In a log or table: the line or row that the flow begins on.
    pub row: Option<NonZeroU64>,
    pub timing: Timing,
    /// The seconds that times are rounded to, where that is coarse enough to make a rhythm.
    pub clock_step: u8,
    /// If not, a flow without a server name may well have had one.
    pub shows_names: bool,
    /// The counts were scaled up from a sample of the packets.
    pub is_sampled: bool,
    /// Only the server's port is known, and the other is 0.
    pub lacks_client_port: bool,
}

/// Which of a flow's times are known. An unknown end equals the start, and an unknown start is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Timing {
    #[default]
    StartAndEnd,
    Start,
    Duration,
    Nothing,
}

impl Timing {
    pub fn has_start(self) -> bool {
        matches!(self, Self::StartAndEnd | Self::Start)
    }

    pub fn has_duration(self) -> bool {
        matches!(self, Self::StartAndEnd | Self::Duration)
    }
}

/// For ICMP these are the request and reply types, or the type and code of a lone message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ports {
    pub src: u16,
    pub dst: u16,
}

impl Ports {
    /// For a flow whose client sent an ICMP message of this type.
    pub fn of_icmp(proto: u8, icmp_type: u16, code: u16) -> Self {
        let exchange = icmp_exchange(proto, icmp_type);
        Self { src: icmp_type, dst: exchange.map_or(code, |[one, other]| one + other - icmp_type) }
    }
}

/// What travelled in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Volume {
    pub packets: Count,
    /// IP bytes, headers included.
    pub bytes: Count,
    /// Bytes after the transport header.
    pub payload_bytes: Count,
}

impl Volume {
    /// Its IP bytes, or else its payload bytes.
    #[inline]
    pub fn any_bytes(&self) -> Option<u64> {
        self.bytes.get().or(self.payload_bytes.get())
    }
}

/// An `Option<u64>` in half the space; missing by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    plus_one: u64,
}

impl Count {
    #[inline]
    pub fn get(self) -> Option<u64> {
        self.plus_one.checked_sub(1)
    }
}

impl From<u64> for Count {
    #[inline]
    fn from(count: u64) -> Self {
        Self { plus_one: count.saturating_add(1) }
    }
}

impl From<Option<u64>> for Count {
    #[inline]
    fn from(count: Option<u64>) -> Self {
        count.map(Self::from).unwrap_or_default()
    }
}

/// What the client of a DNS flow asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DnsQueries {
    pub longest: Arc<str>,
    /// Queries whose name is long enough to be carrying data.
    pub long_count: u32,
}

impl DnsQueries {
    pub fn add(queries: &mut Option<Self>, name: &str) {
        let queries = queries.get_or_insert_with(|| Self { longest: name.into(), long_count: 0 });
        if name.len() > queries.longest.len() {
            queries.longest = name.into();
        }
        queries.long_count = queries.long_count.saturating_add(could_carry_data(name).into());
    }
}

/// Names that people choose are short. Reverse lookups for IPv6 are long, but say nothing.
fn could_carry_data(name: &str) -> bool {
    name.len() >= 52 && !name.ends_with(".arpa")
        || name.len() > 30
            && name.as_bytes().split(|&byte| byte == b'.').any(|label| label.len() >= 30)
}
