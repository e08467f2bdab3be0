//! Names the applications of open flows as their evidence grows, and again when they end.

use flowsift_detect::Policy;
use flowsift_detect::model::{Data, Model};
use flowsift_flow::{Flow, FlowKey, Glance, Meter, Nanos, SECOND};
use flowsift_table::Frame;
use foldhash::HashMap;

use super::Event;
use crate::{Error, Usage};

const BETWEEN_ROUNDS: Nanos = SECOND / 4;
/// A flow is looked at again once it is a second older, and older by one part in this many.
const AGE_PER_PAUSE: Nanos = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Naming<'a> {
    /// A class of the model, or `unknown`.
    pub application: &'a str,
    pub confidence: f32,
}

pub struct Namer<'a> {
    model: &'a Model,
    least_confidence: f32,
    /// With this many, a flow need not be a second old for its first look.
    enough_packets: u32,
    usage: Usage,
    next_round: Nanos,
    open: HashMap<FlowKey, Look>,
    /// Since the last round. A long flow goes on in a new record, whose first packets no switch sends.
    ended: HashMap<FlowKey, Look>,
}

/// A class, and the confidence in it.
type Verdict = (u32, f32);

/// The last look at an open flow.
#[derive(Clone, Copy)]
struct Look {
    packets: u32,
    next: Nanos,
    verdict: Verdict,
    /// The class that was last told.
    told: Option<u32>,
}

impl<'a> Namer<'a> {
    /// `None` unless the model names applications.
    pub fn new(model: &'a Model, policy: &Policy, least_confidence: f32) -> Option<Self> {
        let usage = Usage::of(model, &policy.local)?;
        let (open, ended) = Default::default();
        let enough_packets = Some(model.needs().packets).filter(|&it| it > 0).unwrap_or(u32::MAX);
        Some(Self { model, least_confidence, enough_packets, usage, next_round: 0, open, ended })
    }

    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    pub fn name_open(
        &mut self,
        meter: &Meter,
        now: Nanos,
        events: &mut Vec<Event<'a>>,
    ) -> Result<(), Error> {
        if now < self.next_round {
            return Ok(());
        }
        self.next_round = now + BETWEEN_ROUNDS;
        let flows = meter.open_flows(|Glance { key, start, packets }| match self.open.get(&key) {
            Some(look) => now >= look.next && packets != look.packets,
            None => {
                now - start >= SECOND
                    || packets >= self.enough_packets
                    || self.ended.contains_key(&key)
            }
        });
        for (verdict @ (class, confidence), flow) in self.judge(&flows)?.into_iter().zip(flows) {
            let is_known = class != self.model.classes().stranger_index();
            let told = (is_known && confidence >= self.least_confidence).then_some(class);

            let next = now + SECOND.max((now - flow.start) / AGE_PER_PAUSE);
            let look = Look { packets: Glance::packets_of(&flow), next, verdict, told };
            if self.open.insert(flow.key(), look).and_then(|last| last.told) != told {
                events.push(Event::Named(flow, told.map(|_| self.naming(verdict))));
            }
        }
        self.ended.clear();
        Ok(())
    }

    pub fn name_ended(&mut self, flows: &[Flow]) -> Result<Vec<Naming<'a>>, Error> {
        let verdicts = self.judge(flows)?;
        for (flow, (class, _)) in flows.iter().zip(&verdicts) {
            self.usage.add(flow, *class);
            self.ended.extend(self.open.remove_entry(&flow.key()));
        }
        Ok(verdicts.into_iter().map(|verdict| self.naming(verdict)).collect())
    }

    /// A flow without the packets that the model reads keeps the verdict that it had.
    fn judge(&self, flows: &[Flow]) -> Result<Vec<Verdict>, Error> {
        let needs_packets = self.model.needs().packets > 0;
        let is_shown =
            |flow: &&Flow| !needs_packets || flow.listed_packets().is_some_and(|it| !it.is_empty());
        let shown: Vec<_> = flows.iter().filter(is_shown).cloned().map(Some).collect();
        let no_columns = Frame::new(shown.len(), Vec::new());
        let data = Data { flows: &shown, ..Data::of(&no_columns) };
        let mut judged = self.model.judge(&data, &data.all_rows())?.rows.into_iter();
        let verdict = |flow: &Flow| {
            let fresh = is_shown(&flow).then(|| judged.next()).flatten();
            let fresh = fresh.map(|judgement| (judgement.class, judgement.score));
            let kept = || Some(self.open.get(&flow.key()).or(self.ended.get(&flow.key()))?.verdict);
            fresh.or_else(kept).unwrap_or((self.model.classes().stranger_index(), 0.0))
        };
        Ok(flows.iter().map(verdict).collect())
    }

    fn naming(&self, (class, confidence): Verdict) -> Naming<'a> {
        Naming { application: self.model.classes().name(class), confidence }
    }
}
