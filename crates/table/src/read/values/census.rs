//! Counts what a column's cells are, and so decides its kind and its spelling.

use super::spelling::{is_code, is_gap};
use super::{Readings, Spelling};
use crate::{Cell, Kind};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Meaning {
    Gap,
    Number(Readings<f64>),
    /// Digits that the number does not give back.
    Code(f64),
    Time(Readings<i64>),
    Word,
}

impl Meaning {
    pub fn of(cell: Cell, spelling: &Spelling) -> Self {
        match spelling.number_readings(cell) {
            [Some(value), _] if is_code(cell) => Self::Code(value),
            [None, None] if is_gap(cell) => Self::Gap,
            [None, None] => match spelling.time_readings(cell) {
                [None, None] => Self::Word,
                readings => Self::Time(readings),
            },
            readings => Self::Number(readings),
        }
    }

    #[inline]
    pub fn number(&self, mark: usize) -> Option<f64> {
        match self {
            Self::Number(readings) => readings[mark],
            Self::Code(value) => Some(*value),
            _ => None,
        }
    }

    #[inline]
    pub fn time(&self, order: usize) -> Option<i64> {
        match self {
            Self::Time(readings) => readings[order],
            _ => None,
        }
    }

    pub fn is_value(self) -> bool {
        !matches!(self, Self::Gap | Self::Word)
    }
}

/// The values that only one of two conventions can read, and the first that they read differently.
#[derive(Clone, Debug, Default)]
pub(crate) struct Votes {
    pub only: [u64; 2],
    pub first_open: Option<(u64, String)>,
}

impl Votes {
    fn add<T: PartialEq>(&mut self, readings: &Readings<T>, cell: Cell, line: u64, count: u64) {
        match readings {
            [Some(_), None] => self.only[0] += count,
            [None, Some(_)] => self.only[1] += count,
            [one, other] if one != other => {
                self.first_open.get_or_insert_with(|| (line, cell.excerpt()));
            }
            _ => {}
        }
    }

    fn merge(&mut self, later: &Self) {
        self.only = [self.only[0] + later.only[0], self.only[1] + later.only[1]];
        self.first_open = self.first_open.take().or_else(|| later.first_open.clone());
    }

    pub fn winner<T: Copy>(&self, conventions: [T; 2]) -> Option<T> {
        (self.only != [0, 0]).then(|| conventions[usize::from(self.only[1] > self.only[0])])
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    pub mark: Votes,
    pub order: Votes,
}

impl Evidence {
    /// What a file's columns of numbers and of times say together.
    pub fn shared_by<'a>(columns: impl IntoIterator<Item = &'a Census>) -> Self {
        let mut shared = Self::default();
        for column in columns {
            match column.kind() {
                Some(Kind::Number) => shared.mark.merge(&column.evidence.mark),
                Some(Kind::Time) => shared.order.merge(&column.evidence.order),
                _ => {}
            }
        }
        shared
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Census {
    /// Codes included.
    pub numbers: u64,
    pub codes: u64,
    pub times: u64,
    pub words: u64,
    words_with_units: u64,
    first_word: Option<Vec<u8>>,
    has_other_words: bool,
    pub evidence: Evidence,
}

impl Census {
    /// Adds `count` cells alike, of which the first is on `line`.
    pub fn add(&mut self, cell: Cell, meaning: &Meaning, line: u64, count: u64) {
        match meaning {
            Meaning::Gap => {}
            Meaning::Number(readings) => {
                self.numbers += count;
                self.evidence.mark.add(readings, cell, line, count);
            }
            Meaning::Code(_) => {
                self.numbers += count;
                self.codes += count;
            }
            Meaning::Time(readings) => {
                self.times += count;
                self.evidence.order.add(readings, cell, line, count);
            }
            Meaning::Word => {
                self.words += count;
                if let Cell::Text(word) = cell {
                    self.meet(word);
                    self.words_with_units += if has_unit(word) { count } else { 0 };
                }
            }
        }
    }

    fn meet(&mut self, word: &[u8]) {
        self.has_other_words =
            self.has_other_words || self.first_word.get_or_insert_with(|| word.into()) != word;
    }

    /// Whether nearly all cells are numbers with a unit typed beside them.
    pub fn has_units(&self) -> bool {
        self.words_with_units * 10 > (self.numbers + self.times + self.words) * 9
    }

    /// `None` if there are only gaps.
    pub fn kind(&self) -> Option<Kind> {
        let all = self.numbers + self.times + self.words;
        let (kind, fitting) = match self.numbers >= self.times {
            true => (Kind::Number, self.numbers),
            false => (Kind::Time, self.times),
        };
        let strays = all - fitting;
        // One word over and over, such as "unknown", stands for a gap.
        let is_placeholder = strays == self.words && !self.has_other_words && strays < fitting;
        let are_few = strays * 10 <= all || (strays <= 3 && strays * 2 <= fitting);
        let are_codes = self.codes * 50 > all && (self.codes > 1 || self.codes * 2 >= all);
        let holds = (are_few || is_placeholder) && !are_codes;
        (all > 0).then_some(if holds { kind } else { Kind::Category })
    }
}

/// A number, a space and a short word.
#[inline]
fn has_unit(text: &[u8]) -> bool {
    let number =
        text.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'-')).count();
    number > 0
        && matches!(&text[number..], [b' ', unit @ ..] if unit.len() <= 5 && !unit.iter().any(u8::is_ascii_digit))
}
