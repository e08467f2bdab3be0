//! Which separator a text has, and whether it is a table at all.

use csv_nose::{Quote, Sniffer};

use super::outline::{Row, usual_width};
use crate::{Cell, ReadError};

const SEPARATORS: [(u8, &str); 5] = [
    (b',', "CSV"),
    (b';', "CSV, separated by semicolons"),
    (b'\t', "TSV"),
    (b'|', "CSV, separated by pipes"),
    (b' ', "text, separated by spaces"),
];

pub fn describe(separator: u8) -> String {
    let known = SEPARATORS.iter().find(|(known, _)| *known == separator);
    let other = || format!("text, separated by '{}'", separator.escape_ascii());
    known.map_or_else(other, |(_, description)| (*description).into())
}

pub fn detect(head: &[u8]) -> u8 {
    let lines =
        head.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let mut sample = Vec::new();
    for (index, line) in lines.take(30).enumerate() {
        if index < 4 || sample.len() < 4096 {
            sample.extend_from_slice(line);
        }
    }
    let found = Sniffer::new().quote(Quote::Some(b'"')).sniff_bytes(&sample);
    let found = found.map(|found| found.dialect.delimiter).ok();
    found.filter(|found| SEPARATORS.iter().any(|(known, _)| known == found)).unwrap_or(b',')
}

pub fn refuse_prose(rows: &[Row], separator: u8) -> Result<(), ReadError> {
    let width = usual_width(rows);
    let fitting: Vec<_> = rows.iter().filter(|row| row.cells.len() == width).collect();
    let has_values = fitting.iter().filter(|row| row.has_values()).count() * 2 >= fitting.len();
    let is_sentence = |cell: &Cell| match cell {
        Cell::Text(text) => text.iter().filter(|&&byte| byte == b' ').count() >= 3,
        _ => false,
    };
    let are_sentences = fitting.iter().take(2).all(|row| row.cells.iter().any(is_sentence));
    let is_ragged = fitting.len() * 3 < rows.len() * 2;
    let is_prose = match separator {
        b' ' => is_ragged || !has_values,
        _ => !has_values && (is_ragged || are_sentences),
    };
    match rows[0].cells[0] {
        Cell::Text([b'<', b'?' | b'!' | b'h', ..]) => {
            Err(ReadError::NotATable("it is XML or HTML"))
        }
        _ if is_prose => Err(ReadError::NotATable(
            "it is text with no regular columns; if it has some, give --separator",
        )),
        _ => Ok(()),
    }
}
