//! What users can say about how their inputs are to be read.

use flowsift_table::Container;

use crate::Field;
use crate::schema::{self, Schema};

#[derive(Clone, Default)]
pub struct Options {
    /// What the inputs are, where their content is not to decide.
    pub forced: Option<Forced>,
    /// The columns that hold a flow's fields, ahead of those that would be chosen.
    pub map: Vec<(Field, String)>,
    /// Each row of a table is one direction of a conversation.
    pub is_one_way: bool,
    pub table: flowsift_table::Options,
}

#[derive(Clone, Copy)]
pub enum Forced {
    Capture,
    /// NetFlow, IPFIX and sFlow: raw, or inside captures.
    Exports,
    Schema(&'static Schema),
    Container(Container),
}

impl Forced {
    /// Each with its name for `--as`.
    pub fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let containers = [
            ("csv", Container::Delimited),
            ("json", Container::Json),
            ("parquet", Container::Parquet),
            ("xlsx", Container::Workbook),
            ("arff", Container::Arff),
        ];
        [("capture", Self::Capture), ("netflow", Self::Exports)]
            .into_iter()
            .chain(schema::ALL.map(|schema| (schema.name, Self::Schema(schema))))
            .chain(containers.map(|(name, container)| (name, Self::Container(container))))
    }
}

/// What the inputs are wanted for. That decides which files of a folder are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Flows,
    /// Flows that have times.
    Traffic,
    /// As `Traffic`, or as `Examples` where there are only tables without addresses.
    TrafficOrRows,
    /// Rows to learn from or to score: flows, or else any table.
    Examples,
    /// Whatever can be read.
    Inspection,
}
