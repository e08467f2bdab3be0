//! Turns a grid's columns into pieces.

use std::sync::atomic::Ordering::Relaxed;

use super::Summary;
use super::counts::{Seen, count, count_bytes};
use super::lexicon::Lexicon;
use super::packed::Packed;
use super::piece::{Findings, NO_TIME, Parsed, Piece, Value};
use super::plan::Recipe;
use super::recent::{Key, Recent};
use crate::read::grid::Grid;
use crate::read::values::{Meaning, short_number};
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
    meanings: Vec<Meaning>,
    seen: Vec<Seen>,
}

impl Keeper<'_> {
    #[inline(never)]
    fn code(&mut self, row: usize, cell: Cell) -> u32 {
        let index = match cell {
            Cell::Missing => return 0,
            Cell::Text(text) => self.lexicon.number(text),
            _ => self.lexicon.number(cell.to_string().as_bytes()),
        };
        if index == self.seen.len() {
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
        let mark = spelling.certain_mark();
        numbers.extend(grid.column_spans(column).map(|span| {
            let window = span.window(&grid.text);
            window.map_or(f64::NAN, |(window, length)| short_number(window, length, mark))
        }));
        if !numbers.iter().fold(false, |found, number| found | number.is_nan()) {
            return;
        }
        for (row, number) in numbers.iter_mut().enumerate().filter(|(_, number)| number.is_nan()) {
            let cell = grid.cell(grid.spans[row * grid.width + column]);
            if !cell.is_missing() {
                match spelling.certain_number(cell) {
                    Some(value) => *number = value,
                    None => self.keep(row, cell, codes),
                }
            }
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

    fn categories(&mut self, column: usize, recent: &mut Recent, codes: &mut Vec<u32>) {
        let grid = self.grid;
        recent.clear();
        codes.extend(grid.column_spans(column).enumerate().map(|(row, span)| {
            let mut look_up = || self.code(row, grid.cell(span));
            match span.window(&grid.text).and_then(|(window, length)| Key::new(window, length)) {
                Some(key) => recent.code(key, look_up),
                None => look_up(),
            }
        }));
    }
}

impl Piece {
    pub fn read(grid: &Grid, column: usize, recipe: &Recipe, scratch: &mut Scratch) -> Self {
        let Scratch { numbers, codes, lexicon, recent } = scratch;
        numbers.clear();
        codes.clear();
        lexicon.clear();
        let mut keeper = Keeper { grid, recipe, lexicon, meanings: Vec::new(), seen: Vec::new() };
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
        for &code in codes.iter() {
            if let Some(seen) = seen.get_mut((code as usize).wrapping_sub(1)) {
                seen.count += 1;
            }
        }
        findings.texts = seen;
        let codes = match meanings.len() {
            0 => Packed::Same(0.0, grid.lines.len()),
            largest => Packed::from_codes(codes, largest),
        };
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
