//! Exact nearest neighbours among many reference rows.

mod blame;
mod build;
pub(crate) mod copies;
mod medians;
mod panels;
mod scan;
mod search;
mod shortlist;
mod tree;

use std::sync::OnceLock;

use pulp::Arch;
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{check_columns, check_range};
use crate::{Error, Matrix};
use medians::Medians;
use panels::Panels;
use search::Search;
use tree::Tree;

/// Enough queries to share the cost of reading every row, should it come to that.
const ROWS_PER_TASK: usize = 64;

/// A reference row that is near a query.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Neighbour {
    /// Its index among the reference rows.
    pub row: u32,
    /// Its Euclidean distance, worked out in double precision. It is at most `f32::MAX`.
    pub distance: f32,
}

/// An exact index by Euclidean distance, for rows that are already scaled. A gap counts as 0.
///
/// **It holds the reference rows**, and is stored as nothing else, so guard it as you would the data.
#[derive(Clone, Debug)]
pub struct Neighbours {
    reference: Matrix,
    tree: Tree,
    medians: Medians,
    /// Laid out when first needed, since a bounded search never needs them.
    panels: OnceLock<Panels>,
}

impl Neighbours {
    /// Indexes `reference`, which needs at least one row.
    pub fn new(mut reference: Matrix) -> Result<Self, Error> {
        if reference.rows() == 0 {
            return Err(Error::NoRows);
        }
        check_range("reference rows", reference.rows(), 1, u32::MAX as usize)?;
        if !reference.values().iter().fold(true, |all, value| all & value.is_finite()) {
            reference = Matrix::new(reference.columns(), without_gaps(reference.values()))?;
        }
        let tree = build::tree(&reference);
        let medians = Medians::of(&reference, &tree.distinct);
        Ok(Self { reference, tree, medians, panels: OnceLock::new() })
    }

    /// The reference rows, with 0 for gaps.
    pub fn reference(&self) -> &Matrix {
        &self.reference
    }

    /// For each row in turn, its `count` nearest reference rows, or all if there are fewer. The
    /// nearest comes first, and of two at the same distance the earlier.
    pub fn nearest(&self, rows: &Matrix, count: usize) -> Result<Vec<Neighbour>, Error> {
        self.search(rows, count, None)
    }

    /// As [`nearest`](Self::nearest), but a row's search ends after about `visits` nodes of 32 rows,
    /// the most promising first. That is seldom reached where rows cluster, and bounds the time where
    /// they do not.
    pub fn near(
        &self,
        rows: &Matrix,
        count: usize,
        visits: usize,
    ) -> Result<Vec<Neighbour>, Error> {
        self.search(rows, count, Some(visits))
    }

    fn panels(&self) -> &Panels {
        self.panels.get_or_init(|| {
            Panels::new(&self.reference, &self.tree.distinct, self.medians.values.clone())
        })
    }

    fn search(
        &self,
        rows: &Matrix,
        count: usize,
        visits: Option<usize>,
    ) -> Result<Vec<Neighbour>, Error> {
        check_columns(self.reference.columns(), rows.columns())?;
        let count = count.min(self.reference.rows());
        let mut found = vec![Neighbour::default(); rows.rows() * count];
        if count > 0 {
            let tasks = rows.values().par_chunks(ROWS_PER_TASK * rows.columns());
            tasks.zip(found.par_chunks_mut(ROWS_PER_TASK * count)).for_each(|(rows, found)| {
                let queries = &without_gaps(rows);
                Arch::new().dispatch(Search { index: self, queries, count, visits, found });
            });
        }
        Ok(found)
    }
}

fn without_gaps(values: &[f32]) -> Vec<f32> {
    values.iter().map(|&value| if value.is_finite() { value } else { 0.0 }).collect()
}

#[derive(Serialize, Deserialize)]
struct Stored<Values> {
    columns: usize,
    values: Values,
}

impl Serialize for Neighbours {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (columns, values) = (self.reference.columns(), self.reference.values());
        Stored { columns, values }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Neighbours {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { columns, values } = Stored::deserialize(deserializer)?;
        Matrix::new(columns, values).and_then(Self::new).map_err(serde::de::Error::custom)
    }
}

impl PartialEq for Neighbours {
    fn eq(&self, other: &Self) -> bool {
        self.reference == other.reference
    }
}
