//! Adds up a column's pieces in bounded memory, under every verdict that it may yet get.

use foldhash::HashMap;

use super::counts::{MAX_LEVELS, Seen};
use super::lexicon::Lexicon;
use super::piece::{Piece, Value};
use super::plan::Recipe;
use super::verdict::Verdict;
use super::{ColumnProfile, Level, Strays, Summary};
use crate::read::cell::{decode_name, guess_encoding};
use crate::read::values::{Census, Evidence, MAX_EXACT, Meaning};
use crate::{Cell, DateOrder, Kind, ReadError};

#[derive(Default)]
pub(super) struct Tally {
    pub census: Census,
    filled: u64,
    gap_words: u64,
    /// In the order of [`Verdict::STRICT`].
    strays: [Strays; 4],
    rounded: Strays,
    summaries: [Option<Summary>; 2],
    time_ranges: [Option<(i64, i64)>; 2],
    parsed_counts: HashMap<Value, Seen>,
    lexicon: Lexicon,
    text_counts: Vec<(Meaning, Seen)>,
}

fn widen(range: &mut Option<(i64, i64)>, (min, max): (i64, i64)) {
    *range = Some(range.map_or((min, max), |(low, high)| (low.min(min), high.max(max))));
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.filled == 0
    }

    /// Leaves room for texts that turn out to be gaps, or other spellings of a value.
    pub fn has_many_levels(&self) -> bool {
        self.parsed_counts.len() > MAX_LEVELS || self.text_counts.len() > 4 * MAX_LEVELS
    }

    /// Also drops from the piece what is no longer needed.
    pub fn add(&mut self, piece: &mut Piece) {
        let Some(found) = piece.findings.take() else { return };
        self.filled += found.unexamined;
        for convention in 0..2 {
            self.summaries[convention] =
                Summary::join(self.summaries[convention], found.summaries[convention]);
            found.time_range.inspect(|range| widen(&mut self.time_ranges[convention], *range));
        }
        if let Some((first, seen)) = found.parsed {
            self.note(first.cell(), &first.meaning(), seen);
            if found.has_points {
                self.census.evidence.mark.only[0] += seen.count;
            }
        }
        if !self.has_many_levels() {
            for (value, seen) in found.parsed_counts {
                self.parsed_counts.entry(value).or_insert(Seen { count: 0, ..seen }).count +=
                    seen.count;
            }
        }
        for ((text, meaning), seen) in piece.texts.iter().zip(&piece.meanings).zip(found.texts) {
            self.note(Cell::Text(text), meaning, seen);
            if !self.has_many_levels() {
                match self.text_counts.get_mut(self.lexicon.number(text)) {
                    Some((_, known)) => known.count += seen.count,
                    None => self.text_counts.push((*meaning, seen)),
                }
            }
        }
        if !piece.meanings.iter().any(|meaning| meaning.is_value()) {
            piece.meanings = Vec::new();
        }
    }

    #[inline]
    fn note(&mut self, cell: Cell, meaning: &Meaning, Seen { first_line, count }: Seen) {
        self.filled += count;
        self.census.add(cell, meaning, first_line, count);
        match *meaning {
            Meaning::Gap => return self.gap_words += count,
            Meaning::Code(value) if value.abs() >= MAX_EXACT as f64 => {
                self.rounded.add(count, first_line, || cell.excerpt());
            }
            Meaning::Time(times) => {
                for (range, time) in self.time_ranges.iter_mut().zip(times) {
                    time.inspect(|&time| widen(range, (time, time)));
                }
            }
            _ => {}
        }
        for (verdict, strays) in Verdict::STRICT.iter().zip(&mut self.strays) {
            if verdict.read(cell, meaning).is_none() {
                strays.add(count, first_line, || cell.excerpt());
            }
        }
    }

    pub fn verdict(
        &self,
        name: &str,
        recipe: &Recipe,
        shared: &Evidence,
        usual_order: Option<DateOrder>,
    ) -> Result<Verdict, ReadError> {
        let kind = recipe.declared.or(self.census.kind()).unwrap_or(Kind::Number);
        let own = &self.census.evidence;
        let spelling = recipe.spelling.informed(own).informed(shared).or_order(usual_order);
        spelling.check(name, kind, own)?;
        Ok(match kind {
            Kind::Number => Verdict::Numbers(spelling.mark.map_or(0, |mark| mark as usize)),
            Kind::Time => Verdict::Times(spelling.order.map_or(0, |order| order as usize)),
            Kind::Category => Verdict::Categories,
        })
    }

    pub fn into_profile(
        self,
        name: String,
        recipe: &Recipe,
        verdict: Verdict,
        rows: u64,
    ) -> ColumnProfile {
        let strays_under = |verdict| {
            let index = Verdict::STRICT.iter().position(|strict| *strict == verdict);
            index.map(|index| self.strays[index].clone())
        };
        let strays = strays_under(verdict);
        let gaps = strays.as_ref().map_or(0, |strays| strays.count + self.gap_words);
        let levels = self.levels(verdict);
        let mut profile = ColumnProfile {
            name,
            kind: verdict.kind(),
            missing: rows - self.filled + gaps,
            strays: strays.unwrap_or_default(),
            mixed: None,
            has_units: recipe.declared.is_none() && self.census.has_units(),
            rounded: Strays::default(),
            numbers: None,
            times: None,
            has_many_levels: levels.is_none(),
            levels: levels.unwrap_or_default(),
        };
        match verdict {
            Verdict::Numbers(mark) => {
                (profile.numbers, profile.rounded) = (self.summaries[mark], self.rounded)
            }
            Verdict::Times(order) => profile.times = self.time_ranges[order],
            Verdict::Categories => {
                let words =
                    self.strays.into_iter().min_by_key(|strays| strays.count).unwrap_or_default();
                let values = (self.census.numbers + self.census.times + self.census.words)
                    .saturating_sub(words.count);
                profile.mixed = (values > 0 && words.count > 0).then_some((values, words));
            }
        }
        profile
    }

    fn levels(&self, verdict: Verdict) -> Option<Vec<Level>> {
        if self.has_many_levels() {
            return None;
        }
        let texts = self.lexicon.texts.iter().zip(&self.text_counts);
        let texts = texts.map(|(text, (meaning, seen))| (Cell::Text(text), *meaning, *seen));
        let parsed =
            self.parsed_counts.iter().map(|(value, seen)| (value.cell(), value.meaning(), *seen));
        let encoding = guess_encoding(self.lexicon.texts.iter());
        let mut all: Vec<_> = (texts.chain(parsed))
            .filter_map(|(cell, meaning, seen)| {
                let text = decode_name(verdict.read(cell, &meaning)?, encoding);
                Some((seen.first_line, text, seen.count))
            })
            .collect();
        // Lines tie only in JSON that is all on one.
        all.sort_by_key(|(line, ..)| *line);
        let (mut levels, mut distinct) = (Vec::<Level>::new(), Lexicon::default());
        for (_, text, count) in all {
            match levels.get_mut(distinct.number(text.as_bytes())) {
                Some(level) => level.count += count,
                None => levels.push(Level { text, count }),
            }
        }
        (levels.len() <= MAX_LEVELS).then_some(levels)
    }
}
