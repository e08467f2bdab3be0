//! JSON objects as rows: one a line, or spread over lines, in an array or not.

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

pub fn is_json(head: &[u8]) -> bool {
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']')))
        // A log that was cut or rotated may start in the middle of a line.
        || lines(head).nth(1).is_some_and(is_object_line)
}

pub fn open(text: Text) -> Result<Opened, ReadError> {
    let head = text.head().trim_ascii_start();
    let is_spread = head.starts_with(b"[")
        || (head.starts_with(b"{")
            && !head
                .split(|&byte| byte == b'\n')
                .take(10)
                .any(|line| is_object_line(line.trim_ascii_end())));
    let (blocks, sample) = Blocks::open(text, Json { is_spread }, &[])?;
    let description = if is_spread { "JSON" } else { "JSON Lines" };
    Ok(Opened::new(Container::Json, description, sample.new_names.clone(), sample, blocks))
}

#[derive(Clone)]
struct Json {
    is_spread: bool,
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

impl Json {
    fn split_spread(text: &[u8], mut line: u64, members: &mut Members, grid: &mut Grid) {
        let (mut counted, mut start) = (0, gap(text));
        while start < text.len() {
            line += count_lines(&text[counted..start]);
            counted = start;
            let end = members.push_row(text, start, line, grid).unwrap_or_else(|| {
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
                [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..] => {
                    grid.remarks.title_rows += 1
                }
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

impl Syntax for Json {
    fn block_length(&self, width: usize) -> usize {
        sparse_block_length(width)
    }

    fn whole_rows(&self, text: &[u8]) -> usize {
        if !self.is_spread {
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

    fn split(&self, place: Place, wanted: &Wanted, grid: &mut Grid) -> Result<(), ReadError> {
        let mut text = std::mem::take(&mut grid.text);
        let split = if self.is_spread { Self::split_spread } else { Self::split_lines };
        let mut members = Members::new(wanted, text.len());
        split(&text, place.first_line, &mut members, grid);
        let new_names = members.new_names()?;
        if !new_names.is_empty() {
            // Only now is the width known.
            grid.reset(wanted.names.len() + new_names.len());
            grid.new_names = new_names;
            split(&text, place.first_line, &mut members, grid);
        }
        text.append(&mut members.unescaped);
        grid.text = text;
        Ok(())
    }
}
