//! `flowsift inspect`

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use flowsift_detect::model::is_model;
use flowsift_ingest::{Hints, Purpose};
use flowsift_report::{inspection, model};
use flowsift_table::Kind;

use crate::arguments::InspectArguments;
use crate::{console, learning};

pub fn run(arguments: &InspectArguments) -> Result<()> {
    let is_json = arguments.output.is_json();
    if let [path] = &arguments.input.paths[..]
        && is_model_file(path)
    {
        let (name, model) = (path.display().to_string(), learning::load(path)?);
        let mut inputs = arguments.input.open_others(&[], Purpose::Inspection)?;
        inputs.protect(path);
        return arguments.output.open(&inputs)?.write_all(|out| match is_json {
            true => model::json::write(out, &name, &model),
            false => model::text::write(out, &name, &model),
        });
    }
    let inputs = arguments.input.open(Purpose::Inspection)?;
    let output = arguments.output.open(&inputs)?;
    let hints = Hints { label: arguments.label.clone(), kinds: arguments.kinds.clone() };
    let settings = arguments.input.meter_settings(None);
    let found = flowsift_engine::inspect(inputs, settings, &hints)?;
    console::warn(&found.warnings);

    output.write_all(|out| match is_json {
        true => inspection::json::write(out, &found),
        false => inspection::text::write(out, &found),
    })
}

/// What cannot be read is left to the readers of inputs, which say why.
fn is_model_file(path: &Path) -> bool {
    let mut head = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(64).read_to_end(&mut head)).is_ok()
        && is_model(&head)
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
