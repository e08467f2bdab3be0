//! What tells people which row is meant: its identifiers, and its place in a file.

use flowsift_table::{Column, Frame, Series, Table};

use super::table::words;
use super::table_features::series;
use super::{Features, Wanted};
use crate::Role;
use crate::inspect::is_named_id;
use crate::log::is_same_name;

/// Further ones would only be clutter.
const MOST_FOUND: usize = 6;

/// Whose rows are to be told apart, and by what.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// Columns that are identifiers whatever they hold. They are no features.
    pub named: Vec<String>,
    /// Whether to keep those that are found as well, where the rows are read without labels.
    pub keeps_found: bool,
}

/// The lines that the rows of one table start on.
pub struct Origin {
    pub input: String,
    pub lines: Vec<u64>,
}

/// Without labels, nothing could show that a customer's or a shop's id is worth scoring, so it is
/// an identifier however few values it has, unless the user gave it a type.
pub fn widen_roles(names: &[String], roles: &mut [Role], wanted: &Wanted, has_labels: bool) {
    let is_typed = |name: &str| {
        matches!(&wanted.features, Features::Found { kinds, .. }
            if kinds.iter().any(|(typed, _)| is_same_name(typed, name)))
    };
    for (name, role) in names.iter().zip(roles).filter(|(_, role)| **role == Role::Feature) {
        let is_named = wanted.identity.named.iter().any(|named| is_same_name(named, name));
        if is_named || !has_labels && is_named_id(name) && !is_typed(name) {
            *role = Role::Identifier;
        }
    }
}

/// As text or times. `is_found` says which columns are wanted besides the named ones.
pub fn identifiers(
    table: &Table,
    wanted: &Wanted,
    zone: &jiff::tz::TimeZone,
    is_found: impl Fn(usize) -> bool,
) -> Frame {
    let (columns, rows) = (&table.profile.columns, table.profile.rows as usize);
    let place = |name: &String| columns.iter().position(|it| is_same_name(&it.name, name));
    let mut places: Vec<usize> = Vec::new();
    let found = (0..columns.len()).filter(|&place| is_found(place)).take(MOST_FOUND);
    for place in wanted.identity.named.iter().filter_map(place).chain(found) {
        places.extend((!places.contains(&place)).then_some(place));
    }
    let column = |place: usize| {
        let cells = match &table.columns[place] {
            numbers @ Column::Numbers(_) => {
                Series::Categories(words(numbers, &vec![true; rows], str::to_owned))
            }
            other => series(other, zone),
        };
        (columns[place].name.clone(), cells)
    };
    Frame::new(rows, places.into_iter().map(column).collect())
}
