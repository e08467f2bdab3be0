//! What users can change about metering.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::batch::SHARDS;
use crate::{Nanos, SECOND};

/// A closed connection waits this long for its last packets.
pub const LINGER: Nanos = 5 * SECOND;
/// A first SYN waits this long for a reply or a retry.
pub const ATTEMPT_TIMEOUT: Nanos = 10 * SECOND;
/// A longer gap ends a burst of activity. CICFlowMeter uses the same.
pub const PAUSE: Nanos = 5 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MeterSettings {
    /// A flow ends after this many seconds without a packet.
    pub idle_timeout: u32,
    /// A flow is reported after this many seconds, and continues in a new record.
    pub active_timeout: u32,
    /// How many of each flow's first packets are listed.
    pub first_packets: u32,
    /// Whether to count packets and bytes for each second of a flow.
    pub per_second: bool,
    /// With this many flows open, those nearest their end are reported early.
    pub max_flows: u32,
}

impl Default for MeterSettings {
    fn default() -> Self {
        Self {
            idle_timeout: 120,
            active_timeout: 1800,
            first_packets: 20,
            per_second: false,
            max_flows: 250_000,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{setting} must be from {} to {}, not {value}", allowed.start(), allowed.end())]
pub struct SettingsError {
    setting: &'static str,
    value: u32,
    allowed: RangeInclusive<u32>,
}

impl MeterSettings {
    pub fn validate(&self) -> Result<(), SettingsError> {
        let limits = [
            ("the idle timeout", self.idle_timeout, 1..=3600),
            ("the active timeout", self.active_timeout, 1..=86_400),
            ("the number of first packets", self.first_packets, 0..=1000),
            ("the most open flows", self.max_flows, SHARDS as u32..=100_000_000),
        ];
        match limits.into_iter().find(|(_, value, allowed)| !allowed.contains(value)) {
            Some((setting, value, allowed)) => Err(SettingsError { setting, value, allowed }),
            None => Ok(()),
        }
    }
}
