//! A model's judgements of a stream of flows, in bounded memory.

use flowsift_detect::model::{
    Data, Judgement, Model, News, Past, Suspects, Tracker, WindowValues, Windows,
};
use flowsift_detect::{Assessment, Policy, Share};
use flowsift_flow::{Flow, MeterSettings, Nanos, SECOND};
use flowsift_ingest::flow_features;
use flowsift_table::Frame;
use serde::{Deserialize, Serialize};

use crate::learning::Caution;
use crate::{Error, Usage};

/// A flow may come this much later than its idle timeout, and still be put in its place.
const SLACK: Nanos = 30 * SECOND;
const FLOWS_PER_ROUND: usize = 16_384;
/// With more waiting for their turn, the earliest do not wait.
const MOST_WAITING: usize = 500_000;

/// Takes flows in the order of their ends, as training does.
pub struct FlowJudge<'a> {
    model: &'a Model,
    policy: &'a Policy,
    input: String,
    lateness: Nanos,
    /// Rounds begin at counts of flows, so that they do not depend on how batches were cut.
    next_round: usize,
    /// Other flows only go into the windows.
    pub share: Share,
    pub docket: Docket,
    /// In place of suspects, where the model names applications.
    pub usage: Option<Usage>,
    /// The columns that have had no value so far.
    emptied: Option<Vec<String>>,
    few_packets: Option<Caution>,
}

/// All that a judge remembers.
#[derive(Default, Serialize, Deserialize)]
pub struct Docket {
    pub waiting: Vec<Flow>,
    tracker: Tracker,
    pub suspects: Suspects<Box<Tracked>>,
}

/// A flow with all that its score rests on.
type Tracked = (Flow, WindowValues, Past);

/// Some of those, as a model takes them.
struct Batch {
    flows: Vec<Option<Flow>>,
    values: Vec<WindowValues>,
    pasts: Vec<Past>,
    features: Frame,
    windows: Frame,
}

impl Batch {
    fn new(model: &Model, input: &str, all: impl Iterator<Item = Tracked>) -> Result<Self, Error> {
        let (flows, values, pasts): (Vec<_>, Vec<_>, _) =
            all.map(|(flow, values, past)| (Some(flow), values, past)).collect();
        let features = flow_features(&flows.iter().flatten().collect::<Vec<_>>(), &model.columns())
            .map_err(|problem| flowsift_ingest::Error { input: input.into(), problem })?;
        Ok(Self { windows: Windows::frame(&values), flows, values, pasts, features })
    }

    fn data(&self) -> Data<'_> {
        let Self { flows, pasts, features, windows, .. } = self;
        Data { windows: Some(windows), pasts, flows, ..Data::of(features) }
    }
}

impl<'a> FlowJudge<'a> {
    /// `input` is what errors call the source.
    pub fn new(
        model: &'a Model,
        policy: &'a Policy,
        input: String,
        settings: MeterSettings,
    ) -> Self {
        Self {
            model,
            policy,
            input,
            lateness: Nanos::from(settings.idle_timeout) * SECOND + SLACK,

            next_round: FLOWS_PER_ROUND,
            share: Share::default(),
            docket: Docket { tracker: Tracker::new(model.needs()), ..Docket::default() },
            usage: Usage::of(model, &policy.local),
            emptied: None,
            few_packets: None,
        }
    }

    /// Adds the model's incidents so far to those that need no model.
    pub fn add_to(&self, assessment: &mut Assessment) -> Result<News, Error> {
        self.docket.suspects.add_to(self.model, self.policy, assessment, |kept| {
            let tracked = kept.iter().map(|(_, kept)| (**kept).clone());
            let batch = Batch::new(self.model, &self.input, tracked)?;
            let rows: Vec<(usize, Judgement)> =
                kept.iter().map(|(judgement, _)| *judgement).enumerate().collect();
            Ok(self.model.explain(&batch.data(), &rows, &[])?)
        })
    }

    pub fn cautions(&self) -> Vec<Caution> {
        let emptied = self.emptied.clone().and_then(Caution::about_emptied);
        emptied.into_iter().chain(self.few_packets.clone()).collect()
    }

    /// Judges the flows that no other can still come ahead of. Without windows, that is all.
    pub fn catch_up(&mut self, now: Nanos) -> Result<(), Error> {
        self.release(if self.model.needs().windows { now - self.lateness } else { Nanos::MAX })
    }

    pub fn push(&mut self, flow: &Flow) -> Result<(), Error> {
        self.docket.waiting.push(flow.clone());
        if self.docket.waiting.len() >= self.next_round {
            self.release(flow.end.saturating_sub(self.lateness))?;
            self.next_round =
                self.docket.waiting.len() + FLOWS_PER_ROUND.max(self.docket.waiting.len() / 2);
        }
        Ok(())
    }

    pub fn release(&mut self, until: Nanos) -> Result<(), Error> {
        self.docket.waiting.sort_by_cached_key(|flow| flow.end);
        let due = self.docket.waiting.partition_point(|flow| flow.end <= until);
        let due = due.max(self.docket.waiting.len().saturating_sub(MOST_WAITING));
        let mut flows = self.docket.waiting.drain(..due).collect::<Vec<_>>().into_iter();
        while flows.len() > 0 {
            self.judge(flows.by_ref().take(4 * FLOWS_PER_ROUND))?;
        }
        Ok(())
    }

    fn judge(&mut self, flows: impl Iterator<Item = Flow>) -> Result<(), Error> {
        let tracked = flows.filter_map(|flow| {
            let (values, past) = self.docket.tracker.observe(&flow);
            self.share.has_client_of(&flow).then_some((flow, values, past))
        });
        let batch = Batch::new(self.model, &self.input, tracked)?;
        let data = batch.data();
        let emptied = self.model.emptied_columns(&data);
        self.emptied.get_or_insert_with(|| emptied.clone()).retain(|name| emptied.contains(name));
        self.few_packets = self.few_packets.take().or(Caution::about_packets(self.model, &data));
        let judged = self.model.judge(&data, &data.all_rows())?.rows;
        for (row, (flow, judgement)) in batch.flows.iter().flatten().zip(judged).enumerate() {
            let keep = || Box::new((flow.clone(), batch.values[row], batch.pasts[row].clone()));
            match &mut self.usage {
                Some(usage) => usage.add(flow, judgement.class),
                None => {
                    self.docket.suspects.observe(self.model, self.policy, flow, &judgement, keep)
                }
            }
        }
        Ok(())
    }
}
