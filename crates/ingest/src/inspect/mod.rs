//! How inputs are read: what each table's columns are for, and what the rest amounts to.

mod classes;
mod outline;
mod roles;

use std::path::Path;

use flowsift_flow::{MeterSettings, SettingsError};
use flowsift_table::{Kind, Profile, Reader};

use crate::content::Content;
use crate::log::Field;
use crate::log::mapping::Mapping;
use crate::schema::Schema;
use crate::{Error, Inputs, Intake, Options, Problem, Warning, read_flows, source};
pub use classes::{Class, Verdict};
pub(crate) use outline::Outline;
pub use roles::Role;
pub(crate) use roles::{ends_with_word, is_named_id, is_named_number};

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
            found.warnings.extend(Warning::about_profile(&table.input, &table.profile, |_| true));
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
        let outline = Outline::new(path, &reader, schema, options, hints)?;
        let fields = &outline.fields;
        // What is ambiguous in the first rows may be settled by later ones, so it is no error here.
        let mapping =
            outline.has_flows.then(|| Mapping::new(schema, &reader, fields, options).ok());
        let flows = mapping.map(|mapping| FlowRows {
            are_one_way: mapping.as_ref().is_some_and(|mapping| mapping.is_one_way),
            have_times: mapping.is_none_or(|mapping| mapping.source.timing.has_start()),
        });

        let format = reader.description();
        let profile = reader.profile(&outline.plan)?;

        let roles = outline.roles(&profile);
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
}
