//! One column of a frame.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::{Cell, Column, Kind};

#[derive(Clone, Debug)]
pub enum Series {
    /// A gap is NaN.
    Numbers(Vec<f32>),
    Categories(Words),
    /// Nanoseconds since the Unix epoch.
    Times(Vec<Option<i64>>),
}

impl Series {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Numbers(_) => Kind::Number,
            Self::Categories(_) => Kind::Category,
            Self::Times(_) => Kind::Time,
        }
    }

    pub fn has_value(&self, row: usize) -> bool {
        match self {
            Self::Numbers(all) => all.get(row).is_some_and(|value| value.is_finite()),
            Self::Categories(all) => all.code(row).is_some(),
            Self::Times(all) => all.get(row).is_some_and(Option::is_some),
        }
    }

    /// A time is written without a zone.
    pub fn text(&self, row: usize) -> Option<String> {
        match self {
            Self::Numbers(all) => all.get(row).filter(|it| it.is_finite()).map(f32::to_string),
            Self::Categories(all) => all.get(row).map(String::from),
            Self::Times(all) => {
                Some(Cell::Time((*all.get(row)?)?).to_string().trim_end_matches('Z').into())
            }
        }
    }

    pub(super) fn resize(&mut self, rows: usize) {
        match self {
            Self::Numbers(all) => all.resize(rows, f32::NAN),
            Self::Categories(all) => all.codes.resize(rows, GAP),
            Self::Times(all) => all.resize(rows, None),
        }
    }

    pub(super) fn append(&mut self, other: &Self) {
        match (self, other) {
            (Self::Numbers(all), Self::Numbers(more)) => all.extend(more),
            (Self::Categories(all), Self::Categories(more)) => all.append(more),
            (Self::Times(all), Self::Times(more)) => all.extend(more),
            _ => {}
        }
    }
}

impl From<&Column> for Series {
    fn from(column: &Column) -> Self {
        match column {
            Column::Numbers(all) => {
                let mut values = Vec::with_capacity(all.len());
                all.iter().for_each(|value| values.push(value as f32));
                Self::Numbers(values)
            }
            Column::Categories(all) => {
                let mut words = Words::default();
                words.extend(all.levels(), all.iter());
                Self::Categories(words)
            }
            Column::Times(all) => Self::Times(all.iter().collect()),
        }
    }
}

const GAP: u32 = u32::MAX;

/// A text or a gap for each row, with each distinct text held once.
#[derive(Clone, Debug, Default)]
pub struct Words {
    levels: IndexSet<String, RandomState>,
    codes: Vec<u32>,
}

impl Words {
    /// In the order first seen.
    pub fn levels(&self) -> impl ExactSizeIterator<Item = &str> {
        self.levels.iter().map(String::as_str)
    }

    /// The row's index into the levels.
    #[inline]
    pub fn code(&self, row: usize) -> Option<u32> {
        self.codes.get(row).copied().filter(|&code| code != GAP)
    }

    pub fn codes(&self) -> impl ExactSizeIterator<Item = Option<u32>> {
        (0..self.codes.len()).map(|row| self.code(row))
    }

    pub fn get(&self, row: usize) -> Option<&str> {
        self.levels.get_index(self.code(row)? as usize).map(String::as_str)
    }

    pub fn push(&mut self, text: Option<&str>) {
        let code = text.map_or(GAP, |text| self.number(text));
        self.codes.push(code);
    }

    pub fn append(&mut self, other: &Self) {
        self.extend(other.levels(), other.codes());
    }

    /// Adds a row for each index into `levels`. Levels that no row has are left out.
    pub fn extend(
        &mut self,
        levels: impl Iterator<Item = impl AsRef<str>>,
        codes: impl Iterator<Item = Option<u32>>,
    ) {
        let mut levels: Vec<_> = levels.map(|level| (level, GAP)).collect();
        codes.for_each(|code| {
            let Some((level, own)) = code.and_then(|code| levels.get_mut(code as usize)) else {
                return self.codes.push(GAP);
            };
            if *own == GAP {
                *own = self.number(level.as_ref());
            }
            self.codes.push(*own);
        });
    }

    fn number(&mut self, text: &str) -> u32 {
        let known = self.levels.get_index_of(text);
        known.unwrap_or_else(|| self.levels.insert_full(text.into()).0) as u32
    }
}
