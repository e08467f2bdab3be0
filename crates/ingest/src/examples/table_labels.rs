//! Which column of a table has its labels.

use std::collections::HashSet;

use flowsift_table::{Cell, Reader, Table, Words};

use super::{Labelling, Wanted, class_key};
use crate::log::find_column;
use crate::schema::Schema;
use crate::{Problem, Role, Verdict};

/// In the first rows. With more, a column called "target" is a measurement.
const MOST_LABELS_AT_FIRST: usize = 100;

/// Going by the first rows.
pub fn likely_label<'a>(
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

pub fn choose_label(
    table: &Table,
    roles: &[Role],
    wanted: &Wanted,
) -> Result<Option<usize>, Problem> {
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

/// Each row's `fine` class, unless that is empty, or its `coarse` one is benign or unlabelled.
pub fn refined(coarse: &Words, fine: &Words) -> Words {
    let is_final: Vec<bool> =
        coarse.levels().map(|class| Verdict::of(class, None).is_some()).collect();
    let is_empty: Vec<bool> = fine.levels().map(|class| class_key(class).is_empty()).collect();
    let choose = |(coarse, fine): (Option<u32>, Option<u32>)| {
        let (coarse, fine) = coarse.zip(fine)?;
        let is_coarse = is_final[coarse as usize] || is_empty[fine as usize];
        Some(if is_coarse { coarse } else { is_final.len() as u32 + fine })
    };
    let mut classes = Words::default();
    classes
        .extend(coarse.levels().chain(fine.levels()), coarse.codes().zip(fine.codes()).map(choose));
    classes
}
