//! What a model holds, and what came of training or using it.

mod fusion;
pub mod json;
mod stages;
pub mod text;

use flowsift_detect::model::{Budget, Model};
use flowsift_detect::words::{count, counted, list, rate};
use flowsift_engine::learning::Predicted;

use crate::grid::short;

const MOST_LISTED: usize = 8;

fn tallied<'a>(classes: impl Iterator<Item = (&'a str, u64)>) -> String {
    let mut classes: Vec<_> = classes.filter(|(_, rows)| *rows > 0).collect();
    classes.sort_by_key(|(_, rows)| std::cmp::Reverse(*rows));
    let shown = classes
        .iter()
        .take(MOST_LISTED)
        .map(|(name, rows)| format!("{} ({})", short(name), count(*rows)));
    list(shown, classes.len() as u64)
}

fn unit(model: &Model) -> &'static str {
    if model.reading().is_of_flows { "flow" } else { "row" }
}

pub fn trained(model: &Model) -> Vec<String> {
    let classes = model.classes();
    let rows = counted(classes.rows.iter().sum(), unit(model));
    let description = model.describe();
    let features = description.selection.map_or(description.features.len(), |it| it.offered);
    let features = counted(features as u64, "feature");
    let has_stages = description.selection.is_some() || description.factorisation.is_some();
    let uses = stages::summary(&description).filter(|_| has_stages);
    let learned = match classes.has_benign && classes.names.len() == 1 {
        true if model.is_detector() => "no labels were used".into(),
        true if model.classes().stranger == "outlier" => {
            "all taken as normal, as no labels were found".into()
        }
        true => "all taken as normal".into(),
        false => {
            tallied(classes.names.iter().map(String::as_str).zip(classes.rows.iter().copied()))
        }
    };
    let source = model
        .reading()
        .label_column
        .as_ref()
        .filter(|_| !model.is_detector())
        .map(|name| format!(", labelled by '{}'", short(name)));
    let first = format!(
        "Trained {} on {rows} with {features}{}: {learned}.",
        model.method(),
        source.unwrap_or_default()
    );
    [first]
        .into_iter()
        .chain(uses.map(|text| format!("It uses {text}; `flowsift inspect` shows which.")))
        .chain(description.fused.as_ref().map(fusion::summary))
        .chain(threshold(model).map(|text| format!("The threshold is {text}.")))
        .collect()
}

pub fn threshold(model: &Model) -> Option<String> {
    let Budget { asked, promised, rows } = model.budget()?;
    Some(match model.classes().has_benign {
        true if model.is_detector() => {
            format!("set to call {} of {} outliers", rate(asked), counted(rows, unit(model)))
        }
        true => format!(
            "set for {} false alarms, on {}",
            rate(promised),
            counted(rows, &format!("normal {}", unit(model)))
        ),
        false => format!(
            "set to call {} of known traffic unknown, on {}",
            rate(promised),
            counted(rows, unit(model))
        ),
    })
}

pub fn predicted(model: &Model, Predicted { account, counts, .. }: &Predicted) -> String {
    let classes =
        tallied((0..).map(|class| model.classes().name(class)).zip(counts.iter().copied()));
    format!(
        "Scored {}{}{classes}.",
        counted(account.rows, unit(model)),
        if classes.is_empty() { "" } else { ": " }
    )
}
