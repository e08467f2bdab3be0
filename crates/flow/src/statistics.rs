//! Packet-level statistics of a flow.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// Sizes are IP bytes and times are nanoseconds, unless a field says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[repr(C)] // What every packet changes stays together, in few cache lines.
pub struct Statistics {
    /// Client to server, then server to client.
    pub sides: [SideStatistics; 2],
    /// Between consecutive packets, whichever way they went.
    pub gaps: Summary,
    /// Lengths of the bursts of packets.
    pub active: Summary,
    /// Lengths of the pauses between bursts.
    pub idle: Summary,
    /// Only the seconds that had packets, in order, and only on request.
    pub seconds: Vec<SecondCounts>,
    /// Some packets were only counted, so nothing but the two lists holds for the whole flow.
    pub is_partial: bool,
    pub early_packets: SmallVec<[EarlyPacket; 20]>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SideStatistics {
    pub sizes: Summary,
    pub gaps: Summary,
    /// Packets with each TCP flag: FIN, SYN, RST, PSH, ACK, URG, ECE, CWR.
    pub flags: [u32; 8],
    /// The TCP window in this side's first packet.
    pub first_window: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlyPacket {
    /// Negative from server to client.
    pub signed_size: i32,
    pub gap_micros: u32,
    /// Up to 65,535. A table may lack it.
    pub payload_bytes: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecondCounts {
    /// Counted from the flow's first packet.
    pub second: u32,
    pub packets: [u32; 2],
    pub bytes: [u64; 2],
}

impl Statistics {
    pub fn sizes(&self) -> Summary {
        self.sides[0].sizes.merged(&self.sides[1].sizes)
    }

    /// Whether the client sent a SYN.
    pub fn saw_syn(&self) -> bool {
        self.sides[0].flags[1] > 0
    }

    pub(crate) fn swap_sides(&mut self) {
        self.sides.swap(0, 1);
        for packet in &mut self.early_packets {
            packet.signed_size = -packet.signed_size;
        }
        for second in &mut self.seconds {
            second.packets.swap(0, 1);
            second.bytes.swap(0, 1);
        }
    }
}

/// Count, range, mean and spread of a series, in constant space.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    count: u64,
    min: u64,
    max: u64,
    sum: u64,
    sum_of_squares: f64,
}

impl Default for Summary {
    fn default() -> Self {
        Self { count: 0, min: u64::MAX, max: 0, sum: 0, sum_of_squares: 0.0 }
    }
}

impl Summary {
    /// A series of `count` values that has these figures.
    pub fn restored(count: u64, [min, max]: [u64; 2], sum: u64, std: f64) -> Self {
        let (values, total) = (count as f64, sum as f64);
        let sum_of_squares = std * std * (values - 1.0) + total * total / values;
        if count == 0 { Self::default() } else { Self { count, min, max, sum, sum_of_squares } }
    }

    #[inline]
    pub(crate) fn add(&mut self, value: u64) {
        self.count = self.count.wrapping_add(1);
        self.min = self.min.min(value);
        self.max = self.max.max(value);
        self.sum = self.sum.saturating_add(value);
        self.sum_of_squares += (value as i64 as f64).powi(2);
    }

    /// For values of which only the sum is known.
    pub(crate) fn add_unseen(&mut self, count: u64, sum: u64) {
        self.count = self.count.saturating_add(count);
        self.sum = self.sum.saturating_add(sum);
    }

    fn merged(&self, other: &Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            sum: self.sum.saturating_add(other.sum),
            sum_of_squares: self.sum_of_squares + other.sum_of_squares,
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn sum(&self) -> u64 {
        self.sum
    }

    pub fn min(&self) -> Option<u64> {
        (self.count > 0).then_some(self.min)
    }

    pub fn max(&self) -> Option<u64> {
        (self.count > 0).then_some(self.max)
    }

    #[inline]
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }

    /// The sample standard deviation, which needs two values.
    #[inline]
    pub fn std(&self) -> Option<f64> {
        (self.count > 1).then(|| {
            // Rounding would give a long constant series a small spread.
            if self.min == self.max {
                return 0.0;
            }
            let (count, sum) = (self.count as f64, self.sum as f64);
            ((self.sum_of_squares - sum * sum / count) / (count - 1.0)).max(0.0).sqrt()
        })
    }
}
