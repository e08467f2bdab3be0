//! Which columns describe a row, and which would only give its class or identity away.

use std::collections::HashSet;

use flowsift_table::{Cell, ColumnProfile, Kind, Profile, Reader};

use crate::log::values::endpoint;
use crate::log::{Field, is_same_name};
use crate::schema::Schema;

/// Fewer values than this may all differ by chance.
const FEWEST_TO_TELL: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Feature,
    Label,
    /// Gives the label away.
    LabelTwin,
    Identifier,
    Address,
    /// When a flow took place. In other tables, a date is a feature.
    Time,
    /// A copy of an earlier column.
    Repeat,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Feature => "feature",
            Self::Label => "label",
            Self::LabelTwin => "label-twin",
            Self::Identifier => "identifier",
            Self::Address => "address",
            Self::Time => "time",
            Self::Repeat => "repeat",
        }
    }
}

/// What the first rows show, by the columns' names.
pub struct Looks {
    addresses: HashSet<String>,
    all_different: HashSet<String>,
}

impl Looks {
    pub fn of(reader: &Reader) -> Self {
        let having = |test: fn(&[Cell<'_>]) -> bool| {
            let passes = |name: &&String| {
                let mut values = reader.sample(name);
                values.retain(|cell| !cell.is_missing());
                !values.is_empty() && test(&values)
            };
            reader.names().iter().filter(passes).cloned().collect()
        };
        let all_differ = |values: &[Cell<'_>]| {
            let mut seen = HashSet::new();
            values.len() >= FEWEST_TO_TELL
                && values.iter().all(|cell| matches!(cell, Cell::Text(text) if seen.insert(*text)))
        };
        Self {
            addresses: having(|values| values.iter().all(|cell| endpoint(*cell).is_some())),
            all_different: having(all_differ),
        }
    }
}

pub fn assign(
    schema: &Schema,
    profile: &Profile,
    fields: &[(Field, String)],
    looks: &Looks,
    chosen_label: Option<&str>,
) -> Vec<Role> {
    let is_among = |names: &[&str], column: &ColumnProfile| {
        names.iter().any(|name| is_same_name(name, &column.name))
    };
    let usual_label = schema.labels.iter().find_map(|name| {
        profile.columns.iter().find(|column| {
            is_among(&[name], column) && !(schema.is_guessed() && column.has_many_levels)
        })
    });
    let last_feature =
        profile.columns.iter().position(|column| is_among(schema.last_feature.as_slice(), column));
    let by_position = last_feature.map_or(&[][..], |last| &profile.columns[last + 1..]);
    let label = chosen_label.or(by_position.first().or(usual_label).map(|column| &*column.name));
    let has_flows = fields.iter().any(|(field, _)| *field == Field::SrcIp);

    let role = |column: &ColumnProfile| {
        let name = &column.name;
        // In a table that we do not know, "class" may well be a feature beside another label.
        let is_twin = is_among(schema.labels, column)
            && (!schema.is_guessed() || !is_among(&["class", "target", "class1"], column));
        match fields.iter().find(|(_, other)| other == name).map(|(field, _)| field) {
            _ if label == Some(name) => Role::Label,
            _ if is_twin || by_position.iter().any(|other| other.name == *name) => Role::LabelTwin,
            _ if is_among(schema.identifiers, column) => Role::Identifier,
            Some(Field::SrcIp | Field::DstIp) => Role::Address,
            Some(Field::Start | Field::End | Field::EventTime | Field::TimeOfDay) => Role::Time,
            Some(Field::SrcPort) => Role::Identifier,
            _ if looks.addresses.contains(name) => Role::Address,
            _ if has_flows && column.kind == Kind::Time => Role::Time,
            _ if is_repeat(column, profile) => Role::Repeat,
            None if schema.is_guessed() && is_identifier(column, profile, looks) => {
                Role::Identifier
            }
            _ => Role::Feature,
        }
    };
    profile.columns.iter().map(role).collect()
}

fn is_repeat(column: &ColumnProfile, profile: &Profile) -> bool {
    let first = column.name.strip_suffix(".1").and_then(|name| profile.column(name));
    first.is_some_and(|first| first.numbers == column.numbers && first.levels == column.levels)
}

pub fn ends_with_word(name: &str, words: &[&str]) -> bool {
    let name = name.trim_end_matches(['.', ':']);
    let last_word = name.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or(name);
    words.iter().any(|word| last_word.eq_ignore_ascii_case(word) || name.ends_with(word))
}

pub fn is_named_id(name: &str) -> bool {
    ends_with_word(name, &["Id"]) || name.ends_with("ID") && name.contains(char::is_lowercase)
}

/// Such a column may also count things, so it takes many values to make it an identifier.
pub fn is_named_number(name: &str) -> bool {
    ends_with_word(name, &["No", "Nr", "Number", "#"])
}

fn has_many_values(column: &ColumnProfile, rows: u64) -> bool {
    column.has_many_levels || column.levels.len() as u64 * 2 > rows
}

fn is_identifier(column: &ColumnProfile, profile: &Profile, looks: &Looks) -> bool {
    let (name, rows) = (&column.name, profile.rows);
    // pandas writes its index first, under no name.
    let is_index = name == "column_1"
        && profile.column("column_2").is_none()
        && column.numbers.is_some_and(|all| all.is_whole);
    let is_named_so = is_named_id(name) || is_named_number(name) || is_index;
    let counts_rows = column.numbers.is_some_and(|all| {
        rows > 2
            && all.is_whole
            && all.is_increasing
            && (0.0..=1.0).contains(&all.min)
            && all.max - all.min + 1.0 == rows as f64
    });
    // An id with few values, such as that of a branch, is a category.
    is_named_so && has_many_values(column, rows) && column.numbers.is_none_or(|all| all.is_whole)
        || counts_rows
        || column.kind == Kind::Category && looks.all_different.contains(name)
}
