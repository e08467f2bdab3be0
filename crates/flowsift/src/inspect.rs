//! `flowsift inspect`

use std::io::{BufWriter, Write};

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
    let mut output = Output::open(arguments.output.as_deref(), &inputs)?;
    let hints = Hints { label: arguments.label.clone(), kinds: arguments.kinds.clone() };
    let settings = arguments.input.meter_settings();
    let found = flowsift_engine::inspect(inputs, settings, &hints)?;
    console::warn(&found.warnings);

    let mut out = BufWriter::new(output.writer());
    let write = if is_json { inspection::json::write } else { inspection::text::write };
    let written = write(&mut out, &found).and_then(|()| out.flush());
    drop(out);
    output.finish(written)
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
