//! `flowsift inspect`

use anyhow::{Result, anyhow, bail};
use flowsift_ingest::{Hints, Purpose};
use flowsift_report::inspection;
use flowsift_table::Kind;

use crate::arguments::{InspectArguments, ViewFormat};
use crate::console;
use crate::output::{self, Output};

pub fn run(arguments: &InspectArguments) -> Result<()> {
    let is_json = match arguments.format {
        Some(format) => format == ViewFormat::Json,
        None => output::is_json(arguments.output.as_deref()),
    };
    let inputs = arguments.input.open(Purpose::Inspection)?;
    let output = Output::open(arguments.output.as_deref(), &inputs)?;
    let hints = Hints { label: arguments.label.clone(), kinds: arguments.kinds.clone() };
    let settings = arguments.input.meter_settings();
    let found = flowsift_engine::inspect(inputs, settings, &hints)?;
    console::warn(&found.warnings);

    output.write_all(|out| match is_json {
        true => inspection::json::write(out, &found),
        false => inspection::text::write(out, &found),
    })
}

pub fn column_kind(text: &str) -> Result<(String, Kind)> {
    let (column, kind) = text.rsplit_once('=').ok_or_else(|| anyhow!("write it as COLUMN=TYPE"))?;
    let kind = match &*kind.trim().to_lowercase() {
        "number" => Kind::Number,
        "category" => Kind::Category,
        "time" => Kind::Time,
        _ => bail!("the types are number, category and time"),
    };
    Ok((column.trim().into(), kind))
}
