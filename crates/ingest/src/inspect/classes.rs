//! The classes in a label column.

use flowsift_table::ColumnProfile;

use crate::schema::Schema;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    /// Empty for rows without a label.
    pub name: String,
    pub rows: u64,
    pub verdict: Option<Verdict>,
    /// The labels that stand for it, as the file spells them, with their rows.
    pub labels: Vec<(String, u64)>,
}

/// Classes that are neither have no verdict: they are attacks, or applications.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Benign,
    Unlabelled,
}

impl Verdict {
    pub(crate) fn of(class: &str, schema: Option<&Schema>) -> Option<Self> {
        match &*class.to_lowercase() {
            "normal" | "benign" | "0" | "false" | "no" | "n" | "none" | "clean" | "inlier" => {
                Some(Self::Benign)
            }
            "legit" | "legitimate" | "genuine" | "not fraud" | "not_fraud" | "non-fraud" => {
                Some(Self::Benign)
            }
            _ if schema.is_some_and(|schema| schema.harmless.contains(&class)) => {
                Some(Self::Benign)
            }
            "" | "-" | "?" | "n/a" | "nan" | "background" | "unknown" => Some(Self::Unlabelled),
            _ => None,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Benign => "benign",
            Self::Unlabelled => "unlabelled",
        }
    }
}

/// Labels that differ only in letter case are one class, spelled as it is first met.
pub fn of(schema: &Schema, column: &ColumnProfile) -> Vec<Class> {
    let levels = column.levels.iter().map(|level| (&*level.text, level.count));
    let gaps = (column.missing > 0 && !column.has_many_levels).then_some(("", column.missing));
    let mut classes = Vec::<Class>::new();
    for (label, rows) in levels.chain(gaps) {
        let name = (schema.class)(label);
        let known =
            classes.iter().position(|class| class.name.to_lowercase() == name.to_lowercase());
        let index = known.unwrap_or_else(|| {
            classes.push(Class {
                verdict: Verdict::of(&name, Some(schema)),
                name: name.into(),
                rows: 0,
                labels: Vec::new(),
            });
            classes.len() - 1
        });
        classes[index].rows += rows;
        classes[index].labels.push((label.into(), rows));
    }
    for class in &mut classes {
        class.labels.sort_by_key(|(_, rows)| std::cmp::Reverse(*rows));
    }
    classes.sort_by_key(|class| std::cmp::Reverse(class.rows));
    classes
}
