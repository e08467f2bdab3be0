//! One object a line: each table, and then the captures and exports.

use std::io::{self, Write};

use flowsift_ingest::{Class, ColumnUse, Dataset, Field, Inspection, Role, Traffic, Verdict};
use flowsift_table::ColumnProfile;
use serde_json::{Value, json};

use super::{kind_name, traffic_format};
use crate::{timestamp, write_line};

pub fn write(out: &mut impl Write, found: &Inspection) -> io::Result<()> {
    let objects = found.tables.iter().map(table).chain(found.traffic.iter().map(traffic));
    objects.into_iter().try_for_each(|object| write_line(out, &object))
}

fn table(Dataset { input, format, schema, profile, uses, classes, flows }: &Dataset) -> Value {
    let columns = || profile.columns.iter().zip(uses);
    json!({
        "input": input,
        "format": format,
        "schema": schema.name,
        "rows": profile.rows,
        "bad_rows": profile.bad_rows.count(),
        "flows": flows.map(|rows| json!({"one_way": rows.are_one_way, "times": rows.have_times})),
        "label": columns().find(|(_, usage)| usage.role == Role::Label).map(|(it, _)| &it.name),
        "classes": classes.iter().map(class).collect::<Value>(),
        "columns": columns().map(column).collect::<Value>(),
    })
}

fn column((column, usage): (&ColumnProfile, &ColumnUse)) -> Value {
    let numbers = column.numbers.map(|all| [all.min, all.max].map(Value::from));
    let times = column
        .times
        .map(|(first, last)| [first, last].map(|time| timestamp(time).to_string().into()));
    let [min, max] = numbers.or(times).unwrap_or_default();
    json!({
        "name": column.name,
        "type": kind_name(column.kind),
        "role": usage.role.as_str(),
        "field": usage.field.and_then(Field::name),
        "missing": column.missing,
        "unreadable": column.strays.count,
        "distinct": (!column.has_many_levels).then_some(column.levels.len()),
        "min": min,
        "max": max,
        "sum": column.numbers.map(|all| all.sum),
    })
}

fn class(class: &Class) -> Value {
    let labels = class.labels.iter().map(|(label, rows)| (label.clone(), *rows));
    json!({
        "name": class.name,
        "rows": class.rows,
        "verdict": class.verdict.map(Verdict::as_str),
        "labels": labels.collect::<Value>(),
    })
}

fn traffic(traffic: &Traffic) -> Value {
    let Traffic { intake, packets, bytes } = traffic;
    let times = intake.timeline.range.map(|(start, end)| [start, end].map(timestamp));
    json!({
        "format": traffic_format(traffic),
        "files": intake.files,
        "frames": intake.packets.frames,
        "records": intake.exports.as_ref().map(|exports| exports.decoded.records),
        "flows": intake.flows,
        "packets": packets,
        "bytes": bytes,
        "start": times.map(|[start, _]| start.to_string()),
        "end": times.map(|[_, end]| end.to_string()),
    })
}
