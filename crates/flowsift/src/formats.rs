//! What to write, as the options or the name of the file say.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use flowsift_engine::Error;
use flowsift_ingest::Inputs;
use flowsift_table::{Format, WriteError};

use crate::arguments::{TableFormat, TableOutput, ViewFormat, ViewOutput};
use crate::output::Output;
use crate::progress;

impl TableOutput {
    pub fn format(&self) -> Result<Format> {
        table_format(self.format, self.output.as_deref())
            .map_err(|error| anyhow!("{error}, or give --format"))
    }

    /// `None` if the reader left before the end.
    pub fn write<T>(
        &self,
        inputs: Inputs,
        write: impl FnOnce(Inputs, &mut (dyn Write + Send)) -> Result<T, Error>,
    ) -> Result<Option<T>> {
        let mut output = Output::open(self.output.as_deref(), &inputs)?;
        let is_on_screen = output.is_terminal();
        ensure!(
            !(is_on_screen && self.format()? == Format::Parquet),
            "Parquet is not text; give a file with -o"
        );
        let write = |inputs| write(inputs, output.writer());
        // A bar would be torn by the rows.
        let written =
            if is_on_screen { write(inputs) } else { progress::with_progress(inputs, write) };
        match written {
            Err(Error::Output(WriteError::Io(error))) => output.finish(Err(error)).map(|()| None),
            Err(other) => Err(other.into()),
            Ok(outcome) => output.finish(Ok(())).map(|()| Some(outcome)),
        }
    }
}

impl ViewOutput {
    pub fn is_json(&self) -> bool {
        self.format.map_or(is_json(self.output.as_deref()), |format| format == ViewFormat::Json)
    }

    pub fn open(&self, inputs: &Inputs) -> Result<Output> {
        Output::open(self.output.as_deref(), inputs)
    }
}

/// In lower case; `None` without a file or an ending.
pub fn ending(path: Option<&Path>) -> Option<String> {
    Some(path?.extension()?.to_string_lossy().to_lowercase())
}

pub fn is_json(path: Option<&Path>) -> bool {
    matches!(ending(path).as_deref(), Some("json" | "jsonl" | "ndjson"))
}

pub fn table_format(given: Option<TableFormat>, path: Option<&Path>) -> Result<Format> {
    let by_ending = |ending: String| {
        let refusal =
            || anyhow!("cannot write .{ending} files; end the name in .csv, .jsonl or .parquet");
        TableFormat::from_str(&ending, true).map_err(|_| refusal())
    };
    Ok(match given.map(Ok).or_else(|| ending(path).map(by_ending)).transpose()? {
        None | Some(TableFormat::Csv) => Format::Csv,
        Some(TableFormat::Jsonl) => Format::JsonLines,
        Some(TableFormat::Parquet) => Format::Parquet,
    })
}
