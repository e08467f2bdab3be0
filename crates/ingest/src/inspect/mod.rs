//! How inputs are read: what each table's columns are for, and what the rest amounts to.

mod classes;
mod roles;

use std::ops::Range;
use std::path::Path;

use flowsift_flow::{MeterSettings, Nanos, SECOND, SettingsError};
use flowsift_table::{Kind, Plan, Profile, Reader};

use crate::content::Content;
use crate::log::mapping::{self, Mapping};
use crate::log::{Field, column_name, required_column};
use crate::schema::{Schema, Worth};
use crate::{Error, Inputs, Intake, Options, Problem, Warning, read_flows, source};
pub use classes::{Class, Verdict};
pub use roles::Role;

/// What users know about a table's columns.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub label: Option<String>,
    pub kinds: Vec<(String, Kind)>,
}

#[derive(Default)]
pub struct Inspection {
    pub tables: Vec<Dataset>,
    /// All captures and exports together, as they make one stream.
    pub traffic: Option<Traffic>,
    pub warnings: Vec<Warning>,
}

pub struct Dataset {
    pub input: String,
    /// Such as "CSV, separated by semicolons".
    pub format: String,
    pub schema: &'static Schema,
    pub profile: Profile,
    /// In the order of the profile's columns.
    pub uses: Vec<ColumnUse>,
    /// The commonest first.
    pub classes: Vec<Class>,
    /// `None` where it gives no flows.
    pub flows: Option<FlowRows>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColumnUse {
    pub role: Role,
    /// What it holds of a flow.
    pub field: Option<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlowRows {
    pub are_one_way: bool,
    pub have_times: bool,
}

pub struct Traffic {
    pub intake: Intake,
    pub packets: u64,
    pub bytes: u64,
}

/// Reads every input to its end, in bounded memory.
pub fn inspect<E: From<Error> + From<SettingsError> + Send>(
    mut inputs: Inputs,
    settings: MeterSettings,
    hints: &Hints,
) -> Result<Inspection, E> {
    let mut found =
        Inspection { warnings: std::mem::take(&mut inputs.warnings), ..Inspection::default() };
    for mut input in inputs.others.extract_if(.., |input| input.is_table) {
        if let Content::Table(reader, schema) = input.open(&inputs.options, None)? {
            let table = Dataset::read(&input.path, *reader, schema, &inputs.options, hints)
                .map_err(|problem| Error::at(&input.path, problem))?;
            found.warnings.extend(table.warnings());
            found.tables.push(table);
        }
    }
    if inputs.count() > 0 {
        let (mut packets, mut bytes) = (0u64, 0u64);
        let mut intake = read_flows(inputs, settings, |flows| {
            for volume in flows.iter().flat_map(|flow| [flow.outbound, flow.inbound]) {
                packets = packets.saturating_add(volume.packets.get().unwrap_or(0));
                bytes = bytes.saturating_add(volume.bytes.get().unwrap_or(0));
            }
            Ok::<_, E>(())
        })?;
        found.warnings.append(&mut intake.warnings);
        found.traffic = Some(Traffic { intake, packets, bytes });
    }
    Ok(found)
}

impl Dataset {
    fn read(
        path: &Path,
        reader: Reader,
        schema: &'static Schema,
        options: &Options,
        hints: &Hints,
    ) -> Result<Self, Problem> {
        let mut fields = mapping::choose(schema, &reader, options)?;
        let (worth, _) = schema.worth(&reader, path, &fields);
        if worth == Worth::Nothing && schema.is_guessed() {
            fields.clear();
        }
        // What is ambiguous in the first rows may be settled by later ones, so it is no error here.
        let mapping =
            (worth > Worth::Names).then(|| Mapping::new(schema, &reader, &fields, options).ok());
        let flows = mapping.map(|mapping| FlowRows {
            are_one_way: mapping.as_ref().is_some_and(|mapping| mapping.is_one_way),
            have_times: mapping.is_none_or(|mapping| mapping.source.timing.has_start()),
        });

        let column = |name| required_column(&reader, name);
        let label = hints.label.as_deref().map(column).transpose()?.cloned();
        let mut plan = plan(schema, &reader, &fields);
        for (name, kind) in &hints.kinds {
            plan.declare(column(name)?, *kind);
        }
        let (format, looks) = (reader.description(), roles::Looks::of(&reader));
        let profile = reader.profile(&plan)?;

        let roles = roles::assign(schema, &profile, &fields, &looks, label.as_deref());
        let label = profile.columns.iter().zip(&roles).find(|(_, role)| **role == Role::Label);
        let classes = label.map(|(column, _)| classes::of(schema, column)).unwrap_or_default();
        let uses = profile.columns.iter().zip(roles).map(|(column, role)| {
            let field =
                fields.iter().find(|(_, name)| *name == column.name).map(|(field, _)| *field);
            ColumnUse { role, field: field.filter(|_| flows.is_some()) }
        });
        let input = source::name(path);
        Ok(Self { input, format, schema, uses: uses.collect(), profile, classes, flows })
    }

    fn warnings(&self) -> impl Iterator<Item = Warning> {
        let Self { input, profile, .. } = self;
        let about_columns = profile.columns.iter().flat_map(|column| column.warnings());
        let about_columns =
            about_columns.map(|text| Warning::Remark { input: input.clone(), text });
        Warning::about_table(input, &profile.bad_rows, &profile.remarks)
            .into_iter()
            .chain(about_columns)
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
