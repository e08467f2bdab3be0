//! Evidence of one incident, before it is grouped and ranked.

use flowsift_flow::Ports;
use flowsift_flow::protocol::{ICMP, ICMPV6};
use serde::{Deserialize, Serialize};

use crate::endpoint::{Address, Triple};
use crate::filter::Scope;
use crate::incident::{HIGH, MEDIUM};
use crate::span::Span;
use crate::state::channel::Entry;
use crate::{ExampleFlow, Kind, Reason};

/// How far DES-HBOS can lift a score towards 1.
const MOST_LIFT: f64 = 0.2;
/// A harmless explanation multiplies the score by this, which leaves it low at most.
const DOUBT: f64 = 0.49;

/// How much of something there is, on the scale of scores: `medium` and `high` are the amounts
/// at which those severities begin. It rises with the logarithm, and never reaches 1.
pub fn strength(amount: f64, [medium, high]: [f64; 2]) -> f64 {
    let steps = (amount / medium).ln() / (high / medium).ln();
    match steps {
        ..0.0 => MEDIUM * amount / medium,
        ..1.0 => MEDIUM + (HIGH - MEDIUM) * steps,
        _ => HIGH + 0.17 * (1.0 - 1.0 / steps),
    }
}

/// 0 at `none`, 1 at `full`, and level beyond them. `full` may be the smaller.
pub fn ramp(value: f64, none: f64, full: f64) -> f64 {
    ((value - none) / (full - none)).clamp(0.0, 1.0)
}

/// A reason whose contribution is still to be worked out.
pub fn clue(feature: &'static str, value: f64, usual: [f64; 2], text: String) -> Reason {
    Reason {
        feature: feature.into(),
        value,
        usual,
        category: None,
        contribution: 0.0,
        effects: None,
        text,
    }
}

pub fn strongest(findings: impl Iterator<Item = Finding>) -> Option<Finding> {
    findings.max_by(|one, other| one.score().total_cmp(&other.score()))
}

/// Whose behaviour is compared with the population's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Subject {
    Host(Address),
    Channel(Triple),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub class: Option<String>,
    pub scope: Scope,
    pub flows: u64,
    pub example: (Triple, u16),
    pub subject: Option<Subject>,
    /// Where it began, if there are several clients and one came first.
    pub origin: Option<Address>,
    pub server_name: Option<String>,
    pub summary: String,
    pub outcome: String,
    /// Nothing came of it. From outside, that makes it background noise.
    pub has_failed: bool,
    /// The main clue, then the supporting ones, each with its weight.
    clues: Vec<(Reason, f64)>,
    evidence: f64,
    /// What DES-HBOS found unusual, with contributions that add up to at most 1.
    pub unusual: Vec<Reason>,
    doubts: Vec<Reason>,
}

impl Finding {
    pub fn new(kind: Kind, scope: Scope, flows: u64, example: (Triple, u16)) -> Self {
        Self {
            kind,
            class: None,
            scope,
            flows,
            example,
            subject: None,
            origin: None,
            server_name: None,
            summary: String::new(),
            outcome: String::new(),
            has_failed: false,
            clues: Vec::new(),
            evidence: 1.0,
            unusual: Vec::new(),
            doubts: Vec::new(),
        }
    }

    pub fn on_channel(kind: Kind, (triple, channel): Entry<'_>, span: Span, flows: u64) -> Self {
        Self {
            subject: Some(Subject::Channel(*triple)),
            server_name: channel.server_name.as_deref().map(String::from),
            ..Self::new(
                kind,
                Scope::new([triple].into_iter(), span),
                flows,
                (*triple, channel.first_client_port),
            )
        }
    }

    /// One that covers the whole of `channels`, with the earliest as its example.
    pub fn covering(kind: Kind, channels: &[Entry<'_>]) -> Option<Self> {
        let (triple, earliest) = channels.iter().min_by_key(|(_, channel)| channel.span.start)?;
        let span = channels.iter().map(|(_, channel)| channel.span).reduce(Span::join)?;
        let scope = Scope::new(channels.iter().map(|(triple, _)| *triple), span);
        let flows = channels.iter().map(|(_, channel)| channel.flows).sum();
        Some(Self::new(kind, scope, flows, (**triple, earliest.first_client_port)))
    }

    /// A failed attempt that covers all of `members`, which are not empty.
    pub fn joining(kind: Kind, members: &[&Self], flows: u64) -> Self {
        let scope = members
            .iter()
            .fold(members[0].scope.clone(), |scope, member| scope.join(&member.scope));
        Self { has_failed: true, ..Self::new(kind, scope, flows, members[0].example) }
    }

    /// The evidence is the product of all clues' factors: first how much was seen, then how
    /// well each trait fits.
    pub fn support(&mut self, factor: f64, reason: Reason) {
        self.evidence *= factor;
        self.clues.push((reason, if self.clues.is_empty() { 2.0 } else { factor }));
    }

    /// Supports it with an amount that is ordinary below the first of `amounts`.
    pub fn support_amount(
        &mut self,
        feature: &'static str,
        value: f64,
        amounts: [f64; 2],
        text: String,
    ) {
        self.support(strength(value, amounts), clue(feature, value, [0.0, amounts[0]], text));
    }

    /// Sets the evidence outright, shared among reasons in proportion to their contributions.
    pub fn rest_on(&mut self, evidence: f64, reasons: impl Iterator<Item = Reason>) {
        self.evidence = evidence;
        self.clues = reasons.map(|reason| (reason.clone(), reason.contribution)).collect();
    }

    /// A harmless explanation.
    pub fn doubt(&mut self, reason: Reason) {
        self.doubts.push(reason);
    }

    pub fn evidence(&self) -> f64 {
        self.evidence
    }

    pub fn is_on_channel(&self) -> bool {
        matches!(self.subject, Some(Subject::Channel(_)))
    }

    pub fn is_doubted(&self) -> bool {
        !self.doubts.is_empty()
    }

    pub fn score(&self) -> f64 {
        let lift: f64 = self.unusual.iter().map(|reason| self.lift(reason)).sum();
        (self.evidence + lift) * if self.is_doubted() { DOUBT } else { 1.0 }
    }

    fn lift(&self, unusual: &Reason) -> f64 {
        (1.0 - self.evidence) * MOST_LIFT * unusual.contribution
    }

    /// The reasons, with contributions that add up to the score.
    pub fn reasons(&self) -> Vec<Reason> {
        let total_weight: f64 = self.clues.iter().map(|(_, weight)| weight).sum();
        let share = |(reason, weight): &(Reason, f64)| Reason {
            contribution: self.evidence * weight / total_weight,
            ..reason.clone()
        };
        let mut reasons: Vec<Reason> = self.clues.iter().map(share).collect();
        for unusual in &self.unusual {
            match reasons.iter_mut().find(|reason| reason.feature == unusual.feature) {
                Some(same) => same.contribution += self.lift(unusual),
                None => {
                    reasons.push(Reason { contribution: self.lift(unusual), ..unusual.clone() })
                }
            }
        }
        let contribution = (self.score() - self.score() / DOUBT) / self.doubts.len() as f64;
        reasons.extend(self.doubts.iter().map(|doubt| Reason { contribution, ..doubt.clone() }));
        reasons
    }

    /// The server as people would name it.
    pub fn server(&self) -> String {
        let Triple { server, service, .. } = self.example.0;
        match &self.server_name {
            Some(name) => format!("{name} ({server}) on {service}"),
            None => format!("{server} on {service}"),
        }
    }

    pub fn example_flow(&self) -> ExampleFlow {
        let (Triple { client, server, service }, client_port) = self.example;
        let ports = match service.proto {
            ICMP => Some(Ports { src: 8, dst: 0 }),
            ICMPV6 => Some(Ports { src: 128, dst: 129 }),
            _ => service.has_port().then_some(Ports { src: client_port, dst: service.port }),
        };
        ExampleFlow { src_ip: client.ip(), dst_ip: server.ip(), proto: service.proto, ports }
    }
}
