//! What a model makes of rows, and why.

use flowsift_learn::{Matrix, likeliest};
use rayon::prelude::*;

use super::features::Bound;
use super::{Data, Model, ModelError};
use crate::Reason;

/// Bounds the memory for encoded rows, and keeps them in the cache.
const CELLS_PER_CHUNK: usize = 1 << 20;
const MOST_REASONS: usize = 3;
/// A reason that weighs less than this share of the first is left out.
const LEAST_WEIGHT: f64 = 0.1;
/// For a classifier without a threshold, the chance of an attack that stands for certainty.
const CERTAIN: f32 = 0.99;

#[derive(Clone, Copy, Debug, PartialEq)]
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
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parts {
    /// The classifier's chance that the row is not benign.
    pub attack: f32,
    /// The mean distance to the nearest normal rows.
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
struct Raw {
    shares: Option<Matrix>,
    distances: Option<Vec<f32>>,
}

impl Raw {
    /// The scores that a threshold applies to, in the order of [`Parts::surprises`].
    fn parts(&self, row: usize, has_benign: bool) -> [Option<f32>; 2] {
        // As log-odds, since chances crowd together near 0 and 1.
        let odds =
            |shares: &[f32]| attack_chance(shares).max(1e-20).ln() - shares[0].max(1e-20).ln();
        let odds = self.shares.as_ref().filter(|_| has_benign).map(|shares| odds(shares.row(row)));
        [odds, self.distances.as_ref().map(|distances| distances[row])]
    }
}

fn attack_chance(shares: &[f32]) -> f32 {
    shares[1..].iter().fold(0.0, |sum, share| sum + share).min(1.0)
}

impl Model {
    pub fn judge(&self, data: &Data<'_>, rows: &[usize]) -> Result<Judgements, ModelError> {
        let chunks = self.in_chunks(data, rows, |_, _, matrix| {
            let raw = self.raw(matrix)?;
            let judged: Vec<_> = (0..matrix.rows()).map(|row| self.judgement(&raw, row)).collect();
            Ok((judged, raw.shares.filter(|_| !self.classes.has_benign)))
        })?;
        let shares = chunks
            .iter()
            .flat_map(|(_, shares)| shares)
            .flat_map(Matrix::values)
            .copied()
            .collect();
        Ok(Judgements { rows: chunks.into_iter().flat_map(|(judged, _)| judged).collect(), shares })
    }

    /// The few columns that weigh most for each judgement, as [`judge`](Self::judge) gave it.
    /// `aliases` are other names to call columns by.
    pub fn explain(
        &self,
        data: &Data<'_>,
        rows: &[(usize, Judgement)],
        aliases: &[(String, String)],
    ) -> Result<Vec<Vec<Reason>>, ModelError> {
        let indices: Vec<usize> = rows.iter().map(|(row, _)| *row).collect();
        let chunks = self.in_chunks(data, &indices, |bound, first, matrix| {
            let rows = &rows[first..][..matrix.rows()];
            let weights = self.weights(matrix, rows)?;
            let explain = |((row, judgement), weights): (&(usize, Judgement), &Vec<f64>)| {
                let mut order: Vec<usize> =
                    (0..weights.len()).filter(|&at| weights[at] > 0.0).collect();
                order.sort_by(|&one, &other| weights[other].total_cmp(&weights[one]));
                let least = order.first().map_or(0.0, |&first| weights[first] * LEAST_WEIGHT);
                let is_alarm = self.is_suspicious(judgement);
                let chosen =
                    order.into_iter().take(MOST_REASONS).filter(|&at| weights[at] >= least);
                chosen.map(|at| bound.reason(at, *row, weights[at], is_alarm, aliases)).collect()
            };
            Ok(rows.iter().zip(&weights).map(explain).collect::<Vec<_>>())
        })?;
        Ok(chunks.into_iter().flatten().collect())
    }

    /// Whether it is of an attack, or of a row unlike any class.
    pub fn is_suspicious(&self, judgement: &Judgement) -> bool {
        judgement.class == self.classes.stranger_index()
            || self.classes.has_benign && judgement.class > 0
    }

    pub(super) fn part_count(&self) -> usize {
        usize::from(self.classifier.is_some() && self.classes.has_benign)
            + usize::from(self.novelty.is_some())
    }

    /// For each part, its score for each row.
    pub(super) fn part_scores(
        &self,
        data: &Data<'_>,
        rows: &[usize],
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let chunks =
            self.in_chunks(data, rows, |_, _, matrix| Ok((self.raw(matrix)?, matrix.rows())))?;
        let mut parts = vec![Vec::new(); self.part_count()];
        for (raw, row) in
            chunks.iter().flat_map(|(raw, rows)| (0..*rows).map(move |row| (raw, row)))
        {
            let scores = raw.parts(row, self.classes.has_benign).into_iter().flatten();
            parts.iter_mut().zip(scores).for_each(|(part, score)| part.push(score));
        }
        Ok(parts)
    }

    /// `work` is given where in `rows` a chunk begins, and the chunk encoded.
    fn in_chunks<T: Send>(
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

    fn raw(&self, rows: &Matrix) -> Result<Raw, ModelError> {
        let shares =
            self.classifier.as_ref().map(|learner| learner.classifier().probabilities(rows));
        let distances = self.novelty.as_ref().map(|novelty| novelty.distances(rows));
        Ok(Raw { shares: shares.transpose()?, distances: distances.transpose()? })
    }

    fn judgement(&self, raw: &Raw, row: usize) -> Judgement {
        let has_benign = self.classes.has_benign;
        let shares = raw.shares.as_ref().map_or(&[1.0][..], |shares| shares.row(row));
        let (likeliest_class, attack) = (likeliest(shares), attack_chance(shares));
        let [odds, distance] = raw.parts(row, has_benign);
        let mut judgement = Judgement {
            class: likeliest_class,
            score: if has_benign { attack } else { shares[likeliest_class as usize] },
            is_certain: has_benign && attack >= CERTAIN,
            parts: Parts {
                attack: odds.map_or(f32::NAN, |_| attack),
                distance: distance.unwrap_or(f32::NAN),
                surprises: [f32::NAN; 2],
            },
        };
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

    /// For each row, how much each feature speaks for its judgement.
    fn weights(
        &self,
        matrix: &Matrix,
        rows: &[(usize, Judgement)],
    ) -> Result<Vec<Vec<f64>>, ModelError> {
        let stranger = self.classes.stranger_index();
        let class = |(_, it): &(usize, Judgement)| it.class.min(stranger - 1);
        let classes: Vec<u32> = rows.iter().map(class).collect();
        let by_class =
            self.classifier.as_ref().map(|it| it.classifier().contributions(matrix, &classes));
        let by_class = by_class.transpose()?;
        // Distance says why a row is odd, but not why it is of a class.
        let needs_distance = |it: &Judgement| self.is_suspicious(it) || self.classifier.is_none();
        let odd: Vec<usize> = (0..rows.len()).filter(|&row| needs_distance(&rows[row].1)).collect();
        let by_distance =
            self.novelty.as_ref().map(|it| it.contributions(&matrix.select(&odd))).transpose()?;

        let weights = |(row, (_, judgement)): (usize, &(usize, Judgement))| {
            let of_class = by_class.as_ref().map(|all| self.encoder.by_feature(all.row(row)));
            let of_distance = by_distance.as_ref().zip(odd.binary_search(&row).ok());
            let Some(of_distance) =
                of_distance.map(|(all, at)| self.encoder.by_feature(all.row(at)))
            else {
                return of_class.unwrap_or_default();
            };
            // Each part's surprise is shared among the features that raised it.
            let mut weights = vec![0.0; of_distance.len()];
            for (part, surprise) in
                [of_class, Some(of_distance)].iter().zip(judgement.parts.surprises)
            {
                let Some(part) = part.as_ref().filter(|_| surprise > 0.0) else { continue };
                let total = part.iter().map(|it| it.max(0.0)).sum::<f64>().max(f64::MIN_POSITIVE);
                for (weight, share) in weights.iter_mut().zip(part) {
                    *weight += f64::from(surprise) * (share.max(0.0) / total);
                }
            }
            weights
        };
        Ok(rows.iter().enumerate().map(weights).collect())
    }
}
