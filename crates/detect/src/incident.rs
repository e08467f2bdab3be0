//! What the detector reports.

use std::borrow::Cow;
use std::net::IpAddr;

use flowsift_flow::{Nanos, Ports};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    Scan,
    BruteForce,
    Beacon,
    Exfiltration,
    Flood,
    Lateral,
    Anomaly,
    /// A class of a model.
    Learned,
}

impl Kind {
    /// Those that need no model.
    pub const BUILT_IN: [Self; 7] = [
        Self::Scan,
        Self::BruteForce,
        Self::Beacon,
        Self::Exfiltration,
        Self::Flood,
        Self::Lateral,
        Self::Anomaly,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Scan => "scan",
            Self::BruteForce => "brute-force",
            Self::Beacon => "beacon",
            Self::Exfiltration => "exfiltration",
            Self::Flood => "flood",
            Self::Lateral => "lateral",
            Self::Anomaly => "anomaly",
            Self::Learned => "learned",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    Low,
    Medium,
    High,
}

/// The scores at which the severities begin.
pub(crate) const MEDIUM: f64 = 0.5;
pub(crate) const HIGH: f64 = 0.8;

impl Severity {
    pub(crate) fn of(score: f64) -> Self {
        match score {
            HIGH.. => Self::High,
            MEDIUM.. => Self::Medium,
            _ => Self::Low,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

/// An address, port or protocol is `None` where there are many.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    /// Made from the kind, addresses and service alone; below 2^48.
    pub id: u64,
    /// From 1.
    pub rank: usize,
    pub kind: Kind,
    /// Where the kind is [`Kind::Learned`].
    pub class: Option<String>,
    pub severity: Severity,
    /// From 0 to 1.
    pub score: f64,
    pub src_ip: Option<IpAddr>,
    pub dst_ip: Option<IpAddr>,
    pub dst_port: Option<u16>,
    pub proto: Option<u8>,
    pub server_name: Option<String>,
    /// The host whose story this is part of: the victim of what came from outside or from many
    /// sources, and otherwise the source.
    pub host: Option<IpAddr>,
    pub start: Nanos,
    pub end: Nanos,
    pub flows: u64,
    pub summary: String,
    /// What came of it: which ports answered, whether a login seems to have worked.
    pub outcome: String,
    pub reasons: Vec<Reason>,
    /// A Wireshark display filter for its packets.
    pub filter: String,
    pub example: ExampleFlow,
}

impl Incident {
    pub fn kind_name(&self) -> &str {
        self.class.as_deref().unwrap_or(self.kind.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub feature: Cow<'static, str>,
    /// NaN for a gap or a category.
    pub value: f64,
    /// The range seen among other hosts here, or else the range of ordinary traffic.
    pub usual: [f64; 2],
    /// In place of `value` and `usual`, where the feature is no number.
    pub category: Option<Box<Category>>,
    /// An incident's contributions add up to its score. Negative where there is a harmless
    /// explanation.
    pub contribution: f64,
    /// Where the model has a path analysis.
    pub effects: Option<Effects>,
    pub text: String,
}

/// What a feature's distance from its usual value adds to a model's log-odds, by a path model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    pub direct: f64,
    /// Through the number of peers that the hosts have.
    pub indirect: f64,
}

impl Effects {
    pub fn total(&self) -> f64 {
        self.direct + self.indirect
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    pub value: Option<String>,
    pub usual: Vec<String>,
}

impl Reason {
    /// For one cell of a table.
    pub fn joined(reasons: &[Self]) -> String {
        reasons.iter().map(|reason| &*reason.text).collect::<Vec<_>>().join(" | ")
    }

    /// The same for their effects.
    pub fn joined_effects(reasons: &[Self]) -> String {
        let text = |reason: &Self| {
            let (name, effects @ Effects { direct, indirect }) = (&reason.feature, reason.effects?);
            let total = effects.total();
            Some(format!("{name}: direct {direct:+.2}, indirect {indirect:+.2}, total {total:+.2}"))
        };
        reasons.iter().filter_map(text).collect::<Vec<_>>().join(" | ")
    }
}

/// One of an incident's flows, for formats that need exact addresses and ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExampleFlow {
    pub src_ip: IpAddr,
    pub dst_ip: IpAddr,
    pub proto: u8,
    pub ports: Option<Ports>,
}
