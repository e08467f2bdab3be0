//! Any inputs as rows of features, with their labels and their flows.

mod clocks;
mod codes;
mod flow_features;
mod folders;
mod identity;
mod labels;
mod part;
mod row_flows;
mod rules;
mod shape;
mod table;
mod table_features;
mod table_labels;
mod traffic;
mod wanted;

use flowsift_flow::{Flow, MeterSettings, SettingsError};
use flowsift_table::{Breach, Frame, Words};

use crate::content::Content;
use crate::inputs::Input;
use crate::log::is_same_name;
use crate::schema::Worth;
use crate::{Error, Inputs, Intake, Problem, Role, Warning, source};
pub use flow_features::flow_features;
use folders::Folders;
pub use identity::{Identity, Origin};
pub use labels::{Labelling, Labels, class_key};
use part::Part;
pub use rules::Rules;
use shape::Shape;
use table_features::Precedent;
pub use wanted::{Features, View, Wanted};

/// As a column to group by, it stands for the file that a row is in.
const FILE: &str = "file";

/// Each list has an item for each row of `features`, or is empty where no input has such a thing.
pub struct Examples {
    pub view: View,
    pub features: Frame,
    /// What a log calls the columns of the flow record.
    pub aliases: Vec<(String, String)>,
    /// The columns of the flow record that are not to be learned from, whatever the input calls them.
    pub ignored_fields: Vec<String>,
    pub flows: Vec<Option<Flow>>,
    /// The servers' ports, which a table may have without addresses.
    pub ports: Vec<Option<u16>>,
    pub labels: Option<Labels>,
    pub groups: Words,
    /// They give the order of time, in no particular unit.
    pub times: Vec<Option<i64>>,
    /// Each row's number, from 1. Rows that were skipped have numbers too.
    pub numbers: Vec<u64>,
    pub last_number: u64,
    /// Without columns, in the view of flows.
    pub identifiers: Frame,
    /// For each table in turn, in the view of columns.
    pub origins: Vec<Origin>,
    /// The columns of the first table that are no features, and why.
    pub left_out: Vec<(String, Role)>,
    /// In order of their rows.
    pub breaches: Vec<Breach>,
    /// Of the flows that were made from packets or one-way records, and so are no rows of a file.
    pub intakes: Vec<Intake>,
    pub warnings: Vec<Warning>,
}

impl Examples {
    /// The input that a row of a table is from, and the line that it starts on.
    pub fn origin(&self, mut row: usize) -> Option<(&str, u64)> {
        self.origins.iter().find_map(|Origin { input, lines }| {
            let line = lines.get(row).map(|line| (&**input, *line));
            row = row.saturating_sub(lines.len());
            line
        })
    }
}

/// Reads all inputs into memory: the tables in the order given, and then any other traffic.
pub fn read_examples<E: From<Error> + From<SettingsError> + Send>(
    mut inputs: Inputs,
    settings: MeterSettings,
    wanted: &Wanted,
) -> Result<Examples, E> {
    let name = inputs.name();
    let fail = |problem| Error { input: name.clone(), problem };
    let mut warnings = std::mem::take(&mut inputs.warnings);
    warnings.append(&mut inputs.captures.warnings);
    let folders = Folders::of(&inputs);
    let (view, tables, has_label_column) = choose_tables(&mut inputs, wanted)?;
    if wanted.rules.is_some() && view == View::Flows {
        return Err(fail(Problem::RulesOnFlows).into());
    }
    let labelling = match &wanted.labelling {
        Labelling::Found { or_folders, .. }
            if !has_label_column
                && folders
                    .name_classes(or_folders.iter().chain(wanted.benign.iter().flatten())) =>
        {
            &Labelling::Folders
        }
        Labelling::Found { .. } if !has_label_column => &Labelling::Nothing,
        other => other,
    };
    if matches!((&wanted.labelling, labelling), (Labelling::Found { .. }, Labelling::Nothing))
        && matches!(wanted.features, Features::Found { .. })
        && inputs.captures.count > 0
        && folders.are_several()
    {
        let text = "its folders are not taken for classes, unless you give --label-folders".into();
        warnings.push(Warning::Remark { input: name.clone(), text });
    }
    let is_by_folder = matches!(labelling, Labelling::Folders);
    let is_by_file = wanted.group.as_deref().is_some_and(|name| is_same_name(name, FILE));
    let mark = |part: Part, path: &std::path::Path| {
        let file = is_by_file.then(|| source::name(path));
        part.mark(is_by_folder.then(|| folders.class(path)), file.as_deref())
    };
    let group = wanted.group.clone().filter(|_| !is_by_file);
    let wanted_of_parts = Wanted { labelling: labelling.clone(), group, ..wanted.clone() };

    let mut all: Option<Part> = None;
    let mut precedent = Precedent::default();
    let mut add = |part| match &mut all {
        Some(all) => all.append(part),
        None => all = Some(part),
    };
    if let (Features::Known { columns, .. }, View::Columns) = (&wanted.features, view) {
        precedent.columns =
            Some(columns.iter().map(|(name, kind)| (name.clone(), Some(*kind))).collect());
    }
    for mut input in tables {
        add(mark(
            table::read(&mut input, &inputs, view, &wanted_of_parts, &mut precedent)?,
            &input.path,
        ));
    }
    while let Some(first) = { inputs.paths().next().map(ToOwned::to_owned) } {
        let together = inputs.split_off(|path| match is_by_file {
            true => path == first,
            false => !is_by_folder || folders.class(path) == folders.class(&first),
        });
        add(mark(traffic::read::<E>(together, settings, &wanted_of_parts)?, &first));
    }

    let mut all = all.unwrap_or_default();
    warnings.append(&mut all.warnings);
    if view == View::Flows {
        let flows: Vec<_> = all.flows.iter().flatten().collect();
        all.features = flow_features::choose(&flows, wanted, &all.aliases).map_err(fail)?;
    }
    if let Features::Found { ignored, .. } = &wanted.features {
        check_known(ignored, view, &all.names).map_err(fail)?;
        check_known(&wanted.identity.named, view, &all.names).map_err(fail)?;
    }
    if let Labelling::Rules(rules) = labelling {
        all.classes = rules.apply(&all.flows, &mut warnings).map_err(fail)?;
    }
    all.ignored_fields.extend(flow_features::all_names().filter(|name| wanted.leaves_out(name)));
    let labels = Labels::new(labelling, &all, wanted).map_err(fail)?;
    Ok(Examples {
        view,
        features: all.features,
        aliases: all.aliases,
        ignored_fields: all.ignored_fields,
        flows: all.flows,
        ports: all.ports,
        labels,
        groups: all.groups,
        times: all.times,
        numbers: all.numbers,
        last_number: all.last_number,
        identifiers: all.identifiers,
        origins: all.origins,
        left_out: all.left_out,
        breaches: all.breaches,
        intakes: all.intakes,
        warnings: Warning::without_repeats(warnings),
    })
}

/// Takes from `inputs` the tables whose rows are examples as they stand. Also gives the view, and
/// whether any of them has labels.
fn choose_tables(inputs: &mut Inputs, wanted: &Wanted) -> Result<(View, Vec<Input>, bool), Error> {
    let best = inputs.others.iter().map(|input| input.worth).max();
    if inputs.captures.count > 0 || best > Some(Worth::Names) {
        // Names are no features.
        inputs.others.retain(|input| input.worth != Worth::Names);
    }
    let mut shapes = Vec::new();
    for input in &mut inputs.others {
        let worth = input.worth;
        shapes.push(input.peek(&inputs.options, |content| match content {
            Content::Table(reader, schema) => {
                Shape::of(worth, reader, schema, &inputs.options, &wanted.labelling)
            }
            _ => Shape::TRAFFIC,
        })?);
    }
    let is_traffic = |shape: &Shape| shape.is_log && (shape.is_two_way || !shape.has_labels);
    let view = match wanted.features {
        Features::Known { view, .. } | Features::Found { view: Some(view), .. } => view,
        _ if inputs.captures.count > 0 || shapes.iter().any(is_traffic) => View::Flows,
        _ => View::Columns,
    };
    let is_table = |input: &Input, shape: &Shape| {
        input.is_table && (view == View::Columns || shape.is_two_way || input.lack.is_some())
    };
    let (mut shapes, mut has_labels) = (shapes.iter(), false);
    let is_taken = |input: &mut Input| {
        let shape = shapes.next().filter(|shape| is_table(input, shape));
        has_labels |= shape.is_some_and(|shape| shape.has_labels);
        shape.is_some()
    };
    let tables = inputs.others.extract_if(.., is_taken).collect();
    match inputs.paths().next() {
        Some(traffic) if view == View::Columns => Err(Error::at(traffic, Problem::NotATable)),
        _ => Ok((view, tables, has_labels)),
    }
}

fn check_known(named: &[String], view: View, names: &[String]) -> Result<(), Problem> {
    let mut names = names.to_vec();
    if view == View::Flows {
        names.extend(flow_features::all_names());
    }
    match named.iter().find(|name| !names.iter().any(|known| is_same_name(known, name))) {
        Some(name) => {
            Err(Problem::NoColumn { name: name.clone(), columns: Problem::listed(&names) })
        }
        None => Ok(()),
    }
}
