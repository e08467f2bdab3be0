//! `--applications`, which several commands have.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use flowsift_detect::model::Model;
use flowsift_engine::Usage;
use flowsift_table::Format;

use crate::formats::table_format;
use crate::output::Output;

#[derive(Args)]
pub struct UsageOutput {
    /// Write each host's flows and bytes by application to FILE (.csv, .jsonl or .parquet)
    #[arg(long, value_name = "FILE")]
    applications: Option<PathBuf>,
}

pub struct UsageFile(Option<(Output, Format)>);

impl UsageOutput {
    pub fn open(
        &self,
        model: Option<&Model>,
        open: impl FnOnce(&Path) -> Result<Output>,
    ) -> Result<UsageFile> {
        let Some(path) = &self.applications else { return Ok(UsageFile(None)) };
        ensure!(
            model.is_some_and(|model| model.reading().is_of_flows && !model.classes().has_benign),
            "--applications needs a model of flows whose classes are applications, with none benign"
        );
        let format = table_format(None, Some(path))?;
        Ok(UsageFile(Some((open(path)?, format))))
    }
}

impl UsageFile {
    pub fn write(self, usage: Option<&Usage>) -> Result<()> {
        let Some(((output, format), usage)) = self.0.zip(usage) else { return Ok(()) };
        output.write_all(|out| usage.write(format, out).map_err(io::Error::from))
    }
}
