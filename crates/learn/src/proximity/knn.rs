//! The distance to the nearest training rows.

use serde::{Deserialize, Serialize};

use super::{
    DEFAULT_MAX_ROWS, Others, check_sizes, check_stored_count, filled, in_batches, mean_distance,
    sample, share_out,
};
use crate::error::deserialize_checked;
use crate::{Error, Matrix, Neighbour, Neighbours, OutlierDetector};

/// Which of the distances to its neighbours is a row's score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KnnDistance {
    /// That to the farthest of them.
    #[default]
    Largest,
    /// Their mean.
    Mean,
    /// The middle one, or the mean of the middle two.
    Median,
}

impl KnnDistance {
    fn of(self, sorted: &[Neighbour]) -> f64 {
        let last = sorted.len() - 1;
        mean_distance(match self {
            Self::Largest => &sorted[last..],
            Self::Mean => sorted,
            Self::Median => &sorted[last / 2..=last.div_ceil(2)],
        })
    }
}

/// The settings of [`Knn`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnnParams {
    /// How many neighbours a row has, from 1 to 1,000. With too few training rows it has all but
    /// one of them. The default is 5.
    pub neighbours: usize,
    /// Which of their distances is the score. The default is the largest.
    pub distance: KnnDistance,
    /// The most training rows to hold, above `neighbours` and at most 10,000,000. Of more, a random
    /// sample is taken. Scoring time and model size grow with it. The default is 50,000.
    pub max_rows: usize,
    /// Decides that sample. The default is 0.
    pub seed: u64,
}

impl Default for KnnParams {
    fn default() -> Self {
        Self { neighbours: 5, distance: KnnDistance::Largest, max_rows: DEFAULT_MAX_ROWS, seed: 0 }
    }
}

impl KnnParams {
    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        check_sizes(self.neighbours, self.max_rows)
    }

    /// Indexes the training rows.
    pub fn fit(&self, training: &Matrix) -> Result<Knn, Error> {
        self.validate()?;
        let held = Neighbours::new(sample(training, self.max_rows, self.seed, filled)?)?;
        Ok(Knn(Stored { neighbours: self.neighbours, distance: self.distance, held }))
    }
}

/// Scores a row by its Euclidean distance from its nearest training rows (Ramaswamy et al., 2000),
/// as PyOD's `KNN` does. A gap counts as 0. A row that equals a held row leaves one such copy out.
///
/// Contributions share the score among the columns by their squared differences from the neighbours.
///
/// **The model holds training rows**, so guard it as you would the data.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Knn(Stored);

deserialize_checked!(Knn, Stored);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stored {
    neighbours: usize,
    distance: KnnDistance,
    held: Neighbours,
}

impl Stored {
    fn check(&self) -> Result<(), Error> {
        check_stored_count(self.neighbours)
    }
}

impl OutlierDetector for Knn {
    fn columns(&self) -> usize {
        self.0.held.reference().columns()
    }

    fn score(&self, rows: &Matrix) -> Result<Vec<f64>, Error> {
        let Stored { neighbours, distance, held } = &self.0;
        in_batches(held, rows, |batch| {
            let others = Others::find(held, &batch, *neighbours)?;
            Ok(others.of_each_row().map(|own| distance.of(own)).collect())
        })
    }

    fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        share_out(&self.0.held, rows, self.0.neighbours, |_, own| self.0.distance.of(own))
    }

    fn held_rows(&self) -> usize {
        self.0.held.reference().rows()
    }
}
