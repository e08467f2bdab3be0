//! JSON objects as rows: one a line, or spread over lines, in an array or not.

use jiter::{Jiter, Peek};
use memchr::{memchr, memchr2};

use super::Opened;
use super::blocks::{Blocks, Place, Syntax, Text, count_lines, sparse_block_length, whole_lines};
use super::members::Members;
use crate::read::grid::{Grid, Wanted};
use crate::{Container, ReadError};

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}

fn is_object_line(line: &[u8]) -> bool {
    line.starts_with(b"{")
        && line.ends_with(b"}")
        && line.windows(2).any(|pair| pair == b"\":" || pair == b"\" ")
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..])
}

/// The text after any comments at its start.
fn content(mut text: &[u8]) -> &[u8] {
    while is_comment(text.trim_ascii_start()) {
        text = text.trim_ascii_start();
        text = &text[memchr(b'\n', text).unwrap_or(text.len())..];
    }
    text.trim_ascii_start()
}

pub fn is_json(head: &[u8]) -> bool {
    let marks: Vec<u8> =
        content(head).iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(3).collect();
    matches!(marks[..], [b'{', b'"' | b'}', ..] | [b'[', b'{' | b']', ..] | [b'[', b'[', b'"' | b'-' | b'0'..=b'9'])
        // A log that was cut or rotated may start in the middle of a line.
        || lines(head).nth(1).is_some_and(is_object_line)
}

pub fn open(mut text: Text) -> Result<Opened, ReadError> {
    let head = content(text.head());
    let is_lone = head.starts_with(b"{")
        && item_length(head).is_none_or(|end| content(&head[end..]).is_empty());
    let mut first_lines = head.split(|&byte| byte == b'\n').take(10).map(<[u8]>::trim_ascii_end);
    let has_object_lines = first_lines.any(is_object_line);
    let style = match is_lone.then(|| wrapped_rows(head)).flatten() {
        Some(start) => {
            text.skip(text.head().len() - head.len() + start);
            Style::Wrapped
        }
        None if head.starts_with(b"[") || (head.starts_with(b"{") && !has_object_lines) => {
            Style::Spread
        }
        None => Style::Lines,
    };
    let (blocks, sample) = Blocks::open(text, style, &[])?;
    let names = sample.new_names.clone();
    if is_lone
        && style != Style::Wrapped
        && names.iter().filter(|name| name.ends_with(".0")).count() > 1
    {
        return Err(ReadError::NotATable(
            "its JSON is laid out by column; save an object for each row",
        ));
    }
    let description = if style == Style::Lines { "JSON Lines" } else { "JSON" };
    Ok(Opened::new(Container::Json, description, names, sample, blocks))
}

/// Where the first array of objects starts, as in `{"data": [{...}, {...}]}`.
fn wrapped_rows(object: &[u8]) -> Option<usize> {
    let mut parser = Jiter::new(object);
    parser.next_object_bytes().ok()??;
    loop {
        let value = parser.peek().ok()?;
        let start = parser.current_index();
        if value == Peek::Array && object[start + 1..].trim_ascii_start().starts_with(b"{") {
            return Some(start);
        }
        parser.known_skip(value).ok()?;
        parser.next_key_bytes().ok()??;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Lines,
    Spread,
    /// In an array that is a member of the file's one object.
    Wrapped,
    /// Past that array.
    Ended,
}

/// The length of what stands between objects.
fn gap(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_whitespace() || b"[],".contains(byte)).count()
}

/// The length of the object that `text` starts with, valid or not; or else of its first line.
fn item_length(text: &[u8]) -> Option<usize> {
    if !text.starts_with(b"{") {
        return memchr(b'\n', text);
    }
    let (mut at, mut depth) = (0, 0);
    loop {
        match text.get(at)? {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(at + 1),
            b'}' => depth -= 1,
            b'"' => loop {
                at += 1 + memchr2(b'"', b'\\', text.get(at + 1..)?)?;
                if text[at] == b'"' {
                    break;
                }
                at += 1;
            },
            _ => {}
        }
        at += 1;
    }
}

/// Where the array that `text` is in ends, if it does.
fn array_end(text: &[u8]) -> Option<usize> {
    let mut end = 0;
    loop {
        let start = end + gap(&text[end..]);
        if text[end..start].contains(&b']') {
            return Some(end);
        }
        end = start + item_length(&text[start..])?;
    }
}

impl Style {
    fn split_rows(self, text: &[u8], line: u64, members: &mut Members, grid: &mut Grid) {
        match self {
            Self::Lines => Self::split_lines(text, line, members, grid),
            Self::Spread => Self::split_spread(text, line, members, grid),
            Self::Wrapped => Self::split_spread(
                &text[..array_end(text).unwrap_or(text.len())],
                line,
                members,
                grid,
            ),
            Self::Ended => {}
        }
    }

    fn split_spread(text: &[u8], mut line: u64, members: &mut Members, grid: &mut Grid) {
        let (mut counted, mut start) = (0, gap(text));
        while start < text.len() {
            line += count_lines(&text[counted..start]);
            counted = start;
            let read =
                (!is_comment(&text[start..])).then(|| members.push_row(text, start, line, grid));
            let end = read.flatten().unwrap_or_else(|| {
                item_length(&text[start..]).map_or(text.len(), |length| start + length)
            });
            start = end + gap(&text[end..]);
        }
    }

    fn split_lines(text: &[u8], mut line: u64, members: &mut Members, grid: &mut Grid) {
        let mut start = 0;
        while start < text.len() {
            let end = memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
            match text[start..end].trim_ascii() {
                [] => grid.remarks.blank_rows += 1,
                content if is_comment(content) => grid.remarks.title_rows += 1,
                _ => {
                    while let Some(after) = members.push_row(&text[..end], start, line, grid) {
                        start = after + gap(&text[after..end]);
                        if start == end {
                            break;
                        }
                    }
                }
            }
            (start, line) = (end + 1, line + 1);
        }
    }
}

impl Syntax for Style {
    fn block_length(&self, width: usize) -> usize {
        sparse_block_length(width)
    }

    fn whole_rows(&self, text: &[u8]) -> usize {
        if *self == Self::Lines {
            return whole_lines(text);
        }
        let mut end = 0;
        loop {
            let start = end + gap(&text[end..]);
            match item_length(&text[start..]) {
                Some(length) => end = start + length,
                None => return start,
            }
        }
    }

    fn pass(&mut self, text: &[u8]) {
        if *self == Self::Wrapped && array_end(text).is_some() {
            *self = Self::Ended;
        }
    }

    fn split(&self, place: Place, wanted: &Wanted, grid: &mut Grid) -> Result<(), ReadError> {
        let mut text = std::mem::take(&mut grid.text);
        let mut members = Members::new(wanted, text.len());
        self.split_rows(&text, place.first_line, &mut members, grid);
        let new_names = members.new_names(wanted)?;
        if !new_names.is_empty() {
            // Only now is the width known.
            grid.reset(wanted.names.len() + new_names.len());
            grid.new_names = new_names;
            self.split_rows(&text, place.first_line, &mut members, grid);
        }
        text.append(&mut members.unescaped);
        grid.text = text;
        Ok(())
    }
}
