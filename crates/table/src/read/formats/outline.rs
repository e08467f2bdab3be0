//! Finds the table among what people put around it: titles above, and totals or notes below.

use std::cmp::Reverse;

use super::unique_names;
use crate::read::cell::{decode_name, guess_encoding};
use crate::read::error::check_width;
use crate::read::values::Meaning;
use crate::{Cell, ReadError, Spelling};

/// How many rows, blank ones aside, are looked at to find the header.
pub const TOP_ROWS: usize = 100;
pub const MAX_FOOTER_ROWS: usize = 10;
const MAX_UNIT: usize = 5;
const TOTALS: [&str; 8] =
    ["total", "totals", "grand total", "sum", "summary", "summe", "gesamt", "totaal"];

/// A row that is not blank.
pub struct Row<'a> {
    pub line: u64,
    pub cells: Vec<Cell<'a>>,
}

fn is_value(cell: Cell) -> bool {
    Meaning::of(cell, &Spelling::default()).is_value()
}

impl Row<'_> {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_missing()).count()
    }

    /// The width without empty cells at the end.
    fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_missing()).map_or(0, |last| last + 1)
    }

    pub fn has_values(&self) -> bool {
        self.cells.iter().any(|cell| is_value(*cell))
    }

    fn first_text(&self) -> &[u8] {
        match self.cells.iter().find(|cell| !cell.is_missing()) {
            Some(Cell::Text(text)) => text,
            _ => b"",
        }
    }

    pub fn is_comment(&self) -> bool {
        ["#", "//", "```"].iter().any(|start| self.first_text().starts_with(start.as_bytes()))
    }

    /// Whether it has only words, or numbers that count columns (0, 1, 2) or years.
    fn could_be_names(&self) -> bool {
        let values = self.cells.iter().filter(|cell| is_value(**cell));
        let counts: Option<Vec<_>> =
            values.map(|cell| Spelling::default().count(*cell).ok()?).collect();
        counts.is_some_and(|counts| match counts[..] {
            [] => true,
            [0, _, _, ..] | [1900..2100, _, ..] => {
                counts.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1))
            }
            _ => false,
        })
    }

    /// Stricter than `could_be_names`, for where a row of data with a stray word would also do.
    fn are_all_names(&self) -> bool {
        let is_name = |cell: &Cell| matches!(cell, Cell::Text([first, ..]) if first.is_ascii_alphabetic() || *first > 127);
        self.cells.iter().all(|cell| cell.is_missing() || is_name(cell))
    }

    /// Whether it is a row of units: short or bracketed words above values, and little else.
    fn has_units(&self, below: &[Row]) -> bool {
        let is_unit = |cell: &Cell| match cell {
            Cell::Text(text) => text.len() <= MAX_UNIT || matches!(text[0], b'(' | b'['),
            _ => true,
        };
        let needed = if self.filled() < self.cells.len() { 1 } else { 2 };
        self.cells.iter().all(is_unit)
            && !self.has_values()
            && self.words_above_values(below) >= needed
    }

    /// How many of its words stand above a column of nothing but values.
    fn words_above_values(&self, below: &[Row]) -> usize {
        let meaning = |cell: Cell| Meaning::of(cell, &Spelling::default());
        let is_such = |(column, cell): &(usize, &Cell)| {
            let below = below.iter().take(20).filter_map(|row| row.cells.get(*column));
            let mut below =
                below.map(|cell| meaning(*cell)).filter(|it| !matches!(it, Meaning::Gap));
            matches!(meaning(**cell), Meaning::Word)
                && below.next().is_some_and(Meaning::is_value)
                && below.all(Meaning::is_value)
        };
        self.cells.iter().enumerate().filter(is_such).count()
    }
}

pub struct Outline {
    /// Indices of rows.
    pub header: Option<usize>,
    pub first_data: usize,
    pub names: Vec<String>,
}

impl Outline {
    pub fn find(rows: &[Row], has_header: Option<bool>) -> Result<Self, ReadError> {
        let width = usual_width(rows);
        rows.iter().try_for_each(|row| check_width(row.cells.len()))?;
        let is_title = |row: &Row| {
            let is_note = row.filled() == 1 && width > 2 && !row.has_values();
            is_note || (row.cells.len() != width && (row.is_comment() || !row.has_values()))
        };
        let top = rows.iter().position(|row| !is_title(row)).unwrap_or(0);
        let header = match has_header {
            Some(false) => None,
            Some(true) => find_header(rows, top).or(Some(top)),
            None => find_header(rows, top).filter(|&header| !is_like_the_rest(&rows[header..])),
        };
        let Some(header) = header.filter(|&header| header < rows.len()) else {
            let names = unique_names(vec![String::new(); width]);
            return Ok(Self { header: None, first_data: top, names });
        };
        let (names, below) = (&rows[header], &rows[header + 1..]);
        let used = below.iter().filter(|row| row.cells.len() == width).map(Row::extent).max();
        let count = names.extent().max(used.unwrap_or(0)).min(names.cells.len());
        let has_units = below.split_first().is_some_and(|(row, below)| row.has_units(below));
        let first_data = header + 1 + usize::from(has_units);
        Ok(Self { header: Some(header), first_data, names: decoded(&names.cells[..count]) })
    }

    pub fn title_rows(&self) -> u64 {
        (self.first_data - usize::from(self.header.is_some())) as u64
    }
}

/// The width that most cells are in a row of.
pub fn usual_width(rows: &[Row]) -> usize {
    let widths = || rows.iter().map(|row| row.cells.len());
    let rows_of = |width| widths().filter(|other| *other == width).count();
    // One row of any width does not outweigh two that agree.
    let weight = |width| (rows_of(width) > 1 && width > 1, rows_of(width) * width, Reverse(width));
    let usual = widths().max_by_key(|&width| weight(width)).unwrap_or(0);
    if rows_of(1) > 10 * rows_of(usual) { 1 } else { usual }
}

/// In a table of words alone, a first row whose words come again below is no header.
fn is_like_the_rest(rows: &[Row]) -> bool {
    let Some((first, below)) = rows.split_first() else { return false };
    let shares_a_word = |row: &&Row| {
        let is_same = |(one, other): (&Cell, &Cell)| one == other && !one.is_missing();
        row.cells != first.cells && first.cells.iter().zip(&row.cells).any(is_same)
    };
    !rows.iter().any(Row::has_values) && below.iter().filter(shares_a_word).count() >= 2
}

/// The last row of names that is fuller than every row above it.
fn find_header(rows: &[Row], top: usize) -> Option<usize> {
    let width = usual_width(rows);
    let (mut header, mut fullest) = (None::<usize>, 0);
    for (index, row) in rows.iter().enumerate() {
        let (filled, below) = (row.filled(), &rows[index + 1..]);
        let is_apart = below.first().is_some_and(|next| next.line > row.line + 1);
        let is_comment = row.is_comment() && (row.cells.len() != width || filled == 1);
        if is_comment || (is_apart && row.extent() > width) {
            continue;
        }
        let heads_values = || row.words_above_values(below) > 0;
        let follows_gap = (1..10).contains(&index) && rows[index - 1].line + 1 < row.line;
        let stands_out = match header {
            _ if filled == fullest => {
                follows_gap && !is_apart && row.are_all_names() && heads_values()
            }
            _ if filled < fullest => false,
            None => true,
            // An index column has no name.
            Some(above)
                if filled == fullest + 1
                    && rows[above].cells[0].is_missing()
                    && index == above + 1 =>
            {
                false
            }
            Some(above) => index == top || filled >= 2 * rows[above].filled() || heads_values(),
        };
        let could_be_names = || {
            row.could_be_names() || (index == top && row.words_above_values(below) * 2 >= filled)
        };
        if stands_out
            && (index >= top || filled > 1 || (width == 2 && index + 1 == top && !is_apart))
            && could_be_names()
        {
            header = Some(index);
        }
        fullest = fullest.max(filled);
    }
    header
}

fn decoded(cells: &[Cell]) -> Vec<String> {
    let texts = cells.iter().filter_map(|cell| match cell {
        Cell::Text(text) => Some(*text),
        _ => None,
    });
    let encoding = guess_encoding(texts);
    unique_names(cells.iter().map(|cell| decode_name(*cell, encoding)))
}

/// The line at which the footer starts, given the last rows of a table.
///
/// A footer starts with a total or a note, and has no ordinary row in it.
pub fn footer_line(rows: &[Row], width: usize) -> Option<u64> {
    let mut start = None;
    for row in rows.iter().rev().take(MAX_FOOTER_ROWS) {
        let (text, fits) = (row.first_text(), row.cells.len() >= width);
        let label = text.strip_suffix(b":").unwrap_or(text);
        // "Total amount" is one only where it leaves cells empty; "Total Care" may be a shop.
        let first_word = label.split(|&byte| byte == b' ').next().filter(|_| row.filled() < width);
        let is_total = TOTALS.iter().any(|total| {
            [label, first_word.unwrap_or(label)]
                .iter()
                .any(|it| total.as_bytes().eq_ignore_ascii_case(it))
        });
        let is_words = !text.first().is_none_or(u8::is_ascii_digit) && !row.has_values();
        let is_phrase = text.contains(&b' ') || text.starts_with(b"```");
        let is_note =
            row.filled() == 1 && is_words && is_phrase && (!fits || width > 3 || row.is_comment());
        let is_usual = || rows.iter().filter(|other| other.first_text() == text).count() > 1;
        if (is_total && width > 1 && !is_usual()) || is_note {
            start = Some(row.line);
        } else if fits && row.extent() <= width {
            break;
        }
    }
    start
}
