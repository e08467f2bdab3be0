//! The view for people: all methods side by side, and then each by class.

use std::io::{self, Write};
use std::iter::once;

use flowsift_detect::words::{count, counted, duration, percent, rate};
use flowsift_engine::comparison::{Comparison, Entry, MEASURES, Protocol, Split, Unit};
use flowsift_learn::metrics::{Estimate, wilson_interval};

use crate::grid::{aligned, short, write_parts};

/// With more, the columns of a confusion matrix are headed by numbers.
const MOST_NAMED_CLASSES: usize = 7;

pub fn write(out: &mut impl Write, comparison: &Comparison) -> io::Result<()> {
    let mut parts = vec![heading(comparison), overview(comparison)];
    for entry in comparison.entries.iter().filter(|entry| !entry.is_shortcut) {
        parts.extend([by_class(comparison, entry), confusion(comparison, entry)]);
    }
    write_parts(out, parts)
}

fn heading(comparison: &Comparison) -> Vec<String> {
    let Some(runs) = comparison.entries.first().map(|entry| &entry.runs) else { return Vec::new() };
    let mean = |rows: u64| counted(rows / runs.len() as u64, "row");
    let tested = mean(runs.iter().map(|run| run.test_rows).sum());
    let Some(protocol @ Protocol { split, seeds, .. }) = &comparison.protocol else {
        return vec![format!("Tested on {tested}.")];
    };
    let [train, test] = protocol.shares().map(percent);
    let folds = counted(runs.len() as u64 / u64::from(*seeds), "fold");
    let how = match split {
        Split::Random if protocol.folds.is_some() => format!("at random, in {folds}"),
        Split::Random => format!("at random, {train} to train and {test} to test"),
        Split::Time(_) => {
            format!("by time, the first {train} to train and the next {test} to test")
        }
        Split::Group(column) => format!("by {column}, in {folds}"),
        Split::Family => {
            "so that each family of attacks in turn is tested on, and not trained on".into()
        }
        Split::TestFile => "as given".into(),
    };
    let trained = mean(runs.iter().map(|run| run.train_rows).sum());
    let mut lines = vec![format!("Split {how}, with {}.", counted((*seeds).into(), "seed"))];
    lines.push(match runs.len() {
        1 => format!("Trained on {trained}, and tested on {tested}."),
        _ => format!("A run trains on {trained} and tests on {tested}, on average. ± gives the 95% interval of a mean."),
    });
    lines
}

fn figure(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Share => format!("{:.2}%", value * 100.0),
        Unit::Index => format!("{value:.3}"),
        Unit::Seconds => duration(value),
    }
}

fn estimated(estimate: Option<Estimate>, unit: Unit) -> String {
    let Some(Estimate { mean, interval, .. }) = estimate else { return String::new() };
    let margin = interval
        .map(|[_, high]| figure((high - mean).min(1.0), unit))
        .filter(|_| unit != Unit::Seconds);
    figure(mean, unit)
        + &margin.map(|it| format!(" ±{}", it.trim_end_matches('%'))).unwrap_or_default()
}

/// A column for each method; a line that none of them has a figure for is left out.
fn overview(comparison: &Comparison) -> Vec<String> {
    let line = |title: String, cell: &dyn Fn(&Entry) -> String| -> Vec<String> {
        once(title).chain(comparison.entries.iter().map(cell)).collect()
    };
    let names = line(String::new(), &|entry| {
        entry.name.replace("lookup by address pair", "lookup by pair")
    });
    let measures =
        MEASURES.iter().filter(|it| !(comparison.scheme.is_binary && it.key == "binary_accuracy"));
    let measures = measures.map(|it| {
        line(it.title.into(), &|entry| estimated(comparison.estimate(entry, it.of), it.unit))
    });
    let families = comparison.families().into_iter().map(|family| {
        line(format!("recall of {}", short(family)), &|entry| {
            estimated(comparison.family_recall(entry, family), Unit::Share)
        })
    });
    let lines =
        measures.chain(families).filter(|line| line[1..].iter().any(|cell| !cell.is_empty()));
    let mut lines = aligned(once(names).chain(lines), |column| column > 0);
    lines.extend(comparison.entries.iter().filter_map(against_promise));
    lines
}

/// Of a single run, which has no other interval.
fn against_promise(entry: &Entry) -> Option<String> {
    let [run] = &entry.runs[..] else { return None };
    let (tally, promised) = (run.detection?, run.promised?);
    let benign = tally.false_alarms + tally.rejections;
    let [low, high] = wilson_interval(tally.false_alarms, benign)?;
    let advice = if low > promised {
        "; `flowsift calibrate` sets the threshold on newer normal rows"
    } else {
        ""
    };
    Some(format!(
        "{} raised {} on {} ({} to {} at 95%), and promised {}{advice}.",
        entry.name,
        counted(tally.false_alarms, "false alarm"),
        counted(benign, "benign row"),
        rate(low),
        rate(high),
        rate(promised)
    ))
}

fn by_class(comparison: &Comparison, entry: &Entry) -> Vec<String> {
    let (confusion, flagged) = (comparison.confusion(entry), comparison.flagged(entry));
    let shown =
        |value: Option<f64>, unit| value.map(|value| figure(value, unit)).unwrap_or_default();
    let as_attack = |hits: u64, rows: u64| figure(hits as f64 / rows as f64, Unit::Share);
    let last = if flagged.is_empty() { "" } else { "taken for an attack" };
    let mut rows = vec![["class", "rows", "precision", "recall", "F1", last].map(String::from)];
    for (name, class) in comparison.scheme.classes.iter().zip(0..) {
        let tally = confusion.tally(class);
        let total = tally.hits + tally.misses;
        let flagged =
            (!flagged.is_empty()).then(|| as_attack(total - confusion.count(class, 0), total));
        rows.extend((total > 0).then(|| {
            let [precision, recall] =
                [tally.precision(), tally.recall()].map(|it| shown(it, Unit::Share));
            [
                short(name),
                count(total),
                precision,
                recall,
                shown(tally.f1(), Unit::Index),
                flagged.unwrap_or_default(),
            ]
        }));
    }
    if comparison.scheme.is_binary && flagged.len() > 2 {
        for (name, hits, total) in
            flagged.into_iter().skip(usize::from(confusion.tally(0).recall().is_some()))
        {
            let blank = String::new;
            rows.push([
                format!("  {}", short(name)),
                count(total),
                blank(),
                blank(),
                blank(),
                as_attack(hits, total),
            ]);
        }
    }
    let runs =
        (entry.runs.len() > 1).then(|| format!(", in its {} runs together", entry.runs.len()));
    once(format!("{}{}", entry.name, runs.unwrap_or_default()))
        .chain(aligned(rows, |column| column > 0))
        .collect()
}

fn confusion(comparison: &Comparison, entry: &Entry) -> Vec<String> {
    let (confusion, names) = (comparison.confusion(entry), &comparison.scheme.classes);
    let occurs = |&class: &u32| {
        let tally = confusion.tally(class);
        tally.hits + tally.misses + tally.false_alarms > 0
    };
    let classes: Vec<u32> = (0..names.len() as u32).filter(occurs).collect();
    let is_numbered = classes.len() > MOST_NAMED_CLASSES;
    let name = |class: u32| short(&names[class as usize]);
    let head = |(&class, number): (&u32, u32)| {
        if is_numbered { format!("({number})") } else { name(class) }
    };
    let heading = once("is \\ predicted".into()).chain(classes.iter().zip(1..).map(head)).collect();
    let row = |(&truth, number): (&u32, u32)| -> Vec<String> {
        let title = if is_numbered { format!("({number}) {}", name(truth)) } else { name(truth) };
        once(title)
            .chain(classes.iter().map(|&answer| count(confusion.count(truth, answer))))
            .collect()
    };
    let is_shown =
        |(class, _): &(&u32, u32)| is_numbered || confusion.tally(**class).recall().is_some();
    aligned(once(heading).chain(classes.iter().zip(1..).filter(is_shown).map(row)), |column| {
        column > 0
    })
}
