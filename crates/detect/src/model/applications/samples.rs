//! What a model of applications sees of a flow.

use std::net::SocketAddr;
use std::ops::Range;

use flowsift_flow::Flow;
use flowsift_table::{Frame, Series, Words};
use serde::{Deserialize, Serialize};

use super::opening;
use crate::model::{Data, ModelError, Needs};

/// Later seconds are passed over, so that one long flow cannot outweigh all others in training.
const MOST_SECONDS: usize = 60;
/// What a switch sends, and `flows` lists.
const FIRST_PACKETS: u32 = 20;

/// The setting `samples`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sampling {
    /// The input's columns, as for any other job.
    Rows,
    Packets,
    Seconds,
}

impl Sampling {
    pub fn needs(self) -> Needs {
        let packets = if self == Self::Packets { FIRST_PACKETS } else { 0 };
        Needs { packets, seconds: self == Self::Seconds, ..Needs::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Samples {
    /// One for each flow, from its counters and this many of its first packets.
    Packets(u32),
    /// Those of Chang et al.: one for each second, with the server's address and port as one category.
    Seconds { has_address: bool, has_port: bool },
}

/// The samples of some flows.
pub struct Drawn {
    pub frame: Frame,
    /// Each flow's, of which there is at least one.
    pub places: Vec<Range<usize>>,
}

impl Samples {
    pub fn choose(sampling: Sampling, data: &Data<'_>) -> Option<Self> {
        match sampling {
            Sampling::Rows => None,
            Sampling::Packets => {
                let listed = data.packets_cut_at(&data.all_rows(), FIRST_PACKETS);
                Some(Self::Packets(listed.unwrap_or(FIRST_PACKETS).max(1)))
            }
            Sampling::Seconds => Some(Self::Seconds {
                has_address: !data.ignores("dst_ip"),
                has_port: !data.ignores("dst_port"),
            }),
        }
    }

    pub fn needs(self) -> Needs {
        match self {
            Self::Packets(packets) => Needs { packets, ..Needs::default() },
            Self::Seconds { .. } => Sampling::Seconds.needs(),
        }
    }

    /// Fails if any flow lacks what its samples are made from.
    pub fn check(self, data: &Data<'_>) -> Result<(), ModelError> {
        let all = |has: fn(&Flow) -> bool| {
            (0..data.features.rows())
                .all(|row| data.flow(row).is_some_and(|flow| flow.totals().is_some() && has(flow)))
        };
        match self {
            Self::Packets(_) if !all(|flow| flow.listed_packets().is_some()) => {
                Err(ModelError::NeedsSizesAndGaps)
            }
            Self::Seconds { .. } if !all(|flow| flow.source.timing.has_duration()) => {
                Err(ModelError::NeedsCounters)
            }
            _ => Ok(()),
        }
    }

    pub fn draw(self, data: &Data<'_>, rows: &[usize]) -> Result<Drawn, ModelError> {
        let flows: Option<Vec<&Flow>> = rows.iter().map(|&row| data.flow(row)).collect();
        match self {
            Self::Packets(packets) => Ok(Drawn {
                frame: (flows.and_then(|flows| opening::frame(&flows, packets as usize)))
                    .ok_or(ModelError::NeedsSizesAndGaps)?,
                places: (0..rows.len()).map(|row| row..row + 1).collect(),
            }),
            Self::Seconds { has_address, has_port } => flows
                .and_then(|flows| seconds(&flows, has_address, has_port))
                .ok_or(ModelError::NeedsCounters),
        }
    }
}

fn seconds(flows: &[&Flow], has_address: bool, has_port: bool) -> Option<Drawn> {
    let (mut servers, mut packets, mut bytes) = (Words::default(), Vec::new(), Vec::new());
    let mut places = Vec::with_capacity(flows.len());
    for flow in flows {
        let (src_port, dst_port) = flow.ports.map_or((0, 0), |ports| (ports.src, ports.dst));
        let server = match flow.is_listed_backwards() {
            true => SocketAddr::new(flow.src_ip, src_port),
            false => SocketAddr::new(flow.dst_ip, dst_port),
        };
        let server = match (has_address, has_port) {
            (true, true) => Some(server.to_string()),
            (true, false) => Some(server.ip().to_string()),
            (false, _) => has_port.then(|| format!("port {}", server.port())),
        };
        let mut seconds = flow.busy_seconds(MOST_SECONDS)?;
        seconds.resize(seconds.len().max(1), [0.0; 2]);
        places.push(packets.len()..packets.len() + seconds.len());
        for [packet_count, byte_count] in seconds {
            servers.push(server.as_deref());
            packets.push(packet_count);
            bytes.push(byte_count);
        }
    }
    let rows = packets.len();
    let columns = vec![
        ("server".into(), Series::Categories(servers)),
        ("bytes_in_a_second".into(), Series::Numbers(bytes)),
        ("packets_in_a_second".into(), Series::Numbers(packets)),
    ];
    Some(Drawn { frame: Frame::new(rows, columns), places })
}
