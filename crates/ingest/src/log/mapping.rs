//! Which of a file's columns hold which fields.

use std::collections::HashSet;
use std::ops::Range;

use flowsift_flow::{SECOND, Source, Timing};
use flowsift_table::{Cell, Container, Kind, Reader, Spelling};
use jiff::tz::TimeZone;

use super::{Field, column_name, find_column, required_column, times, values};
use crate::schema::Schema;
use crate::{Options, Problem};

pub struct Column {
    pub name: String,
    pub spelling: Spelling,
}

pub struct Mapping {
    pub columns: Vec<Column>,
    /// For each field, the columns that may hold it; the first with a value counts.
    pub places: [Range<usize>; Field::COUNT],
    /// What holds for every row.
    pub source: Source,
    /// Of times that name none.
    pub zone: TimeZone,
    /// Each row is one direction of a conversation.
    pub is_one_way: bool,
    /// Where the columns that the schema reads by position begin.
    pub first_further: usize,
}

/// The columns for each field, best first.
pub fn choose(
    schema: &Schema,
    reader: &Reader,
    options: &Options,
) -> Result<Vec<(Field, String)>, Problem> {
    let mut chosen = Vec::new();
    for (field, name) in &options.map {
        chosen.push((*field, required_column(reader, name)?.clone()));
    }
    let by_user = chosen.len();
    let is_open_ended =
        schema.has_varying_rows && matches!(reader.container(), Container::Json | Container::Zeek);
    for (field, names) in schema.fields {
        let is_taken = |column: &str, chosen: &[(Field, String)]| {
            chosen.iter().enumerate().any(|(index, (other, name))| {
                name == column
                    || (index < by_user || schema.is_guessed()) && other.is_rival_of(*field)
            })
        };
        for name in *names {
            let column = find_column(reader.names(), name).map(String::as_str);
            let column = column.or(is_open_ended.then_some(*name));
            if let Some(column) = column.filter(|column| {
                !is_taken(column, &chosen)
                    && (!schema.is_guessed() || suits(*field, &reader.sample(column)))
            }) {
                chosen.push((*field, column.to_owned()));
            }
        }
    }
    // With a date of its own, a column called "time" holds the time of day; alone, the start.
    if !chosen.iter().any(|(field, _)| *field == Field::Start) {
        chosen.retain(|(field, _)| *field != Field::TimeOfDay);
    }
    chosen.sort_by_key(|(field, _)| *field as usize);
    Ok(chosen)
}

/// Keeps a guess from a column's name off values that plainly mean something else.
fn suits(field: Field, sample: &[Cell<'_>]) -> bool {
    let test: fn(Cell<'_>) -> bool = match field {
        Field::SrcIp | Field::DstIp => |cell| values::endpoint(cell).is_some(),
        Field::TimeOfDay => |cell| flowsift_table::time_of_day(cell).is_some(),
        Field::Start => |cell| flowsift_table::time_of_day(cell).is_none(),
        Field::Proto => |cell| {
            matches!(
                values::protocol(
                    cell.to_string().split(['.', ',']).next().unwrap_or_default().as_bytes()
                ),
                values::Protocol::Ip(_)
            )
        },
        Field::FlagsOut => |cell| {
            let text = cell.to_string();
            text.starts_with(|c: char| c.is_ascii_digit())
                || values::flags_from_letters(text.as_bytes()).is_some()
        },
        _ => return true,
    };
    let mut values = sample.iter().copied().filter(|cell| !cell.is_missing()).peekable();
    values.peek().is_none() || values.any(test)
}

impl Mapping {
    /// `fields` are those that [`choose`] gave.
    pub fn new(
        schema: &Schema,
        reader: &Reader,
        fields: &[(Field, String)],
        options: &Options,
    ) -> Result<Self, Problem> {
        let by_field = fields.iter().map(|(field, name)| (Some(*field), name.as_str()));
        let by_name =
            (schema.further_columns)().into_iter().map(|name| (None, column_name(reader, name)));
        let mut mapping = Self {
            columns: Vec::new(),
            places: std::array::from_fn(|_| 0..0),
            source: Source::default(),
            zone: options.table.zone(),
            is_one_way: false,
            first_further: 0,
        };
        for (field, name) in by_field.chain(by_name) {
            let index = mapping.columns.len();
            if let Some(field) = field {
                let place = &mut mapping.places[field as usize];
                *place = if Range::is_empty(place) { index } else { place.start }..index + 1;
                mapping.first_further = index + 1;
            }
            let spelling = reader.spelling(name, field.map_or(Kind::Number, Field::kind))?;
            mapping.columns.push(Column { name: name.into(), spelling });
        }

        let has_length = mapping.has(Field::End)
            || Field::DURATIONS.iter().any(|(field, _)| mapping.has(*field));
        // Our own tables have empty times where their source had none.
        let is_empty = |field| {
            !schema.has_varying_rows
                && mapping.first_filled(reader, field).is_none()
                && !mapping.sample(reader, Field::SrcIp).is_empty()
        };
        let has_time = |field| mapping.has(field) && !is_empty(field);
        mapping.source.timing = match (has_time(Field::Start), has_length) {
            (true, true) => Timing::StartAndEnd,
            (true, false) => Timing::Start,
            (false, _) if has_time(Field::End) => Timing::StartAndEnd,
            (false, true) => Timing::Duration,
            (false, false) => Timing::Nothing,
        };
        mapping.source.clock_step = mapping.clock_step(reader);
        mapping.source.shows_names = mapping.first_filled(reader, Field::ServerName).is_some();
        mapping.is_one_way = schema.is_one_way
            || options.is_one_way
            || schema.is_guessed() && mapping.has_mirrored_rows(reader);
        Ok(mapping)
    }

    pub fn has(&self, field: Field) -> bool {
        !self.places[field as usize].is_empty()
    }

    pub fn lists_packets(&self) -> bool {
        self.has(Field::PayloadSizes) && self.has(Field::PayloadGaps)
    }

    /// The first of a field's columns that has a value in the first rows.
    fn first_filled(&self, reader: &Reader, field: Field) -> Option<&Column> {
        let is_filled =
            |column: &&Column| reader.sample(&column.name).iter().any(|cell| !cell.is_missing());
        self.columns[self.places[field as usize].clone()].iter().find(is_filled)
    }

    fn sample<'a>(&self, reader: &'a Reader, field: Field) -> Vec<Cell<'a>> {
        self.first_filled(reader, field)
            .map(|column| reader.sample(&column.name))
            .unwrap_or_default()
    }

    /// Rounding matters only where it gives many rows the same time.
    fn clock_step(&self, reader: &Reader) -> u8 {
        let Some(column) = self.first_filled(reader, Field::Start) else { return 0 };
        let clocks = self.sample(reader, Field::TimeOfDay);
        let start = |(row, cell)| {
            let date = column.spelling.time(cell).ok()??;
            clocks.get(row).map_or(Some(date), |clock| times::with_clock(date, *clock, &self.zone))
        };
        let starts: Vec<_> =
            self.sample(reader, Field::Start).into_iter().enumerate().filter_map(start).collect();
        let is_crowded = starts.iter().collect::<HashSet<_>>().len() * 2 < starts.len();
        let is_step =
            |step: &u8| starts.iter().all(|start| start % (i64::from(*step) * SECOND) == 0);
        [60, 1].into_iter().find(is_step).filter(|_| is_crowded).unwrap_or(0)
    }

    /// Whether a table with one set of counts lists replies as rows of their own.
    fn has_mirrored_rows(&self, reader: &Reader) -> bool {
        if [Field::PacketsIn, Field::BytesIn, Field::PayloadIn, Field::PayloadOut, Field::State]
            .into_iter()
            .any(|field| self.has(field))
            || !self.has(Field::SrcPort)
            || !self.has(Field::Start)
        {
            return false;
        }
        let ends = |ip, port| {
            let cells = self.sample(reader, ip).into_iter().zip(self.sample(reader, port));
            cells.map(|(ip, port)| format!("{ip} {port}")).collect::<Vec<_>>()
        };
        let (sources, destinations) =
            (ends(Field::SrcIp, Field::SrcPort), ends(Field::DstIp, Field::DstPort));
        let rows: HashSet<_> = sources.iter().zip(&destinations).collect();
        let mirrored = rows.iter().filter(|(source, destination)| {
            source != destination && rows.contains(&(*destination, *source))
        });
        mirrored.count() * 4 > rows.len()
    }
}
