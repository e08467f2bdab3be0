//! From what the monitor finds to orders for the switches.

use flowsift_detect::Incident;
use flowsift_engine::monitor::Event;
use flowsift_flow::{Flow, FlowKey, Nanos, SECOND};
use foldhash::{HashMap, HashSet};

use super::{Policy, Rule};
use crate::network::{MOST_TIMED_ORDERS, Order, Scope, Treatment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Queue(u32),
    Dscp(u8),
    /// In kilobits a second.
    Limit(u32),
    Drop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Applied,
    DryRun,
    /// A host is on the never-block list.
    Spared,
    /// The incident has many sources, and to act on its target would finish the attack.
    NoSource,
}

/// One thing that a rule asks for, about the event that is being dealt with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deed<'a> {
    pub rule: &'a str,
    pub measure: Measure,
    /// `None` for as long as the flow lasts.
    pub seconds: Option<u16>,
    pub outcome: Outcome,
}

pub struct Enforcer<'a> {
    policy: &'a Policy,
    is_dry_run: bool,
    treated: HashSet<FlowKey>,
    /// By the incident's id: when what was done about it ends.
    answered: HashMap<u64, Nanos>,
    /// To be taken, and sent to the switches.
    pub orders: Vec<Order>,
}

impl<'a> Enforcer<'a> {
    pub fn new(policy: &'a Policy, is_dry_run: bool) -> Self {
        let (treated, answered, orders) = Default::default();
        Self { policy, is_dry_run, treated, answered, orders }
    }

    pub fn consider(&mut self, event: &Event<'_>, now: Nanos) -> Vec<Deed<'a>> {
        match event {
            Event::Named(flow, naming) => self.for_flow(flow, naming.map(|it| it.application)),
            Event::Ended(..) if self.treated.is_empty() => Vec::new(),
            Event::Ended(flow, _) => self.for_flow(flow, None),
            Event::Incident { incident, .. } => self.for_incident(incident, now),
            Event::Withdrawn(_) => Vec::new(),
        }
    }

    fn for_flow(&mut self, flow: &Flow, application: Option<&str>) -> Vec<Deed<'a>> {
        let (policy, key) = (self.policy, flow.key());
        let rule = policy.applications.iter().find(|rule| Some(&*rule.name) == application);
        let is_spared = policy.protects(flow.src_ip) || policy.protects(flow.dst_ip);
        let treatment = rule.map(|rule| rule.treatment_if(is_spared)).unwrap_or_default();
        let (was_treated, is_treated) =
            (self.treated.remove(&key), treatment != Treatment::default());
        self.treated.extend(is_treated.then_some(key));
        self.order((was_treated || is_treated).then_some(Order::TreatFlow(key, treatment)));
        let Some(rule) = rule else { return Vec::new() };
        let drop = rule.drop.filter(|_| !is_spared);
        self.order(drop.map(|seconds| Order::Drop { scope: Scope::Flow(key), seconds }));
        self.deeds(rule, None, is_spared)
    }

    fn for_incident(&mut self, incident: &Incident, now: Nanos) -> Vec<Deed<'a>> {
        let rule = self.policy.incidents.iter().find(|rule| rule.name == incident.kind_name());
        // It is answered again only if it has gone on after the last answer ended.
        let is_answered = self.answered.get(&incident.id).is_some_and(|&end| incident.end <= end);
        let Some(rule) = rule.filter(|rule| incident.severity >= rule.severity && !is_answered)
        else {
            return Vec::new();
        };
        if self.answered.len() >= 2 * MOST_TIMED_ORDERS {
            self.answered.clear();
        }
        let seconds = rule.drop.unwrap_or(rule.lasts);
        self.answered.insert(incident.id, now + Nanos::from(seconds) * SECOND);

        let Some(source) = incident.src_ip else {
            let deeds = self.deeds(rule, Some(rule.lasts), false).into_iter();
            return deeds.map(|deed| Deed { outcome: Outcome::NoSource, ..deed }).collect();
        };
        let (scope, is_spared) =
            (Scope::Host(source, incident.dst_ip), self.policy.protects(source));
        let treatment = Some(rule.treatment_if(is_spared)).filter(|it| *it != Treatment::default());
        self.order(treatment.map(|treatment| Order::TreatHost {
            scope,
            treatment,
            seconds: rule.lasts,
        }));
        self.order(rule.drop.filter(|_| !is_spared).map(|seconds| Order::Drop { scope, seconds }));
        self.deeds(rule, Some(rule.lasts), is_spared)
    }

    fn order(&mut self, order: Option<Order>) {
        self.orders.extend(order.filter(|_| !self.is_dry_run));
    }

    fn deeds(&self, rule: &'a Rule, lasts: Option<u16>, is_spared: bool) -> Vec<Deed<'a>> {
        let Treatment { queue, dscp, limit } = rule.treatment;
        let measures = [
            queue.map(Measure::Queue),
            dscp.map(Measure::Dscp),
            limit.map(|limit| Measure::Limit(self.policy.limits[limit])),
            rule.drop.map(|_| Measure::Drop),
        ];
        let deed = |measure| Deed {
            rule: &rule.name,
            measure,
            seconds: if measure == Measure::Drop { rule.drop } else { lasts },
            outcome: match measure {
                Measure::Limit(_) | Measure::Drop if is_spared => Outcome::Spared,
                _ if self.is_dry_run => Outcome::DryRun,
                _ => Outcome::Applied,
            },
        };
        measures.into_iter().flatten().map(deed).collect()
    }
}

impl Rule {
    /// A limit drops packets too.
    fn treatment_if(&self, is_spared: bool) -> Treatment {
        Treatment { limit: self.treatment.limit.filter(|_| !is_spared), ..self.treatment }
    }
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use flowsift_detect::{ExampleFlow, Kind, Severity};
    use flowsift_engine::monitor::Naming;

    use super::*;

    fn host(number: u8) -> IpAddr {
        [10, 0, 0, number].into()
    }

    fn scan(source: Option<u8>, severity: Severity, end: Nanos) -> Event<'static> {
        let incident = Incident {
            id: source.unwrap_or(0).into(),
            rank: 1,
            kind: Kind::Scan,
            class: None,
            severity,
            score: 0.9,
            src_ip: source.map(host),
            dst_ip: Some(host(9)),
            dst_port: None,
            proto: None,
            server_name: None,
            host: None,
            start: 0,
            end: end * SECOND,
            flows: 100,
            summary: String::new(),
            outcome: String::new(),
            reasons: Vec::new(),
            filter: String::new(),
            example: ExampleFlow { src_ip: host(1), dst_ip: host(9), proto: 6, ports: None },
        };
        Event::Incident { incident: incident.into(), telling: Default::default() }
    }

    fn policy() -> Policy {
        let text = "never_block = ['10.0.0.2']\n[incidents.SCAN]\ndrop = '1 min'";
        let mut policy = Policy::parse(text, None).unwrap();
        let rule = toml::from_str("limit = '1 Mbit/s'\nqueue = 2").unwrap();
        policy.add("video", &rule, &["video"], false).unwrap();
        policy
    }

    #[test]
    fn an_incident_is_answered_once_and_again_only_if_it_goes_on() {
        let policy = policy();
        let mut enforcer = Enforcer::new(&policy, false);
        let mut outcomes = |event, now: Nanos| -> Vec<_> {
            enforcer.consider(&event, now * SECOND).iter().map(|deed| deed.outcome).collect()
        };
        assert_eq!(outcomes(scan(Some(1), Severity::Low, 5), 10), []);
        assert_eq!(outcomes(scan(Some(1), Severity::High, 5), 10), [Outcome::Applied]);
        assert_eq!(outcomes(scan(Some(1), Severity::High, 9), 130), []);
        assert_eq!(outcomes(scan(Some(1), Severity::High, 135), 140), [Outcome::Applied]);
        assert_eq!(outcomes(scan(Some(2), Severity::High, 5), 10), [Outcome::Spared]);
        assert_eq!(outcomes(scan(None, Severity::High, 5), 10), [Outcome::NoSource]);
        let drop = Order::Drop { scope: Scope::Host(host(1), Some(host(9))), seconds: 60 };
        assert_eq!(enforcer.orders, [drop; 2]);

        let mut dry = Enforcer::new(&policy, true);
        assert_eq!(dry.consider(&scan(Some(1), Severity::High, 5), 0)[0].outcome, Outcome::DryRun);
        assert_eq!(dry.orders, []);
    }

    #[test]
    fn a_flow_is_treated_while_it_has_its_name_and_a_protected_one_is_not_limited() {
        let (policy, video) = (policy(), Some(Naming { application: "video", confidence: 0.9 }));
        let mut enforcer = Enforcer::new(&policy, false);
        let [flow, protected] = [9, 2].map(|server| Flow::between(host(1), host(server), 0, 0));
        for event in [
            Event::Named(flow.clone(), video),
            Event::Named(flow.clone(), None),
            Event::Ended(flow.clone(), video),
            Event::Named(protected.clone(), video),
            Event::Ended(protected.clone(), video),
        ] {
            enforcer.consider(&event, 0);
        }
        let queued = Treatment { queue: Some(2), ..Treatment::default() };
        let expected = [
            Order::TreatFlow(flow.key(), Treatment { limit: Some(0), ..queued }),
            Order::TreatFlow(flow.key(), Treatment::default()),
            Order::TreatFlow(protected.key(), queued),
            Order::TreatFlow(protected.key(), Treatment::default()),
        ];
        assert_eq!(enforcer.orders, expected);
    }
}
