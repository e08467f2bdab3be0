//! The arguments of the commands that train or use a model. Their help comes from the comments here.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use flowsift_detect::model::Method;
use flowsift_engine::comparison::Split;
use flowsift_table::Kind;

use super::values;
use crate::arguments::{TableOutput, ViewOutput};
use crate::reading::InputArguments;
use crate::usage::UsageOutput;

const LABELS: &str = "Labels (a column with a usual name, or folders beside one called benign or normal, unless given)";
const LEARNING: &str = "Learning";
pub const ROWS: &str = "Tables of anything but traffic";
const SPLITTING: &str = "Splitting";

pub fn methods_help() -> String {
    let lines = |are_detectors: bool| -> String {
        Method::family(are_detectors)
            .map(|method| format!("\n  {:<12} {}", method.name, method.about))
            .collect()
    };
    format!(
        "Methods:{}\n\nMethods that find outliers, and never see a label:{}",
        lines(false),
        lines(true)
    )
}

#[derive(Args)]
pub struct TrainArguments {
    /// Write the model to this file
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,

    /// What to train
    #[arg(long, value_name = "NAME", default_value = "auto")]
    pub method: String,

    #[command(flatten)]
    pub hardware: HardwareArguments,

    #[command(flatten)]
    pub learning: LearningArguments,

    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Args)]
pub struct PredictArguments {
    /// A file that `flowsift train` wrote
    pub model: PathBuf,

    #[command(flatten)]
    pub hardware: HardwareArguments,

    #[command(flatten)]
    pub output: TableOutput,

    /// Add each prediction's reasons; for rate-rad, also their effects and each part's share
    #[arg(long)]
    pub explain: bool,

    /// Add the scores of the model's parts
    #[arg(long)]
    pub parts: bool,

    /// Add the embeddings of a rate-rad model
    #[arg(long)]
    pub embeddings: bool,

    #[command(flatten)]
    pub usage: UsageOutput,

    #[command(flatten)]
    pub rows: RowArguments,

    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Args)]
pub struct EvalArguments {
    /// A file that `flowsift train` wrote
    pub model: PathBuf,

    #[command(flatten)]
    pub hardware: HardwareArguments,

    #[command(flatten)]
    pub results: ResultArguments,

    /// Count all attacks as one class
    #[arg(long)]
    pub binary: bool,

    #[command(flatten)]
    pub labels: LabelArguments,

    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Args)]
pub struct CompareArguments {
    /// What to compare, or all (the classifiers), or detectors; each may have settings of its own, as in forest:trees=10:criterion=entropy
    #[arg(
        long,
        alias = "method",
        value_name = "NAME,..",
        value_delimiter = ',',
        default_value = "auto,boost"
    )]
    pub methods: Vec<String>,

    #[command(flatten)]
    pub hardware: HardwareArguments,

    #[command(flatten)]
    pub results: ResultArguments,

    /// random, time, time:COLUMN, group:COLUMN, group:file, or family to leave out each family of attacks in turn [default: random]
    #[arg(long, value_name = "HOW", value_parser = values::split, help_heading = SPLITTING)]
    pub split: Option<Split>,

    /// Train on all of INPUT, and test on this file or folder; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "split", help_heading = SPLITTING)]
    pub test: Vec<PathBuf>,

    /// Repeat with this many seeds, from --seed up
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=1000), help_heading = SPLITTING)]
    pub seeds: u32,

    /// Cross-validate in this many folds [default: 5 for groups, else one split]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=1000), help_heading = SPLITTING)]
    pub folds: Option<u16>,

    /// The share of the rows to train on [default: 80%]
    #[arg(long, value_name = "SHARE", value_parser = values::share, help_heading = SPLITTING)]
    pub train_share: Option<f64>,

    /// The share of the rows to test on [default: the rest]
    #[arg(long, value_name = "SHARE", value_parser = values::share, help_heading = SPLITTING)]
    pub test_share: Option<f64>,

    #[command(flatten)]
    pub learning: LearningArguments,

    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Args)]
pub struct CalibrateArguments {
    /// A file that `flowsift train` wrote
    pub model: PathBuf,

    /// Write the model with its new threshold to this file, which may be MODEL
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,

    /// The share of normal rows that may raise an alarm, such as 0.1% [default: the model's]
    #[arg(long, alias = "contamination", value_name = "SHARE", value_parser = values::small_share)]
    pub false_alarms: Option<f64>,

    #[command(flatten)]
    pub hardware: HardwareArguments,

    #[command(flatten)]
    pub labels: LabelArguments,

    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Args)]
pub struct ResultArguments {
    #[command(flatten)]
    pub output: ViewOutput,

    /// Also write the features, the splits and each test row's scores, as CSV files in this folder
    #[arg(long, value_name = "FOLDER")]
    pub export: Option<PathBuf>,
}

#[derive(Args)]
pub struct LabelArguments {
    /// The column that holds each row's class
    #[arg(long, value_name = "COLUMN", group = "labelling", help_heading = LABELS)]
    pub label: Option<String>,

    /// Each folder is a class
    #[arg(long, group = "labelling", help_heading = LABELS)]
    pub label_folders: bool,

    /// A table with a label and any of src_ip, dst_ip, ip, dst_port, proto, start and end; other flows are benign
    #[arg(long, value_name = "FILE", group = "labelling", help_heading = LABELS)]
    pub label_rules: Option<PathBuf>,

    /// The classes that are benign, or none [default: normal, benign, 0, false, no and the like]
    #[arg(long, value_name = "CLASS,..", value_delimiter = ',', allow_hyphen_values = true, help_heading = LABELS)]
    pub benign: Option<Vec<String>>,
}

#[derive(Args)]
pub struct LearningArguments {
    /// Take all attacks as one class
    #[arg(long, help_heading = LEARNING)]
    pub binary: bool,

    /// The share of normal rows that may raise an alarm, such as 0.1% [default: 1% for auto; others take the likeliest class]
    #[arg(long, value_name = "SHARE", value_parser = values::small_share, help_heading = LEARNING)]
    pub false_alarms: Option<f64>,

    /// Learn without labels, and call this share of the rows outliers, such as 0.05 or 5% [default: 1% for detectors]
    #[arg(long, value_name = "SHARE", value_parser = values::contamination, conflicts_with = "false_alarms", help_heading = LEARNING)]
    pub contamination: Option<f64>,

    /// What to learn from [default: flows for captures and logs, columns for other tables]
    #[arg(long, value_name = "WHAT", ignore_case = true, help_heading = LEARNING)]
    pub features: Option<FeatureSource>,

    #[command(flatten)]
    pub fitting: FittingArguments,

    #[command(flatten)]
    pub rows: RowArguments,

    #[command(flatten)]
    pub labels: LabelArguments,
}

#[derive(Args)]
pub struct FittingArguments {
    /// Columns not to learn from
    #[arg(long, value_name = "COLUMN,..", value_delimiter = ',', help_heading = LEARNING)]
    pub ignore: Vec<String>,

    /// Read a column as number, category or time, whatever its values suggest
    #[arg(long = "type", value_name = "COLUMN=TYPE,..", value_delimiter = ',', value_parser = crate::inspect::column_kind, help_heading = LEARNING)]
    pub kinds: Vec<(String, Kind)>,

    /// Change a method's setting, such as trees=100; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', help_heading = LEARNING)]
    pub set: Vec<String>,

    /// Decides whatever is random; the same seed gives the same model
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = LEARNING)]
    pub seed: u64,
}

#[derive(Args)]
pub struct RowArguments {
    /// Columns to show with each row and never score, besides those that are found to be identifiers
    #[arg(long, value_name = "COLUMN,..", value_delimiter = ',', help_heading = ROWS)]
    pub id: Vec<String>,

    /// Also flag rows by the plain rules in FILE, one a line, such as: amount > 5000
    #[arg(long, value_name = "FILE", help_heading = ROWS)]
    pub rules: Option<PathBuf>,
}

#[derive(Args)]
pub struct HardwareArguments {
    /// What runs neural networks; gpu needs a build with `--features gpu`
    #[arg(
        long,
        value_name = "DEVICE",
        default_value = "cpu",
        ignore_case = true,
        display_order = 99
    )]
    pub device: DeviceName,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DeviceName {
    Cpu,
    Gpu,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FeatureSource {
    /// The flow record, which lets the model run on any source that gives as much
    Flows,
    /// The table's own columns
    Columns,
}
