//! What travelled in one direction, with estimates for what a source leaves out.

use flowsift_flow::Volume;
use flowsift_flow::protocol::TCP;

/// Above any real flow, and small enough that sums cannot overflow.
const LARGEST_COUNT: u64 = 1 << 48;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub packets: u64,
    pub bytes: u64,
    pub payload_bytes: u64,
}

impl Traffic {
    /// `None` where the source has no count at all.
    #[inline]
    pub fn of(volume: Volume, proto: u8, is_ipv6: bool) -> Option<Self> {
        let [packets, bytes, payload] = [volume.packets, volume.bytes, volume.payload_bytes]
            .map(|count| count.get().map(|count| count.min(LARGEST_COUNT)));
        // TCP usually has 12 bytes of options.
        let header = if proto == TCP { 52 } else { 28 } + if is_ipv6 { 20 } else { 0 };
        let packets = packets.or_else(|| {
            let size = bytes.or(payload)?;
            let handshakes =
                if proto == TCP && bytes.is_some() { (size / header).min(5) } else { 0 };
            Some(size.div_ceil(1500).max(handshakes))
        })?;
        let bytes = bytes.unwrap_or(packets * header + payload.unwrap_or(0));
        // Handshakes have more options than other packets, and the shortest frames are padded.
        let is_few_or_retried = packets <= 4 || packets <= 8 && bytes % packets == 0;
        let is_bare = proto == TCP && is_few_or_retried && bytes <= packets * (header + 12);
        let estimate = || if is_bare { 0 } else { bytes.saturating_sub(packets * header).max(1) };
        Some(Self { packets, bytes, payload_bytes: payload.unwrap_or_else(estimate).min(bytes) })
    }
}

#[cfg(test)]
mod tests {
    use flowsift_flow::protocol::UDP;

    use super::*;

    fn estimate(proto: u8, [packets, bytes, payload]: [Option<u64>; 3]) -> Option<[u64; 3]> {
        let volume =
            Volume { packets: packets.into(), bytes: bytes.into(), payload_bytes: payload.into() };
        Traffic::of(volume, proto, false).map(|it| [it.packets, it.bytes, it.payload_bytes])
    }

    #[test]
    fn keeps_what_is_known_and_estimates_the_rest() {
        assert_eq!(estimate(TCP, [Some(5), Some(300), Some(7)]), Some([5, 300, 7]));
        assert_eq!(estimate(TCP, [Some(3), Some(164), None]), Some([3, 164, 0]));
        assert_eq!(estimate(TCP, [Some(10), Some(1520), None]), Some([10, 1520, 1000]));
        assert_eq!(estimate(TCP, [None, Some(60), None]), Some([1, 60, 0]));
        assert_eq!(estimate(UDP, [Some(1), Some(68), None]), Some([1, 68, 40]));
        assert_eq!(estimate(UDP, [Some(2), None, Some(100)]), Some([2, 156, 100]));
        assert_eq!(estimate(UDP, [None, Some(0), None]), Some([0, 0, 0]));
        assert_eq!(estimate(UDP, [None; 3]), None);
    }

    #[test]
    fn a_payload_cannot_exceed_its_packets() {
        assert_eq!(estimate(TCP, [Some(2), Some(80), Some(1 << 31)]), Some([2, 80, 80]));
    }
}
