//! What a table's first rows say about how to read all of it.

use std::ops::Range;
use std::path::Path;

use flowsift_flow::{Nanos, SECOND};
use flowsift_table::{Kind, Plan, Profile, Reader};

use super::roles::{self, Looks};
use super::{Hints, Role};
use crate::log::{Field, column_name, mapping, required_column};
use crate::schema::{Schema, Worth};
use crate::{Options, Problem};

pub struct Outline {
    pub fields: Vec<(Field, String)>,
    pub has_flows: bool,
    pub plan: Plan,
    /// The column that the user named as the label.
    pub label: Option<String>,
    schema: &'static Schema,
    looks: Looks,
}

impl Outline {
    pub fn new(
        path: &Path,
        reader: &Reader,
        schema: &'static Schema,
        options: &Options,
        hints: &Hints,
    ) -> Result<Self, Problem> {
        let mut fields = mapping::choose(schema, reader, options)?;
        let (worth, _) = schema.worth(reader, path, &fields);
        if worth == Worth::Nothing && schema.is_guessed() {
            fields.clear();
        }
        let column = |name| required_column(reader, name);
        let label = hints.label.as_deref().map(column).transpose()?.cloned();
        let mut plan = plan(schema, reader, &fields);
        for (name, kind) in &hints.kinds {
            plan.declare(column(name)?, *kind);
        }
        let has_flows = worth > Worth::Names;
        Ok(Self { fields, has_flows, plan, label, schema, looks: Looks::of(reader) })
    }

    /// In the order of the profile's columns.
    pub fn roles(&self, profile: &Profile) -> Vec<Role> {
        roles::assign(self.schema, profile, &self.fields, &self.looks, self.label.as_deref())
    }
}

/// Epoch times look like any other numbers, so the schema has to say what they are.
fn plan(schema: &Schema, reader: &Reader, fields: &[(Field, String)]) -> Plan {
    let mut plan = Plan::default();
    for (_, name) in fields.iter().filter(|(field, _)| field.kind() == Kind::Time) {
        plan.declare(name, Kind::Time);
        schema.true_time.into_iter().for_each(|adjust| plan.adjust_times(name, adjust));
    }
    for name in
        reader.names().iter().filter(|name| schema.is_guessed() && holds_dates(reader, name))
    {
        plan.declare(name, Kind::Time);
    }
    let (kind, names) = schema.kinds;
    for &name in names {
        plan.declare(column_name(reader, name), kind);
    }
    plan
}

/// Whether a column is named for a date, and its first numbers are dates from 1990 to 2049.
fn holds_dates(reader: &Reader, name: &str) -> bool {
    const LIKELY: Range<Nanos> = 631_152_000 * SECOND..2_524_608_000 * SECOND;
    let mut words = name.split(|c: char| !c.is_alphabetic());
    let is_named_so = words
        .any(|word| ["date", "time", "timestamp"].iter().any(|it| word.eq_ignore_ascii_case(it)));
    let Some(Ok(spelling)) = is_named_so.then(|| reader.spelling(name, Kind::Time)) else {
        return false;
    };
    let mut times = reader
        .sample(name)
        .into_iter()
        .filter_map(|cell| spelling.time(cell).transpose())
        .peekable();
    times.peek().is_some() && times.all(|time| time.is_ok_and(|time| LIKELY.contains(&time)))
}
