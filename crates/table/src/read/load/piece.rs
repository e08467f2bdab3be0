//! One column of one block.

use super::Summary;
use super::counts::{Counts, Seen};
use super::lexicon::Texts;
use super::packed::Packed;
use crate::Cell;
use crate::read::values::Meaning;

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
    pub fn number(value: f64) -> Option<Self> {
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
    /// Free text may have repeats.
    pub texts: Texts,
    /// Of each text; or none, if no text is a number or a time.
    pub meanings: Vec<Meaning>,
    pub findings: Option<Box<Findings>>,
}

/// What the tally needs, and the table does not.
#[derive(Default)]
pub(super) struct Findings {
    pub texts: Vec<Seen>,
    /// Cells that are counted and nothing more.
    pub unexamined: u64,
    /// The first parsed value, with the count of them all.
    pub parsed: Option<(Value, Seen)>,
    pub parsed_counts: Counts<Value>,
    pub has_points: bool,
    /// Of all numbers, under each decimal mark.
    pub summaries: [Option<Summary>; 2],
    /// Of the parsed times.
    pub time_range: Option<(i64, i64)>,
}

impl Piece {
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
