//! How a connection went.

use serde::{Deserialize, Serialize};

use crate::protocol::UDP;
use crate::protocol::tcp_flags::{ACK, FIN, RST, SYN};

/// The values of Zeek's `conn_state`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    const ALL: [Self; 13] = [
        Self::S0,
        Self::Sf,
        Self::Rej,
        Self::Oth,
        Self::S1,
        Self::S2,
        Self::S3,
        Self::Rsto,
        Self::Rstr,
        Self::Rstos0,
        Self::Rstrh,
        Self::Sh,
        Self::Shr,
    ];

    /// In any letter case.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.as_str().as_bytes().eq_ignore_ascii_case(name))
    }

    /// From all the TCP flags that each side sent, in no known order.
    pub fn of_flags(by_client: u8, by_server: u8) -> Self {
        let is_reset = (by_client | by_server) & RST != 0 && by_client & by_server & FIN == 0;
        Self::of_tcp(by_client, by_server, is_reset.then_some(by_server & RST == 0))
    }

    /// `reset_by_client` tells who sent the reset that ended the connection, if one did.
    pub(crate) fn of_tcp(by_client: u8, by_server: u8, reset_by_client: Option<bool>) -> Self {
        let (asked, accepted) = (by_client & SYN != 0, by_server & SYN != 0);
        match (reset_by_client, by_client & FIN != 0, by_server & FIN != 0) {
            (Some(false), ..) if !asked => Self::Rstrh,
            (Some(false), ..) if !accepted && by_client & ACK == 0 => Self::Rej,
            (Some(false), ..) => Self::Rstr,
            (Some(true), ..) if accepted => Self::Rsto,
            (Some(true), ..) if asked && by_server == 0 => Self::Rstos0,
            (Some(true), ..) => Self::Oth,
            (None, true, true) => Self::Sf,
            (None, true, false) if accepted => Self::S2,
            (None, true, false) => Self::Sh,
            (None, false, true) if asked => Self::S3,
            (None, false, true) => Self::Shr,
            (None, ..) if asked && accepted => Self::S1,
            (None, ..) if asked && by_server == 0 => Self::S0,
            (None, ..) => Self::Oth,
        }
    }

    /// For any protocol but TCP, from whether each side sent anything.
    pub fn of_datagrams(proto: u8, client_sent: bool, server_sent: bool) -> Self {
        match proto {
            UDP if !server_sent => Self::S0,
            UDP if !client_sent => Self::Shr,
            UDP => Self::Sf,
            _ => Self::Oth,
        }
    }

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
