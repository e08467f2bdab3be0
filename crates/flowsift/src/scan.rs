//! `flowsift scan`

use std::io;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use flowsift_detect::Severity;
use flowsift_detect::model::{Model, Review};
use flowsift_engine::{Findings, RowScan, Scan, scan_purpose, scan_rows, scan_with_model};
use flowsift_ingest::{Labelling, Purpose, View, Wanted};
use flowsift_report::text::Style;
use flowsift_report::{eve, json, rows, summary, text};

use crate::arguments::{IncidentFormat, ScanArguments};
use crate::output::Output;
use crate::progress;
use crate::{console, formats, learning};

fn format(arguments: &ScanArguments) -> Result<IncidentFormat> {
    Ok(match (arguments.format, formats::ending(arguments.output.as_deref()).as_deref()) {
        (Some(format), _) => format,
        (None, _) if formats::is_json(arguments.output.as_deref()) => IncidentFormat::Json,
        (None, Some("csv")) => IncidentFormat::Csv,
        (
            None,
            Some(ending @ ("html" | "htm" | "parquet" | "xlsx" | "pdf" | "pcap" | "pcapng")),
        ) => {
            bail!(
                "cannot write .{ending} files; incidents are text, json, eve or csv (see --format)"
            )
        }
        (None, _) => IncidentFormat::Text,
    })
}

pub fn run(arguments: &ScanArguments) -> Result<ExitCode> {
    let format = format(arguments)?;
    let (output, findings) = find(arguments, format)?;

    let is_text = format == IncidentFormat::Text;
    let lists_all = !is_text
        || arguments.top.is_some()
        || matches!(&findings, Findings::Rows(scan) if scan.is_of_detector);
    let usual = if lists_all { Severity::Low } else { Severity::Medium };
    let style = Style {
        shown: arguments.min_severity.map_or(usual, Severity::from),
        most: arguments.top.map_or(usize::MAX, usize::from),
        colour: output.is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
    };
    let summary_is_on_stdout = is_text && output.is_stdout();
    let (worst, verdict, closing) = match &findings {
        Findings::Traffic(scan) => {
            write_traffic(output, scan, format, style)?;
            let worst = scan.assessment.incidents.first().map(|incident| incident.severity);
            (worst, summary::verdict(scan), style.closing(scan))
        }
        Findings::Rows(scan) => {
            write_rows(output, scan, format, style)?;
            let worst = scan.verdict.incidents.first().map(|incident| incident.severity);
            (worst, rows::verdict(scan), rows::closing(scan, style.shown))
        }
    };
    if !summary_is_on_stdout {
        [verdict].iter().chain(&closing).for_each(|line| console::say(line));
    }
    let has_failed = arguments.fail_on.is_some_and(|level| worst >= Some(level.into()));
    Ok(ExitCode::from(u8::from(has_failed)))
}

/// The output is opened before the work, so that a path which cannot be written does not waste it.
fn find(arguments: &ScanArguments, format: IncidentFormat) -> Result<(Output, Findings)> {
    let ScanArguments { input, fitting, rows, .. } = arguments;
    let policy = arguments.knowledge.policy()?;
    let model = arguments.model.as_deref().map(|path| {
        let mut model = arguments.hardware.load(path)?;
        ensure!(
            !model.reading().is_of_flows || !arguments.is_about_rows(),
            "the model is one of flows, and --contamination, --rules and --id are about a table's rows"
        );
        rows.amend(&mut model).map(|()| model)
    });
    let model: Option<Model> = model.transpose()?;
    let method = arguments.method.clone().unwrap_or("auto".into());
    // `auto` takes the settings of the detector that it stands for.
    let recipe = fitting.recipes(&[learning::values::detector_name(&method)?])?.remove(0);
    let mut inputs = match &model {
        Some(model) => input.open_for(model, scan_purpose(model))?,
        None if arguments.is_about_rows() => input.open(Purpose::Examples)?,
        None => input.open(Purpose::TrafficOrRows)?,
    };
    arguments
        .model
        .iter()
        .chain(&arguments.knowledge.allow_list)
        .for_each(|path| inputs.protect(path));
    rows.protect(&mut inputs);
    let labelling = arguments.label.clone().map_or(Labelling::Nothing, Labelling::Column);
    let wanted = Wanted::new(fitting.features(Some(View::Columns)), labelling, None);
    // A model has been given the identifiers and the rules already.
    let wanted = if model.is_some() { wanted } else { rows.add_to(wanted.without_labels())? };
    let is_of_traffic = inputs.purpose() == Purpose::Traffic;
    check_format(format, Some(is_of_traffic).filter(|&is| is || model.is_none()))?;
    let output = Output::open(arguments.output.as_deref(), &inputs)?;

    let usage = arguments.usage.open(model.as_ref(), |path| Output::open(Some(path), &inputs))?;

    let review = match (arguments.top, arguments.contamination, &model) {
        (Some(most), ..) => Review::Top(most.into()),
        (_, Some(share), _) => Review::Share(share),
        (.., Some(_)) => Review::Alarms,
        _ => Review::Usual,
    };
    let settings = input.meter_settings(model.as_ref());
    let findings = progress::with_progress(inputs, |inputs| match &model {
        Some(model) => scan_with_model(model, inputs, settings, &policy, review),
        None if is_of_traffic => {
            flowsift_engine::scan(inputs, settings, &policy).map(Box::new).map(Findings::Traffic)
        }
        None => scan_rows(inputs, &wanted, &recipe, review).map(Box::new).map(Findings::Rows),
    })?;
    check_format(format, Some(matches!(findings, Findings::Traffic(_))))?;
    if let Findings::Traffic(scan) = &findings {
        usage.write(scan.model.as_ref().and_then(|model| model.usage.as_ref()))?;
    }
    Ok((output, findings))
}

/// Whether the incidents are of traffic may not be known until the input is read.
fn check_format(format: IncidentFormat, is_of_traffic: Option<bool>) -> Result<()> {
    match (format, is_of_traffic) {
        (IncidentFormat::Eve, Some(false)) => {
            bail!("EVE alerts need addresses and times, which this table lacks; give --format json")
        }
        (IncidentFormat::Csv, Some(true)) => {
            bail!(
                "cannot write .csv files for traffic; its incidents are text, json or eve (see --format)"
            )
        }
        _ => Ok(()),
    }
}

fn write_traffic(output: Output, scan: &Scan, format: IncidentFormat, style: Style) -> Result<()> {
    console::warn(&scan.intake.warnings);
    scan.model.iter().for_each(|model| console::warn(&model.cautions));
    output.write_all(|out| match format {
        IncidentFormat::Text => text::write(out, scan, style),
        IncidentFormat::Eve => eve::write(out, style.listed(scan)),
        _ => json::write(out, style.listed(scan)),
    })
}

fn write_rows(output: Output, scan: &RowScan, format: IncidentFormat, style: Style) -> Result<()> {
    console::account(&scan.account);
    output.write_all(|out| match format {
        IncidentFormat::Text => rows::write(out, scan, style),
        IncidentFormat::Csv => rows::write_csv(out, scan, style.shown).map_err(io::Error::from),
        _ => json::write_rows(out, rows::listed(scan, style.shown)),
    })
}
