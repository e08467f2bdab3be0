//! What a table holds, without its values.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::{BadRows, Cell, Kind, Remarks, Summary};

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// Good rows only.
    pub rows: u64,
    pub columns: Vec<ColumnProfile>,
    pub bad_rows: BadRows,
    pub remarks: Remarks,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnProfile {
    pub name: String,
    pub kind: Kind,
    /// Strays included.
    pub missing: u64,
    /// Cells that are not of the column's kind, and were read as gaps.
    pub strays: Strays,
    /// In a column that became categories because of many words: the cells that are numbers or
    /// times, and those that are words.
    pub mixed: Option<(u64, Strays)>,
    /// In a column of categories: whether nearly all are numbers with a unit, such as "12 kg".
    pub has_units: bool,
    /// In a column of numbers: whole numbers too large to be held exactly.
    pub rounded: Strays,
    /// For numbers, if there are any.
    pub numbers: Option<Summary>,
    /// For times, if there are any: the earliest and the latest.
    pub times: Option<(i64, i64)>,
    /// The distinct values in the order first seen, or none if `has_many_levels`.
    pub levels: Vec<Level>,
    /// Whether there are more than 256.
    pub has_many_levels: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Level {
    pub text: String,
    pub count: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Strays {
    pub count: u64,
    /// Its line, and an excerpt.
    pub first: Option<(u64, String)>,
}

impl Strays {
    pub(super) fn add(&mut self, count: u64, line: u64, text: impl FnOnce() -> String) {
        self.count += count;
        if self.first.as_ref().is_none_or(|(first, _)| line < *first) {
            self.first = Some((line, text()));
        }
    }
}

impl Profile {
    pub fn column(&self, name: &str) -> Option<&ColumnProfile> {
        self.columns.iter().find(|column| column.name == name)
    }
}

impl ColumnProfile {
    /// What a user should be told about how the column was read.
    pub fn warnings(&self) -> Vec<String> {
        let name = &self.name;
        let expected = if self.kind == Kind::Time { "a time" } else { "a number" };
        let warn = |strays: &Strays, what: &str| {
            let (line, text) = strays.first.as_ref()?;
            let more = match strays.count {
                1 => String::new(),
                count => format!(" ({count} cells in all)"),
            };
            Some(format!("line {line}, column '{name}': '{text}' {what}{more}"))
        };
        let mixed = self.mixed.as_ref().and_then(|(values, words)| {
            let what = format!(
                "makes it categories, though {values} cells are numbers or times; --type settles it"
            );
            warn(words, &what).filter(|_| *values > words.count)
        });
        let strays = warn(&self.strays, &format!("is not {expected}, and is read as a gap"));
        let units = self.has_units.then(|| {
            format!(
                "column '{name}' is read as categories, as its numbers have units typed beside them"
            )
        });
        let rounded = warn(&self.rounded, "has too many digits, and is rounded");
        let alike = self.levels_alike().map(|[one, other]| {
            format!("column '{name}': '{one}' and '{other}' are read as different categories")
        });
        [strays, mixed, units, rounded, alike].into_iter().flatten().collect()
    }

    /// Two levels that look like one word, typed in two ways.
    fn levels_alike(&self) -> Option<[String; 2]> {
        let mut seen = HashMap::default();
        self.levels.iter().find_map(|level| {
            let earlier = seen.insert(folded(&level.text)?, &level.text)?;
            Some([earlier, &level.text].map(|text| Cell::Text(text.as_bytes()).excerpt()))
        })
    }
}

/// `None` for short codes and for those such as "ShADad", in which case may well matter.
fn folded(text: &str) -> Option<String> {
    let has_inner_capital = |(one, next): (char, char)| one.is_lowercase() && next.is_uppercase();
    let plain = |letter| match letter {
        '‘' | '’' => '\'',
        '–' | '—' => '-',
        _ => letter,
    };
    let is_word = text.len() > 3 && !text.chars().zip(text.chars().skip(1)).any(has_inner_capital);
    is_word.then(|| {
        text.trim_end_matches('.').nfkc().map(plain).flat_map(char::to_lowercase).collect()
    })
}
