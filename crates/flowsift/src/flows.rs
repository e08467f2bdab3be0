//! `flowsift flows`

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use flowsift_engine::Error;
use flowsift_flow::MeterSettings;
use flowsift_ingest::Purpose;
use flowsift_report::summary;
use flowsift_table::{Format, WriteError};

use crate::arguments::{FlowsArguments, TableFormat};
use crate::console;
use crate::output::{self, Output};

pub fn run(arguments: &FlowsArguments) -> Result<()> {
    let format = format(arguments)?;
    let FlowsArguments { first_packets, per_second, .. } = *arguments;
    let settings = MeterSettings { first_packets, per_second, ..arguments.input.meter_settings() };
    let inputs = arguments.input.open(Purpose::Flows)?;
    let mut output = Output::open(arguments.output.as_deref(), &inputs)?;
    let is_on_screen = output.is_terminal();
    ensure!(
        !(is_on_screen && format == Format::Parquet),
        "Parquet is not text; give a file with -o"
    );

    let mut write =
        |inputs| flowsift_engine::write_flows(inputs, settings, format, output.writer());
    // A bar would be torn by the rows.
    let written = if is_on_screen { write(inputs) } else { console::with_progress(inputs, write) };
    let intake = match written {
        Err(Error::Output(WriteError::Io(error))) => return output.finish(Err(error)),
        other => other?,
    };
    output.finish(Ok(()))?;
    console::warn(&intake.warnings);
    summary::intake(&intake).iter().for_each(|line| console::say(line));
    Ok(())
}

fn format(arguments: &FlowsArguments) -> Result<Format> {
    let chosen = match (arguments.format, output::ending(arguments.output.as_deref())) {
        (Some(format), _) => format,
        (None, None) => TableFormat::Csv,
        (None, Some(ending)) => TableFormat::from_str(&ending, true)
            .map_err(|_| anyhow!("cannot write .{ending} files; end the name in .csv, .jsonl or .parquet, or give --format"))?,
    };
    Ok(match chosen {
        TableFormat::Csv => Format::Csv,
        TableFormat::Jsonl => Format::JsonLines,
        TableFormat::Parquet => Format::Parquet,
    })
}
