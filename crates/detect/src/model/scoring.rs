//! What a model makes of rows.

use std::borrow::Cow;

use flowsift_learn::{Error, Matrix, likeliest};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::applications::{LEAST_CONFIDENCE, doubt};
use super::features::Bound;
use super::{Data, Learner, Model, ModelError, Outliers};

/// Bounds the memory for encoded rows, and keeps them in the cache.
const CELLS_PER_CHUNK: usize = 1 << 20;
/// For a classifier without a threshold, the chance of an attack that stands for certainty.
const CERTAIN: f32 = 0.99;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    /// An index for [`Classes::name`](super::Classes::name).
    pub class: u32,
    /// From 0 to 1. Higher is more suspicious; or more confident, where no class is benign.
    pub score: f32,
    /// It scores higher than any normal row did.
    pub is_certain: bool,
    pub parts: Parts,
}

/// What a score is made of. A part that the model lacks is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parts {
    /// The classifier's chance that the row is not benign.
    pub attack: f32,
    /// The mean distance to the nearest normal rows, or a detector's score in its own unit.
    pub distance: f32,
    /// For each of the two: minus the logarithm of the share of normal rows that score as high.
    pub surprises: [f32; 2],
}

pub struct Judgements {
    pub rows: Vec<Judgement>,
    /// Each row's share for each class, where no class is benign.
    pub shares: Vec<f32>,
}

/// What the parts say of some rows.
pub(super) struct Raw {
    pub shares: Option<Matrix>,
    pub distances: Option<Vec<f32>>,
}

fn attack_chance(shares: &[f32]) -> f32 {
    shares[1..].iter().fold(0.0, |sum, share| sum + share).min(1.0)
}

impl Model {
    pub fn judge(&self, data: &Data<'_>, rows: &[usize]) -> Result<Judgements, ModelError> {
        let chunks = self.with_raw(data, rows, |rows, raw| {
            (self.judgements(data, rows, &raw), raw.shares.filter(|_| !self.classes.has_benign))
        })?;
        let shares = chunks
            .iter()
            .flat_map(|(_, shares)| shares)
            .flat_map(Matrix::values)
            .copied()
            .collect();
        Ok(Judgements { rows: chunks.into_iter().flat_map(|(judged, _)| judged).collect(), shares })
    }

    /// Fails if any row lacks what it takes to judge it.
    pub fn check_data(&self, data: &Data<'_>) -> Result<(), ModelError> {
        if let Some(samples) = self.samples() {
            return samples.check(data);
        }
        self.encoder.bind(data)?;
        self.rate_rad().map_or(Ok(()), |it| it.surroundings(data, &data.all_rows()).map(drop))
    }

    /// From a detector's `scores` for these `rows`.
    pub(super) fn judge_outliers(
        &self,
        data: &Data<'_>,
        rows: &[usize],
        scores: &[f32],
    ) -> Vec<Judgement> {
        self.judgements(data, rows, &Raw { shares: None, distances: Some(scores.to_vec()) })
    }

    fn judgements(&self, data: &Data<'_>, rows: &[usize], raw: &Raw) -> Vec<Judgement> {
        let judge = |(place, &row): (usize, &usize)| {
            let mut judgement = self.judgement(raw, place);
            // Background flows too, since they have no confidence.
            if self.applications.is_some() && judgement.score < LEAST_CONFIDENCE {
                judgement.class = self.classes.stranger_index();
            }
            if self.classes.has_benign && !data.breaches_of(row).is_empty() {
                // Above the threshold, and still in the model's order.
                judgement.score = judgement.score.midpoint(1.0);
                if judgement.class == 0 {
                    judgement.class = self.classes.stranger_index();
                }
            }
            judgement
        };
        rows.iter().enumerate().map(judge).collect()
    }

    /// Whether it is of an attack, or of a row unlike any class.
    pub fn is_suspicious(&self, judgement: &Judgement) -> bool {
        judgement.class == self.classes.stranger_index()
            || self.classes.has_benign && judgement.class > 0
    }

    pub(super) fn part_count(&self) -> usize {
        usize::from(self.classifier.is_some() && self.classes.has_benign || self.doubts())
            + usize::from(self.novelty.is_some() || self.is_detector())
    }

    /// For each part, its score for each row.
    pub(super) fn part_scores(
        &self,
        data: &Data<'_>,
        rows: &[usize],
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let chunks = self.with_raw(data, rows, |rows, raw| (raw, rows.len()))?;
        let mut parts = vec![Vec::new(); self.part_count()];
        for (raw, row) in
            chunks.iter().flat_map(|(raw, rows)| (0..*rows).map(move |row| (raw, row)))
        {
            let scores = self.parts(raw, row).into_iter().flatten();
            parts.iter_mut().zip(scores).for_each(|(part, score)| part.push(score));
        }
        Ok(parts)
    }

    /// Whether the classifier's doubt counts towards `unknown`, beside the distance.
    fn doubts(&self) -> bool {
        self.applications.is_some() && matches!(self.classifier, Some(Learner::Forest(_)))
    }

    /// The scores that a threshold applies to, in the order of [`Parts::surprises`].
    fn parts(&self, raw: &Raw, row: usize) -> [Option<f32>; 2] {
        let first = raw.shares.as_ref().map(|shares| shares.row(row)).and_then(|shares| {
            // As log-odds, since chances crowd together near 0 and 1.
            let odds = || attack_chance(shares).max(1e-20).ln() - shares[0].max(1e-20).ln();
            self.classes.has_benign.then(odds).or(self.doubts().then(|| doubt(shares)))
        });
        [first, raw.distances.as_ref().map(|distances| distances[row])]
    }

    /// `work` is given each chunk of `rows`, with what the parts say of it.
    fn with_raw<T: Send>(
        &self,
        data: &Data<'_>,
        rows: &[usize],
        work: impl Fn(&[usize], Raw) -> T + Sync,
    ) -> Result<Vec<T>, ModelError> {
        if let Some(applications) = &self.applications {
            return self.pool_samples(applications, data, rows, work);
        }
        self.in_chunks(data, rows, |_, first, matrix| {
            let rows = &rows[first..][..matrix.rows()];
            Ok(work(rows, self.raw(data, rows, matrix)?))
        })
    }

    /// `work` is given where in `rows` a chunk begins, and the chunk encoded.
    pub(super) fn in_chunks<T: Send>(
        &self,
        data: &Data<'_>,
        rows: &[usize],
        work: impl Fn(&Bound<'_>, usize, &Matrix) -> Result<T, ModelError> + Sync,
    ) -> Result<Vec<T>, ModelError> {
        let bound = self.encoder.bind(data)?;

        let size = (CELLS_PER_CHUNK / self.encoder.width()).clamp(64, 8192);
        let chunks = rows.par_chunks(size).enumerate();
        chunks.map(|(index, rows)| work(&bound, index * size, &bound.encode(rows)?)).collect()
    }

    /// Encoded rows as the classifier takes them.
    pub(super) fn factored<'a>(&self, rows: &'a Matrix) -> Result<Cow<'a, Matrix>, Error> {
        self.factors
            .as_ref()
            .map_or(Ok(Cow::Borrowed(rows)), |it| it.transform(rows).map(Cow::Owned))
    }

    /// `rows` are those at these `places` of the data, encoded.
    pub(super) fn raw(
        &self,
        data: &Data<'_>,
        places: &[usize],
        rows: &Matrix,
    ) -> Result<Raw, ModelError> {
        let shares = match self.rate_rad() {
            Some(it) => Some(it.shares(&*self.factored(rows)?, &it.surroundings(data, places)?)),
            None => {
                self.classifier.as_ref().map(|it| it.get().probabilities(&*self.factored(rows)?))
            }
        };
        let distances = self.novelty.as_ref().map(|novelty| novelty.distances(rows));
        let distances = distances.or_else(|| Some(self.outliers.as_ref()?.scores(rows)));
        Ok(Raw { shares: shares.transpose()?, distances: distances.transpose()? })
    }

    fn judgement(&self, raw: &Raw, row: usize) -> Judgement {
        let has_benign = self.classes.has_benign;
        let shares = raw.shares.as_ref().map_or(&[1.0][..], |shares| shares.row(row));
        let (likeliest_class, attack) = (likeliest(shares), attack_chance(shares));
        let [odds, distance] = self.parts(raw, row);
        let mut judgement = Judgement {
            class: likeliest_class,
            score: if has_benign { attack } else { shares[likeliest_class as usize] },
            is_certain: has_benign && attack >= CERTAIN,
            parts: Parts {
                attack: odds.filter(|_| has_benign).map_or(f32::NAN, |_| attack),
                distance: distance.unwrap_or(f32::NAN),
                surprises: [f32::NAN; 2],
            },
        };
        if let Some((Outliers { cutoff, .. }, distance)) = self.outliers.as_ref().zip(distance) {
            let class = if cutoff.is_outlier(distance) { self.classes.stranger_index() } else { 0 };
            let (score, is_certain) = (cutoff.score(distance), cutoff.is_beyond_all(distance));
            return Judgement { class, score, is_certain, ..judgement };
        }
        let Some(alarm) = &self.alarm else { return judgement };

        let mut sum = 0.0;
        let present = judgement.parts.surprises.iter_mut().zip([odds, distance]);
        let present = present.filter_map(|(surprise, score)| Some((surprise, score?)));
        for (part, (surprise, score)) in present.enumerate() {
            *surprise = alarm.surprise(part, score);
            sum += *surprise;
        }
        judgement.is_certain = alarm.is_beyond_all_normal(sum);
        judgement.class = match (alarm.is_raised(sum), has_benign) {
            (false, true) => 0,
            (false, false) => likeliest_class,
            (true, true) if shares.len() > 1 && (attack >= 0.5 || self.novelty.is_none()) => {
                1 + likeliest(&shares[1..])
            }
            (true, _) => self.classes.stranger_index(),
        };
        if has_benign {
            judgement.score = alarm.score(sum);
        }
        judgement
    }
}
