//! Answers a packet that no entry took, and takes in the copies of a flow's first packets.

use flowsift_flow::{Nanos, SECOND};

use super::entries::Entry;
use super::headers::{Headers, IpHeaders};
use super::orders::Treatment;
use super::{Link, Network, cookie};
use crate::openflow::{Command, Match, PacketIn};

/// Until then, a packet may have been on its way when its entry was installed. Later, the entry is gone.
const INSTALLING_TIME: Nanos = SECOND;
/// Enough for 64 switches. Each packet-in looks through them, and forged MAC addresses make any number.
const MOST_ENTRIES_OF_A_FLOW: usize = 128;

impl Network {
    pub(super) fn packet_in(&mut self, link: Link, packet: &PacketIn<'_>, now: Nanos) {
        self.totals.packet_ins += 1;
        let Some(headers) = Headers::of(packet.frame) else { return };
        if packet.cookie == cookie::MISS || packet.is_unmatched && packet.table == 0 {
            self.forward(link, packet, &headers, now);
        } else if let Some((entry, ip)) =
            self.entries.by_cookie.get_mut(&packet.cookie).zip(headers.ip)
        {
            entry.account_for(packet);
            self.see(packet, &ip, now);
        }
    }

    fn forward(&mut self, link: Link, packet: &PacketIn<'_>, headers: &Headers, now: Nanos) {
        let Some(switch) = self.switches.get_mut(&link) else { return };

        switch.learn(headers.eth_src, packet.in_port);
        let out_port = switch.port_of(headers.eth_dst);
        let (mut treatment, mut is_counted) = (Treatment::default(), true);
        if let Some(ip) = &headers.ip {
            if self.orders.blocks(ip, now) {
                return;
            }
            treatment = self.orders.treatment(&ip.key);
            let matching = headers.matching(packet.in_port);
            is_counted = self.ensure_entry(link, (packet, ip), matching, out_port, treatment, now);
            is_counted.then(|| self.see(packet, ip, now));
        }
        let Some(switch) = self.switches.get_mut(&link) else { return };
        switch.outbox.packet_out(packet, &treatment.actions(out_port));
        switch.meters.shed_at(packet.in_port, !is_counted, &self.settings, &mut switch.outbox);
    }

    /// Whether this is the place that counts the packet.
    fn ensure_entry(
        &mut self,
        link: Link,
        (packet, ip): (&PacketIn<'_>, &IpHeaders),
        matching: Match,
        out_port: u32,
        treatment: Treatment,
        now: Nanos,
    ) -> bool {
        let Some(switch) = self.switches.get_mut(&link) else { return false };
        let id = switch.id().unwrap_or_default();
        let (mut here, mut is_counted) = (None, true);
        for (cookie, entry) in self.entries.of(&ip.key).filter(|(_, it)| it.sender == ip.sender) {
            let is_beside = entry.switch == id && entry.matching.eth_dst == matching.eth_dst;
            here = here.or((is_beside && entry.matching == matching).then_some(cookie));
            // At another port for the same host, the sender has moved. Anywhere else, the packet has been seen.
            is_counted &= !entry.is_counted || is_beside;
        }
        if let Some(entry) = here.and_then(|cookie| self.entries.by_cookie.get_mut(&cookie))
            && (entry.link, entry.out_port) == (link, out_port)
            && now - entry.installed < INSTALLING_TIME
        {
            // Open vSwitch credits the new entry with the packets that missed it after the first.
            entry.account_for(packet);
            return entry.is_counted;
        }
        let is_full = self.entries.by_cookie.len() >= self.settings.most_entries
            || self.entries.of(&ip.key).nth(MOST_ENTRIES_OF_A_FLOW - 1).is_some();
        if self.is_leaving || is_full {
            self.totals.without_entry += u64::from(!self.is_leaving);
            return is_counted;
        }

        let cookie = self.entries.next_cookie();
        let conversation = self.entries.conversations.entry(ip.key).or_default();
        conversation.cookies.retain(|own| Some(*own) != here);
        conversation.cookies.push(cookie);
        let entry = Entry {
            switch: id,
            link,
            matching,
            out_port,
            key: ip.key,
            sender: ip.sender,
            link_bytes: ip.link_bytes,
            treatment,
            is_counted,
            is_mirrored: is_counted && conversation.seen < self.settings.first_packets,
            installed: now,
            polled: now,
            accounted: [0; 2],
        };
        entry.send(Command::Add, cookie, switch);
        self.entries.by_cookie.insert(cookie, entry);

        is_counted
    }

    /// Passes the packet on, and ends the mirroring once the flow has shown enough.
    fn see(&mut self, packet: &PacketIn<'_>, ip: &IpHeaders, now: Nanos) {
        self.delivery.add_frame(now, packet.frame, packet.wire_length);

        let Some(conversation) = self.entries.conversations.get_mut(&ip.key) else { return };
        conversation.seen = conversation.seen.saturating_add(1);
        if conversation.seen == self.settings.first_packets {
            for cookie in conversation.cookies.clone() {
                self.change(cookie, |entry| std::mem::take(&mut entry.is_mirrored));
            }
        }
    }
}
