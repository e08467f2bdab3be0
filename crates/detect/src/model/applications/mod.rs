//! Models that name the application behind a flow.
//!
//! They learn from samples of flows in place of the input's columns, so that a capture, a table of
//! packet sizes and a switch all give them the same thing. A flow's verdict pools its samples.

mod background;
mod opening;
mod samples;
mod training;

use std::ops::Range;

use flowsift_learn::{Matrix, likeliest};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::scoring::Raw;
use super::{Data, Judgement, Model, ModelError};
use crate::Reason;
pub use background::Background;
pub use opening::DATA_PACKETS;
use samples::Drawn;
pub use samples::{Samples, Sampling};

/// Bounds the memory for samples.
const FLOWS_PER_CHUNK: usize = 512;
/// With less confidence, a flow is unknown however many training flows had as little.
pub(super) const LEAST_CONFIDENCE: f32 = 0.2;
/// One sample cannot rule a class out against all others.
const LEAST_SHARE: f32 = 1e-4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Applications {
    pub samples: Samples,
    /// The kinds that some class is about. All others are unknown.
    background: Vec<Background>,
}

impl Applications {
    pub(super) fn background(&self, data: &Data<'_>, row: usize) -> Option<Background> {
        Background::of(data.flow(row)?, self.samples).filter(|kind| !self.background.contains(kind))
    }
}

/// The seconds of one flow are far from independent, so `n` of them count as √`n`.
fn pooled(shares: &Matrix, samples: Range<usize>) -> Vec<f32> {
    if samples.len() == 1 {
        return shares.row(samples.start).to_vec();
    }
    let mut sums = vec![0.0; shares.columns()];
    for row in samples.clone().map(|sample| shares.row(sample)) {
        sums.iter_mut().zip(row).for_each(|(sum, share)| *sum += share.max(LEAST_SHARE).ln());
    }
    let (best, weight) = (sums[likeliest(&sums) as usize], (samples.len() as f32).sqrt());
    sums.iter_mut().for_each(|sum| *sum = ((*sum - best) / weight).exp());
    let total: f32 = sums.iter().sum();
    sums.into_iter().map(|odds| odds / total).collect()
}

/// A majority is no doubt at all, even where the training flows were all unanimous.
pub(super) fn doubt(shares: &[f32]) -> f32 {
    (1.0 - shares[likeliest(shares) as usize]).max(0.5)
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

impl Model {
    /// What it sees of a flow, if it is a model of applications.
    pub fn samples(&self) -> Option<Samples> {
        self.applications.as_ref().map(|it| it.samples)
    }

    fn score_samples(
        &self,
        applications: &Applications,
        data: &Data<'_>,
        rows: &[usize],
    ) -> Result<(Drawn, Raw), ModelError> {
        let drawn = applications.samples.draw(data, rows)?;
        let samples = Data::of(&drawn.frame);
        let all = samples.all_rows();
        let raw = self.raw(&samples, &all, &self.encoder.bind(&samples)?.encode(&all)?)?;
        Ok((drawn, raw))
    }

    /// Gives `work` each chunk of `rows`, with what the parts say of its flows.
    pub(super) fn pool_samples<T: Send>(
        &self,
        applications: &Applications,
        data: &Data<'_>,
        rows: &[usize],
        work: impl Fn(&[usize], Raw) -> T + Sync,
    ) -> Result<Vec<T>, ModelError> {
        let classes = self.classes.names.len();
        let pool = |rows: &[usize]| {
            // Most flows are background, and need no scoring.
            let is_scored = |row: &usize| applications.background(data, *row).is_none();
            let scored: Vec<usize> = rows.iter().copied().filter(is_scored).collect();
            let (drawn, raw) = self.score_samples(applications, data, &scored)?;

            let (mut shares, mut distances) = (Vec::new(), Vec::new());
            let mut places = drawn.places.into_iter();
            for row in rows {
                let place = is_scored(row).then(|| places.next()).flatten();
                match (place, &raw.shares, &raw.distances) {
                    (Some(place), Some(all_shares), Some(all_distances)) => {
                        shares.extend(pooled(all_shares, place.clone()));
                        distances.push(mean(&all_distances[place]));
                    }
                    _ => {
                        shares.extend(std::iter::repeat_n(0.0, classes));
                        distances.push(f32::NAN);
                    }
                }
            }
            let shares = Some(Matrix::new(classes, shares)?);
            Ok(work(rows, Raw { shares, distances: Some(distances) }))
        };
        rows.par_chunks(FLOWS_PER_CHUNK).map(pool).collect()
    }

    /// A flow is explained by the sample that speaks most for its verdict.
    pub(super) fn explain_samples(
        &self,
        applications: &Applications,
        data: &Data<'_>,
        rows: &[(usize, Judgement)],
    ) -> Result<Vec<Vec<Reason>>, ModelError> {
        let explain = |rows: &[(usize, Judgement)]| {
            let scored =
                rows.iter().filter(|(row, _)| applications.background(data, *row).is_none());
            let (scored, judgements): (Vec<usize>, Vec<Judgement>) = scored.copied().unzip();
            let (drawn, raw) = self.score_samples(applications, data, &scored)?;
            let choose = |(place, mut judgement): (Range<usize>, Judgement)| {
                let support = |sample: usize| {
                    let share = raw.shares.as_ref()?.row(sample).get(judgement.class as usize);
                    share.or(raw.distances.as_ref()?.get(sample)).copied()
                };
                let supports: Vec<f32> = place.clone().filter_map(support).collect();
                // Doubt points at no feature, so the distance alone explains an unknown flow.
                judgement.parts.surprises = [0.0, 1.0];
                (place.start + likeliest(&supports) as usize, judgement)
            };
            let chosen: Vec<_> = drawn.places.iter().cloned().zip(judgements).map(choose).collect();
            let mut reasons = self.explain_rows(&Data::of(&drawn.frame), &chosen, &[])?.into_iter();
            let of_row = |(row, _): &(usize, Judgement)| match applications.background(data, *row) {
                Some(kind) => vec![background_reason(kind)],
                None => reasons.next().unwrap_or_default(),
            };
            Ok(rows.iter().map(of_row).collect::<Vec<_>>())
        };
        let chunks: Result<Vec<_>, ModelError> =
            rows.par_chunks(FLOWS_PER_CHUNK).map(explain).collect();
        Ok(chunks?.into_iter().flatten().collect())
    }
}

fn background_reason(kind: Background) -> Reason {
    Reason {
        feature: "background".into(),
        value: f64::NAN,
        usual: [f64::NAN; 2],
        category: None,
        contribution: 1.0,
        effects: None,
        text: format!("the flow is {}, which tells nothing of an application", kind.describe()),
    }
}
