//! Zeek's tab-separated logs. Joined logs may change their columns from one section to the next.

use foldhash::{HashMap, HashSet};
use memchr::memchr_iter;

use super::blocks::{Blocks, Place, Syntax, Text};
use super::fields::Dialect;
use super::{Opened, misfit, unique_names};
use crate::read::error::check_width;
use crate::read::grid::{Grid, Span, Wanted};
use crate::{Container, Kind, ReadError};

/// IoT-23 appends its label columns with this, not with the separator.
const LABEL_GAP: &str = "   ";

fn directives(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty()).take_while(|line| line.starts_with(b"#"))
}

pub fn is_zeek(head: &[u8]) -> bool {
    directives(head).any(|line| line.starts_with(b"#separator ") || line.starts_with(b"#fields\t"))
}

pub fn open(text: Text) -> Result<Opened, ReadError> {
    let mut first = Section::default();
    directives(text.head()).for_each(|line| first.apply(line));
    if first.names.is_empty() {
        return Err(ReadError::Header {
            line: 1,
            cause: "the Zeek log has no #fields line".into(),
        });
    }
    check_width(first.names.len())?;
    let (blocks, sample) = Blocks::open(text, first.clone(), &first.names)?;
    let names = [&first.names[..], &sample.new_names].concat();
    let opened = Opened::new(Container::Zeek, "Zeek TSV", names, sample, blocks);
    Ok(Opened { title: first.path, kinds: first.kinds, ..opened })
}

#[derive(Clone)]
struct Section {
    separator: u8,
    unset: Vec<u8>,
    empty: Vec<u8>,
    path: Option<String>,
    names: Vec<String>,
    kinds: Vec<Option<Kind>>,
}

impl Default for Section {
    fn default() -> Self {
        let (unset, empty) = (b"-".into(), b"(empty)".into());
        Self { separator: b'\t', unset, empty, path: None, names: Vec::new(), kinds: Vec::new() }
    }
}

impl Section {
    fn apply(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line.trim_ascii());
        let separator = char::from(self.separator);
        let Some((directive, value)) = line.split_once([separator, ' ']) else { return };
        let items = value.split(separator).flat_map(|item| item.split(LABEL_GAP));
        match directive {
            "#separator" => {
                let escaped =
                    value.strip_prefix("\\x").and_then(|hex| u8::from_str_radix(hex, 16).ok());
                self.separator = escaped.or(value.bytes().next()).unwrap_or(b'\t');
            }
            "#unset_field" => self.unset = value.into(),
            "#empty_field" => self.empty = value.into(),
            "#path" => self.path = Some(value.into()),
            "#fields" => self.names = unique_names(items.map(String::from)),
            "#types" => self.kinds = items.map(kind_of).collect(),
            _ => {}
        }
    }

    /// Splits the rows from `start` on, and gives the line after them.
    fn split_rows(
        &self,
        text: &mut [u8],
        start: usize,
        line: u64,
        names: &[String],
        grid: &mut Grid,
    ) -> u64 {
        let places: HashMap<_, _> = self.names.iter().zip(0..).collect();
        let positions = names.iter().map(|name| places.get(name).copied()).collect();
        let mut next_line = line;
        Dialect::unquoted(self.separator).split(
            &mut text[start..],
            line,
            |text, line, fields, _| {
                next_line = line + 1;
                if fields.len() < self.names.len() {
                    split_labels(text, fields);
                }
                if fields.iter().all(|field| field.cell(text).is_missing()) {
                    grid.remarks.blank_rows += 1;
                } else if fields.len() == self.names.len() {
                    for field in fields.iter_mut() {
                        let is_marker = self.is_marker(field.of(text));
                        let end = if is_marker { field.start } else { field.end };
                        *field = Span::new(start + field.start as usize, start + end as usize);
                    }
                    grid.push_row(line, fields, &positions);
                } else {
                    grid.bad_rows.push((line, misfit(fields.len(), self.names.len())));
                }
                true
            },
        );
        next_line
    }

    #[inline(always)]
    fn is_marker(&self, field: &[u8]) -> bool {
        let is = |marker: &[u8]| {
            field.len() == marker.len() && field.iter().zip(marker).all(|(a, b)| a == b)
        };
        is(&self.unset) || is(&self.empty)
    }
}

fn kind_of(zeek_type: &str) -> Option<Kind> {
    Some(match zeek_type {
        "time" => Kind::Time,
        "count" | "int" | "double" | "interval" | "port" => Kind::Number,
        _ => Kind::Category,
    })
}

fn split_labels(text: &[u8], fields: &mut Vec<Span>) {
    let Some(last) = fields.pop() else { return };
    let (base, mut start) = (last.start as usize, last.start as usize);
    for (at, window) in last.of(text).windows(LABEL_GAP.len()).enumerate() {
        if base + at >= start && window == LABEL_GAP.as_bytes() {
            fields.push(Span::new(start, base + at));
            start = base + at + LABEL_GAP.len();
        }
    }
    fields.push(Span::new(start, last.end as usize));
}

/// The start and content of each line that begins with `#`.
fn find_directives(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    memchr_iter(b'#', text).filter_map(|at| {
        let indent =
            text[..at].iter().rev().take_while(|byte| matches!(byte, b'\t' | b' ')).count();
        let start = at - indent;
        (start == 0 || text[start - 1] == b'\n').then(|| {
            (start, text[start..].split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default())
        })
    })
}

impl Syntax for Section {
    fn pass(&mut self, text: &[u8]) {
        find_directives(text).for_each(|(_, line)| self.apply(line));
    }

    fn split(&self, place: Place, wanted: &Wanted, grid: &mut Grid) -> Result<(), ReadError> {
        let mut text = std::mem::take(&mut grid.text);
        let directives: Vec<_> =
            find_directives(&text).map(|(start, line)| start..start + line.len()).collect();
        let (mut section, mut names) = (self.clone(), wanted.names.clone());
        if wanted.takes_new {
            for directive in std::iter::once(0..0).chain(directives.clone()) {
                section.apply(&text[directive]);
                let known: HashSet<_> = names.iter().cloned().collect();
                names.extend(section.names.iter().filter(|name| !known.contains(*name)).cloned());
            }
            (section, grid.width) = (self.clone(), names.len());
            grid.new_names = names[wanted.names.len()..].to_vec();
        }
        let (mut start, mut line) = (0, place.first_line);
        for directive in directives.into_iter().chain(std::iter::once(text.len()..text.len())) {
            if start < directive.start {
                line = section.split_rows(&mut text[..directive.start], start, line, &names, grid);
            }
            (start, line) = (directive.end, line + 1);
            section.apply(&text[directive]);
        }
        grid.text = text;
        Ok(())
    }
}
