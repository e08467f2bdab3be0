//! One column of one block.

use std::sync::atomic::Ordering::Relaxed;

use super::Summary;
use super::counts::{Counts, Seen, count, count_bytes};
use super::lexicon::{Lexicon, Texts};
use super::packed::Packed;
use super::plan::Recipe;
use crate::read::grid::Grid;
use crate::read::values::{Meaning, short_number};
use crate::{Cell, Kind};

pub(super) const NO_TIME: i64 = i64::MIN;

/// The cells that were of the expected kind.
pub(super) enum Parsed {
    Nothing,
    Numbers(Packed),
    Times(Box<[i64]>),
}

/// A parsed value that can be a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    NumberBits(u64),
    Time(i64),
}

impl Value {
    fn number(value: f64) -> Option<Self> {
        // Adding zero makes -0 and 0 the same.
        (!value.is_nan()).then(|| Self::NumberBits((value + 0.0).to_bits()))
    }

    fn time(time: i64) -> Option<Self> {
        (time != NO_TIME).then_some(Self::Time(time))
    }

    pub fn cell(self) -> Cell<'static> {
        match self {
            Self::NumberBits(bits) => Cell::Number(f64::from_bits(bits)),
            Self::Time(time) => Cell::Time(time),
        }
    }

    pub fn meaning(self) -> Meaning {
        match self {
            Self::NumberBits(bits) => Meaning::Number([Some(f64::from_bits(bits)); 2]),
            Self::Time(time) => Meaning::Time([Some(time); 2]),
        }
    }
}

pub(super) struct Piece {
    pub parsed: Parsed,
    /// For each row, 0 or the number of its text, from 1.
    pub codes: Packed,
    pub texts: Texts,
    /// Of each text; or none, if no text is a number or a time.
    pub meanings: Vec<Meaning>,
    pub findings: Option<Box<Findings>>,
}

/// What the tally needs, and the table does not.
#[derive(Default)]
pub(super) struct Findings {
    pub texts: Vec<Seen>,
    /// The first parsed value, with the count of them all.
    pub parsed: Option<(Value, Seen)>,
    pub parsed_counts: Counts<Value>,
    pub has_points: bool,
    /// Of all numbers, under each decimal mark.
    pub summaries: [Option<Summary>; 2],
    /// Of the parsed times.
    pub time_range: Option<(i64, i64)>,
}

#[derive(Default)]
pub(super) struct Scratch {
    numbers: Vec<f64>,
    codes: Vec<u32>,
    lexicon: Lexicon,
}

/// Collects the cells that are kept as text.
struct Keeper<'a> {
    grid: &'a Grid,
    recipe: &'a Recipe,
    codes: &'a mut Vec<u32>,
    lexicon: &'a mut Lexicon,
    meanings: Vec<Meaning>,
    seen: Vec<Seen>,
}

impl Keeper<'_> {
    #[inline(always)]
    fn keep(&mut self, row: usize, cell: Cell) {
        let index = match cell {
            Cell::Missing => return,
            Cell::Text(text) => self.lexicon.number(text),
            _ => self.lexicon.number(cell.to_string().as_bytes()),
        };
        if index == self.seen.len() {
            self.meet(row, cell);
        }
        self.seen[index].count += 1;
        self.codes[row] = index as u32 + 1;
    }

    #[inline(never)]
    fn meet(&mut self, row: usize, cell: Cell) {
        self.codes.resize(self.grid.lines.len(), 0);
        self.seen.push(Seen { first_line: self.grid.lines[row], count: 0 });
        self.meanings.push(match self.recipe.declared {
            Some(Kind::Category) => Meaning::Word,
            _ => match Meaning::of(cell, &self.recipe.spelling) {
                Meaning::Time(times) => Meaning::Time(times.map(|it| it.map(self.recipe.adjust))),
                meaning => meaning,
            },
        });
    }

    #[inline(never)]
    fn number(&mut self, row: usize, cell: Cell) -> f64 {
        self.recipe.spelling.certain_number(cell).unwrap_or_else(|| {
            self.keep(row, cell);
            f64::NAN
        })
    }

    fn time(&mut self, row: usize, cell: Cell) -> i64 {
        let Recipe { spelling, declared, adjust, .. } = self.recipe;
        let epoch = || declared.and_then(|_| spelling.epoch_time(cell));
        match spelling.time_readings(cell) {
            [Some(time), Some(same)] if time == same => adjust(time),
            _ => epoch().map(adjust).unwrap_or_else(|| {
                self.keep(row, cell);
                NO_TIME
            }),
        }
    }
}

impl Piece {
    pub fn read(grid: &Grid, column: usize, recipe: &Recipe, scratch: &mut Scratch) -> Self {
        let Scratch { numbers, codes, lexicon } = scratch;
        numbers.clear();
        codes.clear();
        lexicon.clear();
        let mut keeper =
            Keeper { grid, recipe, codes, lexicon, meanings: Vec::new(), seen: Vec::new() };
        let mut findings = Box::<Findings>::default();
        let parsed = match recipe.expected {
            Kind::Number => {
                let reads_points = recipe.spelling.reads_points();
                numbers.extend(grid.column_spans(column).enumerate().map(|(row, span)| {
                    short_number(&grid.text, span.start as usize, span.end as usize, reads_points)
                        .unwrap_or_else(|| keeper.number(row, grid.cell(span)))
                }));
                let summary = Summary::of(numbers);
                findings.summaries = [summary; 2];
                findings.has_points = reads_points && summary.is_some_and(|it| !it.is_whole);
                Parsed::Numbers(Packed::from_numbers(numbers, summary))
            }
            Kind::Time => {
                let cells = grid.column(column).enumerate();
                let times: Box<[i64]> = cells.map(|(row, cell)| keeper.time(row, cell)).collect();
                let present = || times.iter().copied().filter(|&time| time != NO_TIME);
                findings.time_range = present().min().zip(present().max());
                Parsed::Times(times)
            }
            Kind::Category => {
                grid.column(column).enumerate().for_each(|(row, cell)| keeper.keep(row, cell));
                Parsed::Nothing
            }
        };
        let Keeper { meanings, seen, .. } = keeper;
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

    #[inline]
    pub fn parsed_value(&self, row: usize) -> Option<Value> {
        match &self.parsed {
            Parsed::Nothing => None,
            Parsed::Numbers(numbers) => Value::number(numbers.get(row)),
            Parsed::Times(times) => Value::time(times[row]),
        }
    }

    fn row_meanings(&self) -> impl Iterator<Item = Option<Meaning>> {
        self.codes.iter().enumerate().map(|(row, code)| match code as usize {
            0 => self.parsed_value(row).map(Value::meaning),
            code => self.meanings.get(code - 1).copied(),
        })
    }

    /// Every row as a number, under one decimal mark.
    pub fn numbers(&self, mark: usize) -> impl Iterator<Item = f64> {
        self.row_meanings().map(move |it| it.and_then(|it| it.number(mark)).unwrap_or(f64::NAN))
    }

    /// Every row as a time, under one order of dates.
    pub fn times(&self, order: usize) -> impl Iterator<Item = i64> {
        self.row_meanings().map(move |it| it.and_then(|it| it.time(order)).unwrap_or(NO_TIME))
    }
}
