//! The controller's logic for all switches. It does no input or output, and is told the time.

mod entries;
mod headers;
mod meters;
mod orders;
mod packet_in;
mod switch;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;

use flowsift_flow::{Nanos, SECOND};
use foldhash::HashMap;

use crate::delivery::Delivery;
use crate::openflow::{Command, Counters, Envelope, Message, MeterFeatures, Reply};
use crate::{Cause, Notice, Totals};
use entries::{Entries, Entry};
use orders::Orders;
pub use orders::{MOST_TIMED_ORDERS, Order, Scope, Treatment};
use switch::{Stage, Switch};

const BETWEEN_SWEEPS: Nanos = 5 * SECOND;
/// An entry that the polls have not listed for this long is gone, though no message said so.
const UNLISTED_TIME: Nanos = 3 * SECOND;
/// The entries of a switch that has left wait this long for it to come back with their counters.
const ORPHAN_TIME: Nanos = 60 * SECOND;
const BETWEEN_SHED_NOTICES: Nanos = 10 * SECOND;
const MOST_KINDS_OF_ERROR: usize = 16;

/// What marks an entry as ours.
mod cookie {
    pub const OWNER_MASK: u64 = 0xffff << 48;
    pub const OURS: u64 = 0xf105 << 48;
    pub const MISS: u64 = OURS | 1;
    pub const DROP: u64 = OURS | 2;

    pub fn of_flow(serial: u64) -> u64 {
        const FLOW: u64 = 1 << 47;
        OURS | FLOW | (serial % FLOW)
    }
}

/// All low, so that others' entries come first. 0 is left to a table-miss entry of theirs.
mod priority {
    pub const MISS: u16 = 1;
    pub const PORT_MISS: u16 = 2;
    pub const FLOW: u16 = 3;
    pub const DROP: u16 = 4;
}

/// Stands for one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link(u64);

#[derive(Clone, Debug)]
pub struct Settings {
    /// How many of each flow's packets the controller is to see.
    pub first_packets: u32,
    /// On all switches together.
    pub most_entries: usize,
    /// Packets a second that each port may send for want of an entry.
    pub new_flows: u32,
    /// The policy's rate limits, in kilobits a second.
    pub limits: Vec<u32>,
}

pub struct Network {
    settings: Settings,
    switches: HashMap<Link, Switch>,
    entries: Entries,
    orders: Orders,
    /// What has been seen since it was last taken.
    pub delivery: Delivery,
    pub totals: Totals,
    links: u64,
    next_sweep: Nanos,
    next_shed_notice: Nanos,
    is_leaving: bool,
}

impl Network {
    pub fn new(settings: Settings, now: Nanos) -> Self {
        Self {
            settings,
            switches: HashMap::default(),
            entries: Entries::new(now),
            orders: Orders::default(),
            delivery: Delivery::default(),
            totals: Totals::default(),
            links: 0,
            next_sweep: now,
            next_shed_notice: now,
            is_leaving: false,
        }
    }

    pub fn connect(&mut self, peer: SocketAddr, now: Nanos) -> Link {
        self.links += 1;
        self.switches.insert(Link(self.links), Switch::new(peer, now));
        Link(self.links)
    }

    pub fn disconnect(&mut self, link: Link, cause: Cause) {
        if let Some(switch) = self.switches.remove(&link).filter(|_| !self.is_leaving) {
            self.delivery.notify(Notice::Left { switch: switch.id(), peer: switch.peer, cause });
        }
    }

    /// Moves what is to be sent on `link` to the end of `bytes`. Fails if the link is to be closed.
    pub fn collect(&mut self, link: Link, bytes: &mut Vec<u8>) -> Result<(), Cause> {
        let switch = self.switches.get_mut(&link).ok_or(Cause::Closed)?;
        bytes.append(&mut switch.outbox.bytes);
        switch.verdict.take().map_or(Ok(()), Err)
    }

    /// Takes the whole messages off the front of `stream`.
    pub fn receive(&mut self, link: Link, stream: &mut &[u8], now: Nanos) -> Result<(), Cause> {
        while let Some(envelope) = Envelope::take(stream)? {
            self.handle(link, envelope, now)?;
        }
        Ok(())
    }

    fn handle(&mut self, link: Link, envelope: Envelope<'_>, now: Nanos) -> Result<(), Cause> {
        let (switch, xid) = (self.switches.get_mut(&link).ok_or(Cause::Closed)?, envelope.xid);
        switch.hear(now);
        match (switch.stage, envelope.decode()?) {
            (Stage::Connected, Message::Hello { speaks_our_version: true }) => {
                switch.stage = Stage::Greeted;
                switch.outbox.features_request();
            }
            (Stage::Connected, Message::Hello { .. }) => {
                switch.outbox.refuse_version(xid);
                return Err(Cause::OtherVersion);
            }
            (Stage::Connected, _) => return Err(Cause::NoHello),
            (_, Message::EchoRequest(data)) => switch.outbox.echo_reply(xid, data),
            (Stage::Greeted, Message::Features { is_auxiliary: true, .. }) => {
                return Err(Cause::Auxiliary);
            }
            (Stage::Greeted, Message::Features { switch: id, .. }) => self.welcome(link, id, now),
            (Stage::Greeted, _) => {}
            (Stage::Ready(_), Message::PacketIn(packet)) => self.packet_in(link, &packet, now),
            (Stage::Ready(id), Message::FlowRemoved(counters)) => {
                let is_ours = self.count(id, counters, now);
                is_ours.then(|| self.entries.remove(counters.cookie));
            }
            (Stage::Ready(id), Message::Reply { part, is_last }) => {
                if let Reply::Flows(listed) = &part
                    && switch.take_poll(xid, listed, is_last)
                    && !self.is_leaving
                {
                    switch.equip();
                    self.orders.install_drops(switch, now);
                    self.delivery.notify(Notice::Wiped { switch: id });
                }
                self.reply(link, id, xid, part, now);
            }
            // That is how a switch without meters answers.
            (Stage::Ready(id), Message::Error { .. }) if switch.meters.is_asked(xid) => {
                self.reply(link, id, xid, Reply::MeterFeatures(MeterFeatures::default()), now);
            }
            (Stage::Ready(id), Message::Error { kind, code }) => {
                self.totals.errors += 1;
                if switch.errors.len() < MOST_KINDS_OF_ERROR
                    && !switch.errors.contains(&(kind, code))
                {
                    switch.errors.push((kind, code));
                    self.delivery.notify(Notice::Refused { switch: id, kind, code });
                }
            }
            (_, Message::PortStatus { port, is_up: false }) => switch.forget_port(port),
            _ => {}
        }
        Ok(())
    }

    fn welcome(&mut self, link: Link, id: u64, now: Nanos) {
        for (own, switch) in &mut self.switches {
            if switch.id() == Some(id) {
                switch.verdict = Some(Cause::Replaced);
            } else if *own == link && !self.is_leaving {
                switch.take_over(id);
                self.orders.install_drops(switch, now);
                self.delivery.notify(Notice::Joined { switch: id, peer: switch.peer });
            }
        }
    }

    fn reply(&mut self, link: Link, id: u64, xid: u32, part: Reply, now: Nanos) {
        let Some(switch) = self.switches.get_mut(&link) else { return };
        match part {
            Reply::Flows(all) => all.into_iter().for_each(|it| _ = self.count(id, it, now)),
            Reply::MeterFeatures(features) if switch.meters.is_asked(xid) && !self.is_leaving => {
                let has_enough = switch.meters.set_up(features, &self.settings, &mut switch.outbox);
                if !has_enough {
                    self.delivery.notify(Notice::FewMeters { switch: id });
                }
            }
            Reply::Meters(all) => {
                let shed =
                    all.into_iter().filter_map(|(it, all)| switch.meters.newly_shed(it, all));
                for (port, packets) in shed {
                    self.totals.shed = self.totals.shed.saturating_add(packets);
                    if now >= self.next_shed_notice {
                        self.next_shed_notice = now + BETWEEN_SHED_NOTICES;
                        self.delivery.notify(Notice::Shedding { switch: id, port, packets });
                    }
                }
            }
            _ => {}
        }
    }

    /// Whether the counters are those of an entry on this switch.
    fn count(&mut self, switch: u64, counters: Counters, now: Nanos) -> bool {
        let is_its =
            self.entries.by_cookie.get(&counters.cookie).is_some_and(|it| it.switch == switch);
        if is_its {
            self.delivery.counted.extend(self.entries.count(counters, now));
        }
        is_its
    }

    /// Tells the switch, if `change` says that it changed the entry.
    fn change(&mut self, cookie: u64, change: impl FnOnce(&mut Entry) -> bool) {
        if let Some(entry) = self.entries.by_cookie.get_mut(&cookie)
            && change(entry)
            && let Some(switch) = self.switches.get_mut(&entry.link)
        {
            entry.send(Command::Modify, cookie, switch);
        }
    }

    /// To be called several times a second.
    pub fn keep_time(&mut self, now: Nanos) {
        self.switches.values_mut().for_each(|switch| switch.keep_time(now));
        self.renew_orders(now);
        if now >= self.next_sweep {
            self.next_sweep = now + BETWEEN_SWEEPS;
            self.sweep(now);
        }
    }

    fn sweep(&mut self, now: Nanos) {
        let polled: HashMap<u64, Nanos> = self
            .switches
            .values()
            .filter_map(|switch| Some((switch.id()?, switch.polled)))
            .collect();
        let is_gone = |entry: &Entry| match polled.get(&entry.switch) {
            Some(polled) => polled - entry.polled > UNLISTED_TIME,
            None => now - entry.polled > ORPHAN_TIME,
        };
        let gone = self.entries.by_cookie.iter().filter(|(_, entry)| is_gone(entry));
        let gone: Vec<u64> = gone.map(|(cookie, _)| *cookie).collect();
        gone.into_iter().for_each(|cookie| self.entries.remove(cookie));
    }

    /// Takes all that is ours off the switches, which then tell the final counts.
    pub fn leave(&mut self) {
        self.is_leaving = true;
        self.switches.values_mut().filter(|switch| switch.id().is_some()).for_each(Switch::leave);
    }

    pub fn awaits_counts(&self) -> bool {
        self.entries.by_cookie.values().any(|entry| self.switches.contains_key(&entry.link))
    }
}
