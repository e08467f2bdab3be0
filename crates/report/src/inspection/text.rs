//! The view for people.

use std::io::{self, Write};

use flowsift_detect::words::{count, counted, list, number, percent};
use flowsift_ingest::{Class, Dataset, Field, FlowRows, Inspection, Role, Traffic, Verdict};
use flowsift_table::ColumnProfile;

use super::{kind_name, traffic_format};
use crate::grid::{aligned, short, write_parts};
use crate::summary;

const MOST_EXAMPLES: usize = 3;

pub fn write(out: &mut impl Write, found: &Inspection) -> io::Result<()> {
    write_parts(
        out,
        found.tables.iter().map(table).chain(found.traffic.iter().map(traffic)).collect(),
    )
}

fn traffic(traffic: &Traffic) -> Vec<String> {
    let Traffic { intake, packets, bytes } = traffic;
    let totals = format!(
        "The flows hold {} and {}.",
        counted(*packets, "packet"),
        counted(*bytes, "IP byte")
    );
    [vec![format!("Format: {}.", traffic_format(traffic))], summary::intake(intake), vec![totals]]
        .concat()
}

fn table(dataset: &Dataset) -> Vec<String> {
    let Dataset { input, format, schema, profile, uses, classes, flows } = dataset;

    let features = uses.iter().filter(|usage| usage.role == Role::Feature).count() as u64;
    let bad = Some(profile.bad_rows.count()).filter(|bad| *bad > 0);
    let bad =
        bad.map(|bad| format!(", and {} skipped", counted(bad, "bad row"))).unwrap_or_default();
    let mut lines = vec![
        input.clone(),
        format!("  format   {format}"),
        format!("  content  {}", schema.title),
        format!("  rows     {}{bad}", count(profile.rows)),
        format!("  columns  {}, with {}", count(uses.len() as u64), counted(features, "feature")),
        format!("  flows    {}", describe_flows(*flows)),
        String::new(),
    ];

    let field_heading = if flows.is_some() { "in a flow" } else { "" };
    let heading = ["column", "type", "role", field_heading, "gaps", "values"].map(String::from);
    let rows = profile.columns.iter().zip(uses).map(|(column, usage)| {
        let gaps = if column.missing > 0 { count(column.missing) } else { String::new() };
        let field = usage.field.and_then(Field::name).unwrap_or_default();
        [
            short(&column.name),
            kind_name(column.kind).into(),
            usage.role.as_str().into(),
            field.into(),
            gaps,
            values(column),
        ]
    });
    lines.extend(aligned([heading].into_iter().chain(rows), |column| column == 4));

    if !classes.is_empty() {
        lines.push(String::new());
        let heading = ["class", "rows", "share", ""].map(String::from);
        let rows = classes.iter().map(|class| {
            let name = if class.name.is_empty() { "(empty)".into() } else { short(&class.name) };
            [
                name,
                count(class.rows),
                percent(class.rows as f64 / profile.rows as f64),
                about(class),
            ]
        });
        lines.extend(aligned([heading].into_iter().chain(rows), |column| matches!(column, 1 | 2)));
    }
    lines
}

fn describe_flows(flows: Option<FlowRows>) -> &'static str {
    match flows {
        None => "none",
        Some(FlowRows { have_times: false, .. }) => "without times, so they cannot be scanned",
        Some(FlowRows { are_one_way: true, .. }) => "one direction a row, to be paired",
        Some(_) => "both directions in one row",
    }
}

fn values(column: &ColumnProfile) -> String {
    let mut levels: Vec<_> = column.levels.iter().collect();
    levels.sort_by_key(|level| std::cmp::Reverse(level.count));
    let values = match (column.numbers, column.times) {
        (Some(all), _) if all.min == all.max => format!("always {}", number(all.min)),
        (Some(all), _) => {
            format!("{} to {}, sum {}", number(all.min), number(all.max), number(all.sum))
        }
        (_, Some((first, last))) => summary::period(first, last),
        _ if column.has_many_levels => "many different ones".into(),
        _ => list(
            levels.iter().take(MOST_EXAMPLES).map(|level| short(&level.text)),
            levels.len() as u64,
        ),
    };
    match column.strays.count {
        0 => values,
        strays => format!("{values}; {} unreadable", count(strays)),
    }
}

fn about(class: &Class) -> String {
    let spelled =
        class.labels.iter().take(MOST_EXAMPLES).map(|(label, _)| format!("'{}'", short(label)));
    let is_renamed = class.labels.iter().any(|(label, _)| *label != class.name);
    let spelled = is_renamed.then(|| format!("from {}", list(spelled, class.labels.len() as u64)));
    let parts: Vec<_> =
        class.verdict.map(Verdict::as_str).map(String::from).into_iter().chain(spelled).collect();
    parts.join(", ")
}
