//! What is to be read as examples.

use std::sync::Arc;

use flowsift_table::{Kind, RowRules};

use super::{Identity, Labelling};
use crate::log::is_same_name;

/// What the features of a row are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The table's own columns.
    Columns,
    /// The columns of its flow record, which are the same whatever the traffic was read from.
    Flows,
}

#[derive(Clone, Debug)]
pub enum Features {
    /// All that describes a row. Without a view, captures and logs are taken as flows.
    Found { view: Option<View>, ignored: Vec<String>, kinds: Vec<(String, Kind)> },
    /// Those of the training rows, which have to be there.
    Known { view: View, columns: Vec<(String, Kind)> },
}

#[derive(Clone, Debug)]
pub struct Wanted {
    pub features: Features,
    pub labelling: Labelling,
    /// The classes that mean benign, in place of the usual names.
    pub benign: Option<Vec<String>>,
    /// The column that holds labels which are not to be read. It is no feature.
    pub hidden_label: Option<String>,
    /// The column that tells groups of rows apart, or `file`. It is then no feature.
    pub group: Option<String>,
    /// The column that puts the rows in order of time. It is then no feature.
    pub time: Option<String>,
    pub identity: Identity,
    pub rules: Option<Arc<RowRules>>,
}

impl Wanted {
    /// These features and labels, and nothing besides.
    pub fn new(features: Features, labelling: Labelling, benign: Option<Vec<String>>) -> Self {
        let identity = Identity::default();
        Self {
            features,
            labelling,
            benign,
            hidden_label: None,
            group: None,
            time: None,
            identity,
            rules: None,
        }
    }

    /// The same, for a method that must not see the labels.
    pub fn without_labels(&self) -> Self {
        let hidden_label =
            if let Labelling::Column(name) = &self.labelling { Some(name.clone()) } else { None };
        Self { labelling: Labelling::Nothing, hidden_label, ..self.clone() }
    }

    pub(super) fn ignores(&self, column: &str) -> bool {
        matches!(&self.features, Features::Found { ignored, .. }
            if ignored.iter().any(|name| is_same_name(name, column)))
    }

    /// Whether the user has kept a column out of the features.
    pub(super) fn leaves_out(&self, column: &str) -> bool {
        self.ignores(column)
            || self.group.iter().chain(&self.time).any(|name| is_same_name(name, column))
    }
}
