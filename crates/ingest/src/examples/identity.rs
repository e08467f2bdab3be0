//! What tells people which row is meant: its identifiers, and its place in a file.

use std::collections::HashSet;

use flowsift_table::{Cell, Column, Frame, Kind, Plan, Profile, Reader, Series, Table};

use super::table::words;
use super::table_features::series;
use super::{Features, Wanted};
use crate::Role;
use crate::inspect::{ends_with_word, has_many_values, is_named_id, is_named_number};
use crate::log::{column_name, is_same_name};

/// Further ones would only be clutter.
const MOST_FOUND: usize = 6;
/// In digits. Counts and sums of money are seldom all so long.
const SHORTEST_CODE: usize = 6;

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

/// Such a column may also hold sums of money, so it takes text or codes to make it an identifier.
fn is_named_account(name: &str) -> bool {
    ends_with_word(name, &["Ref", "Reference", "Account", "Acct", "Card", "Num", "Phone", "Ssn"])
}

/// Whether a column's first values are digits that name something, and so have to keep their
/// leading zeros and last digits.
fn holds_codes(reader: &Reader, name: &str) -> bool {
    if !is_named_id(name) && !is_named_number(name) && !is_named_account(name) {
        return false;
    }
    let mut texts: Vec<_> = reader.sample(name).iter().map(Cell::to_string).collect();
    texts.retain(|text| !text.is_empty());
    let differ = texts.iter().collect::<HashSet<_>>().len() * 2 > texts.len();
    let are_long = texts.iter().all(|text| text.len() >= SHORTEST_CODE);
    texts.iter().all(|text| text.bytes().all(|byte| byte.is_ascii_digit()))
        && (is_named_id(name) || is_named_number(name) && differ || are_long)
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
/// `finds`, such a column is an identifier however few values it has, unless it was given a type.
pub fn widen_roles(profile: &Profile, roles: &mut [Role], wanted: &Wanted, finds: bool) {
    for (column, role) in profile.columns.iter().zip(roles).filter(|it| *it.1 == Role::Feature) {
        let name = &column.name;
        let is_named = wanted.identity.named.iter().any(|named| is_same_name(named, name));
        let is_account = is_named_account(name)
            && column.kind == Kind::Category
            && has_many_values(column, profile.rows);
        if is_named || finds && !is_typed(wanted, name) && (is_named_id(name) || is_account) {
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
