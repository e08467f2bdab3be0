//! What the policy has asked of the switches, and for how long.

use std::net::IpAddr;

use flowsift_flow::protocol::has_ports;
use flowsift_flow::{FlowKey, Nanos, SECOND};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::headers::IpHeaders;
use super::switch::Switch;
use super::{Network, cookie, priority};
use crate::Notice;
use crate::openflow::{Action, Command, FlowMod, Match, Transport};

/// Of drops, and of treatments of hosts. Each drop is an entry on every switch.
pub const MOST_TIMED_ORDERS: usize = 10_000;

/// What is done to packets that are forwarded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Treatment {
    pub queue: Option<u32>,
    pub dscp: Option<u8>,
    /// An index into the settings' limits.
    pub limit: Option<usize>,
}

impl Treatment {
    pub(super) fn actions(self, out_port: u32) -> SmallVec<[Action; 4]> {
        let first = [self.dscp.map(Action::Dscp), self.queue.map(Action::Queue)];
        first.into_iter().flatten().chain([Action::Output(out_port)]).collect()
    }

    fn or(self, other: Self) -> Self {
        let Self { queue, dscp, limit } = self;
        Self {
            queue: queue.or(other.queue),
            dscp: dscp.or(other.dscp),
            limit: limit.or(other.limit),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Flow(FlowKey),
    /// What one host sends, to another or to all.
    Host(IpAddr, Option<IpAddr>),
}

impl Scope {
    fn of_hosts([src, dst]: [IpAddr; 2]) -> [Self; 2] {
        [Self::Host(src, Some(dst)), Self::Host(src, None)]
    }

    fn matches(self) -> SmallVec<[Match; 2]> {
        match self {
            Self::Host(src, dst_ip) => {
                SmallVec::from_elem(Match { src_ip: Some(src), dst_ip, ..Match::default() }, 1)
            }
            Self::Flow(key) => SmallVec::from_buf([0, 1].map(|side| {
                let ports = key.ports_from(side).map_or([0, 0], |ports| [ports.src, ports.dst]);
                let ports = has_ports(key.proto()).then_some(ports);
                Match {
                    src_ip: Some(key.address(side)),
                    dst_ip: Some(key.address(1 - side)),
                    transport: Some(Transport { proto: key.proto(), ports }),
                    ..Match::default()
                }
            })),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Until it is given another treatment, such as the default.
    TreatFlow(FlowKey, Treatment),
    TreatHost {
        scope: Scope,
        treatment: Treatment,
        seconds: u16,
    },
    Drop {
        scope: Scope,
        seconds: u16,
    },
}

#[derive(Default)]
pub struct Orders {
    flows: HashMap<FlowKey, Treatment>,
    /// Each with its end.
    hosts: HashMap<Scope, (Treatment, Nanos)>,
    drops: HashMap<Scope, Nanos>,
    /// Some entries may lack the treatment that is now theirs.
    has_changed: bool,
}

impl Orders {
    pub fn blocks(&self, ip: &IpHeaders, now: Nanos) -> bool {
        let mut scopes = Scope::of_hosts(ip.ends).into_iter().chain([Scope::Flow(ip.key)]);
        !self.drops.is_empty() && scopes.any(|it| self.drops.get(&it).is_some_and(|&end| now < end))
    }

    /// That of an incident comes before that of an application.
    pub fn treatment(&self, key: &FlowKey) -> Treatment {
        let own = self.flows.get(key).copied().unwrap_or_default();
        if self.hosts.is_empty() {
            return own;
        }
        let scopes = [0, 1].map(|side| Scope::of_hosts([key.address(side), key.address(1 - side)]));
        let of_hosts = scopes.as_flattened().iter().filter_map(|scope| self.hosts.get(scope));
        of_hosts.fold(Treatment::default(), |all, (treatment, _)| all.or(*treatment)).or(own)
    }

    pub fn install_drops(&self, switch: &mut Switch, now: Nanos) {
        self.drops.iter().for_each(|(scope, end)| install_drop(switch, *scope, end - now));
    }
}

/// The switch itself ends it, so that it cannot outlast a controller that died.
fn install_drop(switch: &mut Switch, scope: Scope, time: Nanos) {
    let seconds = time.max(1).unsigned_abs().div_ceil(SECOND.unsigned_abs());
    for matching in scope.matches() {
        let change = FlowMod::new(Command::Add, cookie::DROP, priority::DROP, matching);
        let hard_timeout = seconds.try_into().unwrap_or(u16::MAX);
        switch.outbox.flow_mod(&FlowMod { hard_timeout, ..change });
    }
}

impl Network {
    pub fn obey(&mut self, order: Order, now: Nanos) {
        let is_full = self.orders.drops.len() + self.orders.hosts.len() >= MOST_TIMED_ORDERS;
        match order {
            _ if self.is_leaving => {}
            Order::TreatFlow(key, treatment) => {
                match treatment == Treatment::default() {
                    true => self.orders.flows.remove(&key),
                    false => self.orders.flows.insert(key, treatment),
                };
                self.update_treatments(self.entries.of(&key).map(|(cookie, _)| cookie).collect());
            }
            _ if is_full => {
                self.totals.unobeyed += 1;
                if self.totals.unobeyed == 1 {
                    self.delivery.notify(Notice::TooManyOrders);
                }
            }
            Order::TreatHost { scope, treatment, seconds } => {
                self.orders.hosts.insert(scope, (treatment, now + Nanos::from(seconds) * SECOND));
                self.orders.has_changed = true;
            }
            Order::Drop { scope, seconds } => {
                // A shorter drop must not cut a longer one short.
                let end = self.orders.drops.entry(scope).or_default();
                *end = (now + Nanos::from(seconds) * SECOND).max(*end);
                let ready = self.switches.values_mut().filter(|switch| switch.id().is_some());
                ready.for_each(|switch| install_drop(switch, scope, *end - now));
            }
        }
    }

    pub(super) fn renew_orders(&mut self, now: Nanos) {
        let Orders { hosts, drops, has_changed, .. } = &mut self.orders;
        drops.retain(|_, end| now < *end);
        let has_expired = hosts.extract_if(|_, (_, end)| now >= *end).count() > 0;
        if std::mem::take(has_changed) || has_expired {
            self.update_treatments(self.entries.by_cookie.keys().copied().collect());
        }
    }

    fn update_treatments(&mut self, cookies: Vec<u64>) {
        for cookie in cookies {
            let Some(entry) = self.entries.by_cookie.get(&cookie) else { continue };
            let due = self.orders.treatment(&entry.key);
            self.change(cookie, |entry| std::mem::replace(&mut entry.treatment, due) != due);
        }
    }
}
