//! Columns that hold a time of day without a date. As features they are times on 1 January 1970.

use flowsift_flow::Nanos;
use flowsift_table::{Cell, Column, Container, Kind, Reader, Series, time_of_day};
use jiff::civil::Time;

use crate::inspect::ends_with_word;

/// In seconds. A spreadsheet gives durations and times of day alike, and these are mostly longer.
const MORNING: f64 = 6.0 * 3600.0;

/// What a column is to be loaded as, if its first rows are times of day. `is_expected` if a model
/// takes it for times.
pub fn kind_of_clock(reader: &Reader, name: &str, is_expected: bool) -> Option<Kind> {
    let mut cells = reader.sample(name);
    cells.retain(|cell| !cell.is_missing());
    let seconds = |cell: &Cell<'_>| match *cell {
        Cell::Number(seconds) => Some(seconds),
        Cell::Integer(seconds) => Some(seconds as f64),
        _ => None,
    };
    if !cells.is_empty()
        && cells.iter().all(|cell| seconds(cell).is_some_and(|it| clock(it).is_some()))
    {
        let late = cells.iter().filter(|cell| seconds(cell) >= Some(MORNING)).count();
        let is_likely = ends_with_word(name, &["Time", "Day"]) && late * 2 > cells.len();
        return (reader.container() == Container::Workbook && (is_expected || is_likely))
            .then_some(Kind::Number);
    }
    let clocks =
        cells.iter().filter(|cell| matches!(cell, Cell::Text(_)) && time_of_day(**cell).is_some());
    (clocks.count() * 2 > cells.len()).then_some(Kind::Category)
}

fn clock(seconds: f64) -> Option<Time> {
    time_of_day(Cell::Number(seconds))
}

pub fn series(column: &Column) -> Series {
    let nanos =
        |time: Option<Time>| Some(time?.duration_since(Time::midnight()).as_nanos() as Nanos);
    Series::Times(match column {
        Column::Numbers(all) => all.iter().map(clock).map(nanos).collect(),
        Column::Categories(all) => {
            let parse = |text: &str| nanos(time_of_day(Cell::Text(text.as_bytes())));
            let levels: Vec<_> = all.levels().map(parse).collect();
            all.iter().map(|code| levels[code? as usize]).collect()
        }
        Column::Times(all) => all.iter().collect(),
    })
}
