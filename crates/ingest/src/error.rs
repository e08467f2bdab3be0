//! What can be wrong with an input.

use std::collections::HashMap;
use std::path::Path;
use std::{fmt, io};

use flowsift_table::{BadRows, Profile, ReadError, Remarks};

const ACCEPTED: &str = "flowsift reads pcap and pcapng captures, flow logs, NetFlow exports and \
    tables (CSV, JSON, Parquet, xlsx, ARFF), plain or as gzip, zstd, xz or bzip2";

/// An input that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{input}: {problem}")]
pub struct Error {
    pub input: String,
    pub problem: Problem,
}

impl Error {
    pub(crate) fn at(path: &Path, problem: impl Into<Problem>) -> Self {
        Self { input: crate::source::name(path), problem: problem.into() }
    }

    pub(crate) fn sorting(cause: io::Error) -> Self {
        Self::at(&std::env::temp_dir(), Problem::Sorting(cause))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("is {0}; {ACCEPTED}")]
    Unrecognised(String),
    #[error("is a damaged compressed file ({0}); {ACCEPTED}")]
    DamagedArchive(String),
    #[error("is not {0}")]
    NotAsForced(&'static str),
    #[error("holds nothing to read as {0}; {ACCEPTED}")]
    EmptyFolder(&'static str),
    #[error(transparent)]
    Table(#[from] ReadError),
    #[error("has no column '{name}'; its columns are {columns}")]
    NoColumn { name: String, columns: String },
    #[error(
        "has no column that is known to hold {field}, so it gives no flows; if one does, name it \
        with --map {field}=COLUMN (its columns are {columns})"
    )]
    NoAddresses { field: &'static str, columns: String },
    #[error(
        "has no column that is known to hold times, and a scan needs them; if one does, name it \
        with --map start=COLUMN (its columns are {columns})"
    )]
    NoTimes { columns: String },
    #[error("sFlow datagrams carry no time of day, and a scan needs one; give a capture of them")]
    UntimedExports,
    #[error("lists no flows{0}")]
    NoFlows(&'static str),
    #[error(
        "cannot keep rows in a temporary file while they are sorted ({0}); TMPDIR chooses its folder"
    )]
    Sorting(io::Error),
    #[error("lacks {} that the training rows have: {names}", if *count == 1 { "a column" } else { "columns" })]
    MissingColumns { count: usize, names: String },
    #[error(
        "line {line}, column '{column}': '{value}' is not {expected}, and nor is most of the column, \
        though it is in the training rows"
    )]
    OtherKind { line: u64, column: String, value: String, expected: &'static str },
    #[error(
        "is traffic, with none of a table's columns; leave out any option that is about rows, \
        or train a model for any traffic with --features flows"
    )]
    NotATable,
    #[error(
        "has flows without packet statistics, which a model trained on captures needs; give it a \
        capture, or train on logs of this kind"
    )]
    NoStatistics,
    #[error("has no label column; name one with --label, or give --label-rules or --label-folders")]
    NoLabels,
    #[error("has no row with a label")]
    NoLabelledRows,
    #[error("the labels have more than {0} classes, so they seem to be no labels")]
    ManyClasses(usize),
    #[error("no row has the class '{name}'; the classes are {classes}")]
    NoClass { name: String, classes: String },
    #[error("column '{0}' holds neither times nor numbers, so it cannot put the rows in order")]
    Unordered(String),
    /// In a file of labelling rules.
    #[error("{0}")]
    Rule(String),
    #[error("does not suit the rules: {0}")]
    RowRule(flowsift_table::RuleError),
    #[error("is read as traffic, and rules are about a table's columns; give --features columns")]
    RulesOnFlows,
    #[error("cannot be watched, as it is {0} (`flowsift scan` reads more kinds of input)")]
    NotLive(String),
}

impl Problem {
    pub(crate) fn listed(columns: &[String]) -> String {
        const MOST: usize = 12;
        let shown = columns.iter().take(MOST).map(|name| name.chars().take(40).collect());
        let more = (columns.len() > MOST).then(|| format!("and {} more", columns.len() - MOST));
        shown.chain(more).collect::<Vec<String>>().join(", ")
    }
}

/// Something that was left out, while the rest was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    CutOff {
        input: String,
        packets: u64,
    },
    /// `offset` counts bytes after decompression.
    Damaged {
        input: String,
        packets: u64,
        offset: u64,
        cause: String,
    },
    UnknownLinkType {
        input: String,
        link_type: u16,
    },
    NoTimestamps {
        input: String,
        packets: u64,
    },
    BadRows {
        input: String,
        count: u64,
        /// The first few, each with its line.
        examples: Vec<(u64, String)>,
    },
    /// A log or a file of exports whose end could not be read.
    Unfinished {
        input: String,
        cause: String,
    },
    /// Something about a table's layout, which lost no row.
    Remark {
        input: String,
        text: String,
    },
    /// A file in a folder, or a message among exports.
    Unreadable {
        input: String,
        cause: String,
    },
    OtherFiles {
        count: usize,
        example: String,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CutOff { input, packets } => {
                write!(
                    f,
                    "{input}: the capture is cut off; it was read up to its last whole packet, number {packets}"
                )
            }
            Self::Damaged { input, packets, offset, cause } => write!(
                f,
                "{input}: damaged at byte {offset}, after packet {packets} ({cause}); the rest of it was not read"
            ),
            Self::UnknownLinkType { input, link_type } => {
                write!(f, "{input}: link type {link_type} is not supported")
            }
            Self::NoTimestamps { input, packets } => {
                write!(
                    f,
                    "{input}: packets without a timestamp ({packets}) took that of the packet before"
                )
            }
            Self::BadRows { input, count, examples } => {
                write!(
                    f,
                    "{input}: skipped {count} bad row{}",
                    if *count == 1 { "" } else { "s" }
                )?;
                let mut marks = [':'].into_iter().chain(std::iter::repeat(';'));
                examples
                    .iter()
                    .zip(&mut marks)
                    .try_for_each(|((line, cause), mark)| write!(f, "{mark} line {line}: {cause}"))
            }
            Self::Unfinished { input, cause } => {
                write!(f, "{input}: cut off or damaged ({cause}); the rest of it was not read")
            }
            Self::Remark { input, text } | Self::Unreadable { input, cause: text } => {
                write!(f, "{input}: {text}")
            }
            Self::OtherFiles { count: 1, example } => {
                write!(f, "skipped 1 file that adds nothing to the rest: {example}")
            }
            Self::OtherFiles { count, example } => {
                write!(f, "skipped {count} files that add nothing to the rest, such as {example}")
            }
        }
    }
}

impl Warning {
    /// Whether traffic may be missing because of it.
    pub fn is_loss(&self) -> bool {
        matches!(
            self,
            Self::CutOff { .. }
                | Self::Damaged { .. }
                | Self::Unfinished { .. }
                | Self::BadRows { .. }
                | Self::Unreadable { .. }
        )
    }

    /// Makes one of the remarks that many files share, as the files of one folder often do.
    pub(crate) fn without_repeats(mut warnings: Vec<Self>) -> Vec<Self> {
        let mut counts = HashMap::<String, usize>::new();
        for warning in &warnings {
            if let Self::Remark { text, .. } = warning {
                *counts.entry(text.clone()).or_default() += 1;
            }
        }
        warnings.retain_mut(|warning| {
            let Self::Remark { input, text } = warning else { return true };
            let count = counts.remove(text);
            if let Some(count @ 2..) = count {
                *input = format!("{input} and {} more", count - 1);
            }
            count.is_some()
        });
        warnings
    }

    /// About a table that was read to its end, and about those of its columns that are used.
    pub(crate) fn about_profile(
        input: &str,
        profile: &Profile,
        is_used: impl Fn(&str) -> bool,
    ) -> Vec<Self> {
        let used = profile.columns.iter().filter(|column| is_used(&column.name));
        let remark = |text| Self::Remark { input: input.into(), text };
        let mut warnings = Self::about_table(input, &profile.bad_rows, &profile.remarks);
        warnings.extend(used.flat_map(|column| column.warnings()).map(remark));
        warnings
    }

    pub(crate) fn about_table(input: &str, bad: &BadRows, remarks: &Remarks) -> Vec<Self> {
        let input = || input.to_owned();
        let bad = (bad.count() > 0).then(|| Self::BadRows {
            input: input(),
            count: bad.count(),
            examples: bad.examples().to_vec(),
        });
        let unfinished =
            remarks.cut_off.clone().map(|cause| Self::Unfinished { input: input(), cause });
        let harmless =
            remarks.sentences().into_iter().map(|text| Self::Remark { input: input(), text });
        harmless.chain(bad).chain(unfinished).collect()
    }
}
