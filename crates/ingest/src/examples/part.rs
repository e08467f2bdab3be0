//! Examples as they come from one input, before all are joined.

use flowsift_flow::Flow;
use flowsift_table::{Breach, Frame, Words};

use super::Origin;
use crate::schema::Schema;
use crate::{Intake, Role, Warning};

/// The rows of one table, or the flows of some traffic.
#[derive(Default)]
pub struct Part {
    /// Without columns, in the view of flows.
    pub features: Frame,
    /// The names of all the table's columns.
    pub names: Vec<String>,
    pub aliases: Vec<(String, String)>,
    /// The flow record's names for the columns that are left out.
    pub ignored_fields: Vec<String>,
    pub flows: Vec<Option<Flow>>,
    pub ports: Vec<Option<u16>>,
    pub label_column: Option<(String, &'static Schema)>,
    pub classes: Words,
    pub groups: Words,
    pub times: Vec<Option<i64>>,
    pub numbers: Vec<u64>,
    pub last_number: u64,
    pub identifiers: Frame,
    pub origins: Vec<Origin>,
    pub left_out: Vec<(String, Role)>,
    pub breaches: Vec<Breach>,
    pub intakes: Vec<Intake>,
    pub warnings: Vec<Warning>,
}

impl Part {
    pub fn append(&mut self, mut other: Self) {
        fn join<T: Clone>(all: &mut Vec<Option<T>>, mut more: Vec<Option<T>>, rows: [usize; 2]) {
            if !all.is_empty() || !more.is_empty() {
                all.resize(rows[0], None);
                more.resize(rows[1], None);
                all.append(&mut more);
            }
        }
        let rows = [self.numbers.len(), other.numbers.len()];
        self.features.append(&other.features);
        self.names.append(&mut other.names);
        self.ignored_fields.append(&mut other.ignored_fields);
        join(&mut self.flows, other.flows, rows);
        join(&mut self.ports, other.ports, rows);
        join(&mut self.times, other.times, rows);
        self.label_column = self.label_column.take().or(other.label_column);
        self.classes.append(&other.classes);
        self.groups.append(&other.groups);
        self.numbers.extend(other.numbers.iter().map(|number| self.last_number + number));
        self.last_number += other.last_number;
        self.identifiers.append(&other.identifiers);
        self.origins.append(&mut other.origins);
        let moved = |breach: Breach| Breach { row: rows[0] + breach.row, ..breach };
        self.breaches.extend(other.breaches.into_iter().map(moved));
        self.intakes.append(&mut other.intakes);
        self.warnings.append(&mut other.warnings);
    }

    /// Gives all its rows the class of their folder, and the group of their file.
    pub fn mark(mut self, class: Option<Option<&str>>, file: Option<&str>) -> Self {
        for _ in 0..self.numbers.len() {
            class.into_iter().for_each(|class| self.classes.push(class));
            file.into_iter().for_each(|file| self.groups.push(Some(file)));
        }
        self
    }
}
