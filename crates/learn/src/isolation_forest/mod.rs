//! The isolation forest.

mod grow;
mod tree;
mod walk;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize};

use crate::error::{check_columns, check_range, require};
use crate::{Error, Matrix, OutlierDetector, Standardiser};
use tree::{Tree, usual_depth};
use walk::{Block, Walker};

// These stop a mistyped setting from exhausting memory or time.
const MOST_TREES: usize = 10_000;
const MOST_SAMPLE: usize = 65_536;

/// In standard deviations. Few samples reach further, so few cuts tell such values apart.
const REACH_OF_CUTS: f32 = 5.0;

/// The settings of [`IsolationForest`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IsolationForestParams {
    /// How many trees to grow, from 1 to 10,000. The default is 100.
    pub trees: usize,
    /// How many rows each tree draws, from 2 to 65,536. If there are fewer, it takes them all. The
    /// default is 256.
    pub sample: usize,
    /// Decides the samples and the cuts. The default is 0.
    pub seed: u64,
}

impl Default for IsolationForestParams {
    fn default() -> Self {
        Self { trees: 100, sample: 256, seed: 0 }
    }
}

impl IsolationForestParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("trees", self.trees, 1, MOST_TREES)?;
        check_range("sample", self.sample, 2, MOST_SAMPLE)
    }

    /// Grows the trees on `training`, which needs at least one row.
    pub fn fit(&self, training: &Matrix) -> Result<IsolationForest, Error> {
        self.validate()?;
        if training.rows() == 0 {
            return Err(Error::NoRows);
        }
        let sample = self.sample.min(training.rows());
        let mut random = Pcg64::seed_from_u64(self.seed);
        let seeds: Vec<u64> = (0..self.trees).map(|_| random.random()).collect();
        let (standardiser, trees) = rayon::join(
            || Standardiser::fit(training),
            || seeds.par_iter().map(|&seed| grow::tree(training, sample, seed)).collect(),
        );
        IsolationForest::new(Stored { standardiser, sample, trees })
    }
}

/// An outlier detector that counts the random cuts needed to set a row apart.
///
/// The method is from Liu, Ting and Zhou, "Isolation Forest", ICDM 2008. Each tree cuts a sample of
/// the rows at a random place in a random column, again and again, to a depth of log₂(sample). The
/// score is 2^(−mean depth / c), where c is the usual depth in a sample of that size. It is from 0
/// to 1, and about 0.5 or less for an ordinary row.
///
/// At each cut a gap takes a side that was drawn when the tree grew, with the odds that the values
/// there had. Over many trees it therefore acts as the column's usual values do.
///
/// A column contributes the depth that its cuts saved the row, over c. The cuts cannot tell a wild
/// value from the largest in their sample, and in a wide table may miss its column altogether. So a
/// value z standard deviations from the mean contributes 1 − 5 / z more, if z is above 5.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct IsolationForest {
    stored: Stored,
    #[serde(skip)]
    walkers: Vec<Walker>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stored {
    /// Only for contributions: the trees cut the values as they come.
    standardiser: Standardiser,
    /// How many rows each tree drew.
    sample: usize,
    trees: Vec<Tree>,
}

impl IsolationForest {
    fn new(stored: Stored) -> Result<Self, Error> {
        let Stored { standardiser, sample, trees } = &stored;
        require(standardiser.is_sound(), "its columns have no usable scale")?;
        require((1..=MOST_SAMPLE).contains(sample), "its sample has an impossible size")?;
        require((1..=MOST_TREES).contains(&trees.len()), "it has an impossible number of trees")?;
        let walkers =
            trees.par_iter().map(|tree| Walker::new(tree, standardiser.columns(), *sample));
        let walkers: Option<_> = walkers.collect();
        Ok(Self { walkers: walkers.ok_or(Error::DamagedModel("a tree is malformed"))?, stored })
    }

    /// The sum of a usual row's depths in all the trees.
    fn usual_total(&self) -> f64 {
        usual_depth(self.stored.sample) * self.walkers.len() as f64
    }
}

impl OutlierDetector for IsolationForest {
    fn columns(&self) -> usize {
        self.stored.standardiser.columns()
    }

    fn score(&self, rows: &Matrix) -> Result<Vec<f64>, Error> {
        check_columns(self.columns(), rows.columns())?;
        let usual = self.usual_total();
        // One training row gives no depths to compare with.
        let score = |total: f64| if usual > 0.0 { (-total / usual).exp2() } else { 0.5 };
        Ok(rows.score_blocks(
            || Block::new(self.columns()),
            |block, values, scores| {
                block.load(values);
                self.walkers.iter().for_each(|walker| walker.add_depths(block, scores));
                scores.iter_mut().for_each(|total| *total = score(*total));
            },
        ))
    }

    fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        let weight = self.usual_total().max(1.0).recip() as f32;
        rows.map_rows(self.columns(), |row, out| {
            self.stored.standardiser.apply_to(row, out);
            out.iter_mut().for_each(|z| *z = 1.0 - REACH_OF_CUTS / z.abs().max(REACH_OF_CUTS));
            walk::add_savings(&self.walkers, row, weight, out);
        })
    }
}

impl<'de> Deserialize<'de> for IsolationForest {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::new(Stored::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}
