//! A model's judgements of a stream of flows, in bounded memory.

use flowsift_detect::model::{
    Data, Judgement, Model, News, Past, Suspects, Tracker, WindowValues, Windows,
};
use flowsift_detect::{Assessment, Policy};
use flowsift_flow::{Flow, MeterSettings, Nanos, SECOND};
use flowsift_ingest::flow_features;
use flowsift_table::Frame;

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
    input: String,
    lateness: Nanos,
    waiting: Vec<Flow>,
    /// Rounds begin at counts of flows, so that they do not depend on how batches were cut.
    next_round: usize,
    tracker: Tracker,
    suspects: Suspects<'a, Box<Tracked>>,
    /// In place of suspects, where the model names applications.
    pub usage: Option<Usage>,
    /// The columns that have had no value so far.
    emptied: Option<Vec<String>>,
    few_packets: Option<Caution>,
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
            input,
            lateness: Nanos::from(settings.idle_timeout) * SECOND + SLACK,
            waiting: Vec::new(),
            next_round: FLOWS_PER_ROUND,
            tracker: Tracker::new(model.needs()),
            suspects: Suspects::new(model, policy),
            usage: Usage::of(model, &policy.local),
            emptied: None,
            few_packets: None,
        }
    }

    /// Adds the model's incidents so far to those that need no model.
    pub fn add_to(&self, assessment: &mut Assessment) -> Result<News, Error> {
        self.suspects.add_to(assessment, |kept| {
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
        self.waiting.push(flow.clone());
        if self.waiting.len() >= self.next_round {
            self.release(flow.end.saturating_sub(self.lateness))?;
            self.next_round = self.waiting.len() + FLOWS_PER_ROUND.max(self.waiting.len() / 2);
        }
        Ok(())
    }

    pub fn release(&mut self, until: Nanos) -> Result<(), Error> {
        self.waiting.sort_by_cached_key(|flow| flow.end);
        let due = self.waiting.partition_point(|flow| flow.end <= until);
        let due = due.max(self.waiting.len().saturating_sub(MOST_WAITING));
        let mut flows = self.waiting.drain(..due).collect::<Vec<_>>().into_iter();
        while flows.len() > 0 {
            self.judge(flows.by_ref().take(4 * FLOWS_PER_ROUND))?;
        }
        Ok(())
    }

    fn judge(&mut self, flows: impl Iterator<Item = Flow>) -> Result<(), Error> {
        let tracked = flows.map(|flow| {
            let (values, past) = self.tracker.observe(&flow);
            (flow, values, past)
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
                None => self.suspects.observe(flow, &judgement, keep),
            }
        }
        Ok(())
    }
}
