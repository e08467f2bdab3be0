//! The local outlier factor: how much sparser it is around a row than around its neighbours.

use std::collections::HashMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};

use super::{
    DEFAULT_MAX_ROWS, Others, check_sizes, check_stored_count, filled, in_batches, mean, sample,
    share_out,
};
use crate::error::require;
use crate::neighbours::copies::hash;
use crate::{Error, Matrix, Neighbour, Neighbours, OutlierDetector};

/// Added to each sparsity, as in scikit-learn, so that none is 0.
const LEAST_SPARSITY: f64 = 1e-10;
/// The radius where all training rows are equal, and so give no scale: one unit of scaled data.
const LONE_RADIUS: f32 = 1.0;

/// The settings of [`Lof`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LofParams {
    /// How many neighbours a row has, from 1 to 1,000. With too few training rows it has all but
    /// one of them. The default is 20.
    pub neighbours: usize,
    /// The most training rows to hold, above `neighbours` and at most 10,000,000. Of more, a random
    /// sample is taken. Time and model size grow with it. The default is 50,000.
    pub max_rows: usize,
    /// Decides that sample. The default is 0.
    pub seed: u64,
}

impl Default for LofParams {
    fn default() -> Self {
        Self { neighbours: 20, max_rows: DEFAULT_MAX_ROWS, seed: 0 }
    }
}

impl LofParams {
    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        check_sizes(self.neighbours, self.max_rows)
    }

    /// Measures how sparse it is around each training row.
    pub fn fit(&self, training: &Matrix) -> Result<Lof, Error> {
        self.validate()?;
        let held = Neighbours::new(sample(training, self.max_rows, self.seed, filled)?)?;
        // Copies have the same neighbours, so one of each set is searched for.
        let sets = held.reference().equal_rows(|_| 0);
        let firsts: Vec<usize> = sets.iter().map(|set| set[0] as usize).collect();
        let distinct = held.reference().select(&firsts);
        let others = Others::find(&held, &distinct, self.neighbours)?;

        let radii = for_every_copy(&sets, radii(distinct, &sets, &others)?);
        let sparsities = others.of_each_row().map(|own| sparsity(&radii, own));
        let sparsities = for_every_copy(&sets, sparsities);
        let factors = others.of_each_row().map(|own| factor(&radii, &sparsities, own));
        let factors = for_every_copy(&sets, factors);
        Lof::try_from(Stored { neighbours: self.neighbours, held, radii, sparsities, factors })
    }
}

/// Turns a value for each set of equal rows into one for each row.
fn for_every_copy<T: Copy + Default>(
    sets: &[Vec<u32>],
    values: impl IntoIterator<Item = T>,
) -> Vec<T> {
    let mut all = vec![T::default(); sets.iter().map(Vec::len).sum()];
    for (set, value) in sets.iter().zip(values) {
        set.iter().for_each(|&row| all[row as usize] = value);
    }
    all
}

/// Each distinct row's distance from its farthest neighbour. Where all its neighbours are copies,
/// it is what it would be if the copies evenly filled the ball that reaches the nearest other row.
fn radii(distinct: Matrix, sets: &[Vec<u32>], others: &Others) -> Result<Vec<f32>, Error> {
    if sets.len() == 1 {
        return Ok(vec![LONE_RADIUS]);
    }
    let mut radii: Vec<_> = others.of_each_row().map(|own| own[own.len() - 1].distance).collect();
    let piles: Vec<usize> = (0..sets.len()).filter(|&set| radii[set] == 0.0).collect();
    if !piles.is_empty() {
        let (rows, dimensions) = (distinct.select(&piles), distinct.columns() as f64);
        let nearest = Others::find(&Neighbours::new(distinct)?, &rows, 1)?;
        for (set, nearest) in piles.into_iter().zip(nearest.found) {
            let volume = (others.count as f64 / (sets[set].len() - 1) as f64).min(1.0);
            radii[set] = nearest.distance * volume.powf(dimensions.recip()) as f32;
        }
    }
    Ok(radii)
}

/// The inverse of the local reachability density: the mean distance from the neighbours, each of
/// which counts as at least its own radius away.
fn sparsity(radii: &[f32], own: &[Neighbour]) -> f64 {
    mean(own, |other| other.distance.max(radii[other.row as usize]).into()) + LEAST_SPARSITY
}

fn factor(radii: &[f32], sparsities: &[f64], own: &[Neighbour]) -> f64 {
    sparsity(radii, own) * mean(own, |other| sparsities[other.row as usize].recip())
}

/// The local outlier factor (Breunig et al., 2000), as PyOD's `LOF`: about 1 for a row that is as
/// closely surrounded as its neighbours are, and higher for one that is less so. A gap counts as 0.
/// A row that equals a held row leaves one such copy out.
///
/// Where all of a row's neighbours are its copies, PyOD scores the rows beside it at about 1e10.
/// Here the copies count as spread evenly as far as the nearest other row.
///
/// Contributions share the score among the columns by their squared differences from the neighbours.
///
/// **The model holds training rows**, so guard it as you would the data.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Lof {
    stored: Stored,
    /// Finds a held row, whose factor is known without a search.
    row_by_hash: HashMap<u64, u32>,
}

/// Each list has a value for every held row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stored {
    neighbours: usize,
    held: Neighbours,
    radii: Vec<f32>,
    sparsities: Vec<f64>,
    factors: Vec<f64>,
}

impl TryFrom<Stored> for Lof {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self, Error> {
        let Stored { neighbours, held, radii, sparsities, factors } = &stored;
        check_stored_count(*neighbours)?;
        let lengths = [radii.len(), sparsities.len(), factors.len()];
        require(lengths == [held.reference().rows(); 3], "a list has the wrong length")?;
        let in_range = radii.iter().all(|radius| radius.is_finite())
            && sparsities.iter().all(|&sparsity| sparsity >= LEAST_SPARSITY)
            && factors.iter().all(|factor| factor.is_finite());
        require(in_range, "a number is out of range")?;
        let rows = held.reference().values().par_chunks(held.reference().columns());
        let row_by_hash = rows.enumerate().map(|(at, row)| (hash(row), at as u32)).collect();
        Ok(Self { stored, row_by_hash })
    }
}

impl Serialize for Lof {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

impl Lof {
    fn known_factor(&self, row: &[f32]) -> Option<f64> {
        let at = *self.row_by_hash.get(&hash(row))? as usize;
        (self.stored.held.reference().row(at) == row).then(|| self.stored.factors[at])
    }

    fn factor(&self, own: &[Neighbour]) -> f64 {
        factor(&self.stored.radii, &self.stored.sparsities, own)
    }
}

impl OutlierDetector for Lof {
    fn columns(&self) -> usize {
        self.stored.held.reference().columns()
    }

    fn score(&self, rows: &Matrix) -> Result<Vec<f64>, Error> {
        let Stored { neighbours, held, .. } = &self.stored;
        in_batches(held, rows, |batch| {
            let look_up = |buffer: &mut Vec<f32>, row: &[f32]| {
                buffer.clear();
                buffer.extend(row.iter().map(|&value| filled(value)));
                self.known_factor(buffer)
            };
            let each_row = batch.values().par_chunks(batch.columns());
            let mut scores: Vec<_> = each_row.map_init(Vec::new, look_up).collect();
            let new: Vec<usize> = (0..scores.len()).filter(|&row| scores[row].is_none()).collect();
            let others = Others::find(held, &batch.select(&new), *neighbours)?;
            for (row, own) in new.into_iter().zip(others.of_each_row()) {
                scores[row] = Some(self.factor(own));
            }
            Ok(scores.into_iter().flatten().collect())
        })
    }

    fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        share_out(&self.stored.held, rows, self.stored.neighbours, |_, own| self.factor(own))
    }

    fn held_rows(&self) -> usize {
        self.stored.held.reference().rows()
    }
}
