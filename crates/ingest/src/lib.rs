//! Captures, logs, flow exports and data sets, as flows or as tables.
//!
//! [`Inputs`] finds the files behind the paths that a user gave, and recognises each by its
//! content; a [`Schema`] says what the columns of a known log or data set mean. [`read_flows`]
//! gives them all as one stream of flows in time order: it meters captures, and sorts, pairs and
//! names the rows of everything else. [`inspect`] tells how each was read. [`FlowColumns`] lays
//! flows out for `flowsift_table`. [`read_examples`] gives features and labels to learn from.

mod assemble;
mod capture;
mod captures;
mod columns;
mod content;
mod entry;
mod error;
mod examples;
mod exports;
mod flows;
mod inputs;
mod inspect;
mod intake;
pub mod live;
mod log;
mod metering;
mod names;
mod options;
mod schema;
mod sort;
mod source;

pub use columns::FlowColumns;
pub use error::{Error, Problem, Warning};
pub use examples::{
    Examples, Features, Identity, Labelling, Labels, Origin, Rules, View, Wanted, class_key,
    flow_features, read_examples,
};
pub use flows::{read_flows, replay_flows};
pub use inputs::Inputs;
pub use inspect::{
    Class, ColumnUse, Dataset, FlowRows, Hints, Inspection, Role, Traffic, Verdict, inspect,
};
pub use intake::{ExportCounts, Gap, Gaps, Intake, RowCounts, Unused};
pub use log::{Field, UnknownField, is_same_name};
pub use options::{Forced, Options, Purpose};
pub use schema::Schema;
pub use source::Progress;
