//! Which separator a text has, and whether it is a table at all.

use csv_nose::{Quote, Sniffer};
use memchr::memchr_iter;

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
    let lines = sample_lines(head);
    let sniffed = Sniffer::new().quote(Quote::Some(b'"')).sniff_bytes(&lines.concat());
    let is_known = |found: &u8| SEPARATORS.iter().any(|(known, _)| known == found);
    let found = sniffed.ok().map(|found| found.dialect.delimiter).filter(is_known).unwrap_or(b',');
    // Where commas are decimal marks, they too split every line evenly.
    let splits_all = |separator: &u8| {
        let counts: Vec<_> =
            lines.iter().map(|line| memchr_iter(*separator, line).count()).collect();
        counts.iter().all(|&count| count > 0 && count == counts[0]) && !counts.is_empty()
    };
    [b'\t', b';'].into_iter().find(|other| found == b',' && splits_all(other)).unwrap_or(found)
}

/// A few lines, from below any title that a blank line sets off.
fn sample_lines(head: &[u8]) -> Vec<&[u8]> {
    let lines: Vec<_> = head.split_inclusive(|&byte| byte == b'\n').take(40).collect();
    let is_blank = |line: &&[u8]| line.trim_ascii().is_empty();
    let title = lines
        .windows(3)
        .take(10)
        .position(|three| is_blank(&three[0]) && !three[1..].iter().any(is_blank));
    let mut length = 0;
    let is_needed = |(index, line): &(usize, &[u8])| {
        length += line.len();
        *index < 4 || length < 4096
    };
    let content = lines
        .into_iter()
        .skip(title.unwrap_or(0))
        .filter(|line| !is_blank(line) && !line.starts_with(b"```"));
    content.enumerate().take_while(is_needed).map(|(_, line)| line).collect()
}

pub fn refuse_prose(rows: &[Row], separator: u8) -> Result<(), ReadError> {
    let width = usual_width(rows);
    let fits = |row: &&Row| row.cells.len() == width;
    let fitting: Vec<_> = rows.iter().filter(fits).collect();
    let all = rows
        .iter()
        .skip_while(|row| !fits(row))
        .filter(|row| fits(row) || !row.is_comment())
        .count();
    let is_sentence =
        |cell: &&Cell| matches!(cell, Cell::Text(text) if memchr_iter(b' ', text).count() >= 4);
    let sentences = fitting.iter().flat_map(|row| &row.cells).filter(is_sentence).count();
    let has_values = fitting.iter().filter(|row| row.has_values()).count() * 2 >= fitting.len();
    let is_ragged = fitting.len() * 3 < all * 2;
    // An export with no rows still has names such as account-id.
    let is_name = |cell: &&Cell| matches!(cell, Cell::Text(text) if text.contains(&b'-') || text.contains(&b'_'));
    let is_header = rows.len() == 1 && rows[0].cells.iter().filter(is_name).count() > 1;
    let is_prose = match separator {
        b' ' if width > 1 => is_ragged || !(has_values || is_header),
        _ if has_values => fitting.len() * 5 < all,
        _ => is_ragged || sentences * 3 > fitting.len() * width,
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
