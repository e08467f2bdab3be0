//! Picks the wanted members out of a JSON object. Nested names are joined with dots.

use foldhash::HashMap;
use jiter::{Jiter, JiterError, Peek};

use crate::read::grid::{Grid, Span, Wanted};
use crate::{Cell, ReadError};

const MAX_KEYS: usize = 4096;
/// Objects nested deeper than this are kept as text.
const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy, Default)]
struct Target {
    column: Option<usize>,
    has_wanted_members: bool,
}

pub struct Members {
    targets: HashMap<Vec<u8>, Target>,
    /// Columns that were asked for twice, each with the place of the first.
    repeats: Vec<(usize, usize)>,
    width: usize,
    /// `None` if only the wanted columns are read.
    new_names: Option<Vec<String>>,
    path: Vec<u8>,
    /// Strings that had escapes. Spans point to them as if they followed the block.
    pub unescaped: Vec<u8>,
    block_length: usize,
}

impl Members {
    pub fn new(wanted: &Wanted, block_length: usize) -> Self {
        let (mut targets, mut repeats) = (HashMap::<_, Target>::default(), Vec::new());
        for (column, name) in wanted.names.iter().enumerate() {
            let first =
                *targets.entry(name.as_bytes().into()).or_default().column.get_or_insert(column);
            repeats.extend((first != column).then_some((column, first)));
            for (dot, _) in name.match_indices('.') {
                targets.entry(name[..dot].into()).or_default().has_wanted_members = true;
            }
        }
        let (width, new_names) = (wanted.names.len(), wanted.takes_new.then(Vec::new));
        Self {
            targets,
            repeats,
            width,
            new_names,
            path: Vec::new(),
            unescaped: Vec::new(),
            block_length,
        }
    }

    /// The names met so far that were not asked for. They have columns after the wanted ones.
    pub fn new_names(&self, wanted: &Wanted) -> Result<Vec<String>, ReadError> {
        match &self.new_names {
            Some(_) if self.width > MAX_KEYS && !wanted.is_sample => {
                Err(ReadError::TooMany { limit: MAX_KEYS, what: "different keys" })
            }
            names => Ok(names.clone().unwrap_or_default()),
        }
    }

    /// Adds the object at `start` as a good row, and gives its end; or adds a bad row.
    pub fn push_row(
        &mut self,
        text: &[u8],
        start: usize,
        line: u64,
        grid: &mut Grid,
    ) -> Option<usize> {
        let filled = grid.spans.len();
        grid.spans.resize(filled + grid.width, Span::MISSING);
        let row = &mut grid.spans[filled..];
        let mut parser = Jiter::new(&text[start..]).with_allow_inf_nan();
        self.path.clear();
        match self.read_object(&mut parser, start, row, 0) {
            Ok(()) => {
                self.repeats.iter().for_each(|&(column, first)| row[column] = row[first]);
                grid.lines.push(line);
                Some(start + parser.current_index())
            }
            Err(error) => {
                grid.spans.truncate(filled);
                grid.bad_rows
                    .push((line, format!("it is not a JSON object: {}", error.error_type)));
                None
            }
        }
    }

    fn read_object(
        &mut self,
        parser: &mut Jiter,
        offset: usize,
        row: &mut [Span],
        depth: usize,
    ) -> Result<(), JiterError> {
        let prefix = self.path.len();
        let mut next_key = parser.next_object_bytes()?;
        while let Some(key) = next_key {
            self.path.truncate(prefix);
            let decoded = unescape(key);
            self.path
                .extend_from_slice(decoded.as_ref().map_or(key, String::as_bytes).trim_ascii());
            let target = self.targets.get(&self.path).copied().unwrap_or_default();
            let (value, takes_new) = (parser.peek()?, self.new_names.is_some());
            if value == Peek::Object
                && (target.has_wanted_members || takes_new)
                && depth < MAX_DEPTH
            {
                self.path.push(b'.');
                self.read_object(parser, offset, row, depth + 1)?;
            } else if let Some(column) = target.column.or_else(|| self.add_column()) {
                let span = self.read_value(parser, value, offset)?;
                if let Some(slot) = row.get_mut(column) {
                    *slot = span;
                }
            } else {
                parser.known_skip(value)?;
            }
            next_key = parser.next_key_bytes()?;
        }
        Ok(())
    }

    fn add_column(&mut self) -> Option<usize> {
        let names = self.new_names.as_mut().filter(|_| self.width <= MAX_KEYS)?;
        names.push(Cell::Text(&self.path).to_string());
        self.targets.entry(self.path.clone()).or_default().column = Some(self.width);
        self.width += 1;
        Some(self.width - 1)
    }

    #[inline]
    fn read_value(
        &mut self,
        parser: &mut Jiter,
        value: Peek,
        offset: usize,
    ) -> Result<Span, JiterError> {
        let start = offset + parser.current_index();
        if value != Peek::String {
            parser.known_skip(value)?;
            let end = if value == Peek::Null { start } else { offset + parser.current_index() };
            return Ok(Span::new(start, end));
        }
        let raw = parser.known_bytes()?;
        let Some(string) = unescape(raw) else {
            return Ok(Span::new(start + 1, start + 1 + raw.len()));
        };
        let start = self.block_length + self.unescaped.len();
        self.unescaped.extend_from_slice(string.as_bytes());
        Ok(Span::new(start, start + string.len()))
    }
}

/// `None` if the string is best left as it is. jiter's own decoding would refuse a whole row
/// over one byte that is not UTF-8.
#[inline]
fn unescape(raw: &[u8]) -> Option<String> {
    let has_escapes = raw.iter().fold(false, |found, &byte| found | (byte == b'\\'));
    has_escapes.then(|| Some(Jiter::new(&[b"\"", raw, b"\""].concat()).next_str().ok()?.into()))?
}
