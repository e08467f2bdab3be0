//! A table or a two-way log as examples: one for each row.

use std::collections::HashSet;
use std::path::Path;

use flowsift_table::{Cell, Column, ColumnProfile, Frame, Kind, Reader, Series, Table, Words};
use rayon::prelude::*;

use super::row_flows::{self, RowFlows};
use super::{Features, Labelling, Part, View, Wanted, traffic};
use crate::content::Content;
use crate::inputs::Input;
use crate::inspect::Outline;
use crate::log::mapping::Mapping;
use crate::log::{Field, column_name, find_column, required_column};
use crate::schema::Schema;
use crate::{Error, Hints, Inputs, Options, Problem, Role, Warning, source};

/// In the first rows. With more, a column called "target" is a measurement.
const MOST_LABELS_AT_FIRST: usize = 100;

/// What a look at the first rows tells.
pub struct Shape {
    pub is_log: bool,
    /// Each row is a whole flow.
    pub is_two_way: bool,
    pub has_labels: bool,
}

impl Shape {
    pub const TRAFFIC: Self = Self { is_log: true, is_two_way: false, has_labels: false };

    pub fn of(
        path: &Path,
        reader: &Reader,
        schema: &'static Schema,
        options: &Options,
        labelling: &Labelling,
    ) -> Self {
        let outline = Outline::new(path, reader, schema, options, &Hints::default());
        let mapping = outline
            .ok()
            .filter(|outline| outline.has_flows)
            .map(|outline| Mapping::new(schema, reader, &outline.fields, options));
        let is_one_way = matches!(&mapping, Some(Ok(mapping)) if mapping.is_one_way);
        let last_feature = schema.last_feature.and_then(|name| find_column(reader.names(), name));
        Self {
            is_log: mapping.is_some() && (schema.is_log || is_one_way),
            is_two_way: mapping.is_some() && !is_one_way && !schema.mixes_events(),
            has_labels: likely_label(reader, schema, labelling).is_some()
                || last_feature.is_some_and(|name| Some(name) != reader.names().last()),
        }
    }
}

fn likely_label<'a>(
    reader: &'a Reader,
    schema: &Schema,
    labelling: &Labelling,
) -> Option<&'a String> {
    let find = |name| find_column(reader.names(), name);
    let has_few_values = |name: &&String| {
        let values: HashSet<_> = reader.sample(name).iter().map(Cell::to_string).collect();
        values.len() <= MOST_LABELS_AT_FIRST
    };
    let usual = || schema.labels.iter().filter_map(|name| find(name)).find(has_few_values);
    match labelling {
        Labelling::Column(name) => find(name),
        Labelling::Found { preferred, .. } => preferred.as_deref().and_then(find).or_else(usual),
        _ => None,
    }
}

pub fn read(
    input: &mut Input,
    inputs: &Inputs,
    view: View,
    wanted: &Wanted,
) -> Result<Part, Error> {
    let is_refused = |lack: &mut Problem| {
        let is_found = matches!(wanted.features, Features::Found { .. });
        view == View::Flows || is_found && matches!(lack, Problem::Unrecognised(_))
    };
    let read = match (
        input.lack.take_if(is_refused),
        input.open(&inputs.options, Some(&inputs.progress))?,
    ) {
        (Some(lack), _) => Err(lack),
        (None, Content::Table(reader, schema)) => {
            load(&input.path, *reader, schema, &inputs.options, view, wanted)
        }
        (None, _) => Err(Problem::NotATable),
    };
    read.map_err(|problem| Error::at(&input.path, problem))
}

fn load(
    path: &Path,
    reader: Reader,
    schema: &'static Schema,
    options: &Options,
    view: View,
    wanted: &Wanted,
) -> Result<Part, Problem> {
    let input = source::name(path);
    let label = likely_label(&reader, schema, &wanted.labelling).cloned();
    let mut outline = Outline::new(path, &reader, schema, options, &hints(&reader, wanted))?;
    // A rare word among the numbers of a label column is a class, and no slip of the pen.
    label.iter().for_each(|label| outline.plan.declare(label, Kind::Category));
    if let (Features::Known { columns, .. }, View::Columns) = (&wanted.features, view) {
        columns
            .iter()
            .for_each(|(name, kind)| outline.plan.declare(column_name(&reader, name), *kind));
    }
    let group = wanted.group.as_deref().map(|name| column_name(&reader, name).to_owned());
    group.iter().for_each(|group| outline.plan.declare(group, Kind::Category));
    let time =
        wanted.time.as_deref().map(|name| required_column(&reader, name).cloned()).transpose()?;

    let (table, rows) = row_flows::load(reader, schema, &outline, options)?;
    let names: Vec<_> = table.profile.columns.iter().map(|column| column.name.clone()).collect();
    let roles = outline.roles(&table.profile);
    let chosen = match view {
        View::Columns => choose_features(&table, &names, &roles, wanted)?,
        View::Flows => Vec::new(),
    };
    let label = choose_label(&table, &roles, wanted)?;
    let mut warnings = Warning::about_profile(&input, &table.profile, |name| {
        chosen.iter().any(|(_, place)| names[*place] == name)
    });
    warnings.extend(rows.warnings(&input, view)?);
    // A row that is no flow has no features of one.
    let is_kept: Vec<bool> = (0..rows.numbers.len())
        .map(|row| view == View::Columns || rows.flows[row].is_some())
        .collect();
    let RowFlows { flows, numbers, last_number, .. } = rows;
    let (flows, numbers) = (kept(flows, &is_kept), kept(numbers, &is_kept));

    let series =
        |(name, place): &(String, usize)| (name.clone(), Series::from(&table.columns[*place]));
    let features = Frame::new(numbers.len(), chosen.par_iter().map(series).collect());
    let groups = group.map(|name| match table.column(&name) {
        Some(column) => Ok(words(column, &is_kept, |text| text.into())),
        None => traffic::groups(&flows, &name, &names),
    });
    let first_time = table.profile.columns.iter().find(|column| column.kind == Kind::Time);
    let written = time.as_ref().or(first_time.map(|column| &column.name));
    let mut times =
        kept(written.map(|name| order(&table, name)).transpose()?.unwrap_or_default(), &is_kept);
    if time.is_none() && !flows.is_empty() {
        // A row that is no flow, such as one of ARP, still has a time.
        times.resize(flows.len(), None);
        times = traffic::times(&flows)
            .into_iter()
            .zip(times)
            .map(|(end, other)| end.or(other))
            .collect();
    }
    let port_column = outline.fields.iter().find(|(field, _)| *field == Field::DstPort);
    let ports = match port_column.and_then(|(_, name)| table.column(name)) {
        Some(Column::Numbers(ports)) if flows.is_empty() => {
            ports.iter().map(|port| port.is_finite().then_some(port as u16)).collect()
        }
        _ => traffic::ports(&flows),
    };
    let classes = label
        .map(|place| words(&table.columns[place], &is_kept, |text| (schema.class)(text).into()));
    Ok(Part {
        features,
        aliases: if view == View::Flows { aliases(&outline.fields, &names) } else { Vec::new() },
        ports,
        label_column: label.map(|place| (names[place].clone(), schema)),
        classes: classes.unwrap_or_default(),
        groups: groups.transpose()?.unwrap_or_default(),
        times,
        flows,
        names,
        numbers,
        last_number,
        warnings,
        ..Part::default()
    })
}

fn hints(reader: &Reader, wanted: &Wanted) -> Hints {
    let label = match &wanted.labelling {
        Labelling::Column(name) => Some(name.clone()),
        Labelling::Found { preferred: Some(name), .. } => {
            find_column(reader.names(), name).cloned()
        }
        _ => None,
    };
    match &wanted.features {
        Features::Found { kinds, .. } => Hints { label, kinds: kinds.clone() },
        Features::Known { .. } => Hints { label, kinds: Vec::new() },
    }
}

/// Each feature's name, and its place in the table.
fn choose_features(
    table: &Table,
    names: &[String],
    roles: &[Role],
    wanted: &Wanted,
) -> Result<Vec<(String, usize)>, Problem> {
    let Features::Known { columns, .. } = &wanted.features else {
        let is_feature =
            |&place: &usize| roles[place] == Role::Feature && !wanted.leaves_out(&names[place]);
        return Ok((0..names.len())
            .filter(is_feature)
            .map(|place| (names[place].clone(), place))
            .collect());
    };
    let (mut chosen, mut missing) = (Vec::new(), Vec::new());
    for (name, _) in columns {
        let found = find_column(names, name);
        match names.iter().position(|known| Some(known) == found) {
            Some(place) => {
                check_kind(&table.profile.columns[place], table.profile.rows)?;
                chosen.push((name.clone(), place));
            }
            None => missing.push(name.clone()),
        }
    }
    match missing.len() {
        0 => Ok(chosen),
        count => Err(Problem::MissingColumns { count, names: Problem::listed(&missing) }),
    }
}

/// A few cells of another kind are gaps, but most of them mean that it is another column.
fn check_kind(column: &ColumnProfile, rows: u64) -> Result<(), Problem> {
    match column.strays.first.clone() {
        Some((line, value)) if column.strays.count > rows - column.missing => {
            let expected = if column.kind == Kind::Time { "a time" } else { "a number" };
            Err(Problem::OtherKind { line, column: column.name.clone(), value, expected })
        }
        _ => Ok(()),
    }
}

fn choose_label(table: &Table, roles: &[Role], wanted: &Wanted) -> Result<Option<usize>, Problem> {
    let columns = &table.profile.columns;
    let label = roles.iter().position(|role| *role == Role::Label);
    let is_two_class_twin = |&place: &usize| {
        let column = &columns[place];
        roles[place] == Role::LabelTwin
            && column.levels.len() == 2
            && !wanted.leaves_out(&column.name)
    };
    match (&wanted.labelling, label) {
        (Labelling::Found { .. }, Some(place)) if wanted.ignores(&columns[place].name) => {
            Ok((0..roles.len()).find(is_two_class_twin))
        }
        (Labelling::Found { .. } | Labelling::Column(_), None) => Err(Problem::NoLabels),
        (Labelling::Found { .. } | Labelling::Column(_), label) => Ok(label),
        _ => Ok(None),
    }
}

fn kept<T>(mut all: Vec<T>, is_kept: &[bool]) -> Vec<T> {
    let mut is_kept = is_kept.iter();
    all.retain(|_| is_kept.next() == Some(&true));
    all
}

/// The cells of the rows that are kept, as `rename` spells them. It is given a gap as no text.
fn words(column: &Column, is_kept: &[bool], rename: impl Fn(&str) -> String) -> Words {
    let mut texts = Words::default();
    let mut push =
        |cell: Option<Cell<'_>>| texts.push(cell.map(|cell| cell.to_string()).as_deref());
    match column {
        Column::Numbers(all) => {
            all.iter().for_each(|it| push(it.is_finite().then_some(Cell::Number(it))))
        }
        Column::Times(all) => all.iter().for_each(|time| push(time.map(Cell::Time))),
        Column::Categories(all) => texts.extend(all.levels(), all.iter()),
    }
    let gap = texts.levels().len() as u32;
    let codes = kept(texts.codes().map(|code| code.or(Some(gap))).collect(), is_kept);
    let mut words = Words::default();
    words.extend(texts.levels().chain([""]).map(rename), codes.into_iter());
    words
}

fn order(table: &Table, name: &str) -> Result<Vec<Option<i64>>, Problem> {
    // The bits of a float sort as it does, once those of a negative one are turned round.
    let rank =
        |number: f64| number.to_bits().cast_signed() ^ if number < 0.0 { i64::MAX } else { 0 };
    match table.column(name) {
        Some(Column::Times(all)) => Ok(all.iter().collect()),
        Some(Column::Numbers(all)) => {
            Ok(all.iter().map(|it| it.is_finite().then(|| rank(it))).collect())
        }
        _ => Err(Problem::Unordered(name.into())),
    }
}

fn aliases(fields: &[(Field, String)], names: &[String]) -> Vec<(String, String)> {
    let alias = |(field, name): &(Field, String)| {
        let own = if field.is_rival_of(Field::DurationMs) { Field::DurationMs } else { *field };
        Some((own.name()?.into(), name.clone()))
    };
    fields.iter().filter(|(_, name)| names.contains(name)).filter_map(alias).collect()
}
