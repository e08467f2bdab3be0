//! What tells people which row is meant: its identifiers, and its place in a file.

use std::cmp::Reverse;

use flowsift_table::{Column, Frame, Kind, Plan, Reader, Series, Table};

use super::codes::{holds_codes, names_its_rows};
use super::table::words;
use super::table_features::series;
use super::{Features, Wanted};
use crate::Role;
use crate::log::{column_name, is_same_name};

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

impl Identity {
    pub(super) fn names(&self, column: &str) -> bool {
        self.named.iter().any(|name| is_same_name(name, column))
    }
}

/// The lines that the rows of one table start on.
pub struct Origin {
    pub input: String,
    pub lines: Vec<u64>,
}

fn is_typed(wanted: &Wanted, name: &str) -> bool {
    matches!(&wanted.features, Features::Found { kinds, .. }
        if kinds.iter().any(|(typed, _)| is_same_name(typed, name)))
}

/// Has identifiers read as text. Those that were not named are sought only if `finds`.
pub fn declare(reader: &Reader, wanted: &Wanted, finds: bool, plan: &mut Plan) {
    let named = wanted.identity.named.iter().map(|name| column_name(reader, name));
    let is_code = |name: &&str| finds && !is_typed(wanted, name) && holds_codes(reader, name);
    let found = reader.names().iter().map(String::as_str).filter(is_code);
    named.chain(found).for_each(|name| plan.declare(name, Kind::Category));
}

/// Without labels, nothing could show that a customer's or a shop's id is worth scoring. So where it
/// `finds`, more columns are identifiers than otherwise, unless they were given a type.
pub fn widen_roles(table: &Table, roles: &mut [Role], wanted: &Wanted, finds: bool) {
    for (place, role) in roles.iter_mut().enumerate().filter(|it| *it.1 == Role::Feature) {
        let name = &table.profile.columns[place].name;
        let is_named = wanted.identity.names(name);
        if is_named || finds && !is_typed(wanted, name) && names_its_rows(table, place) {
            *role = Role::Identifier;
        }
    }
}

/// As text or times: the named ones, and then those that `is_found`, the most telling first.
pub fn identifiers(
    table: &Table,
    wanted: &Wanted,
    zone: &jiff::tz::TimeZone,
    is_found: impl Fn(usize) -> bool,
) -> Frame {
    let (columns, rows) = (&table.profile.columns, table.profile.rows as usize);
    let column = |place: usize| {
        let cells = match &table.columns[place] {
            numbers @ Column::Numbers(_) => {
                Series::Categories(words(numbers, &vec![true; rows], str::to_owned))
            }
            other => series(other, zone),
        };
        (columns[place].name.clone(), cells)
    };
    let is_named = |place: &usize| {
        wanted.identity.named.iter().position(|name| is_same_name(&columns[*place].name, name))
    };
    let (mut named, others): (Vec<_>, Vec<_>) =
        (0..columns.len()).partition(|it| is_named(it).is_some());
    named.sort_by_key(is_named);
    let mut found: Vec<_> =
        others.into_iter().filter(|&place| is_found(place)).map(column).collect();
    found.sort_by_key(|(_, cells)| match cells {
        Series::Categories(words) => Reverse(words.levels().len()),
        _ => Reverse(0),
    });
    found.truncate(MOST_FOUND);
    Frame::new(rows, named.into_iter().map(column).chain(found).collect())
}
