//! The drivers that every front end calls: captures to incidents, and captures to a flow table.

mod limits;

use std::io::Write;

use flowsift_detect::{Assessment, Detector, Policy};
use flowsift_flow::{Meter, MeterSettings, SettingsError};
use flowsift_ingest::{Captures, FlowColumns, Intake, read_flows};
use flowsift_table::{Format, WriteError, Writer};
pub use limits::Limit;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Input(#[from] flowsift_ingest::Error),
    #[error(transparent)]
    Output(#[from] WriteError),
}

pub struct Scan {
    pub assessment: Assessment,
    pub intake: Intake,
    /// What the verdict could have missed, and why.
    pub limits: Vec<Limit>,
}

pub fn scan(captures: Captures, settings: MeterSettings, policy: &Policy) -> Result<Scan, Error> {
    let mut detector = Detector::default();
    let intake = read_flows(captures, Meter::new(settings)?, |flows| {
        detector.observe(flows);
        Ok::<_, Error>(())
    })?;
    let assessment = detector.assess(policy);
    let limits = limits::of(&intake, &assessment);
    Ok(Scan { assessment, intake, limits })
}

pub fn write_flows(
    captures: Captures,
    settings: MeterSettings,
    format: Format,
    out: impl Write + Send,
) -> Result<Intake, Error> {
    let meter = Meter::new(settings)?;
    let mut writer =
        Writer::new(out, format, FlowColumns::new(&settings), &FlowColumns::example())?;
    let intake = read_flows(captures, meter, |flows| writer.write(flows).map_err(Error::from))?;
    writer.finish()?;
    Ok(intake)
}
