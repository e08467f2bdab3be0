//! Weka's ARFF, dense and sparse.

use std::sync::Arc;

use super::blocks::{Blocks, Place, Syntax, Text, sparse_block_length};
use super::{Opened, misfit, unique_names};
use crate::read::error::check_width;
use crate::read::grid::{Grid, Span, Wanted};
use crate::read::values::digits;
use crate::{Cell, Container, DateOrder, Kind, ReadError};

/// Each line, with where it starts.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    text.split_inclusive(|&byte| byte == b'\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    })
}

/// A spreadsheet that has saved the file pads lines with commas.
fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| byte.is_ascii_whitespace() || *byte == b',')
}

fn is_comment(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"%")
}

fn declares(line: &[u8], keyword: &str) -> bool {
    let start = line.trim_ascii_start().get(..keyword.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(keyword.as_bytes()))
}

pub fn is_arff(head: &[u8]) -> bool {
    let content = lines(head).filter(|(_, line)| !is_blank(line) && !is_comment(line));
    content.take(2).any(|(_, line)| declares(line, "@relation") || declares(line, "@attribute"))
}

pub fn open(mut text: Text) -> Result<Opened, ReadError> {
    let data_line = |head: &[u8]| {
        lines(head)
            .find(|(_, line)| declares(line, "@data"))
            .map(|(start, line)| start + line.len())
    };
    text.fill_until(|head| data_line(head).is_some_and(|end| end < head.len()))?;
    let length = data_line(text.head()).unwrap_or(text.head().len());
    let mut header = Header::default();
    for (line, (_, content)) in (1..).zip(lines(&text.head()[..length])) {
        header.apply(content).map_err(|cause| ReadError::Header { line, cause })?;
    }
    if header.names.is_empty() || data_line(text.head()).is_none() {
        let cause = "ARFF needs @attribute lines, and then @data".into();
        return Err(ReadError::Header { line: 1, cause });
    }
    check_width(header.names.len())?;
    text.skip(length);
    let names = unique_names(header.names);
    let (blocks, sample) = Blocks::open(text, Arff { zeros: header.zeros.into() }, &names)?;
    let opened = Opened::new(Container::Arff, "ARFF", names, sample, blocks);
    Ok(Opened {
        title: header.relation,
        kinds: header.kinds,
        date_order: header.date_order,
        ..opened
    })
}

#[derive(Default)]
struct Header {
    relation: Option<String>,
    names: Vec<String>,
    kinds: Vec<Option<Kind>>,
    zeros: Vec<Vec<u8>>,
    date_order: Option<DateOrder>,
}

impl Header {
    fn apply(&mut self, line: &[u8]) -> Result<(), String> {
        let (mut line, mut tokens) = (line.to_vec(), Vec::new());
        let brace = split(&mut line, 0, true, &mut tokens);
        let token =
            |index: usize| tokens.get(index).map_or(Cell::Missing, |it| it.cell(&line)).to_string();
        match token(0).to_lowercase().as_str() {
            "@relation" => self.relation = Some(token(1)),
            "@attribute" => {
                // A name with spaces should be quoted, but often is not.
                let is_type = |index: &usize| kind_of(&token(*index)).is_some();
                let typed = (2..brace.unwrap_or(tokens.len())).find(is_type);
                let is_nominal = typed.is_none();
                let at = typed.or(brace).filter(|&at| at >= 2);
                let Some(at) = at else {
                    return Err(format!(
                        "the type '{}' is not one that is read",
                        Cell::Text(token(2).as_bytes()).excerpt()
                    ));
                };
                let kind = if is_nominal { Some(Kind::Category) } else { kind_of(&token(at)) };
                if kind == Some(Kind::Time) {
                    self.date_order = self.date_order.or(order_of(&token(at + 1)));
                }
                self.names.push((1..at).map(token).collect::<Vec<_>>().join(" "));
                self.zeros.push(match kind {
                    _ if is_nominal => {
                        tokens.get(at).map_or(&[][..], |first| first.of(&line)).into()
                    }
                    Some(Kind::Number) => b"0".into(),
                    _ => Vec::new(),
                });
                self.kinds.push(kind);
            }
            _ => {}
        }
        Ok(())
    }
}

fn kind_of(arff_type: &str) -> Option<Kind> {
    match arff_type.to_lowercase().as_str() {
        "numeric" | "real" | "integer" => Some(Kind::Number),
        "string" => Some(Kind::Category),
        "date" => Some(Kind::Time),
        _ => None,
    }
}

fn order_of(pattern: &str) -> Option<DateOrder> {
    match pattern.bytes().next()? {
        b'd' => Some(DateOrder::DayFirst),
        b'M' => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

/// Splits `text[at..]` into values, and undoes their escapes in place. Gives the index of the
/// first value in braces.
fn split(
    text: &mut [u8],
    mut at: usize,
    splits_words: bool,
    values: &mut Vec<Span>,
) -> Option<usize> {
    let (mut brace, mut expects_value) = (None, true);
    values.clear();
    while let Some(&byte) = text.get(at) {
        let (start, count) = (at, values.len());
        at += 1;
        match byte {
            b'%' => break,
            b'{' => brace = brace.or(Some(count)),
            b',' if expects_value && !splits_words => values.push(Span::MISSING),
            b'\'' | b'"' => values.push(unquote(text, &mut at, byte)),
            b',' | b'}' | b' ' | b'\t' | b'\r' | b'\n' => {}
            _ => {
                let ends = |byte: &u8| {
                    matches!(byte, b',' | b'\t' | b'\r' | b'\n')
                        || (matches!(byte, b' ' | b'{' | b'}') && (splits_words || brace.is_some()))
                };
                at += text[at..].iter().take_while(|byte| !ends(byte)).count();
                let is_missing = text[start..at].trim_ascii_end() == b"?";
                values.push(if is_missing { Span::MISSING } else { Span::new(start, at) });
            }
        }
        expects_value = byte == b',' || (expects_value && values.len() == count);
    }
    brace
}

fn unquote(text: &mut [u8], at: &mut usize, quote: u8) -> Span {
    let (start, mut end) = (*at, *at);
    while let Some(&byte) = text.get(*at) {
        *at += 1;
        text[end] = match (byte, text.get(*at)) {
            _ if byte == quote => break,
            (b'\\', Some(&escaped)) => {
                *at += 1;
                match escaped {
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    _ => escaped,
                }
            }
            _ => byte,
        };
        end += 1;
    }
    Span::new(start, end)
}

#[derive(Clone)]
struct Arff {
    /// What each column holds where a sparse row leaves it out.
    zeros: Arc<[Vec<u8>]>,
}

/// Turns pairs of index and value into a whole row.
fn fill_in(text: &[u8], pairs: &[Span], zeros: &[Span]) -> Result<Vec<Span>, String> {
    let mut row = zeros.to_vec();
    for pair in pairs.chunks_exact(2) {
        let column = digits(pair[0].of(text)).and_then(|index| row.get_mut(index as usize));
        *column
            .ok_or_else(|| format!("there is no attribute {}", pair[0].cell(text).excerpt()))? =
            pair[1];
    }
    Ok(row)
}

impl Syntax for Arff {
    fn block_length(&self, width: usize) -> usize {
        sparse_block_length(width)
    }

    fn split(&self, place: Place, wanted: &Wanted, grid: &mut Grid) -> Result<(), ReadError> {
        let length = grid.text.len();
        let zeros: Vec<_> = self.zeros.iter().map(|zero| grid.store_text(zero)).collect();
        let (mut text, mut values) = (std::mem::take(&mut grid.text), Vec::new());
        let ends: Vec<_> = memchr::memchr_iter(b'\n', &text[..length]).chain([length]).collect();
        let starts = [0].into_iter().chain(ends.iter().map(|end| end + 1));
        for (line, (start, &end)) in (place.first_line..).zip(starts.zip(&ends)) {
            if is_blank(&text[start..end]) || is_comment(&text[start..end]) {
                continue;
            }
            let splits_words = zeros.len() > 1 && !text[start..end].contains(&b',');
            let brace = split(&mut text[..end], start, splits_words, &mut values);
            let row = match brace {
                Some(0) => fill_in(&text, &values, &zeros).map(|row| values = row),
                _ => {
                    // Braces after a row hold its weight.
                    values.truncate(brace.unwrap_or(values.len()));
                    let extra = values.get(zeros.len()..);
                    let fits = extra.is_some_and(|extra| extra.iter().all(|it| it.start == it.end));
                    if fits { Ok(()) } else { Err(misfit(values.len(), zeros.len())) }
                }
            };
            match row {
                Ok(()) => grid.push_row(line, &values, &wanted.positions),
                Err(cause) => grid.bad_rows.push((line, cause)),
            }
        }
        grid.text = text;
        Ok(())
    }
}
