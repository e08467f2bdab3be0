//! Cuts text into blocks of whole rows. Where the cuts fall depends on the content alone.

use std::io::Read;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr_iter, memrchr};

use crate::read::grid::{Grid, Wanted};
use crate::read::pipeline::{Job, Source};
use crate::{ReadError, Stream};

/// Small enough for a block and its cells to stay in a core's cache.
const BLOCK: usize = 256 << 10;
/// The last block has at least this much, so that a footer is seen whole.
const TAIL: usize = 8 << 10;
const MAX_LINE_MIB: usize = 64;

/// A text format.
pub trait Syntax: Clone + Send + 'static {
    /// How many bytes at the start of `text` are sure to be whole rows.
    fn whole_rows(&self, text: &[u8]) -> usize {
        whole_lines(text)
    }

    /// A wide table needs larger blocks, to have more than a few rows in each.
    fn block_length(&self, width: usize) -> usize {
        (width << 11).clamp(BLOCK, 8 << 20)
    }

    /// Takes note of anything in a block that bears on later ones.
    fn pass(&mut self, _text: &[u8]) {}

    /// Splits the grid's text into rows.
    fn split(&self, place: Place, wanted: &Wanted, grid: &mut Grid) -> Result<(), ReadError>;
}

#[derive(Clone, Copy)]
pub struct Place {
    pub first_line: u64,
    pub is_last: bool,
}

/// Where a few bytes can stand for a whole row of cells, a wide table needs smaller blocks.
pub fn sparse_block_length(width: usize) -> usize {
    ((64 << 20) / width.max(1)).min(BLOCK)
}

pub fn whole_lines(text: &[u8]) -> usize {
    memrchr(b'\n', text).map_or(0, |at| at + 1)
}

pub fn count_lines(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}

/// Text that has not been handed out yet.
pub struct Text {
    stream: Stream,
    pending: Vec<u8>,
    line: u64,
    has_ended: bool,
    cut_off: Option<String>,
    ends_lines_with_cr: bool,
}

impl Text {
    pub fn open(stream: Stream) -> Result<Self, ReadError> {
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
        let mut text = Self {
            stream: Box::new(decoded),
            pending: Vec::new(),
            line: 1,
            has_ended: false,
            cut_off: None,
            ends_lines_with_cr: false,
        };
        text.fill(BLOCK)?;
        let start = &text.pending[..text.pending.len().min(TAIL)];
        let is_control = |byte: &&u8| **byte < b' ' && !b"\t\n\x0c\r\x1b".contains(byte);
        if start.iter().filter(is_control).count() * 16 > start.len() {
            return Err(ReadError::NotATable("it is binary, or UTF-16 with no byte-order mark"));
        }
        if memchr_iter(b'\r', &text.pending).count() as u64 > 2 * count_lines(&text.pending) {
            text.ends_lines_with_cr = true;
            replace_returns(&mut text.pending);
        }
        match (text.pending.trim_ascii(), text.cut_off.clone()) {
            (_, Some(cause)) if whole_lines(&text.pending) == 0 => {
                Err(ReadError::Damaged { format: "stream", cause })
            }
            ([], _) if text.has_ended => Err(ReadError::Empty),
            _ => Ok(text),
        }
    }

    /// The start of the text, which may end in the middle of a line.
    pub fn head(&self) -> &[u8] {
        &self.pending
    }

    pub fn is_all_read(&self) -> bool {
        self.has_ended && self.cut_off.is_none()
    }

    /// Drops the start of the head.
    pub fn skip(&mut self, length: usize) {
        let length = length.min(self.pending.len());
        self.line += count_lines(&self.pending[..length]);
        self.pending.drain(..length);
    }

    /// Doubles the head until it is enough, or all there is.
    pub fn fill_until(
        &mut self,
        mut is_enough: impl FnMut(&[u8]) -> bool,
    ) -> Result<(), ReadError> {
        while !self.has_ended && !is_enough(&self.pending) {
            self.check_length(self.pending.len())?;
            self.fill(BLOCK.max(2 * self.pending.len()))?;
        }
        Ok(())
    }

    fn check_length(&self, length: usize) -> Result<(), ReadError> {
        let error = ReadError::LongLine { line: self.line, limit_mib: MAX_LINE_MIB };
        if length >= MAX_LINE_MIB << 20 { Err(error) } else { Ok(()) }
    }

    fn fill(&mut self, length: usize) -> Result<(), ReadError> {
        let start = self.pending.len();
        if self.has_ended || start >= length {
            return Ok(());
        }
        self.pending.reserve(length - start);
        match self.stream.by_ref().take((length - start) as u64).read_to_end(&mut self.pending) {
            Err(error) if error.raw_os_error().is_some() => return Err(error.into()),
            Err(error) => self.cut_off = Some(error.to_string()),
            Ok(_) => {}
        }
        self.has_ended = self.pending.len() < length || self.cut_off.is_some();
        if self.ends_lines_with_cr {
            replace_returns(&mut self.pending[start..]);
        }
        Ok(())
    }
}

fn replace_returns(text: &mut [u8]) {
    text.iter_mut().for_each(|byte| *byte = if *byte == b'\r' { b'\n' } else { *byte });
}

pub struct Blocks<S> {
    text: Text,
    syntax: S,
}

impl<S: Syntax> Blocks<S> {
    /// Also gives the first block's rows, as a sample.
    pub fn open(text: Text, syntax: S, names: &[String]) -> Result<(Self, Grid), ReadError> {
        let mut blocks = Self { text, syntax };
        let (length, place) = blocks.find_cut(names.len())?;
        let mut sample = Grid::default();
        sample.reset(names.len());
        sample.text.extend_from_slice(&blocks.text.pending[..length]);
        blocks.syntax.split(
            place,
            &Wanted { is_sample: true, ..Wanted::all(names) },
            &mut sample,
        )?;
        Ok((blocks, sample))
    }

    fn find_cut(&mut self, width: usize) -> Result<(usize, Place), ReadError> {
        let mut reach = self.syntax.block_length(width);
        loop {
            self.text.fill(reach + TAIL)?;
            let Text { pending, line, .. } = &self.text;
            let place = Place { first_line: *line, is_last: pending.len() < reach + TAIL };
            let length = match place.is_last {
                true if self.text.is_all_read() => pending.len(),
                // A row that was cut short may still look whole, so it is left out.
                true => self.syntax.whole_rows(pending),
                false => self.syntax.whole_rows(&pending[..reach]),
            };
            if length > 0 || place.is_last {
                return Ok((length, place));
            }
            self.text.check_length(reach)?;
            reach *= 2;
        }
    }
}

impl<S: Syntax> Source for Blocks<S> {
    fn next(&mut self, wanted: &Arc<Wanted>, mut rest: Vec<u8>) -> Result<Option<Job>, ReadError> {
        let (length, place) = self.find_cut(wanted.names.len())?;
        let cut_off = self.text.cut_off.take_if(|_| place.is_last);
        if length == 0 && cut_off.is_none() {
            return Ok(None);
        }
        rest.clear();
        if !place.is_last {
            rest.extend_from_slice(&self.text.pending[length..]);
        }
        let mut block = std::mem::replace(&mut self.text.pending, rest);
        block.truncate(length);
        self.text.line += count_lines(&block);
        let (syntax, wanted) = (self.syntax.clone(), wanted.clone());
        self.syntax.pass(&block);
        Ok(Some(Box::new(move |grid| {
            grid.text = block;
            syntax.split(place, &wanted, grid)?;
            grid.remarks.cut_off = cut_off;
            Ok(())
        })))
    }
}
