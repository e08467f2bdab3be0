//! The rows of a log or table, as entries for sorting.

mod field;
pub(crate) mod mapping;
pub(crate) mod packets;
pub(crate) mod row;
mod times;
pub(crate) mod values;

use flowsift_table::{BadRows, Reader, Rows};

use crate::entry::{Origin, Packed};
use crate::schema::Schema;
use crate::sort::Sorter;
use crate::{Intake, Options, Problem, Purpose, RowCounts, Warning};
pub use field::{Field, UnknownField};
use mapping::Mapping;
use row::{Rejection, Row};

/// Names match in any letter case, and whatever parts their words.
pub fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

pub(crate) fn find_column<'a>(columns: &'a [String], name: &str) -> Option<&'a String> {
    let exact = columns.iter().find(|column| *column == name);
    exact.or_else(|| columns.iter().find(|column| is_same_name(column, name)))
}

/// A column that the user named, and so has to be there.
pub(crate) fn required_column<'a>(reader: &'a Reader, name: &str) -> Result<&'a String, Problem> {
    find_column(reader.names(), name).ok_or_else(|| Problem::NoColumn {
        name: name.into(),
        columns: Problem::listed(reader.names()),
    })
}

/// As the file spells it, if it has the column.
pub(crate) fn column_name<'a>(reader: &'a Reader, name: &'a str) -> &'a str {
    find_column(reader.names(), name).map_or(name, String::as_str)
}

pub(crate) struct Log<'a> {
    pub name: String,
    pub reader: Reader,
    pub schema: &'static Schema,
    pub origin: Origin,
    pub options: &'a Options,
    pub purpose: Purpose,
}

#[derive(Default)]
struct Block {
    entries: Packed,
    counts: RowCounts,
    bad: BadRows,
    odd_protocols: BadRows,
}

impl Log<'_> {
    pub fn read(self, sorter: &mut Sorter, intake: &mut Intake) -> Result<(), Problem> {
        self.read_rows(None, intake, |entries| sorter.add(entries).map_err(Problem::Sorting))
    }

    /// For a part of a log that goes on, which no number of bad rows ends.
    pub fn read_piece(
        self,
        lines_before: u64,
        intake: &mut Intake,
        mut take: impl FnMut(&Packed) + Send,
    ) -> Result<(), Problem> {
        self.read_rows(Some(lines_before), intake, |entries| {
            take(entries);
            Ok(())
        })
    }

    fn read_rows(
        self,
        lines_before: Option<u64>,
        intake: &mut Intake,
        mut take: impl FnMut(&Packed) -> Result<(), Problem> + Send,
    ) -> Result<(), Problem> {
        let (is_whole, lines_before) = (lines_before.is_none(), lines_before.unwrap_or(0));
        let Self { name, reader, schema, origin, options, purpose } = self;
        let fields = mapping::choose(schema, &reader, options)?;
        let mapping = Mapping::new(schema, &reader, &fields, options)?;
        if purpose == Purpose::Traffic && !mapping.source.timing.has_start() {
            return Err(Problem::NoTimes { columns: Problem::listed(reader.names()) });
        }
        let columns: Vec<&str> = mapping.columns.iter().map(|column| &*column.name).collect();
        let parse = |rows: Rows<'_>| {
            let mut block = Block::default();
            rows.for_each(|line, cells| {
                let line = line + lines_before;
                let read = cells.map_err(Rejection::Bad).and_then(|cells| {
                    let row = Row { mapping: &mapping, cells, line };
                    (schema.read)(&row, &mut |entry| {
                        if entry.lacks_protocol()
                            && let Some(value) = row.protocol_cell()
                        {
                            block.odd_protocols.add(line, value.cell.excerpt());
                        }
                        block.entries.push(origin, &entry);
                    })
                });
                block.counts.rows += 1;
                match read {
                    Ok(()) => {}
                    Err(Rejection::Unused(cause)) => block.counts.add(cause, 1),
                    Err(Rejection::Bad(cause)) => block.bad.add(line, cause),
                }
            });
            block
        };

        let (mut rows, mut bad, mut odd_protocols) = (0, BadRows::default(), BadRows::default());
        let remarks = reader.stream(&columns, parse, |block| {
            rows += block.counts.rows;
            intake.rows.merge(&block.counts);
            bad.merge(block.bad);
            odd_protocols.merge(block.odd_protocols);
            is_whole.then(|| bad.check_so_far(rows - bad.count())).transpose()?;
            take(&block.entries)
        })?;
        is_whole.then(|| bad.check(rows - bad.count())).transpose()?;
        intake.rows.add(crate::Unused::Bad, bad.count());
        intake.warnings.extend(Warning::about_table(&name, &bad, &remarks));
        if let Some((line, value)) = odd_protocols.examples().first() {
            let count = odd_protocols.count();
            let text = format!(
                "line {line}: '{value}' is no known protocol, and is read as missing ({count} in all)"
            );
            intake.warnings.push(Warning::Remark { input: name, text });
        }
        Ok(())
    }
}
