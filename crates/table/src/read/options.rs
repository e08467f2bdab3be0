//! What to read, and what the user knows about it.

use std::fs::File;
use std::io::Read;

use jiff::tz::TimeZone;

/// Bytes that are already decompressed.
pub type Stream = Box<dyn Read + Send>;

pub enum Input {
    /// A regular file, at offset 0.
    File(File),
    Stream(Stream),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Delimited,
    Zeek,
    Json,
    Parquet,
    Workbook,
    Arff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// Whatever is `None` is worked out from the content.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub container: Option<Container>,
    pub separator: Option<u8>,
    pub has_header: Option<bool>,
    pub decimal_mark: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    /// For times that are written without one. The default is UTC.
    pub time_zone: Option<TimeZone>,
    pub sheet: Option<String>,
}

impl Options {
    pub fn zone(&self) -> TimeZone {
        self.time_zone.clone().unwrap_or(TimeZone::UTC)
    }
}
