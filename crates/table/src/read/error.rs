//! Why a table cannot be read. The caller adds the file's name.

use std::io;

use super::Unreadable;

pub(crate) const MAX_COLUMNS: usize = 100_000;

pub(crate) fn check_width(columns: usize) -> Result<(), ReadError> {
    let error = ReadError::TooMany { limit: MAX_COLUMNS, what: "columns" };
    if columns > MAX_COLUMNS { Err(error) } else { Ok(()) }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error("not a table: {0}")]
    NotATable(&'static str),
    #[error("damaged {format}: {cause}")]
    Damaged { format: &'static str, cause: String },
    #[error("line {line}: {cause}")]
    Header { line: u64, cause: String },
    #[error("line {line}, column '{column}': {cause}")]
    Ambiguous { line: u64, column: String, cause: Unreadable },
    #[error("{bad} of {seen} rows cannot be read; the first is line {line}: {cause}")]
    ManyBadRows { bad: u64, seen: u64, line: u64, cause: String },
    #[error("no sheet is named '{wanted}'; give --sheet one of: {}", sheets.join(", "))]
    NoSuchSheet { wanted: String, sheets: Vec<String> },
    #[error("line {line} is longer than the limit of {limit_mib} MiB")]
    LongLine { line: u64, limit_mib: usize },
    #[error("it has more than the limit of {limit} {what}")]
    TooMany { limit: usize, what: &'static str },
}
