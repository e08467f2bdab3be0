//! What was read, and what was not.

use flowsift_flow::protocol::{TCP, has_ports};
use flowsift_flow::{DecodeCounts, Flow, Timeline};

use crate::Warning;

#[derive(Clone, Debug, Default)]
pub struct Intake {
    pub files: usize,
    /// Those that were metered.
    pub packets: DecodeCounts,
    pub rows: RowCounts,
    pub exports: Option<ExportCounts>,
    pub timeline: Timeline,
    pub flows: u64,
    /// Flows ended early because the flow table was full.
    pub evicted: u64,
    /// Flows left out because an input of another kind had told of them already.
    pub repeated: u64,
    pub gaps: Gaps,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, Default)]
pub struct ExportCounts {
    pub decoded: flowsift_netflow::Counts,
    /// Captured packets that held only the start of an export.
    pub partial_packets: u64,
    /// Captured packets that held no export.
    pub other_packets: u64,
}

/// Why a row is in no flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    Names,
    OtherEvent,
    NotIp,
    NoAddresses,
    Bad,
}

impl Unused {
    const ALL: [Self; 5] =
        [Self::Names, Self::OtherEvent, Self::NotIp, Self::NoAddresses, Self::Bad];

    pub fn describe(self) -> &'static str {
        match self {
            Self::Names => "read for DNS and TLS names",
            Self::OtherEvent => "of other events",
            Self::NotIp => "not IP",
            Self::NoAddresses => "without addresses",
            Self::Bad => "bad",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RowCounts {
    pub rows: u64,
    unused: [u64; Unused::ALL.len()],
}

impl RowCounts {
    /// The causes that occurred, with their counts.
    pub fn unused(&self) -> impl Iterator<Item = (Unused, u64)> {
        Unused::ALL.into_iter().zip(self.unused).filter(|&(_, count)| count > 0)
    }

    pub(crate) fn add(&mut self, cause: Unused, count: u64) {
        self.unused[cause as usize] += count;
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        other.unused().for_each(|(cause, count)| self.add(cause, count));
    }
}

/// Something that packets show and a log may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Names,
    Protocols,
    Ports,
    States,
    Sizes,
    /// Times finer than a minute.
    Seconds,
    /// The packets that sampling passed over.
    Unsampled,
}

impl Gap {
    const ALL: [Self; 7] = [
        Self::Names,
        Self::Protocols,
        Self::Ports,
        Self::States,
        Self::Sizes,
        Self::Seconds,
        Self::Unsampled,
    ];

    #[inline]
    fn is_in(self, flow: &Flow) -> bool {
        match self {
            Self::Names => !flow.source.shows_names,
            Self::Protocols => flow.proto.is_none(),
            Self::Ports => flow.ports.is_none() && flow.proto.is_none_or(has_ports),
            Self::States => {
                flow.state.is_none()
                    && flow.proto == Some(TCP)
                    && !flow.source.is_sampled
                    && !Self::Sizes.is_in(flow)
            }
            Self::Sizes => {
                !flow.source.is_sampled
                    && [flow.outbound, flow.inbound].iter().any(|side| side.any_bytes().is_none())
            }
            Self::Seconds => flow.source.clock_step > 1,
            Self::Unsampled => flow.source.is_sampled,
        }
    }
}

/// How many flows have each gap.
#[derive(Clone, Debug, Default)]
pub struct Gaps([u64; Gap::ALL.len()]);

impl Gaps {
    #[inline]
    pub(crate) fn add(&mut self, flow: &Flow) {
        for (count, gap) in self.0.iter_mut().zip(Gap::ALL) {
            *count += u64::from(gap.is_in(flow));
        }
    }

    /// Those that more than a quarter of all `flows` have.
    pub fn common(&self, flows: u64) -> impl Iterator<Item = Gap> {
        Gap::ALL
            .into_iter()
            .zip(self.0)
            .filter(move |(_, count)| *count > flows / 4)
            .map(|(gap, _)| gap)
    }
}
