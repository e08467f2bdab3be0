//! A flow's single packets and seconds, from whichever source has them.

use crate::protocol::usual_header_bytes;
use crate::{EarlyPacket, Flow, SECOND, SecondCounts, Volume};

impl Flow {
    /// Its first packets, if its source lists any with their payloads.
    pub fn listed_packets(&self) -> Option<&[EarlyPacket]> {
        let Some(statistics) = &self.statistics else { return self.data_packets.as_deref() };
        let packets = &statistics.early_packets[..];
        // All the packets of a switch's flow may have been counted, and none seen.
        packets
            .first()
            .map_or(statistics.is_partial, |it| it.payload_bytes.is_some())
            .then_some(packets)
    }

    /// Tables that list packets call the first sender the client, where the meter goes by the ports.
    pub fn is_listed_backwards(&self) -> bool {
        if self.data_packets.is_none() {
            return false;
        }
        let (key, client) = self.key_and_client();
        key.evident_client().is_some_and(|evident| evident != client)
    }

    /// The packets and the IP bytes of each side. Payload bytes are given the usual headers.
    pub fn totals(&self) -> Option<([u64; 2], [u64; 2])> {
        let of = |volume: Volume| {
            let packets = volume.packets.get()?;
            let headers =
                packets.saturating_mul(usual_header_bytes(self.src_ip, self.proto).into());
            let estimate = || Some(volume.payload_bytes.get()?.saturating_add(headers));
            Some((packets, volume.bytes.get().or_else(estimate)?))
        };
        let (out, back) = (of(self.outbound)?, of(self.inbound)?);
        Some(([out.0, back.0], [out.1, back.1]))
    }

    /// The packets and IP bytes of its first `most` seconds that had any, both sides together.
    ///
    /// Where they were not counted, the listed packets go where their gaps put them. The others
    /// are spread evenly over the rest of the flow, or over the same seconds if they had no data.
    pub fn busy_seconds(&self, most: usize) -> Option<Vec<[f32; 2]>> {
        let both = |it: &SecondCounts| {
            [it.packets.map(|it| it as f32).iter().sum(), it.bytes.map(|it| it as f32).iter().sum()]
        };
        if let Some(statistics) = self.statistics.as_ref().filter(|it| !it.seconds.is_empty()) {
            let busy = statistics.seconds.iter().filter(|it| it.packets != [0, 0]);
            return Some(busy.take(most).map(both).collect());
        }

        let (packets, bytes) = self.totals().filter(|_| self.source.timing.has_duration())?;
        let mut left = [packets, bytes].map(|[out, back]| out as f64 + back as f64);
        let listed = self.listed_packets().unwrap_or_default();
        let (mut seconds, mut micros, mut last) = (Vec::<[f64; 2]>::new(), 0, None);
        for packet in listed {
            micros += u64::from(packet.gap_micros);
            if last.replace(micros / 1_000_000) != last {
                seconds.push([0.0; 2]);
            }
            let amounts = [1.0, packet.signed_size.unsigned_abs().into()];
            seconds.last_mut().into_iter().for_each(|second| add(second, amounts, 1.0));
            add(&mut left, amounts, -1.0);
        }
        left = left.map(|amount| amount.max(0.0));

        let payload = |volume: Volume| volume.payload_bytes.get().unwrap_or(u64::MAX);
        let listed_payload: u64 =
            listed.iter().filter_map(|it| it.payload_bytes).map(u64::from).sum();
        let has_all_data =
            listed_payload >= payload(self.outbound).saturating_add(payload(self.inbound));
        if has_all_data && !listed.is_empty() {
            seconds
                .iter_mut()
                .for_each(|second| add(second, left, second[0] / listed.len() as f64));
        } else {
            let length = self.end.abs_diff(self.start) / SECOND.unsigned_abs() + 1;
            let spread = length.saturating_sub(last.unwrap_or(0)).min(left[0] as u64).max(1);
            let first = seconds.len().saturating_sub(1);
            seconds.resize(first + spread.min(most as u64) as usize, [0.0; 2]);
            seconds[first..].iter_mut().for_each(|second| add(second, left, 1.0 / spread as f64));
        }
        Some(seconds.iter().take(most).map(|second| second.map(|it| it.round() as f32)).collect())
    }
}

fn add(sums: &mut [f64; 2], amounts: [f64; 2], share: f64) {
    sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount * share);
}
