//! From named columns of any kind to a matrix, and back to words.

mod calendar;
mod categories;
mod coding;
mod graph;
mod tracker;
mod windows;
mod wording;

use std::ops::Range;

use flowsift_learn::Matrix;
use flowsift_table::{Frame, Kind, Series};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Data, FeatureDescription, ModelError};
use crate::Reason;
pub use coding::Form;
use coding::{Coding, Source};
pub use graph::{Edge, Past, TRAFFIC};
pub use tracker::{Needs, Tracker};
pub use windows::{DEGREES, WindowValues, Windows};
use wording::Subject;
pub use wording::Tone;

const MOST_COLUMNS: usize = 20_000;
/// 16 GB.
const MOST_CELLS: u64 = 4_000_000_000;
const ROWS_PER_TASK: usize = 256;
/// With values in this share of the training rows, a column is expected to have some.
const NEARLY_ALL: f32 = 0.9;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoder {
    features: Vec<Feature>,
    /// The input's columns are those of the flow record, and so have known units.
    knows_units: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Feature {
    name: String,
    is_window: bool,
    /// The share of training rows that had a value.
    filled: f32,
    /// Cells for a gap, where training had none: trees would send it a way that they never learned.
    stand_in: Vec<f32>,
    coding: Coding,
}

/// An encoder that has found its columns.
pub struct Bound<'a> {
    encoder: &'a Encoder,
    sources: Vec<Source<'a>>,
}

impl Encoder {
    /// Categories are taken from `rows`, and what is usual from `normal`. A column without any
    /// value is left out.
    pub fn fit(
        data: &Data<'_>,
        rows: &[usize],
        normal: &[usize],
        form: Form,
    ) -> Result<Self, ModelError> {
        let windows =
            data.windows.map_or(&[][..], Frame::columns).iter().map(|column| (column, true));
        let windows = windows.filter(|((name, _), _)| !data.ignores(name));
        let columns: Vec<_> =
            data.features.columns().iter().map(|column| (column, false)).chain(windows).collect();
        let feature = |&((name, series), is_window): &(&(String, Series), bool)| {
            let present = rows.iter().filter(|&&row| series.has_value(row)).count();
            let filled = present as f32 / rows.len() as f32;
            let coding = (filled > 0.0).then(|| Coding::fit(series, rows, normal, form))??;
            let needs_stand_in = present == rows.len() && form != Form::Codes;
            let stand_in =
                if needs_stand_in { coding::typical(series, normal) } else { Vec::new() };
            Some(Feature { name: name.clone(), is_window, filled, stand_in, coding })
        };
        let encoder =
            Self { features: columns.par_iter().filter_map(feature).collect(), knows_units: false };
        Self::check_size(encoder.width(), rows.len()).map(|()| encoder)
    }

    pub fn check_size(columns: usize, rows: usize) -> Result<(), ModelError> {
        let (most_columns, most_cells) = (MOST_COLUMNS, MOST_CELLS);
        match columns {
            0 => Err(ModelError::NoFeatures),
            _ if columns > most_columns || columns as u64 * rows as u64 > most_cells => {
                Err(ModelError::TooLarge { columns, rows, most_columns, most_cells })
            }
            _ => Ok(()),
        }
    }

    /// For each column of the matrix, whether it holds the codes of categories.
    pub fn are_categories(&self) -> Vec<bool> {
        self.features.iter().flat_map(|feature| feature.coding.are_categories()).collect()
    }

    /// For each column of the matrix, whether it holds a number, and not a category's 0 or 1.
    pub fn are_numbers(&self) -> Vec<bool> {
        let of = |it: &Feature| vec![it.coding.kind() != Kind::Category; it.coding.width()];
        self.features.iter().flat_map(of).collect()
    }

    /// How many columns each feature has.
    pub fn widths(&self) -> Vec<usize> {
        self.places().map(|columns| columns.len()).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.features.iter().map(|feature| &*feature.name)
    }

    /// Keeps the `chosen` features.
    pub fn narrow(&mut self, chosen: &[bool]) {
        let mut chosen = chosen.iter();
        self.features.retain(|_| chosen.next() != Some(&false));
    }

    pub fn of_flows(self, knows_units: bool) -> Self {
        Self { knows_units, ..self }
    }

    pub fn is_whole(&self) -> bool {
        (1..=MOST_COLUMNS).contains(&self.width())
    }

    /// The columns of the matrix.
    pub fn width(&self) -> usize {
        self.features.iter().map(|feature| feature.coding.width()).sum()
    }

    pub fn columns(&self) -> Vec<(String, Kind)> {
        let own = self.features.iter().filter(|feature| !feature.is_window);
        own.map(|feature| (feature.name.clone(), feature.coding.kind())).collect()
    }

    pub fn uses_windows(&self) -> bool {
        self.features.iter().any(|feature| feature.is_window)
    }

    pub fn emptied_columns(&self, frame: &Frame) -> Vec<String> {
        let is_empty = |series: &Series| {
            frame.rows() > 0 && !(0..frame.rows()).any(|row| series.has_value(row))
        };
        let is_emptied =
            |it: &&Feature| it.filled >= NEARLY_ALL && frame.column(&it.name).is_some_and(is_empty);
        self.features.iter().filter(is_emptied).map(|feature| feature.name.clone()).collect()
    }

    pub fn estranged_columns(&self, frame: &Frame) -> Vec<String> {
        let is_estranged = |feature: &&Feature| {
            let source = frame.column(&feature.name).and_then(|series| feature.coding.bind(series));
            let (Coding::Category { levels, .. }, Some(Source::Categories { words, places, .. })) =
                (&feature.coding, source)
            else {
                return false;
            };
            let unseen = words
                .codes()
                .flatten()
                .filter(|&code| places[code as usize] == levels.len())
                .count();
            levels.iter().map(|level| level.share).sum::<f32>() >= NEARLY_ALL
                && unseen * 3 > frame.rows()
        };
        self.features.iter().filter(is_estranged).map(|feature| feature.name.clone()).collect()
    }

    pub fn bind<'a>(&'a self, data: &Data<'a>) -> Result<Bound<'a>, ModelError> {
        let source = |feature: &'a Feature| {
            let frame = if feature.is_window {
                data.windows.ok_or(ModelError::NeedsWindows)?
            } else {
                data.features
            };
            frame.column(&feature.name).and_then(|series| feature.coding.bind(series)).ok_or_else(
                || {
                    let kind = ["numbers", "categories", "times"][feature.coding.kind() as usize];
                    ModelError::MissingColumn { name: feature.name.clone(), kind }
                },
            )
        };
        Ok(Bound {
            encoder: self,
            sources: self.features.iter().map(source).collect::<Result<_, _>>()?,
        })
    }

    /// Adds up the values of each feature's columns.
    pub fn by_feature(&self, row: &[f32]) -> Vec<f64> {
        let sum = |columns: Range<usize>| row[columns].iter().copied().map(f64::from).sum();
        self.places().map(sum).collect()
    }

    /// A name for each column of the matrix, such as `service=http`.
    pub fn column_names(&self) -> Vec<String> {
        self.features
            .iter()
            .flat_map(|feature| feature.coding.column_names(&feature.name))
            .collect()
    }

    pub fn describe(&self) -> Vec<FeatureDescription> {
        let describe = |feature: &Feature| FeatureDescription {
            name: feature.name.clone(),
            kind: feature.coding.kind(),
            is_window: feature.is_window,
            usual: self.subject(feature, &[]).usual(&feature.coding),
        };
        self.features.iter().map(describe).collect()
    }

    /// Each feature's columns.
    pub fn places(&self) -> impl Iterator<Item = Range<usize>> {
        self.features.iter().scan(0, |end, feature| {
            let start = std::mem::replace(end, *end + feature.coding.width());
            Some(start..*end)
        })
    }

    fn subject<'a>(&self, feature: &'a Feature, aliases: &'a [(String, String)]) -> Subject<'a> {
        let alias = aliases.iter().find(|(own, _)| *own == feature.name);
        let name = alias.map_or(&feature.name, |(_, alias)| alias);
        Subject::new(&feature.name, name, feature.is_window, self.knows_units)
    }
}

impl Bound<'_> {
    pub fn encode(&self, rows: &[usize]) -> Result<Matrix, ModelError> {
        let width = self.encoder.width();
        let mut values = vec![0.0; rows.len() * width];
        let tasks =
            values.par_chunks_mut(ROWS_PER_TASK * width).zip(rows.par_chunks(ROWS_PER_TASK));
        tasks.for_each(|(values, rows)| {
            let features =
                self.sources.iter().zip(&self.encoder.features).zip(self.encoder.places());
            for ((source, feature), place) in features {
                let cells = values.chunks_exact_mut(width).map(|row| &mut row[place.clone()]);
                source.encode(rows, &feature.stand_in, cells);
            }
        });
        Ok(Matrix::new(width, values)?)
    }

    /// Also whether the value is a usual one.
    pub fn reason(
        &self,
        feature: usize,
        row: usize,
        weight: f64,
        tone: Tone,
        aliases: &[(String, String)],
    ) -> (Reason, bool) {
        let (source, feature) = (&self.sources[feature], &self.encoder.features[feature]);
        let (reason, is_usual) =
            self.encoder.subject(feature, aliases).reason(&feature.coding, source, row, tone);
        (Reason { contribution: weight, ..reason }, is_usual)
    }
}
