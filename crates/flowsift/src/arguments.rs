//! The command line. Its help comes from the comments here.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use flowsift_detect::Severity;
use flowsift_flow::MeterSettings;
use flowsift_table::Kind;

use crate::learning::arguments::{
    CalibrateArguments, CompareArguments, EvalArguments, FittingArguments, HardwareArguments,
    PredictArguments, ROWS, RowArguments, TrainArguments, methods_help,
};
use crate::learning::values;
use crate::local_knowledge::KnowledgeArguments;
use crate::reading::InputArguments;
use crate::sdn::SdnArguments;
use crate::usage::UsageOutput;
use crate::watch::WatchArguments;

#[derive(Parser)]
#[command(version, about)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,

    /// How many threads to use; never changes a result [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), display_order = 100)]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find, rank and explain the incidents in captures, flow logs and NetFlow, or the unusual rows of any table
    #[command(after_help = "Exits with 0 on success, 2 on an error, and 1 only for --fail-on.")]
    Scan(ScanArguments),
    /// Turn captures, flow logs and NetFlow into a table of two-way flows
    Flows(FlowsArguments),
    /// Learn a model from rows or flows, with labels or without
    #[command(after_help = methods_help())]
    Train(TrainArguments),
    /// Give each row or flow a class and a score
    Predict(PredictArguments),
    /// Measure a model on labelled rows or flows
    Eval(EvalArguments),
    /// Train and measure several methods on the same splits
    #[command(after_help = methods_help())]
    Compare(CompareArguments),
    /// Set a model's threshold on new normal rows or flows, without training it again
    Calibrate(CalibrateArguments),
    /// Show how a file is read (its format, rows, columns, gaps and classes), or what a model holds
    Inspect(InspectArguments),
    /// Find incidents as they happen: on an interface, in NetFlow, in a growing log, or as one of several workers
    #[command(
        args_override_self = true,
        after_help = "SIGINT and SIGTERM end it in good order. SIGHUP reloads the model and the allow-list."
    )]
    Watch(WatchArguments),
    /// Control OpenFlow switches: forward their traffic, name its applications, find incidents, and act on them
    #[command(
        after_help = "Runs until SIGINT or SIGTERM, and then takes its entries off the switches."
    )]
    Sdn(SdnArguments),
}

#[derive(Args)]
pub struct ScanArguments {
    #[command(flatten)]
    pub input: InputArguments,

    /// What to write; csv is for a table's rows [default: by FILE's ending, else text]
    #[arg(long, ignore_case = true)]
    pub format: Option<IncidentFormat>,

    /// Write to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Also hold the input against a model that `flowsift train` wrote
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["method", "label", "ignore", "kinds", "set", "seed"])]
    pub model: Option<PathBuf>,

    #[command(flatten)]
    pub hardware: HardwareArguments,

    #[command(flatten)]
    pub usage: UsageOutput,

    /// List the N highest incidents, or the N most unusual rows
    #[arg(long, value_name = "N")]
    pub top: Option<NonZeroUsize>,

    /// The lowest severity to list [default: medium for traffic as text, else low]
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    pub min_severity: Option<Level>,

    /// Exit with 1 if there is an incident of this severity or higher
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    pub fail_on: Option<Level>,

    #[command(flatten)]
    pub knowledge: KnowledgeArguments,

    /// List this share of the rows, such as 0.05 or 5% [default: 1%, and 10 rows at least]
    #[arg(long, value_name = "SHARE", value_parser = values::contamination, conflicts_with = "top", help_heading = ROWS)]
    pub contamination: Option<f64>,

    /// How to find unusual rows: auto, or another detector that `flowsift train --help` lists
    #[arg(long, value_name = "NAME", help_heading = ROWS)]
    pub method: Option<String>,

    /// A column of labels, which is then not scored [default: found by its name]
    #[arg(long, value_name = "COLUMN", help_heading = ROWS)]
    pub label: Option<String>,

    #[command(flatten)]
    pub rows: RowArguments,

    #[command(flatten)]
    pub fitting: FittingArguments,
}

impl ScanArguments {
    /// Whether an option was given that has no meaning for traffic.
    pub fn is_about_rows(&self) -> bool {
        let (FittingArguments { ignore, kinds, set, .. }, rows) = (&self.fitting, &self.rows);
        self.contamination.is_some()
            || self.method.is_some()
            || self.label.is_some()
            || rows.rules.is_some()
            || !(rows.id.is_empty() && ignore.is_empty() && kinds.is_empty() && set.is_empty())
    }
}

#[derive(Args)]
pub struct FlowsArguments {
    #[command(flatten)]
    pub input: InputArguments,

    #[command(flatten)]
    pub output: TableOutput,

    /// List the sizes, directions and gaps of each flow's first N packets
    #[arg(long, value_name = "N", default_value_t = MeterSettings::default().first_packets)]
    pub first_packets: u32,

    /// List each flow's packets and bytes for each of its seconds
    #[arg(long)]
    pub per_second: bool,
}

#[derive(Args)]
pub struct InspectArguments {
    #[command(flatten)]
    pub input: InputArguments,

    #[command(flatten)]
    pub output: ViewOutput,

    /// The column that holds each row's class [default: found by its name]
    #[arg(long, value_name = "COLUMN")]
    pub label: Option<String>,

    /// Read a column as number, category or time, whatever its values suggest
    #[arg(long = "type", value_name = "COLUMN=TYPE,..", value_delimiter = ',', value_parser = crate::inspect::column_kind)]
    pub kinds: Vec<(String, Kind)>,
}

#[derive(Args)]
pub struct TableOutput {
    /// Write to FILE (.csv, .jsonl or .parquet) instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// What to write [default: by FILE's ending, else csv]
    #[arg(long, ignore_case = true)]
    pub format: Option<TableFormat>,
}

#[derive(Args)]
pub struct ViewOutput {
    /// What to write [default: json if FILE ends in .json or .jsonl, else text]
    #[arg(long, ignore_case = true)]
    pub format: Option<ViewFormat>,

    /// Write to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ViewFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum IncidentFormat {
    Text,
    Json,
    Eve,
    Csv,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TableFormat {
    Csv,
    #[value(aliases = ["json", "ndjson"])]
    Jsonl,
    Parquet,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Level {
    Low,
    Medium,
    High,
}

impl From<Level> for Severity {
    fn from(level: Level) -> Self {
        match level {
            Level::Low => Self::Low,
            Level::Medium => Self::Medium,
            Level::High => Self::High,
        }
    }
}
