//! Weighs each group against the false alarms that so much traffic is bound to raise.

use std::collections::BTreeSet;

use super::acquaintances::Newness;
use super::member::{Member, UNNAMED_WEIGHTS, outline};
use super::{Hearing, Suspects};
use crate::endpoint::Address;
use crate::finding::{Finding, clue, strength};
use crate::model::{Judgement, Model};
use crate::triage::ranking;
use crate::words::{count, counted, percent};
use crate::{Assessment, Kind, Policy, Reason};

/// The weights at which an incident becomes medium, and high.
const AMOUNTS: [f64; 2] = [3.0, 100.0];
/// False alarms come in bursts, so a host may have this many times its share.
const SLACK: f64 = 3.0;
/// The least score of what is new.
const MERELY_NEW: f64 = 0.25;
/// Anything weaker is not reported at all.
const WEAKEST: f64 = 0.05;

/// What a model saw, beside its incidents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct News {
    /// Flows that it found suspicious.
    pub alarms: u64,
    /// Local hosts that were not in its training traffic.
    pub hosts: Vec<String>,
    /// Services that no host used in its training traffic.
    pub services: Vec<String>,
}

impl<T> Suspects<T> {
    /// Adds the model's incidents to those that need no model. `explain` gives the reasons for flows
    /// that were kept.
    pub fn add_to<E>(
        &self,
        model: &Model,
        policy: &Policy,
        assessment: &mut Assessment,
        explain: impl FnOnce(&[&(Judgement, T)]) -> Result<Vec<Vec<Reason>>, E>,
    ) -> Result<News, E> {
        let hearing = Hearing { model, policy, suspects: self };
        let mut groups = hearing.groups(&assessment.incidents);
        groups.retain(|(class, members)| hearing.evidence(*class, members) >= WEAKEST);
        let strongest: Vec<_> =
            groups.iter().filter_map(|(_, members)| Some(&members[0].alarms?.strongest)).collect();
        let mut explanations = explain(&strongest)?.into_iter();
        for (class, members) in &groups {
            let reasons = members[0].alarms.and_then(|_| explanations.next()).unwrap_or_default();
            let finding = hearing.finding(*class, members, reasons);
            let is_local = |address: Address| policy.local.contains(address.ip());
            let is_inbound =
                !is_local(members[0].triple.client) && is_local(members[0].triple.server);
            match policy.allowed.allows(&finding) {
                true => assessment.allowed += 1,
                false => assessment.incidents.push(ranking::incident(finding, false, is_inbound)),
            }
        }
        ranking::rank(&mut assessment.incidents);
        assessment.seen.forgotten += self.forgotten;

        let hosts: BTreeSet<_> = self.new_in(Newness::Host).map(|triple| triple.client).collect();
        let services: BTreeSet<_> =
            self.new_in(Newness::Service).map(|triple| triple.service).collect();
        Ok(News {
            alarms: self.alarms,
            hosts: hosts.iter().map(ToString::to_string).collect(),
            services: services.iter().map(ToString::to_string).collect(),
        })
    }
}

impl<T> Hearing<'_, T> {
    fn finding(&self, class: u32, members: &[Member<'_, T>], mut reasons: Vec<Reason>) -> Finding {
        let (first, triples) = (&members[0], members.iter().map(|member| member.triple));
        let name = self.model.classes.names.get(class as usize);
        let mut finding =
            outline(if name.is_some() { Kind::Learned } else { Kind::Anomaly }, members);
        finding.class = name.cloned();

        let clients = clients(members);
        let who = finding
            .scope
            .clients
            .sole()
            .map_or(counted(clients.len() as u64, "host"), |it| it.to_string());
        let others: BTreeSet<_> = triples.map(|triple| (triple.server, triple.service)).collect();
        let others = (others.len() > 1)
            .then(|| format!(" and {}", counted(others.len() as u64 - 1, "other service")));
        let how = match (name, first.alarms) {
            (Some(name), _) => format!("that the model takes for {name}"),
            (None, Some(_)) => "unlike the training traffic".into(),
            (None, None) => "for the first time".into(),
        };
        let (flows, server, others) =
            (counted(finding.flows, "flow"), finding.server(), others.unwrap_or_default());
        finding.summary = format!("{who} had {flows} {how}, to {server}{others}");

        let traffic = self.traffic(members);
        let certain: u64 =
            members.iter().filter_map(|member| member.alarms).map(|alarms| alarms.certain).sum();
        finding.outcome = match first.alarms {
            None => "the flows are like those of the training traffic".into(),
            Some(_) => format!(
                "these are {} of its flows, and the model is sure of {}",
                percent(finding.flows as f64 / traffic.max(finding.flows) as f64),
                count(certain)
            ),
        };
        let total: f64 = reasons.iter().map(|reason| reason.contribution).sum();
        let contribution = if total > 0.0 { total / 2.0 } else { 1.0 };
        let newness = first
            .channel
            .newness
            .map(|kind| clue("new", 1.0, [0.0; 2], kind.describe(first.triple)));
        reasons.extend(newness.map(|reason| Reason { contribution, ..reason }));
        if reasons.is_empty() {
            let text = "no one column stands out".into();
            reasons.push(Reason {
                contribution,
                ..clue("flows", finding.flows as f64, [0.0; 2], text)
            });
        }
        finding.rest_on(self.evidence(class, members), reasons.into_iter());
        finding
    }

    fn evidence(&self, class: u32, members: &[Member<'_, T>]) -> f64 {
        // What a normal flow adds to the weight, on average. Few false alarms are given a class.
        let budget = self.model.budget().filter(|_| class == self.model.classes.stranger_index());
        let [within, beyond] = UNNAMED_WEIGHTS;
        let usual = budget
            .map_or(0.0, |budget| budget.promised * within + beyond / (budget.rows + 1) as f64);
        let weight: f64 = members.iter().map(|member| member.weight).sum();
        // A host that has seen much traffic is not excused for what it never did before.
        let newness = members[0].channel.newness;
        let expected = if newness == Some(Newness::Service) {
            0.0
        } else {
            usual * self.traffic(members) as f64
        };
        strength((weight - SLACK * expected).max(0.0), AMOUNTS)
            .max(newness.map_or(0.0, |_| MERELY_NEW))
    }

    /// All the flows of the members' clients.
    fn traffic(&self, members: &[Member<'_, T>]) -> u64 {
        clients(members)
            .iter()
            .filter_map(|client| Some(self.suspects.clients.get(client)?.flows))
            .sum()
    }
}

fn clients<T>(members: &[Member<'_, T>]) -> BTreeSet<Address> {
    members.iter().map(|member| member.triple.client).collect()
}
