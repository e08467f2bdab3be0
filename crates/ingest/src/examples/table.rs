//! A table or a two-way log as examples: one for each row.

use std::path::Path;

use flowsift_flow::Flow;
use flowsift_table::{Breach, Cell, Column, Frame, Kind, Reader, Table, Words};
use jiff::tz::TimeZone;
use rayon::prelude::*;

use super::identity::{self, Origin, identifiers};
use super::row_flows::{self, RowFlows};
use super::table_features::{Choice, Precedent, place_of, series};
use super::table_labels::{choose_label, likely_label, refined};
use super::{Features, Labelling, Part, View, Wanted, clocks, traffic};
use crate::content::Content;
use crate::inputs::Input;
use crate::inspect::Outline;
use crate::log::{Field, column_name, find_column, required_column};
use crate::schema::Schema;
use crate::{Error, Hints, Inputs, Options, Problem, Role, Warning, source};

pub fn read(
    input: &mut Input,
    inputs: &Inputs,
    view: View,
    wanted: &Wanted,
    precedent: &mut Precedent,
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
            load(&input.path, *reader, schema, &inputs.options, view, wanted, precedent)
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
    precedent: &mut Precedent,
) -> Result<Part, Problem> {
    let input = source::name(path);
    let label = likely_label(&reader, schema, &wanted.labelling).cloned();
    let mut outline = Outline::new(path, &reader, schema, options, &hints(&reader, wanted))?;
    // A rare word among the numbers of a label column is a class, and no slip of the pen.
    label.iter().for_each(|label| outline.plan.declare(label, Kind::Category));
    let has_labels = !matches!(wanted.labelling, Labelling::Nothing)
        && label.is_none_or(|label| !wanted.ignores(&label));
    let finds_identifiers = wanted.identity.keeps_found && !has_labels;
    let seeks_more = finds_identifiers && schema.is_guessed() && !outline.has_flows;
    identity::declare(&reader, wanted, seeks_more, &mut outline.plan);
    precedent.declare(&reader, &mut outline.plan);
    let clocks = precedent.declare_clocks(&reader, seeks_more, &mut outline.plan);
    let group = wanted.group.as_deref().map(|name| column_name(&reader, name).to_owned());
    group.iter().for_each(|group| outline.plan.declare(group, Kind::Category));
    let time =
        wanted.time.as_deref().map(|name| required_column(&reader, name).cloned()).transpose()?;

    let (table, rows) = row_flows::load(reader, schema, &outline, options)?;
    let names: Vec<_> = table.profile.columns.iter().map(|column| column.name.clone()).collect();
    let mut roles = outline.roles(&table.profile);
    identity::widen_roles(&table, &mut roles, wanted, seeks_more);
    // Times of day nearly all differ, as identifiers do.
    let is_clock = |name: &String| clocks.contains(name) && !wanted.identity.names(name);
    roles.iter_mut().zip(&names).filter(|it| is_clock(it.1)).for_each(|it| *it.0 = Role::Feature);
    let Choice { chosen, late } = match view {
        View::Columns => precedent.choose(&table, &names, &roles, wanted)?,
        View::Flows => Choice::default(),
    };
    let label = choose_label(&table, &roles, wanted)?;
    let mut warnings = Warning::about_profile(&input, &table.profile, |name| {
        chosen.iter().any(|(_, place)| names[*place] == name)
    });
    warnings.extend(rows.warnings(&input, view)?);
    let has = |field| outline.fields.iter().any(|(own, _)| *own == field);
    if has(Field::PayloadSizes) && !has(Field::PayloadGaps) {
        let text = "its list of payload sizes is of no use without their gaps; name those with \
            --map payload_gaps_ms=COLUMN";
        warnings.push(Warning::Remark { input: input.clone(), text: text.into() });
    }
    warnings.extend((!late.is_empty()).then(|| Warning::Remark {
        input: input.clone(),
        text: format!("left out columns that the first file lacks: {}", Problem::listed(&late)),
    }));
    // A row that is no flow has no features of one.
    let is_kept: Vec<bool> = (0..rows.numbers.len())
        .map(|row| view == View::Columns || rows.flows[row].is_some())
        .collect();
    let RowFlows { flows, numbers, last_number, .. } = rows;
    let (flows, numbers) = (kept(flows, &is_kept), kept(numbers, &is_kept));

    let zone = options.table.zone();
    let series = |(name, place): &(String, usize)| match &table.columns[*place] {
        column if clocks.contains(&names[*place]) => (name.clone(), clocks::series(column)),
        column => (name.clone(), series(column, &zone)),
    };
    let features = Frame::new(numbers.len(), chosen.par_iter().map(series).collect());
    let groups = group.map(|name| match table.column(&name) {
        Some(column) => Ok(words(column, &is_kept, |text| text.into())),
        None => traffic::groups(&flows, &name, &names),
    });
    let times = times(&table, time.as_ref(), &flows, &is_kept)?;
    let port_column = outline.fields.iter().find(|(field, _)| *field == Field::DstPort);
    let ports = match port_column.and_then(|(_, name)| table.column(name)) {
        Some(Column::Numbers(ports)) if flows.is_empty() => {
            ports.iter().map(|port| port.is_finite().then_some(port as u16)).collect()
        }
        _ => traffic::ports(&flows),
    };
    let classes_in = |column| words(column, &is_kept, |text| (schema.class)(text).into());
    let coarse = schema
        .coarse_label
        .and_then(|name| find_column(&names, name))
        .filter(|_| wanted.benign.is_none());
    let classes = label.map(|place| match coarse.and_then(|name| table.column(name)) {
        Some(coarse) => refined(&classes_in(coarse), &classes_in(&table.columns[place])),
        None => classes_in(&table.columns[place]),
    });
    let is_feature = |place: usize| chosen.iter().any(|(_, own)| *own == place);
    let is_shown = |place: usize| {
        finds_identifiers
            && matches!(roles[place], Role::Identifier | Role::Address | Role::Time)
            && !is_feature(place)
            && !wanted.ignores(&names[place])
    };
    let of_columns = match view {
        View::Flows => Part::default(),
        View::Columns => Part {
            identifiers: identifiers(&table, wanted, &zone, is_shown),
            origins: vec![Origin {
                input,
                lines: (0..numbers.len()).filter_map(|row| table.line(row)).collect(),
            }],
            left_out: (names.iter().cloned().zip(roles.iter().copied()))
                .filter(|(_, role)| *role != Role::Feature)
                .collect(),
            breaches: breaches(&table, &names, wanted, &zone)?,
            ..Part::default()
        },
    };
    let aliases = aliases(&outline.fields, &names);
    let ignored = aliases.iter().filter(|(_, name)| wanted.leaves_out(name));
    Ok(Part {
        features,
        ignored_fields: ignored.map(|(own, _)| own.clone()).collect(),
        aliases: if view == View::Flows { aliases } else { Vec::new() },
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
        ..of_columns
    })
}

fn breaches(
    table: &Table,
    names: &[String],
    wanted: &Wanted,
    zone: &TimeZone,
) -> Result<Vec<Breach>, Problem> {
    let Some(rules) = &wanted.rules else { return Ok(Vec::new()) };
    rules.apply(table, zone, |name| place_of(names, name)).map_err(Problem::RowRule)
}

fn hints(reader: &Reader, wanted: &Wanted) -> Hints {
    let label = match &wanted.labelling {
        Labelling::Column(name) => Some(name.clone()),
        Labelling::Found { preferred: Some(name), .. } => {
            find_column(reader.names(), name).cloned()
        }
        _ => wanted.hidden_label.clone(),
    };
    match &wanted.features {
        Features::Found { kinds, .. } => Hints { label, kinds: kinds.clone() },
        Features::Known { .. } => Hints { label, kinds: Vec::new() },
    }
}

fn kept<T>(mut all: Vec<T>, is_kept: &[bool]) -> Vec<T> {
    let mut is_kept = is_kept.iter();
    all.retain(|_| is_kept.next() == Some(&true));
    all
}

/// The cells of the rows that are kept, as `rename` spells them. It is given a gap as no text.
pub fn words(column: &Column, is_kept: &[bool], rename: impl Fn(&str) -> String) -> Words {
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

/// By the column that was `named`; or else by the flows, and the first column of times.
fn times(
    table: &Table,
    named: Option<&String>,
    flows: &[Option<Flow>],
    is_kept: &[bool],
) -> Result<Vec<Option<i64>>, Problem> {
    let first = table.profile.columns.iter().find(|column| column.kind == Kind::Time);
    let written = named.or(first.map(|column| &column.name)).map(|name| order(table, name));
    let mut written = kept(written.transpose()?.unwrap_or_default(), is_kept);
    if named.is_some() || flows.is_empty() {
        return Ok(written);
    }
    // A row that is no flow, such as one of ARP, still has a time. It may be of another zone than
    // the flows' are, so it is moved by what usually lies between the two.
    written.resize(flows.len(), None);
    let ends = traffic::times(flows);
    let lead = |(end, other): (&Option<i64>, &Option<i64>)| (*end)?.checked_sub((*other)?);
    let mut leads: Vec<i64> = ends.iter().zip(&written).filter_map(lead).collect();
    let middle = leads.len() / 2;
    let lead = if leads.is_empty() { 0 } else { *leads.select_nth_unstable(middle).1 };
    let moved = |other: Option<i64>| other?.checked_add(lead);
    Ok(ends.into_iter().zip(written).map(|(end, other)| end.or(moved(other))).collect())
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
