//! One JSON object, for scripts. `docs/evaluation.md` describes it.

use std::io::{self, Write};

use flowsift_engine::comparison::{Comparison, Entry, MEASURES, Run};
use serde_json::{Map, Value, json};

use super::split_name;
use crate::write_line;

pub fn write(out: &mut impl Write, comparison: &Comparison) -> io::Result<()> {
    let entries = |is_shortcut: bool| -> Vec<Value> {
        let chosen = comparison.entries.iter().filter(|it| it.is_shortcut == is_shortcut);
        chosen.map(|it| entry(comparison, it)).collect()
    };
    let warnings = comparison.account.warnings.iter().map(ToString::to_string);
    let warnings: Vec<_> =
        warnings.chain(comparison.account.cautions.iter().map(ToString::to_string)).collect();
    let whole = json!({
        "split": comparison.protocol.as_ref().map(|protocol| split_name(&protocol.split)),
        "rows": comparison.account.rows,
        "classes": comparison.scheme.classes,
        "benign": comparison.scheme.classes.first().filter(|_| comparison.scheme.has_benign),
        "repeated_share": comparison.repeated_share,
        "methods": entries(false),
        "shortcuts": entries(true),
        "warnings": warnings,
    });
    write_line(out, &whole)
}

fn entry(comparison: &Comparison, entry: &Entry) -> Value {
    let (confusion, classes) = (comparison.confusion(entry), &comparison.scheme.classes);
    let each = || 0..classes.len() as u32;
    let class = |class: u32| {
        let tally = confusion.tally(class);
        json!({
            "class": classes[class as usize],
            "rows": tally.hits + tally.misses,
            "precision": tally.precision(),
            "recall": tally.recall(),
            "f1": tally.f1(),
        })
    };
    let flagged = |(class, flagged, rows): (&str, u64, u64)| json!({"class": class, "rows": rows, "flagged": flagged});
    let family =
        |family: &str| json!({"family": family, "recall": comparison.family_recall(entry, family)});
    let settings: Map<_, _> =
        entry.settings.iter().map(|(key, value)| (key.clone(), json!(value))).collect();
    let mut object = json!({
        "method": entry.name,
        "settings": settings,
        "confusion": each().map(|truth| each().map(|answer| confusion.count(truth, answer)).collect()).collect::<Vec<Vec<_>>>(),
        "per_class": each().map(class).collect::<Vec<_>>(),
        "flagged": comparison.flagged(entry).into_iter().map(flagged).collect::<Vec<_>>(),
        "families": comparison.families().into_iter().map(family).collect::<Vec<_>>(),
        "runs": entry.runs.iter().map(run).collect::<Vec<_>>(),
    });
    MEASURES
        .iter()
        .for_each(|measure| object[measure.key] = json!(comparison.estimate(entry, measure.of)));
    object
}

fn run(run: &Run) -> Value {
    let Run { seed, fold, train_rows, test_rows, .. } = run;
    let mut object =
        json!({"seed": seed, "fold": fold, "train_rows": train_rows, "test_rows": test_rows});
    MEASURES.iter().for_each(|measure| object[measure.key] = json!((measure.of)(run)));
    object
}
