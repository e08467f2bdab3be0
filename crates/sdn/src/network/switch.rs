//! One connection, and what is known of the switch behind it.

use std::net::SocketAddr;

use flowsift_flow::{Nanos, SECOND};
use foldhash::HashMap;

use super::meters::Meters;
use super::{cookie, priority};
use crate::Cause;
use crate::openflow::{Action, Command, Counters, FlowMod, Mac, Match, Outbox, port};

const HANDSHAKE_TIME: Nanos = 10 * SECOND;
/// After this much silence it is asked for an echo, and after three times as much it is given up.
const SILENCE: Nanos = 5 * SECOND;
const BETWEEN_POLLS: Nanos = SECOND;
/// A switch that has not answered a poll by then is asked again.
const POLL_PATIENCE: Nanos = 10 * SECOND;
/// With more, all are forgotten, and learned again.
const MOST_HOSTS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Connected,
    Greeted,
    /// With the switch's datapath id.
    Ready(u64),
}

pub struct Switch {
    pub peer: SocketAddr,
    pub stage: Stage,
    pub outbox: Outbox,
    pub meters: Meters,
    /// Why the connection is to be closed.
    pub verdict: Option<Cause>,
    /// When the last poll that was answered in full was sent.
    pub polled: Nanos,
    /// The kinds of error that have been reported.
    pub errors: Vec<(u16, u16)>,
    connected: Nanos,
    heard: Nanos,
    is_probed: bool,
    /// The xid and time of the poll that is out.
    poll: Option<(u32, Nanos)>,
    next_poll: Nanos,
    /// Whether the last poll listed an entry for misses, and whether this one has so far.
    catches_misses: [bool; 2],
    /// Each host's port, or `None` where entries flood for want of one.
    hosts: HashMap<Mac, Option<u32>>,
}

impl Switch {
    pub fn new(peer: SocketAddr, now: Nanos) -> Self {
        let mut outbox = Outbox::default();
        outbox.hello();
        Self {
            peer,
            stage: Stage::Connected,
            outbox,
            meters: Meters::default(),
            verdict: None,
            polled: now,
            errors: Vec::new(),
            connected: now,
            heard: now,
            is_probed: false,
            poll: None,
            next_poll: now + BETWEEN_POLLS,
            catches_misses: [true, false],
            hosts: HashMap::default(),
        }
    }

    pub fn id(&self) -> Option<u64> {
        if let Stage::Ready(id) = self.stage { Some(id) } else { None }
    }

    pub fn hear(&mut self, now: Nanos) {
        (self.heard, self.is_probed) = (now, false);
    }

    /// Clears what an earlier run or connection left, and asks for the packets that no entry takes.
    pub fn take_over(&mut self, id: u64) {
        self.stage = Stage::Ready(id);
        self.delete_entries(Match::default(), port::ANY);
        self.outbox.barrier();
        self.equip();
    }

    pub fn equip(&mut self) {
        catch_misses(&mut self.outbox, None, None);
        self.meters = Meters::default();
        self.meters.ask_features(&mut self.outbox);
    }

    pub fn leave(&mut self) {
        self.delete_entries(Match::default(), port::ANY);
        self.meters.delete_all(&mut self.outbox);
        self.outbox.barrier();
    }

    /// Ours alone.
    fn delete_entries(&mut self, matching: Match, out_port: u32) {
        let change = FlowMod::new(Command::Delete { out_port }, cookie::OURS, 0, matching);
        self.outbox.flow_mod(&FlowMod { cookie_mask: cookie::OWNER_MASK, ..change });
    }

    pub fn keep_time(&mut self, now: Nanos) {
        let silence = now - self.heard;
        if self.id().is_none() {
            let is_late = now - self.connected > HANDSHAKE_TIME;
            self.verdict = self.verdict.take().or(is_late.then_some(Cause::NoHandshake));
            return;
        }
        if silence > 3 * SILENCE {
            self.verdict.get_or_insert(Cause::Stalled);
        } else if silence > SILENCE && !std::mem::replace(&mut self.is_probed, true) {
            self.outbox.echo_request();
        }
        if now >= self.next_poll && self.poll.is_none_or(|(_, sent)| now - sent > POLL_PATIENCE) {
            self.poll = Some((self.outbox.ask_flows(cookie::OURS, cookie::OWNER_MASK), now));
            self.meters.ask_counts(&mut self.outbox);
            self.next_poll = (self.next_poll + BETWEEN_POLLS).max(now + BETWEEN_POLLS / 2);
        }
    }

    /// Takes a part of the answer to a poll. Whether someone has just deleted our entries.
    pub fn take_poll(&mut self, xid: u32, listed: &[Counters], is_last: bool) -> bool {
        self.catches_misses[1] |= listed.iter().any(|entry| entry.cookie == cookie::MISS);
        let Some((_, sent)) = self.poll.take_if(|(own, _)| is_last && *own == xid) else {
            return false;
        };
        self.polled = sent;
        let [before, now] = self.catches_misses;
        self.catches_misses = [now, false];
        before && !now
    }

    /// Entries from before a host's move are deleted, and come back with the next packet. Its own
    /// go too, or a move back would pass unseen.
    pub fn learn(&mut self, host: Mac, port: u32) {
        let old = (!is_group(host)).then(|| self.remember(host, Some(port))).flatten();
        let Some(old_port) = old.filter(|old| *old != Some(port)) else { return };
        self.delete_entries(Match { eth_dst: Some(host), ..Match::default() }, port::ANY);
        if old_port.is_some() {
            let own = Match { in_port: old_port, eth_src: Some(host), ..Match::default() };
            self.delete_entries(own, port::ANY);
        }
    }

    pub fn port_of(&mut self, host: Mac) -> u32 {
        let known = self.hosts.get(&host).copied();
        if known.is_none() && !is_group(host) {
            self.remember(host, None);
        }
        known.flatten().unwrap_or(port::FLOOD)
    }

    pub fn forget_port(&mut self, port: u32) {
        self.hosts.retain(|_, own| *own != Some(port));
        self.delete_entries(Match::default(), port);
    }

    fn remember(&mut self, host: Mac, port: Option<u32>) -> Option<Option<u32>> {
        if self.hosts.len() >= MOST_HOSTS {
            self.hosts.clear();
        }
        self.hosts.insert(host, port)
    }
}

fn is_group(address: Mac) -> bool {
    address[0] & 1 == 1
}

/// Sends the packets that no other entry takes to the controller: those of one port, or of all.
pub fn catch_misses(outbox: &mut Outbox, in_port: Option<u32>, meter: Option<u32>) {
    let priority = if in_port.is_some() { priority::PORT_MISS } else { priority::MISS };
    let change =
        FlowMod::new(Command::Add, cookie::MISS, priority, Match { in_port, ..Match::default() });
    outbox.flow_mod(&FlowMod { meter, actions: &[Action::Output(port::CONTROLLER)], ..change });
}
