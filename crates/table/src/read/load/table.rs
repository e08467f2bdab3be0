//! A table in memory. Columns stay in the chunks that they were read in.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::lexicon::{Lexicon, Texts};
use super::packed::Packed;
use super::piece::{NO_TIME, Parsed, Piece};
use super::verdict::Verdict;
use super::{Profile, Summary};
use crate::Cell;
use crate::read::cell::{decode_name, guess_encoding};

#[derive(Debug)]
pub struct Table {
    pub profile: Profile,
    /// In the order of the profile's.
    pub columns: Vec<Column>,
    /// The first row and line of each run of rows on consecutive lines.
    pub(super) line_runs: Vec<(usize, u64)>,
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.get(self.profile.columns.iter().position(|column| column.name == name)?)
    }

    /// The line that a row, counted from 0, starts on.
    pub fn line(&self, row: usize) -> Option<u64> {
        let run = self.line_runs.partition_point(|(first, _)| *first <= row).checked_sub(1)?;
        let (first, line) = self.line_runs[run];
        ((row as u64) < self.profile.rows).then(|| line + (row - first) as u64)
    }
}

#[derive(Debug)]
pub enum Column {
    Numbers(Numbers),
    Categories(Categories),
    Times(Times),
}

impl Column {
    pub(super) fn new(pieces: Vec<(usize, Piece)>, verdict: Verdict, rows: usize) -> Self {
        let pieces = without_holes(pieces, rows);
        match verdict {
            Verdict::Numbers(mark) => Self::Numbers(Numbers::new(pieces, mark)),
            Verdict::Times(order) => Self::Times(Times::new(pieces, order)),
            Verdict::Categories => Self::Categories(Categories::new(pieces)),
        }
    }
}

fn without_holes(pieces: Vec<(usize, Piece)>, rows: usize) -> impl Iterator<Item = Piece> {
    let gaps = |rows| Piece {
        parsed: Parsed::Nothing,
        codes: Packed::Same(0.0, rows),
        texts: Texts::default(),
        meanings: Vec::new(),
        findings: None,
    };
    // A profile keeps no pieces, and needs no gaps for them.
    let last = (!pieces.is_empty()).then(|| (rows, gaps(0)));
    let mut reached = 0;
    pieces.into_iter().chain(last).flat_map(move |(first, piece)| {
        let hole = (first > reached).then(|| gaps(first - reached));
        reached = first + piece.codes.len();
        hole.into_iter().chain([piece])
    })
}

#[derive(Debug)]
pub struct Numbers(Vec<Packed>);

impl Numbers {
    fn new(pieces: impl Iterator<Item = Piece>, mark: usize) -> Self {
        let pack = |piece: Piece| match piece.parsed {
            Parsed::Numbers(packed) if piece.meanings.is_empty() => packed,
            _ => {
                let values: Vec<_> = piece.numbers(mark).collect();
                Packed::from_numbers(&values, Summary::of(&values))
            }
        };
        Self(pieces.map(pack).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(Packed::len).sum()
    }

    /// A gap is NaN. `for_each` is faster than a `for` loop.
    pub fn iter(&self) -> impl Iterator<Item = f64> {
        self.0.iter().flat_map(Packed::iter)
    }
}

#[derive(Debug)]
pub struct Times(Vec<Box<[i64]>>);

impl Times {
    fn new(pieces: impl Iterator<Item = Piece>, order: usize) -> Self {
        let times = |piece: Piece| match piece.parsed {
            Parsed::Times(times) if piece.meanings.is_empty() => times,
            _ => piece.times(order).collect(),
        };
        Self(pieces.map(times).collect())
    }

    /// Nanoseconds since the Unix epoch.
    pub fn iter(&self) -> impl Iterator<Item = Option<i64>> {
        self.0.iter().flatten().map(|&time| (time != NO_TIME).then_some(time))
    }
}

/// Levels are numbered on first use, which a column of identifiers may never have.
#[derive(Debug)]
pub struct Categories {
    /// Each chunk's own codes, from 1, and its texts.
    chunks: Vec<(Packed, Texts)>,
    numbering: OnceLock<Numbering>,
}

#[derive(Debug)]
struct Numbering {
    levels: Texts,
    /// For each chunk, the level of each of its texts.
    chunks: Vec<Vec<u32>>,
}

impl Numbering {
    fn new(chunks: &[(Packed, Texts)]) -> Self {
        let mut lexicon = Lexicon::default();
        let number_all = |(_, texts): &(_, Texts)| {
            texts.iter().map(|text| lexicon.number(text) as u32).collect()
        };
        let mut chunks: Vec<Vec<_>> = chunks.iter().map(number_all).collect();
        let mut levels = lexicon.texts;
        if !levels.iter().all(<[u8]>::is_ascii) {
            // Decoding can make two spellings one.
            let (encoding, mut decoded) = (guess_encoding(levels.iter()), Lexicon::default());
            let renumber =
                |text| decoded.number(decode_name(Cell::Text(text), encoding).as_bytes()) as u32;
            let numbers: Vec<_> = levels.iter().map(renumber).collect();
            chunks.iter_mut().flatten().for_each(|level| *level = numbers[*level as usize]);
            levels = decoded.texts;
        }
        Self { levels, chunks }
    }
}

impl Categories {
    fn new(pieces: impl Iterator<Item = Piece>) -> Self {
        Self { chunks: pieces.map(all_as_text).collect(), numbering: OnceLock::new() }
    }

    fn numbering(&self) -> &Numbering {
        self.numbering.get_or_init(|| Numbering::new(&self.chunks))
    }

    /// In the order first seen.
    pub fn levels(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.numbering().levels.len()).map(|index| self.level(index as u32))
    }

    /// Panics on a code that this column did not give.
    pub fn level(&self, code: u32) -> &str {
        str::from_utf8(self.numbering().levels.get(code as usize)).unwrap_or_default()
    }

    /// Each row's index into the levels.
    pub fn iter(&self) -> impl Iterator<Item = Option<u32>> {
        self.chunks.iter().zip(&self.numbering().chunks).flat_map(|((codes, _), levels)| {
            codes.iter().map(|code| (code as usize).checked_sub(1).map(|own| levels[own]))
        })
    }
}

/// Where a column turned out to be categories after all, its parsed values are written out again.
fn all_as_text(piece: Piece) -> (Packed, Texts) {
    if matches!(piece.parsed, Parsed::Nothing) {
        return (piece.codes, piece.texts);
    }
    let mut lexicon = Lexicon::default();
    let recode = |(row, code): (usize, f64)| {
        let text = match code as usize {
            0 => piece
                .parsed_value(row)
                .map(|value| Cow::from(value.cell().to_string().into_bytes())),
            code => Some(piece.texts.get(code - 1).into()),
        };
        text.map_or(0, |text| lexicon.number(&text) as u32 + 1)
    };
    let codes: Vec<_> = piece.codes.iter().enumerate().map(recode).collect();
    (Packed::from_codes(&codes, lexicon.texts.len()), lexicon.texts)
}
