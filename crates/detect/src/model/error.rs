//! Why a model cannot be trained or used.

use super::{METHODS, Method};
use crate::words::list;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("there is no method '{0}'; they are {names}", names = METHODS.map(|method| method.name).join(", "))]
    NoMethod(String),
    #[error("{method} has no setting '{key}'; it has {known}")]
    NoSetting { method: &'static str, key: String, known: String },
    #[error("'{value}' is no value for {key}: {cause}")]
    BadSetting { key: String, value: String, cause: String },
    #[error(transparent)]
    Learning(#[from] flowsift_learn::Error),
    #[error("there are no rows to learn from")]
    NoRows,
    #[error("no row has a label; to take all rows as normal, leave the labels out with --ignore")]
    NoLabelledRows,
    #[error(
        "{0} needs labels, from --label, --label-folders or --label-rules; without them, \
        there are auto, {names}",
        names = Method::family(true).map(|it| it.name).collect::<Vec<_>>().join(", ")
    )]
    NeedsLabels(&'static str),
    #[error(
        "{purpose} needs a benign class, and none of {classes} is known as one; name it with --benign when training"
    )]
    NeedsBenign { purpose: &'static str, classes: String },
    #[error("`select` and `nmf` serve a classifier, and these rows have no classes to tell apart")]
    NothingToReduce,
    #[error("there are no normal rows to set the threshold on")]
    NoNormalRows,
    #[error("no column is left to learn from; `flowsift inspect` shows what each is taken for")]
    NoFeatures,
    #[error(
        "the features make {columns} columns of {rows} rows, past the limit of {most_columns} columns \
        and {most_cells} cells; leave some out with --ignore, or lower --set categories"
    )]
    TooLarge { columns: usize, rows: usize, most_columns: usize, most_cells: u64 },
    #[error("the model needs a column '{name}' of {kind}")]
    MissingColumn { name: String, kind: &'static str },
    #[error(
        "the model looks at each host's recent flows, and these rows lack the addresses or times for \
        that; name them with --map, or train with --set windows=false"
    )]
    NeedsWindows,
    #[error(
        "the model reads each flow's first packets, and these rows do not list them; score the \
        capture itself, or train with --set packets=0"
    )]
    NeedsPackets,
    #[error(
        "the model reads the sizes and gaps of each flow's first packets, which these rows do not \
        list; give it a capture, or name a table's lists with --map payload_sizes=..,payload_gaps_ms=.."
    )]
    NeedsSizesAndGaps,
    #[error(
        "the model reads each flow's seconds, and these rows lack the counts or times for that"
    )]
    NeedsCounters,
    #[error(
        "`samples` serves to name applications, and one of these classes is benign; give --benign none"
    )]
    SamplesWithBenign,
    #[error("`samples` needs the flows of the rows; give --features flows")]
    SamplesOfColumns,
    #[error(
        "the model has no embeddings; they take --method rate-rad, two classes, and its graph, temporal or contrast part"
    )]
    NoEmbeddings,
}

impl ModelError {
    pub fn lack_benign(purpose: &'static str, classes: &[String]) -> Self {
        let names = classes.iter().take(5).map(|name| format!("'{name}'"));
        Self::NeedsBenign { purpose, classes: list(names, classes.len() as u64) }
    }
}
