//! Which columns of a table are its features.

use flowsift_flow::{Nanos, SECOND};
use flowsift_table::{Column, ColumnProfile, Kind, Plan, Reader, Series, Table};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Wanted;
use super::clocks::kind_of_clock;
use crate::log::{column_name, find_column, is_same_name};
use crate::{Problem, Role};

/// The features that a model, or else the first table, has settled on.
#[derive(Default)]
pub struct Precedent {
    /// A column has no kind until it has had a value.
    pub columns: Option<Vec<(String, Option<Kind>)>>,
    /// All the names in the first table, if it did the settling.
    first_names: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Choice {
    /// Each feature's name, and its place in the table.
    pub chosen: Vec<(String, usize)>,
    /// The columns that would be features, had the first table had them.
    pub late: Vec<String>,
}

impl Precedent {
    pub fn declare(&self, reader: &Reader, plan: &mut Plan) {
        for (name, kind) in self.columns.iter().flatten() {
            kind.iter().for_each(|kind| plan.declare(column_name(reader, name), *kind));
        }
    }

    /// The columns that hold times of day. It has them loaded as they are written. Unless it
    /// `finds` more, they are those that were times before.
    pub fn declare_clocks(&self, reader: &Reader, finds: bool, plan: &mut Plan) -> Vec<String> {
        let times: Vec<_> =
            self.columns.iter().flatten().filter(|it| it.1 == Some(Kind::Time)).collect();
        let is_open = finds && (self.columns.is_none() || self.first_names.is_some());
        let mut clocks = Vec::new();
        for name in reader.names() {
            let is_expected = times.iter().any(|(own, _)| is_same_name(own, name));
            if let Some(kind) =
                (is_expected || is_open).then(|| kind_of_clock(reader, name, is_expected)).flatten()
            {
                plan.declare(name, kind);
                clocks.push(name.clone());
            }
        }
        clocks
    }

    pub fn choose(
        &mut self,
        table: &Table,
        names: &[String],
        roles: &[Role],
        wanted: &Wanted,
    ) -> Result<Choice, Problem> {
        let own = names
            .iter()
            .zip(roles)
            .filter(|(name, role)| **role == Role::Feature && !wanted.leaves_out(name));
        let own = own.map(|(name, _)| name.clone());
        let columns = self.columns.get_or_insert_with(|| {
            self.first_names = Some(names.to_vec());
            own.clone().map(|name| (name, None)).collect()
        });
        let (mut chosen, mut missing) = (Vec::new(), Vec::new());
        for (name, kind) in columns {
            let Some(place) = place_of(names, name) else {
                missing.push(name.clone());
                continue;
            };
            let (column, rows) = (&table.profile.columns[place], table.profile.rows);
            kind.map_or(Ok(()), |_| check_kind(column, rows))?;
            *kind = kind.or((column.missing < rows).then_some(column.kind));
            chosen.push((name.clone(), place));
        }
        let is_late = |name: &String| {
            self.first_names.as_ref().is_some_and(|first| find_column(first, name).is_none())
        };
        match missing.len() {
            0 => Ok(Choice { chosen, late: own.filter(is_late).collect() }),
            count => Err(Problem::MissingColumns { count, names: Problem::listed(&missing) }),
        }
    }
}

pub fn place_of(names: &[String], name: &str) -> Option<usize> {
    let found = find_column(names, name)?;
    names.iter().position(|known| known == found)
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

/// Times become those on the zone's clocks, since it is their hour and weekday that matter.
pub fn series(column: &Column, zone: &TimeZone) -> Series {
    match column {
        Column::Times(all) => {
            Series::Times(all.iter().map(|time| Some(on_clock(time?, zone))).collect())
        }
        other => other.into(),
    }
}

pub fn on_clock(time: Nanos, zone: &TimeZone) -> Nanos {
    // Every `i64` is in range.
    let offset = zone.to_offset(Timestamp::from_nanosecond(time.into()).unwrap_or_default());
    time.saturating_add(Nanos::from(offset.seconds()) * SECOND)
}
