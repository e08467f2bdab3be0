//! Named columns in plain vectors, to be joined, cut and read in any order.

mod from_rows;
mod series;

use crate::{Cells, Kind};
pub use series::{Series, Words};

#[derive(Clone, Debug, Default)]
pub struct Frame {
    rows: usize,
    columns: Vec<(String, Series)>,
}

impl Frame {
    /// A column of another length is cut short, or filled up with gaps.
    pub fn new(rows: usize, mut columns: Vec<(String, Series)>) -> Self {
        columns.iter_mut().for_each(|(_, series)| series.resize(rows));
        Self { rows, columns }
    }

    pub fn without(mut self, is_unwanted: impl Fn(&str) -> bool) -> Self {
        self.columns.retain(|(name, _)| !is_unwanted(name));
        self
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> &[(String, Series)] {
        &self.columns
    }

    pub fn column(&self, name: &str) -> Option<&Series> {
        self.columns.iter().find(|(known, _)| known == name).map(|(_, series)| series)
    }

    /// Each column's name and kind.
    pub fn kinds(&self) -> Vec<(String, Kind)> {
        self.columns.iter().map(|(name, series)| (name.clone(), series.kind())).collect()
    }

    /// With one more column, at the end.
    pub fn with(mut self, name: &str, mut series: Series) -> Self {
        series.resize(self.rows);
        self.columns.push((name.into(), series));
        self
    }

    /// Adds rows below. Where `other` lacks a column, or has it as another kind, they are gaps.
    /// A column that has had only gaps takes the kind of the new rows.
    pub fn append(&mut self, other: &Self) {
        let before = self.rows;
        self.rows += other.rows;
        for (name, series) in &mut self.columns {
            if let Some(more) = other.column(name) {
                if more.kind() != series.kind() && !(0..before).any(|row| series.has_value(row)) {
                    *series = more.clone();
                    series.resize(0);
                    series.resize(before);
                }
                series.append(more);
            }
            series.resize(self.rows);
        }
    }

    /// For a [`Layout`](crate::Layout) whose rows are those of this frame.
    pub fn cells(&self, row: usize, cells: &mut impl Cells) {
        for (name, series) in &self.columns {
            match series {
                Series::Numbers(all) => cells.real(name, all.get(row).copied().unwrap_or(f32::NAN)),
                Series::Categories(all) => cells.text(name, all.get(row)),
                Series::Times(all) => cells.time(name, all.get(row).copied().flatten()),
            }
        }
    }
}
