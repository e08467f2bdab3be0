//! The drivers that every front end calls: inputs to incidents, to a flow table, to an account of
//! how they were read, to a model and its predictions, or to a comparison of methods.

pub mod comparison;
mod judge;
pub mod learning;
mod limits;
pub mod monitor;
mod scan_rows;
mod scan_with_model;
mod usage;

use std::io::Write;

use flowsift_detect::{Assessment, Detector, Policy};
use flowsift_flow::{MeterSettings, SettingsError};
use flowsift_ingest::{FlowColumns, Hints, Inputs, Inspection, Intake, read_flows};
use flowsift_table::{Format, WriteError, Writer};
pub use limits::Limit;
pub use scan_rows::{RowScan, Survey, scan_rows};
pub use scan_with_model::{Findings, ModelFindings, scan_purpose, scan_with_model};

pub use usage::{Amount, HostUsage, Usage};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Input(#[from] flowsift_ingest::Error),
    #[error(transparent)]
    Output(#[from] WriteError),
    #[error(transparent)]
    Model(#[from] flowsift_detect::model::ModelError),
    #[error("the model's rules: {0}")]
    Rules(#[from] flowsift_table::RuleError),
    #[error(transparent)]
    Split(#[from] comparison::SplitError),
    #[error(transparent)]
    Unfit(#[from] monitor::Unfit),
}

pub struct Scan {
    pub assessment: Assessment,
    pub intake: Intake,
    /// What the verdict could have missed, and why.
    pub limits: Vec<Limit>,
    pub model: Option<ModelFindings>,
}

pub fn scan(inputs: Inputs, settings: MeterSettings, policy: &Policy) -> Result<Scan, Error> {
    let mut detector = Detector::default();
    let intake = read_flows(inputs, settings, |flows| {
        detector.observe(flows);
        Ok::<_, Error>(())
    })?;
    let assessment = detector.assess(policy);
    let limits = limits::of(&intake, &assessment);
    Ok(Scan { assessment, intake, limits, model: None })
}

pub fn write_flows(
    inputs: Inputs,
    settings: MeterSettings,
    format: Format,
    out: impl Write + Send,
) -> Result<Intake, Error> {
    settings.validate()?;
    let mut writer =
        Writer::new(out, format, FlowColumns::new(&settings), &FlowColumns::example())?;
    let intake = read_flows(inputs, settings, |flows| writer.write(flows).map_err(Error::from))?;
    writer.finish()?;
    Ok(intake)
}

pub fn inspect(
    inputs: Inputs,
    settings: MeterSettings,
    hints: &Hints,
) -> Result<Inspection, Error> {
    flowsift_ingest::inspect(inputs, settings, hints)
}
