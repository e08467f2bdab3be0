//! `flowsift scan`

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use flowsift_detect::{Policy, Severity};
use flowsift_ingest::Purpose;
use flowsift_report::text::Style;
use flowsift_report::{eve, json, summary, text};

use crate::arguments::{IncidentFormat, ScanArguments};
use crate::console;
use crate::output::{self, Output};

const LONGEST_ALLOW_LIST: u64 = 16_000_000;

pub fn run(arguments: &ScanArguments) -> Result<ExitCode> {
    let format = match (arguments.format, output::ending(arguments.output.as_deref()).as_deref()) {
        (Some(format), _) => format,
        (None, _) if output::is_json(arguments.output.as_deref()) => IncidentFormat::Json,
        (
            None,
            Some(
                ending @ ("html" | "htm" | "csv" | "parquet" | "xlsx" | "pdf" | "pcap" | "pcapng"),
            ),
        ) => {
            bail!("cannot write .{ending} files; incidents are text, json or eve (see --format)")
        }
        (None, _) => IncidentFormat::Text,
    };
    let is_text = format == IncidentFormat::Text;
    let shown = arguments
        .min_severity
        .map_or(if is_text { Severity::Medium } else { Severity::Low }, Severity::from);
    let policy = policy(arguments)?;
    let inputs = arguments.input.open(Purpose::Traffic)?;
    let output = Output::open(arguments.output.as_deref(), &inputs)?;

    let settings = arguments.input.meter_settings();
    let scan =
        console::with_progress(inputs, |inputs| flowsift_engine::scan(inputs, settings, &policy))?;
    console::warn(&scan.intake.warnings);

    let colour =
        output.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let summary_is_on_stdout = is_text && output.is_stdout();
    let incidents = scan.assessment.incidents.iter().filter(|incident| incident.severity >= shown);
    output.write_all(|out| match format {
        IncidentFormat::Text => text::write(out, &scan, Style { shown, colour }),
        IncidentFormat::Json => json::write(out, incidents),
        IncidentFormat::Eve => eve::write(out, incidents),
    })?;

    if !summary_is_on_stdout {
        console::say(&summary::verdict(&scan));
        summary::closing(&scan, shown).iter().for_each(|line| console::say(line));
    }
    let worst = scan.assessment.incidents.first().map(|incident| incident.severity);
    let has_failed = arguments.fail_on.is_some_and(|level| worst >= Some(level.into()));
    Ok(ExitCode::from(u8::from(has_failed)))
}

fn policy(arguments: &ScanArguments) -> Result<Policy> {
    let mut policy = Policy::default();
    for network in &arguments.local {
        policy.local.add(network).context("--local")?;
    }
    for rule in &arguments.allow {
        policy.allowed.add(rule).context("--allow")?;
    }
    for path in &arguments.allow_list {
        let rules = read_text(path).with_context(|| path.display().to_string())?;
        policy
            .allowed
            .add(&rules)
            .map_err(|error| anyhow!("{}, line {}: {error}", path.display(), error.line))?;
    }
    Ok(policy)
}

fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LONGEST_ALLOW_LIST + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= LONGEST_ALLOW_LIST,
        "is larger than the 16 MB that an allow-list may have"
    );
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
