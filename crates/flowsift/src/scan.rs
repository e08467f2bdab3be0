//! `flowsift scan`

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use flowsift_detect::{Policy, Severity};
use flowsift_engine::{Findings, RowScan, Scan, scan_purpose, scan_with_model};
use flowsift_ingest::Purpose;
use flowsift_report::text::Style;
use flowsift_report::{eve, json, rows, summary, text};

use crate::arguments::{IncidentFormat, ScanArguments};
use crate::output::Output;
use crate::{console, formats, learning};

const LONGEST_ALLOW_LIST: u64 = 16_000_000;

fn format(arguments: &ScanArguments) -> Result<IncidentFormat> {
    Ok(match (arguments.format, formats::ending(arguments.output.as_deref()).as_deref()) {
        (Some(format), _) => format,
        (None, _) if formats::is_json(arguments.output.as_deref()) => IncidentFormat::Json,
        (
            None,
            Some(
                ending @ ("html" | "htm" | "csv" | "parquet" | "xlsx" | "pdf" | "pcap" | "pcapng"),
            ),
        ) => {
            bail!("cannot write .{ending} files; incidents are text, json or eve (see --format)")
        }
        (None, _) => IncidentFormat::Text,
    })
}

pub fn run(arguments: &ScanArguments) -> Result<ExitCode> {
    let format = format(arguments)?;
    let is_text = format == IncidentFormat::Text;
    let shown = arguments
        .min_severity
        .map_or(if is_text { Severity::Medium } else { Severity::Low }, Severity::from);
    let policy = policy(arguments)?;
    let model = arguments.model.as_deref().map(learning::load).transpose()?;
    let mut inputs = match &model {
        Some(model) => arguments.input.open_for(model, scan_purpose(model))?,
        None => arguments.input.open(Purpose::Traffic)?,
    };
    arguments.model.iter().chain(&arguments.allow_list).for_each(|path| inputs.protect(path));
    let output = Output::open(arguments.output.as_deref(), &inputs)?;

    let settings = arguments.input.meter_settings(model.as_ref());
    let findings = console::with_progress(inputs, |inputs| match &model {
        Some(model) => scan_with_model(model, inputs, settings, &policy),
        None => {
            flowsift_engine::scan(inputs, settings, &policy).map(Box::new).map(Findings::Traffic)
        }
    })?;

    let colour =
        output.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let summary_is_on_stdout = is_text && output.is_stdout();
    let (worst, verdict, closing) = match &findings {
        Findings::Traffic(scan) => {
            write_traffic(output, scan, format, Style { shown, colour })?;
            let worst = scan.assessment.incidents.first().map(|incident| incident.severity);
            (worst, summary::verdict(scan), summary::closing(scan, shown))
        }
        Findings::Rows(scan) => {
            write_rows(output, scan, format, Style { shown, colour })?;
            let worst = scan.incidents.first().map(|incident| incident.severity);
            (worst, rows::verdict(scan), rows::closing(scan, shown))
        }
    };
    if !summary_is_on_stdout {
        [verdict].iter().chain(&closing).for_each(|line| console::say(line));
    }
    let has_failed = arguments.fail_on.is_some_and(|level| worst >= Some(level.into()));
    Ok(ExitCode::from(u8::from(has_failed)))
}

fn write_traffic(output: Output, scan: &Scan, format: IncidentFormat, style: Style) -> Result<()> {
    console::warn(&scan.intake.warnings);
    scan.model.iter().for_each(|model| console::warn(&model.cautions));
    let incidents = scan.assessment.incidents.iter().filter(|it| it.severity >= style.shown);
    output.write_all(|out| match format {
        IncidentFormat::Text => text::write(out, scan, style),
        IncidentFormat::Json => json::write(out, incidents),
        IncidentFormat::Eve => eve::write(out, incidents),
    })
}

fn write_rows(output: Output, scan: &RowScan, format: IncidentFormat, style: Style) -> Result<()> {
    ensure!(
        format != IncidentFormat::Eve,
        "EVE alerts need addresses and times, which this table lacks; give --format json"
    );
    console::account(&scan.account);
    let incidents = scan.incidents.iter().filter(|it| it.severity >= style.shown);
    output.write_all(|out| match format {
        IncidentFormat::Text => rows::write(out, scan, style),
        _ => json::write_rows(out, incidents),
    })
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
