//! Turns a grid's columns into pieces.

use std::sync::atomic::Ordering::Relaxed;

use super::Summary;
use super::counts::{Seen, count, count_bytes, count_codes};
use super::lexicon::Lexicon;
use super::packed::Packed;
use super::piece::{Findings, NO_TIME, Parsed, Piece, Value};
use super::plan::Recipe;
use super::recent::{Key, Recent};
use crate::read::grid::{Grid, Span};
use crate::read::values::{Meaning, long_decimal, short_count, short_decimal};
use crate::{Cell, Kind};

#[derive(Default)]
pub(super) struct Scratch {
    numbers: Vec<f64>,
    codes: Vec<u32>,
    lexicon: Lexicon,
    recent: Recent,
}

/// Reads cells one at a time, and keeps as text those that are not of the expected kind.
struct Keeper<'a> {
    grid: &'a Grid,
    recipe: &'a Recipe,
    lexicon: &'a mut Lexicon,
    /// Whether texts need be neither told apart nor examined.
    is_verbatim: bool,
    meanings: Vec<Meaning>,
    seen: Vec<Seen>,
}

impl Keeper<'_> {
    #[inline(never)]
    fn code(&mut self, row: usize, cell: Cell) -> u32 {
        let index = match cell {
            Cell::Missing => return 0,
            Cell::Text(text) if self.is_verbatim => {
                self.lexicon.texts.push(text);
                return self.lexicon.texts.len() as u32;
            }
            Cell::Text(text) => self.lexicon.number(text),
            _ => self.lexicon.number(cell.to_string().as_bytes()),
        };
        if index == self.seen.len() && !self.is_verbatim {
            self.seen.push(Seen { first_line: self.grid.lines[row], count: 0 });
            self.meanings.push(self.meaning(cell));
        }
        index as u32 + 1
    }

    fn meaning(&self, cell: Cell) -> Meaning {
        match self.recipe.declared {
            Some(Kind::Category) => Meaning::Word,
            _ => match Meaning::of(cell, &self.recipe.spelling) {
                Meaning::Time(times) => Meaning::Time(times.map(|it| it.map(self.recipe.adjust))),
                meaning => meaning,
            },
        }
    }

    fn keep(&mut self, row: usize, cell: Cell, codes: &mut Vec<u32>) {
        codes.resize(self.grid.lines.len(), 0);
        codes[row] = self.code(row, cell);
    }

    fn numbers(&mut self, column: usize, numbers: &mut Vec<f64>, codes: &mut Vec<u32>) {
        let (grid, spelling) = (self.grid, &self.recipe.spelling);
        let (text, mark) = (&grid.text[..], spelling.certain_mark());
        numbers.resize(grid.lines.len(), 0.0);
        let (spans, width) = (grid.spans.get(column..).unwrap_or_default(), grid.width);
        let mut row = 0;
        // Counts are quicker, until the column shows that it has other numbers too.
        let mut has_only_counts = true;
        loop {
            row = match mark.filter(|_| !has_only_counts) {
                Some(mark) => read_while(spans, width, row, numbers, |start, end| {
                    short_decimal(text, start, end, mark)
                        .or_else(|| long_decimal(text.get(start..end)?, mark))
                }),
                None => read_while(spans, width, row, numbers, |start, end| {
                    short_count(text, start, end)
                }),
            };
            let Some(number) = numbers.get_mut(row) else { return };
            let cell = grid.cell(spans[row * width]);
            has_only_counts = false;
            *number = spelling.certain_number(cell).unwrap_or_else(|| {
                self.keep(row, cell, codes);
                f64::NAN
            });
            row += 1;
        }
    }

    fn times(&mut self, column: usize, codes: &mut Vec<u32>) -> Box<[i64]> {
        let Recipe { spelling, declared, adjust, .. } = self.recipe;
        let (grid, mut last) = (self.grid, (Cell::Missing, None));
        let read = |(row, cell)| {
            if cell != last.0 {
                let epoch = declared.and_then(|_| spelling.epoch_time(cell));
                last = (cell, epoch.or_else(|| spelling.certain_time(cell)).map(adjust));
            }
            last.1.unwrap_or_else(|| {
                self.keep(row, cell, codes);
                NO_TIME
            })
        };
        grid.column(column).enumerate().map(read).collect()
    }

    #[inline(never)]
    fn categories(&mut self, column: usize, recent: &mut Recent, codes: &mut Vec<u32>) {
        let grid = self.grid;
        recent.clear();
        codes.resize(grid.lines.len(), 0);
        let text = &grid.text[..];
        for (row, (code, span)) in codes.iter_mut().zip(grid.column_spans(column)).enumerate() {
            let mut look_up = || self.code(row, grid.cell(span));
            *code = match Key::new(text, span) {
                Some(key) => recent.code(key, look_up),
                None => look_up(),
            };
        }
    }
}

/// Reads a column from row `first` on, and gives the row at which `read` fails.
#[inline(never)]
fn read_while(
    spans: &[Span],
    width: usize,
    first: usize,
    numbers: &mut [f64],
    read: impl Fn(usize, usize) -> Option<f64>,
) -> usize {
    for (row, number) in (first..).zip(&mut numbers[first..]) {
        let span = spans[row * width];
        match read(span.start as usize, span.end as usize) {
            Some(value) => *number = value,
            None if span.start == span.end => *number = f64::NAN,
            None => return row,
        }
    }
    numbers.len()
}

impl Piece {
    pub fn read(grid: &Grid, column: usize, recipe: &Recipe, scratch: &mut Scratch) -> Self {
        let Scratch { numbers, codes, lexicon, recent } = scratch;
        codes.clear();
        lexicon.clear();
        let is_verbatim =
            recipe.declared == Some(Kind::Category) && recipe.has_many_levels.load(Relaxed);
        let mut keeper =
            Keeper { grid, recipe, lexicon, is_verbatim, meanings: Vec::new(), seen: Vec::new() };
        let mut findings = Box::<Findings>::default();
        let parsed = match recipe.expected {
            Kind::Number => {
                keeper.numbers(column, numbers, codes);
                let summary = Summary::of(numbers);
                findings.summaries = [summary; 2];
                findings.has_points =
                    recipe.spelling.reads_points() && summary.is_some_and(|it| !it.is_whole);
                Parsed::Numbers(Packed::from_numbers(numbers, summary))
            }
            Kind::Time => {
                let times = keeper.times(column, codes);
                let present = || times.iter().copied().filter(|&time| time != NO_TIME);
                findings.time_range = present().min().zip(present().max());
                Parsed::Times(times)
            }
            Kind::Category => {
                keeper.categories(column, recent, codes);
                Parsed::Nothing
            }
        };
        let Keeper { meanings, mut seen, .. } = keeper;
        if is_verbatim {
            findings.unexamined = codes.iter().filter(|&&code| code != 0).count() as u64;
        }
        let codes = match lexicon.texts.len() {
            0 => Packed::Same(0.0, grid.lines.len()),
            largest => Packed::from_codes(codes, largest),
        };
        count_codes(&codes, &mut seen);
        findings.texts = seen;
        let mut piece =
            Self { parsed, codes, texts: lexicon.texts.clone(), meanings, findings: None };
        piece.count_parsed(&grid.lines, recipe, &mut findings);
        if piece.meanings.iter().any(|it| matches!(it, Meaning::Number(_) | Meaning::Code(_))) {
            findings.summaries = [0, 1].map(|mark| {
                numbers.clear();
                numbers.extend(piece.numbers(mark));
                Summary::of(numbers)
            });
        }
        piece.findings = Some(findings);
        piece
    }

    fn count_parsed(&self, lines: &[u64], recipe: &Recipe, findings: &mut Findings) {
        let count_of_all = match &self.parsed {
            Parsed::Nothing => return,
            Parsed::Numbers(_) => findings.summaries[0].map_or(0, |summary| summary.count),
            Parsed::Times(times) => times.iter().filter(|&&time| time != NO_TIME).count() as u64,
        };
        findings.parsed = (lines.iter().enumerate()).find_map(|(row, &first_line)| {
            Some((self.parsed_value(row)?, Seen { first_line, count: count_of_all }))
        });
        findings.parsed_counts = match &self.parsed {
            _ if recipe.has_many_levels.load(Relaxed) => return,
            Parsed::Numbers(Packed::Same(..)) => findings.parsed.into_iter().collect(),
            Parsed::Numbers(Packed::U8(bytes)) => (count_bytes(bytes, lines).into_iter())
                .filter_map(|(byte, seen)| Some((Value::number(byte.into())?, seen)))
                .collect(),
            _ => count((0..lines.len()).map(|row| self.parsed_value(row)), lines),
        };
    }
}
