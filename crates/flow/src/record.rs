//! The flow record.

use std::net::IpAddr;
use std::sync::Arc;

use crate::{CommunityId, Nanos, Statistics};

/// A two-way conversation. `src` is the client and `dst` the server.
#[derive(Clone, Debug, PartialEq)]
pub struct Flow {
    pub start: Nanos,
    pub end: Nanos,
    pub src_ip: IpAddr,
    pub dst_ip: IpAddr,
    /// `None` for protocols without ports, and for fragments whose first part never came.
    pub ports: Option<Ports>,
    pub proto: u8,
    /// Client to server.
    pub outbound: Volume,
    /// Server to client.
    pub inbound: Volume,
    pub state: State,
    /// The conversation began in an earlier record, which a timeout ended.
    pub continued: bool,
    /// From the TLS hello, or else from the DNS answer that led the client here.
    pub server_name: Option<Arc<str>>,
    pub dns: Option<DnsQueries>,
    /// Present where the flow was metered from packets.
    pub statistics: Option<Box<Statistics>>,
}

impl Flow {
    /// `None` where the protocol has ports and they were not seen.
    pub fn community_id(&self) -> Option<CommunityId> {
        CommunityId::new(self.src_ip, self.dst_ip, self.proto, self.ports)
    }
}

/// For ICMP these are the request and reply types, or the type and code of a lone message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ports {
    pub src: u16,
    pub dst: u16,
}

/// What travelled in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Volume {
    pub packets: u64,
    /// IP bytes, headers included.
    pub bytes: u64,
    /// Bytes after the transport header.
    pub payload_bytes: u64,
}

/// What the client of a DNS flow asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DnsQueries {
    pub longest: Arc<str>,
    /// Queries whose name is long enough to be carrying data.
    pub long_count: u32,
}

/// How a connection went, in the terms of Zeek's `conn_state`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// An attempt with no reply.
    S0,
    /// An attempt that was refused.
    Rej,
    /// Established, and not closed.
    S1,
    /// Established, and closed by both sides.
    Sf,
    /// Established, and closed by the client only.
    S2,
    /// Established, and closed by the server only.
    S3,
    /// Established, and reset by the client.
    Rsto,
    /// Established, and reset by the server.
    Rstr,
    /// A SYN and then a reset from the client, with no reply.
    Rstos0,
    /// A reset from the server, with no SYN from the client.
    Rstrh,
    /// A FIN from the client, with no SYN-ACK from the server.
    Sh,
    /// A FIN from the server, with no SYN from the client.
    Shr,
    /// Caught midway, or a protocol without connections.
    Oth,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::S0 => "S0",
            Self::Rej => "REJ",
            Self::S1 => "S1",
            Self::Sf => "SF",
            Self::S2 => "S2",
            Self::S3 => "S3",
            Self::Rsto => "RSTO",
            Self::Rstr => "RSTR",
            Self::Rstos0 => "RSTOS0",
            Self::Rstrh => "RSTRH",
            Self::Sh => "SH",
            Self::Shr => "SHR",
            Self::Oth => "OTH",
        }
    }
}
