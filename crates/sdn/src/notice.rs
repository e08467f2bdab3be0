//! What an operator is told about the controller itself.

use std::fmt;
use std::net::SocketAddr;

use flowsift_detect::words::{count, counted};

use crate::network::MOST_TIMED_ORDERS;
use crate::openflow::Malformed;

/// Why a connection ended.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("it closed the connection")]
    Closed,
    #[error("{0}")]
    Broken(String),
    #[error("{0}; if it uses TLS, give --tls-cert and --tls-key")]
    Garbage(#[from] Malformed),
    #[error("it did not begin with an OpenFlow hello")]
    NoHello,
    #[error("it does not speak OpenFlow 1.3; for Open vSwitch, set protocols=OpenFlow13")]
    OtherVersion,
    #[error("it did not finish the handshake in time")]
    NoHandshake,
    #[error("auxiliary connections are not used")]
    Auxiliary,
    #[error("it stopped answering or reading")]
    Stalled,
    #[error("the same switch has connected again")]
    Replaced,
    #[error("there are too many connections")]
    Crowded,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    Listening(SocketAddr),
    Joined {
        switch: u64,
        peer: SocketAddr,
    },
    Left {
        switch: Option<u64>,
        peer: SocketAddr,
        cause: Cause,
    },
    Refused {
        switch: u64,
        kind: u16,
        code: u16,
    },
    FewMeters {
        switch: u64,
    },
    Wiped {
        switch: u64,
    },
    Shedding {
        switch: u64,
        port: Option<u32>,
        packets: u64,
    },
    TooManyOrders,
    /// The analysis has begun to drop what it is given.
    Behind,
    Further(u64),
    /// Nothing more is written there.
    Unwritable {
        name: String,
        cause: String,
    },
}

impl Notice {
    pub fn is_warning(&self) -> bool {
        !matches!(self, Self::Listening(_) | Self::Joined { .. })
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Listening(address) => write!(f, "Listening for switches on {address}"),
            Self::Joined { switch, peer } => {
                write!(f, "Switch {switch:016x} connected from {peer}")
            }
            Self::Left { switch: Some(switch), cause, .. } => {
                write!(f, "lost switch {switch:016x}: {cause}")
            }
            Self::Left { peer, cause, .. } => write!(f, "turned {peer} away: {cause}"),
            Self::Refused { switch, kind, code } => {
                let what = match (kind, code) {
                    (5, 1) => "its flow table is full; lower --max-entries",
                    (2, 8) => "it has no such queue",
                    (2 | 3, _) => "it lacks an action",
                    (4, _) => "it cannot match a flow's fields",
                    (12, _) => "it cannot have such a meter",
                    _ => "OpenFlow 1.3 lists the codes",
                };
                write!(f, "switch {switch:016x} sent error {kind}, code {code}: {what}")
            }
            Self::FewMeters { switch } => write!(
                f,
                "switch {switch:016x} has too few meters, so it may neither shed floods nor limit rates"
            ),
            Self::Shedding { switch, port, packets } => {
                let place = port.map(|port| format!(" at port {port}")).unwrap_or_default();
                let packets = counted(*packets, "packet");
                write!(f, "switch {switch:016x} shed {packets} of new flows{place} (--new-flows)")
            }
            Self::Wiped { switch } => write!(
                f,
                "switch {switch:016x} had lost our entries, and has been given them again"
            ),
            Self::TooManyOrders => {
                let most = count(MOST_TIMED_ORDERS as u64);
                write!(f, "an action was not taken, as {most} drops and limits are in force")
            }
            Self::Behind => write!(f, "the analysis is behind, so packets are forwarded uncounted"),
            Self::Further(notices) => {
                write!(f, "left out {}", counted(*notices, "further message"))
            }
            Self::Unwritable { name, cause } => write!(f, "stopped writing {name}: {cause}"),
        }
    }
}

/// Of a whole run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub packet_ins: u64,

    pub flows: u64,
    pub incidents: u64,
    pub actions: u64,
    /// Packets that the switches' meters kept from the controller.
    pub shed: u64,
    /// Packets that the controller forwarded itself, as it had all the entries that it may.
    pub without_entry: u64,
    /// Packets that the analysis had no time for.
    pub unanalysed: u64,
    /// Flows that were ended early, as too many were open.
    pub evicted: u64,
    /// Drops and limits that there was no room for.
    pub unobeyed: u64,
    /// Lines of results that their reader was too slow for.
    pub unwritten: u64,
    /// Those that switches sent.
    pub errors: u64,
}

impl Totals {
    pub fn lines(&self) -> Vec<String> {
        let first = format!(
            "Saw {} in {}, with {} and {}.",
            counted(self.flows, "flow"),
            counted(self.packet_ins, "packet-in"),
            counted(self.incidents, "incident"),
            counted(self.actions, "action"),
        );
        let losses = [
            (self.shed, "Packets of new flows shed at a switch (--new-flows)"),
            (self.without_entry, "Packets forwarded without an entry (--max-entries)"),
            (self.unanalysed, "Packets that the analysis had no time for"),
            (self.evicted, "Flows ended early as too many were open (--max-flows)"),
            (self.unobeyed, "Actions not taken as too many were in force"),
            (self.unwritten, "Lines of results that were not read in time"),
            (self.errors, "Errors from switches"),
        ];
        let losses = losses.into_iter().filter(|(number, _)| *number > 0);
        let losses = losses.map(|(number, what)| format!("{what}: {}.", count(number)));
        [first].into_iter().chain(losses).collect()
    }
}
