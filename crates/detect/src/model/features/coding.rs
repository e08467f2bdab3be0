//! How one column becomes columns of numbers.

use std::cmp::Ordering;

use flowsift_flow::Nanos;
use flowsift_table::{Kind, Series, Words};
use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::categories;
use crate::span::{DAY, HOUR};

/// This share of the normal rows lies below the usual range, and as many above.
const UNUSUAL_SHARE: f64 = 0.05;
/// Plenty for finding that range.
const MOST_SAMPLED: usize = 20_000;
const FEWEST_TO_TRIM: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// For classifiers, with up to this many levels in a column.
    OneHot(usize),
    /// For detectors: a category is one code, and a time is what may be unusual about it.
    Codes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Coding {
    /// As it is. The usual range is missing where no normal row had a value.
    Number {
        usual: Option<[f32; 2]>,
    },
    /// A column of 0 or 1 for each level, and one for all others. A gap is 0 in all.
    Category {
        levels: Vec<Level>,
        is_cased: bool,
        /// It is one column instead, which holds the level's place.
        #[serde(default)]
        is_coded: bool,
    },
    /// The hour and the day of the week. The date itself would only say which rows are newer.
    Time {
        usual_hours: Option<[f32; 2]>,
        /// With less than a week of training rows, the other days would all seem new.
        has_weekday: bool,
    },
    Calendar(Calendar),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Level {
    pub text: String,
    /// Of the normal rows.
    pub share: f32,
}

pub enum Source<'a> {
    Numbers(&'a [f32]),
    /// With the place of each of its own levels.
    Categories {
        words: &'a Words,
        places: Vec<usize>,
        is_coded: bool,
    },
    Times(&'a [Option<Nanos>], Option<&'a Calendar>),
}

impl Coding {
    /// `None` for times within one day, whose hours only say which rows came first; and, as codes,
    /// for text that mostly differs from row to row.
    pub fn fit(series: &Series, rows: &[usize], normal: &[usize], form: Form) -> Option<Self> {
        Some(match series {
            Series::Numbers(all) => Self::Number {
                usual: usual_range(
                    sample(normal, |row| all.get(row).copied()),
                    form,
                    f32::total_cmp,
                ),
            },
            Series::Categories(words) => categories::fit(words, rows, normal, form)?,
            Series::Times(all) if form == Form::Codes => Self::Calendar(Calendar::fit(all, rows)?),
            Series::Times(all) => {
                let times = || rows.iter().filter_map(|&row| all.get(row).copied()?);
                let days = times().max()?.saturating_sub(times().min()?) / DAY;
                let hours = sample(normal, |row| all.get(row).copied()?.map(hour));
                let usual_hours = usual_range(hours, form, f32::total_cmp);
                (days >= 1).then_some(Self::Time { usual_hours, has_weekday: days >= 7 })?
            }
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Number { .. } => Kind::Number,
            Self::Category { .. } => Kind::Category,
            Self::Time { .. } | Self::Calendar(_) => Kind::Time,
        }
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Number { .. } | Self::Category { is_coded: true, .. } => 1,
            Self::Calendar(_) => Calendar::PARTS.len(),
            Self::Category { levels, .. } => levels.len() + 1,
            Self::Time { has_weekday, .. } => 1 + usize::from(*has_weekday),
        }
    }

    pub fn column_names(&self, name: &str) -> Vec<String> {
        match self {
            Self::Number { .. } | Self::Category { is_coded: true, .. } => vec![name.into()],
            Self::Category { levels, .. } => {
                let texts = levels.iter().map(|level| &*level.text).chain(["(other)"]);
                texts.map(|text| format!("{name}={text}")).collect()
            }
            Self::Time { .. } | Self::Calendar(_) => Calendar::PARTS[..self.width()]
                .iter()
                .map(|part| format!("{name} ({part})"))
                .collect(),
        }
    }

    pub fn are_categories(&self) -> Vec<bool> {
        match self {
            Self::Calendar(_) => Calendar::ARE_CATEGORIES.into(),
            _ => vec![matches!(self, Self::Category { is_coded: true, .. }); self.width()],
        }
    }

    /// `None` if the column is of another kind.
    pub fn bind<'a>(&'a self, series: &'a Series) -> Option<Source<'a>> {
        match (self, series) {
            (Self::Number { .. }, Series::Numbers(all)) => Some(Source::Numbers(all)),
            (Self::Time { .. }, Series::Times(all)) => Some(Source::Times(all, None)),
            (Self::Calendar(it), Series::Times(all)) => Some(Source::Times(all, Some(it))),
            (Self::Category { levels, is_cased, is_coded }, Series::Categories(words)) => {
                let places = categories::places(levels, *is_cased, words);
                Some(Source::Categories { words, places, is_coded: *is_coded })
            }
            _ => None,
        }
    }
}

impl Source<'_> {
    /// Fills each row's cells, which are 0 at first. A gap takes those of `stand_in`, if it has any.
    pub fn encode<'a>(
        &self,
        rows: &[usize],
        stand_in: &[f32],
        cells: impl Iterator<Item = &'a mut [f32]>,
    ) {
        let rows = rows.iter().copied().zip(cells);
        let gap = [0, 1].map(|at| stand_in.get(at).copied().unwrap_or(f32::NAN));
        match self {
            Self::Numbers(all) => rows.for_each(|(row, cells)| {
                cells[0] = all.get(row).copied().filter(|it| it.is_finite()).unwrap_or(gap[0]);
            }),
            Self::Categories { words, places, is_coded: true } => rows.for_each(|(row, cells)| {
                cells[0] = words.code(row).map_or(f32::NAN, |code| places[code as usize] as f32);
            }),
            Self::Categories { words, places, .. } => rows.for_each(|(row, cells)| {
                words.code(row).into_iter().for_each(|code| cells[places[code as usize]] = 1.0);
            }),
            Self::Times(all, Some(calendar)) => rows.for_each(|(row, cells)| {
                let time = all.get(row).copied().flatten();
                cells.copy_from_slice(&time.map_or([f32::NAN; 3], |time| calendar.cells(time)));
            }),
            Self::Times(all, None) => rows.for_each(|(row, cells)| {
                let both = all
                    .get(row)
                    .copied()
                    .flatten()
                    .map_or(gap, |time| [hour(time), weekday(time) as f32]);
                cells.copy_from_slice(&both[..cells.len()]);
            }),
        }
    }
}

/// With its fraction. A feature's times are those on the local clock.
pub fn hour(time: Nanos) -> f32 {
    (time.rem_euclid(DAY) as f64 / HOUR as f64) as f32
}

/// From 0, which is Monday.
pub fn weekday(time: Nanos) -> usize {
    (time.div_euclid(DAY) + 3).rem_euclid(7) as usize
}

pub fn sampled(rows: &[usize]) -> impl Iterator<Item = usize> {
    rows.iter().copied().step_by(rows.len().div_ceil(MOST_SAMPLED).max(1))
}

fn sample(rows: &[usize], value: impl Fn(usize) -> Option<f32>) -> Vec<f32> {
    sampled(rows).filter_map(value).filter(|it| it.is_finite()).collect()
}

/// The median of each cell that a column of numbers or times makes.
pub fn typical(series: &Series, normal: &[usize]) -> Vec<f32> {
    let samples = match series {
        Series::Numbers(all) => vec![sample(normal, |row| all.get(row).copied())],
        Series::Categories(_) => Vec::new(),
        Series::Times(all) => [hour, |time| weekday(time) as f32]
            .map(|part| sample(normal, |row| all.get(row).copied()?.map(part)))
            .into(),
    };
    let median = |mut sample: Vec<f32>| {
        let middle = sample.len() / 2;
        (middle < sample.len()).then(|| *sample.select_nth_unstable_by(middle, f32::total_cmp).1)
    };
    samples.into_iter().filter_map(median).collect()
}

pub fn usual_range<T: Copy>(
    mut values: Vec<T>,
    form: Form,
    order: impl Fn(&T, &T) -> Ordering,
) -> Option<[T; 2]> {
    // A detector's rows hold their outliers, however few they are.
    let least = usize::from(form == Form::Codes && values.len() >= FEWEST_TO_TRIM);
    let outside = ((values.len() as f64 * UNUSUAL_SHARE) as usize).max(least);
    let places = [outside, values.len().checked_sub(1 + outside)?];
    Some(places.map(|place| *values.select_nth_unstable_by(place, &order).1))
}
