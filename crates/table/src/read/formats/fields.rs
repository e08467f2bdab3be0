//! Splits delimited text into fields.
//!
//! A quote opens a field only at its start, and only if it is closed properly, so that a stray one
//! cannot swallow rows. simd-csv lets any quote open a field, and csv-core takes three
//! times as long.

use memchr::{memchr, memchr2, memrchr_iter};
use wide::u8x16;

use super::blocks::{count_lines, whole_lines};
use crate::read::grid::Span;

/// A quote that is not closed within this many bytes is an ordinary character.
const MAX_QUOTED: usize = 4 << 20;
const MAX_LONE_QUOTES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub separator: u8,
    /// A line break here means that there is no quoting.
    pub quote: u8,
}

enum Quoted {
    Closed {
        closing: usize,
        field_end: usize,
        is_simple: bool,
    },
    Stray,
    /// The text ends before it is known.
    Open,
}

impl Dialect {
    pub fn unquoted(separator: u8) -> Self {
        Self { separator, quote: b'\n' }
    }

    /// Calls `visit` with the text, and each row's line, fields and end. Doubled quotes are undone
    /// in place. It stops when `visit` returns false.
    #[inline(always)]
    pub fn split(
        self,
        text: &mut [u8],
        mut line: u64,
        mut visit: impl FnMut(&[u8], u64, &mut Vec<Span>, usize) -> bool,
    ) {
        let mut fields = Vec::new();
        let (mut start, mut window, mut inner_lines) = (0, 0, 0);
        let mut has_last_field = false;
        while window <= text.len() {
            let (mut separators, mut others) = self.marks(text, window);
            let mut next_window = window + 64;
            loop {
                let mut before = separators & others.wrapping_sub(1) & !others;
                separators ^= before;
                fields.extend((0..before.count_ones()).map(|_| {
                    let at = window + before.trailing_zeros() as usize;
                    before &= before.wrapping_sub(1);
                    Span::new(std::mem::replace(&mut start, at + 1), at)
                }));
                if others == 0 {
                    break;
                }
                let at = window + others.trailing_zeros() as usize;
                others &= others - 1;
                if text.get(at).is_none_or(|&byte| byte == b'\n') {
                    if start >= text.len() && fields.is_empty() {
                        return;
                    }
                    if !std::mem::take(&mut has_last_field) {
                        let end = at - usize::from(at > start && text[at - 1] == b'\r');
                        fields.push(Span::new(start, end));
                    }
                    if self.separator == b' ' {
                        fields.retain(|field| field.start != field.end || is_quoted(text, *field));
                    }
                    if !visit(text, line, &mut fields, at + 1) || at >= text.len() {
                        return;
                    }
                    fields.clear();
                    (start, line, inner_lines) = (at + 1, line + 1 + inner_lines, 0);
                } else if let closing = window + others.trailing_zeros() as usize
                    && (at == start && others != 0)
                    && text.get(closing..closing + 2) == Some(&[self.quote, self.separator])
                    && closing + 1 < window + 64
                {
                    // The usual quoted field, which the marks alone delimit.
                    fields.push(Span::new(at + 1, closing));
                    start = closing + 2;
                    let ahead = u64::MAX << (closing - window) << 2;
                    (separators, others) = (separators & ahead, others & ahead);
                } else if self.opens_field(text, at)
                    && let Quoted::Closed { mut closing, field_end, is_simple } =
                        self.quoted(text, at, true)
                {
                    if !is_simple {
                        inner_lines += count_lines(&text[at..closing]);
                        closing = at + 1 + undouble(&mut text[at + 1..closing], self.quote);
                    }
                    fields.push(Span::new(at + 1, closing));
                    has_last_field = text.get(field_end) != Some(&self.separator);
                    start = field_end + usize::from(!has_last_field);
                    if start >= window + 64 {
                        next_window = start;
                        break;
                    }
                    let ahead = u64::MAX << (start - window);
                    (separators, others) = (separators & ahead, others & ahead);
                }
            }
            window = next_window;
        }
    }

    /// For 64 bytes, a bit for each separator, and one for each quote or line break. The end of the
    /// text counts as a line break.
    #[inline(always)]
    fn marks(self, text: &[u8], start: usize) -> (u64, u64) {
        let (rest, mut padded) = (&text[start..], [b'\n'; 64]);
        let window = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let (mut separators, mut others) = (0, 0);
        for (index, lane) in window.as_chunks().0.iter().enumerate() {
            let equal = |byte| u8x16::from_array(*lane).simd_eq(u8x16::splat(byte));
            separators |= u64::from(equal(self.separator).to_bitmask()) << (16 * index);
            others |= u64::from((equal(self.quote) | equal(b'\n')).to_bitmask()) << (16 * index);
        }
        (separators & !others, others)
    }

    fn is_padding(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\r') && byte != self.separator
    }

    #[inline]
    fn opens_field(self, text: &[u8], quote: usize) -> bool {
        let before = text[..quote].iter().rfind(|&&byte| !self.is_padding(byte));
        before.is_none_or(|&byte| byte == self.separator || byte == b'\n')
    }

    /// Where the field ends, if only padding follows the quote.
    #[inline]
    fn end_after(self, text: &[u8], quote: usize) -> Option<usize> {
        let padding = text[quote + 1..].iter().take_while(|&&byte| self.is_padding(byte)).count();
        let end = quote + 1 + padding;
        text.get(end).is_none_or(|&byte| byte == self.separator || byte == b'\n').then_some(end)
    }

    /// Quotes that were not doubled are let through, but only in a field of one line.
    #[inline]
    fn quoted(self, text: &[u8], opening: usize, is_complete: bool) -> Quoted {
        let reach = &text[..text.len().min(opening + MAX_QUOTED)];
        let (mut at, mut lone_quotes, mut has_lines, mut is_simple) = (opening + 1, 0, false, true);
        while let Some(found) = reach.get(at..).and_then(|rest| memchr2(self.quote, b'\n', rest)) {
            at += found;
            if text[at] == b'\n' {
                has_lines = true;
            } else if text.get(at + 1) == Some(&self.quote) {
                at += 1;
            } else if let Some(field_end) = self.end_after(text, at) {
                return Quoted::Closed { closing: at, field_end, is_simple };
            } else {
                lone_quotes += 1;
            }
            if lone_quotes > if has_lines { 0 } else { MAX_LONE_QUOTES } {
                return Quoted::Stray;
            }
            (at, is_simple) = (at + 1, false);
        }
        if is_complete || reach.len() < text.len() { Quoted::Stray } else { Quoted::Open }
    }

    /// How many bytes at the start of `text` are sure to be whole rows.
    pub fn whole_rows(self, text: &[u8]) -> usize {
        let text = &text[..whole_lines(text)];
        // Whatever came before, a quote between a letter and a separator leaves no field open.
        let is_closing = |&at: &usize| {
            let is_letter = at > 0 && text[at - 1].is_ascii_alphanumeric();
            is_letter && self.end_after(text, at).is_some()
        };
        let closing = memrchr_iter(self.quote, text).find(is_closing);
        (closing.and_then(|at| self.last_row_end(text, at + 1)))
            .or_else(|| self.last_row_end(text, 0))
            .unwrap_or(0)
    }

    fn last_row_end(self, text: &[u8], mut at: usize) -> Option<usize> {
        let mut row_end = None;
        loop {
            let quote = memchr(self.quote, &text[at..]).map(|found| at + found);
            let length = whole_lines(&text[at..quote.unwrap_or(text.len())]);
            row_end = if length > 0 { Some(at + length) } else { row_end };
            let Some(quote) = quote else { return row_end };
            at = match self.opens_field(text, quote).then(|| self.quoted(text, quote, false)) {
                Some(Quoted::Closed { field_end, .. }) => field_end,
                Some(Quoted::Open) => return row_end,
                Some(Quoted::Stray) | None => quote + 1,
            };
        }
    }
}

fn is_quoted(text: &[u8], field: Span) -> bool {
    text.get(field.end as usize) == Some(&b'"')
}

/// Makes doubled quotes single, and gives the new length.
fn undouble(text: &mut [u8], quote: u8) -> usize {
    let (mut read, mut written) = (0, 0);
    while read < text.len() {
        text[written] = text[read];
        read += 1 + usize::from(text[read] == quote && text.get(read + 1) == Some(&quote));
        written += 1;
    }
    written
}
