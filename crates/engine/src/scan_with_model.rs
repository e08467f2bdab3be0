//! A scan in which a model judges every flow or row as well.

use flowsift_detect::model::{Budget, Model, News, Review, Suspects};
use flowsift_detect::{Detector, Policy};
use flowsift_flow::{MeterSettings, Nanos};
use flowsift_ingest::{Inputs, Purpose, read_flows, replay_flows};

use crate::judge::FlowJudge;
use crate::learning::{Caution, Dataset};
use crate::{Error, RowScan, Scan, Usage, limits, scan_rows};

pub enum Findings {
    Traffic(Box<Scan>),
    /// Of a table without addresses and times.
    Rows(Box<RowScan>),
}

/// What a model added to a scan.
pub struct ModelFindings {
    pub news: News,
    pub budget: Option<Budget>,
    /// In place of news, where the model names applications.
    pub usage: Option<Usage>,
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
    let settings = model.needs().meter(settings);
    let mut judge = FlowJudge::new(model, policy, inputs.name(), settings);
    let mut detector = Detector::default();
    let intake = read_flows(inputs, settings, |flows| {
        detector.observe(flows);
        flows.iter().try_for_each(|flow| judge.push(flow))
    })?;
    judge.release(Nanos::MAX)?;

    let mut assessment = detector.assess(policy);
    let (news, cautions) = (judge.add_to(&mut assessment)?, judge.cautions());
    let model = ModelFindings { news, budget: model.budget(), usage: judge.usage, cautions };
    let limits = limits::of(&intake, &assessment);
    Ok(Scan { assessment, intake, limits, model: Some(model) })
}

fn scan_table(
    model: &Model,
    inputs: Inputs,
    settings: MeterSettings,
    policy: &Policy,
    review: Review,
) -> Result<Findings, Error> {
    model.check_benign("a scan of a table")?;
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
    let mut suspects = Suspects::default();
    timed.sort_by_key(|(_, flow)| flow.end);
    timed
        .into_iter()
        .for_each(|(row, flow)| suspects.observe(model, policy, flow, &judged[row], || row));
    let mut assessment = detector.assess(policy);
    let news = suspects.add_to(model, policy, &mut assessment, |kept| {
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
        ModelFindings { news, budget, usage: None, cautions: account.cautions },
    );
    Ok(Findings::Traffic(Box::new(Scan { assessment, intake, limits, model: Some(model) })))
}
