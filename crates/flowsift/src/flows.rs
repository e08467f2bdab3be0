//! `flowsift flows`

use anyhow::Result;
use flowsift_flow::MeterSettings;
use flowsift_ingest::Purpose;
use flowsift_report::summary;

use crate::arguments::FlowsArguments;
use crate::console;

pub fn run(arguments: &FlowsArguments) -> Result<()> {
    let FlowsArguments { first_packets, per_second, ref input, ref output } = *arguments;
    let format = output.format()?;
    let settings = MeterSettings { first_packets, per_second, ..input.meter_settings(None) };
    let inputs = input.open(Purpose::Flows)?;
    let written = output
        .write(inputs, |inputs, out| flowsift_engine::write_flows(inputs, settings, format, out))?;
    if let Some(intake) = written {
        console::warn(&intake.warnings);
        summary::intake(&intake).iter().for_each(|line| console::say(line));
    }
    Ok(())
}
