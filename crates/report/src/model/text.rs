//! The view for people.

use std::io::{self, Write};
use std::iter::once;

use flowsift_detect::model::{DATA_PACKETS, Description, METHODS, Model, Recipe, Samples};
use flowsift_detect::words::{count, counted, percent};
use flowsift_table::RowRules;

use super::stages;
use crate::grid::{aligned, short, write_parts};
use crate::inspection::kind_name;

pub fn write(out: &mut impl Write, name: &str, model: &Model) -> io::Result<()> {
    let description = model.describe();
    let mut parts = vec![facts(name, model, &description), classes(model), features(&description)];
    parts.extend(stages::tables(&description, model.budget().is_some()));
    write_parts(out, parts)
}

fn facts(name: &str, model: &Model, description: &Description<'_>) -> Vec<String> {
    let reading = model.reading();
    let own = Recipe::new(model.method()).ok();
    let detector = own.and_then(|it| it.as_detector().ok()).filter(|_| model.is_detector());
    let about = METHODS
        .iter()
        .find(|method| method.name == detector.as_ref().map_or(model.method(), |it| it.name()))
        .map_or("", |method| method.about);
    let settings: Vec<_> =
        model.settings().iter().map(|(key, value)| format!("{key}={value}")).collect();
    let meter = reading.meter;
    let reads = match reading.is_of_flows {
        true => format!(
            "flows, with an idle timeout of {} s and an active one of {} s",
            meter.idle_timeout, meter.active_timeout
        ),
        false => "tables with the columns below".into(),
    };
    let labels = reading.label_column.as_ref().map(|column| format!("column '{}'", short(column)));
    let kept = (description.kept_rows > 0).then(|| {
        format!(
            "{}, so guard it as you would the data",
            counted(description.kept_rows as u64, "training row")
        )
    });
    let rules = reading.rules.as_deref().and_then(|text| RowRules::parse(text).ok());
    let facts = [
        ("method", Some(format!("{}: {about}", model.method()))),
        ("settings", Some(settings.join(" "))),
        ("uses", stages::summary(description)),
        ("trained", Some(format!("by flowsift {}", description.trained_by))),
        ("reads", Some(reads)),
        ("sees", model.samples().map(sees)),
        ("time zone", reading.time_zone.clone()),
        ("labels", labels.or(reading.has_label_folders.then(|| "folders".into()))),
        ("shows", (!reading.identifiers.is_empty()).then(|| reading.identifiers.join(", "))),
        (
            "rules",
            rules.map(|it| it.rules().iter().map(|it| &*it.text).collect::<Vec<_>>().join("; ")),
        ),
        ("threshold", super::threshold(model)),
        ("holds", kept),
    ];
    let facts = facts.into_iter().filter_map(|(title, text)| Some([title.into(), text?]));
    once(name.into()).chain(aligned(facts, |_| false)).collect()
}

fn sees(samples: Samples) -> String {
    match samples {
        Samples::Packets(packets) => format!(
            "each flow's counters, and up to {DATA_PACKETS} payload sizes and gaps from its first {packets} packets"
        ),
        Samples::Seconds { has_address, has_port } => {
            let server = match (has_address, has_port) {
                (true, true) => ", with the server's address and port",
                (true, false) => ", with the server's address",
                (false, true) => ", with the server's port",
                (false, false) => "",
            };
            format!("each second's packets and bytes{server}")
        }
    }
}

fn classes(model: &Model) -> Vec<String> {
    let (classes, total) =
        (model.classes(), model.classes().rows.iter().map(|&rows| rows as f64).sum::<f64>());
    let class = |(index, (name, &rows)): (usize, (&String, &u64))| {
        let verdict = if index == 0 && classes.has_benign { "benign" } else { "" };
        [short(name), count(rows), percent(rows as f64 / total), verdict.into()]
    };
    let rows = classes.names.iter().zip(&classes.rows).enumerate().map(class);
    aligned(once(["class", "rows", "share", ""].map(String::from)).chain(rows), |column| {
        matches!(column, 1 | 2)
    })
}

fn features(description: &Description<'_>) -> Vec<String> {
    let rows = description
        .features
        .iter()
        .map(|it| [short(&it.name), kind_name(it.kind).into(), it.usual.clone()]);
    aligned(once(["feature", "type", "usually"].map(String::from)).chain(rows), |_| false)
}
