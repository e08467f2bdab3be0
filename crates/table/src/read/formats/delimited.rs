//! CSV and its relatives.

use std::collections::VecDeque;
use std::sync::Arc;

use super::blocks::{Blocks, Place, Syntax, Text, count_lines, whole_lines};
use super::fields::Dialect;
use super::outline::{MAX_FOOTER_ROWS, Outline, Row, TOP_ROWS, footer_line};
use super::{Opened, misfit, separator};
use crate::read::grid::{Grid, Span, Wanted};
use crate::{Cell, Container, Options, ReadError};

const W3C_HEADER: &[u8] = b"\n#Fields: ";
const BOM: &[u8] = "\u{feff}".as_bytes();

pub fn open(mut text: Text, options: &Options) -> Result<Opened, ReadError> {
    text.fill_until(|head| count_lines(head) > 2)?;
    let mut announced = None;
    if let [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] = *text.head() {
        announced = Some(separator);
        text.skip(5);
    }
    // The W3C log format, as of Windows' firewall, has its header among comments.
    if let Some(at) =
        memchr::memmem::find(text.head(), W3C_HEADER).filter(|_| text.head().starts_with(b"#"))
    {
        text.skip(at + W3C_HEADER.len());
    }
    let head = text.head();
    let head = if text.is_all_read() { head } else { &head[..whole_lines(head)] };
    let given = options.separator.or(announced);
    let dialect =
        Dialect { separator: given.unwrap_or_else(|| separator::detect(head)), quote: b'"' };

    let mut top = head.to_vec();
    let records = records(dialect, &mut top, 1, TOP_ROWS, TOP_ROWS);
    let rows = rows(&records, &top);
    if rows.is_empty() {
        return Err(ReadError::Empty);
    }
    if given.is_none() && options.container.is_none() && options.has_header.is_none() {
        separator::refuse_prose(&rows, dialect.separator)?;
    }
    let outline = Outline::find(&rows, options.has_header)?;
    let width = outline.names.len();
    let header = outline.header.map(|header| {
        let cells = records[header].fields[..width].iter();
        cells.map(|field| field.of(&top).trim_ascii().to_vec()).collect()
    });
    let title_rows = outline.title_rows();
    text.skip(outline.first_data.checked_sub(1).map_or(0, |above| records[above].end));

    let syntax = Delimited { dialect, width, header };
    let (blocks, sample) = Blocks::open(text, syntax, &outline.names)?;
    let description = separator::describe(dialect.separator);
    let mut opened = Opened::new(Container::Delimited, description, outline.names, sample, blocks);
    opened.has_header = outline.header.is_some();
    opened.trusts_points = dialect.separator == b',';
    opened.remarks.title_rows = title_rows;
    Ok(opened)
}

pub struct Record {
    line: u64,
    fields: Vec<Span>,
    end: usize,
}

/// The last `kept` of the first `read` rows that are not blank.
pub fn records(
    dialect: Dialect,
    text: &mut [u8],
    line: u64,
    read: usize,
    kept: usize,
) -> Vec<Record> {
    let (mut records, mut count) = (VecDeque::new(), 0);
    dialect.split(text, line, |text, line, fields, end| {
        if !is_blank(text, fields) {
            if records.len() == kept {
                records.pop_front();
            }
            records.push_back(Record { line, fields: fields.clone(), end });
            count += 1;
        }
        count < read
    });
    records.into()
}

pub fn rows<'a>(records: &[Record], text: &'a [u8]) -> Vec<Row<'a>> {
    let cells = |record: &Record| record.fields.iter().map(|field| field.cell(text)).collect();
    records.iter().map(|record| Row { line: record.line, cells: cells(record) }).collect()
}

/// Old tools end a file with Ctrl-Z.
#[inline]
fn is_blank(text: &[u8], fields: &[Span]) -> bool {
    fields.iter().all(|field| matches!(field.cell(text), Cell::Missing | Cell::Text(b"\x1a")))
}

#[derive(Clone)]
struct Delimited {
    dialect: Dialect,
    width: usize,
    header: Option<Arc<[Vec<u8>]>>,
}

impl Delimited {
    #[inline]
    fn is_header(&self, text: &[u8], fields: &[Span]) -> bool {
        let matches = |(name, field): (&Vec<u8>, &Span)| {
            let field = field.of(text);
            // Files that were joined bring their byte-order marks, which hide an opening quote.
            let field = field.strip_prefix(BOM).map_or(field, |rest| {
                rest.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(rest)
            });
            name == field.trim_ascii()
        };
        self.header.as_ref().is_some_and(|names| names.iter().zip(fields).all(matches))
    }

    fn footer_line(&self, text: &[u8], place: Place) -> Option<u64> {
        let mut text = place.is_last.then(|| text.to_vec())?;
        let last =
            records(self.dialect, &mut text, place.first_line, usize::MAX, 2 * MAX_FOOTER_ROWS);
        let is_cut_off = |line: &u64| match &last[..] {
            [.., before, end] if end.line == *line && before.line + 1 == *line => {
                end.fields.len() < self.width && !text.ends_with(b"\n")
            }
            _ => false,
        };
        footer_line(&rows(&last, &text), self.width).filter(|line| !is_cut_off(line))
    }

    #[cold]
    fn fault(&self, text: &[u8], fields: &[Span]) -> String {
        let is_digit = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_digit);
        let splits_number =
            |pair: &[Span]| is_digit(pair[0].of(text).last()) && is_digit(pair[1].of(text).first());
        let advice = match self.dialect.separator {
            b',' if fields.len() > self.width && fields.windows(2).any(splits_number) => {
                "; a number with a decimal or thousands comma needs quotes, or another separator (see --separator)"
            }
            _ => "",
        };
        misfit(fields.len(), self.width) + advice
    }
}

impl Syntax for Delimited {
    fn whole_rows(&self, text: &[u8]) -> usize {
        self.dialect.whole_rows(text)
    }

    fn split(&self, place: Place, wanted: &Wanted, grid: &mut Grid) -> Result<(), ReadError> {
        let mut block = std::mem::take(&mut grid.text);
        let footer = self.footer_line(&block, place).unwrap_or(u64::MAX);
        self.dialect.split(&mut block, place.first_line, |text, line, fields, _| {
            let fits = fields.get(self.width..).is_some_and(|extra| is_blank(text, extra));
            if is_blank(text, fields) {
                grid.remarks.blank_rows += 1;
            } else if line >= footer {
                grid.remarks.footer_rows += 1;
            } else if fits && self.is_header(text, fields) {
                grid.remarks.repeated_headers += 1;
            } else if fits {
                grid.push_row(line, fields, &wanted.positions);
            } else if matches!(fields[0].of(text), [b'#'] | [b'#', b' ' | b'#', ..]) {
                grid.remarks.title_rows += 1;
            } else {
                grid.bad_rows.push((line, self.fault(text, fields)));
            }
            true
        });
        grid.text = block;
        Ok(())
    }
}
