//! A scan in which a model judges every flow or row as well.

use flowsift_detect::model::{
    Budget, Data, Judgement, Model, News, Past, Review, Suspects, Tracker, WindowValues, Windows,
};
use flowsift_detect::{Detector, Policy};
use flowsift_flow::{Flow, MeterSettings, Nanos, SECOND};
use flowsift_ingest::{Inputs, Purpose, flow_features, read_flows, replay_flows};
use flowsift_table::Frame;

use crate::learning::{Caution, Dataset};
use crate::{Error, RowScan, Scan, limits, scan_rows};

/// A flow may come this much later than its idle timeout, and still be put in its place.
const SLACK: Nanos = 30 * SECOND;
const FLOWS_PER_ROUND: usize = 16_384;
/// With more waiting for their turn, the earliest do not wait.
const MOST_WAITING: usize = 500_000;

pub enum Findings {
    Traffic(Box<Scan>),
    /// Of a table without addresses and times.
    Rows(Box<RowScan>),
}

/// What a model added to a scan.
pub struct ModelFindings {
    pub news: News,
    pub budget: Option<Budget>,
    pub cautions: Vec<Caution>,
}

/// What inputs are to be opened for, if `model` is to scan them.
pub fn scan_purpose(model: &Model) -> Purpose {
    if model.reading().is_of_flows { Purpose::Traffic } else { Purpose::Examples }
}

/// `review` applies where the incidents are rows.
pub fn scan_with_model(
    model: &Model,
    inputs: Inputs,
    settings: MeterSettings,
    policy: &Policy,
    review: Review,
) -> Result<Findings, Error> {
    model.check_benign("a scan")?;
    match model.reading().is_of_flows {
        true => scan_flows(model, inputs, settings, policy).map(Box::new).map(Findings::Traffic),
        false => scan_table(model, inputs, settings, policy, review),
    }
}

fn scan_flows(
    model: &Model,
    inputs: Inputs,
    settings: MeterSettings,
    policy: &Policy,
) -> Result<Scan, Error> {
    let settings = MeterSettings { first_packets: model.needs().packets, ..settings };
    let mut judge = FlowJudge {
        model,
        input: inputs.name(),
        lateness: Nanos::from(settings.idle_timeout) * SECOND + SLACK,
        waiting: Vec::new(),
        next_round: FLOWS_PER_ROUND,
        tracker: Tracker::new(model.needs()),
        suspects: Suspects::new(model, policy),
        emptied: None,
        few_packets: None,
    };
    let mut detector = Detector::default();
    let intake = read_flows(inputs, settings, |flows| {
        detector.observe(flows);
        flows.iter().try_for_each(|flow| judge.push(flow))
    })?;
    judge.release(Nanos::MAX)?;

    let mut assessment = detector.assess(policy);
    let news = judge.suspects.add_to(&mut assessment, |kept| {
        let batch = Batch::new(model, &judge.input, kept.iter().map(|(_, kept)| (**kept).clone()))?;
        let rows: Vec<(usize, Judgement)> =
            kept.iter().map(|(judgement, _)| *judgement).enumerate().collect();
        Ok::<_, Error>(model.explain(&batch.data(), &rows, &[])?)
    })?;
    let emptied = judge.emptied.and_then(Caution::about_emptied);
    let cautions = emptied.into_iter().chain(judge.few_packets).collect();
    let (limits, model) = (
        limits::of(&intake, &assessment),
        ModelFindings { news, budget: model.budget(), cautions },
    );
    Ok(Scan { assessment, intake, limits, model: Some(model) })
}

/// Judges a stream of flows in bounded memory, in the order of their ends as training does.
struct FlowJudge<'a> {
    model: &'a Model,
    input: String,
    lateness: Nanos,
    waiting: Vec<Flow>,
    /// Rounds begin at counts of flows, so that they do not depend on how batches were cut.
    next_round: usize,
    tracker: Tracker,
    suspects: Suspects<'a, Box<Tracked>>,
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

impl FlowJudge<'_> {
    fn push(&mut self, flow: &Flow) -> Result<(), Error> {
        self.waiting.push(flow.clone());
        if self.waiting.len() >= self.next_round {
            self.release(flow.end.saturating_sub(self.lateness))?;
            self.next_round = self.waiting.len() + FLOWS_PER_ROUND.max(self.waiting.len() / 2);
        }
        Ok(())
    }

    fn release(&mut self, until: Nanos) -> Result<(), Error> {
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
            self.suspects.observe(flow, &judgement, keep);
        }
        Ok(())
    }
}

fn scan_table(
    model: &Model,
    inputs: Inputs,
    settings: MeterSettings,
    policy: &Policy,
    review: Review,
) -> Result<Findings, Error> {
    let files = inputs.count();
    let mut dataset = Dataset::read_unlabelled(model, inputs, settings, true)?;
    let mut account = dataset.take_account();
    let (data, examples, budget) = (dataset.data(), &dataset.examples, model.budget());
    let flow =
        |row: usize| data.flows.get(row)?.as_ref().filter(|flow| flow.source.timing.has_start());
    let mut timed: Vec<_> =
        data.all_rows().into_iter().filter_map(|row| Some((row, flow(row)?))).collect();
    if timed.is_empty() || model.is_detector() {
        let scan = scan_rows::with_model(model, &dataset, account, review)?;
        return Ok(Findings::Rows(Box::new(scan)));
    }

    let mut detector = Detector::default();
    let mut intake = replay_flows(timed.iter().map(|(_, flow)| *flow), settings, |flows| {
        detector.observe(flows);
        Ok::<_, Error>(())
    })?;
    (intake.files, intake.rows.rows, intake.warnings) =
        (files, examples.last_number, account.warnings);

    let judged = model.judge(&data, &data.all_rows())?.rows;
    let mut suspects = Suspects::new(model, policy);
    timed.sort_by_key(|(_, flow)| flow.end);
    timed.into_iter().for_each(|(row, flow)| suspects.observe(flow, &judged[row], || row));
    let mut assessment = detector.assess(policy);
    let news = suspects.add_to(&mut assessment, |kept| {
        model.explain(
            &data,
            &kept.iter().map(|&&(judgement, row)| (row, judgement)).collect::<Vec<_>>(),
            &[],
        )
    })?;
    let rows = judged.iter().filter(|judgement| model.is_suspicious(judgement)).count() as u64
        - news.alarms;
    account.cautions.extend((rows > 0).then_some(Caution::NoFlows { rows }));
    let (limits, model) = (
        limits::of(&intake, &assessment),
        ModelFindings { news, budget, cautions: account.cautions },
    );
    Ok(Findings::Traffic(Box::new(Scan { assessment, intake, limits, model: Some(model) })))
}
