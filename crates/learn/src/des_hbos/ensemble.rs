//! The fitted parts, and how they work together to score rows.

use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize};

use super::competence::{Competence, Selection};
use super::neighbours::{Neighbours, QUERIES, Search};
use super::params::{MOST_DETECTORS, most_reference_rows};
use crate::Error;
use crate::error::require;
use crate::hbos::{Buffers, Histograms};
use crate::lanes::LANES;
use crate::simd::simd;

/// Flat histograms give training scores that hardly vary, and dividing by their deviation would
/// turn noise into huge scores. For scale, one bell-shaped column has a deviation of 0.7.
pub(super) const LEAST_DEVIATION: f64 = 0.25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stored {
    pub histograms: Histograms,
    /// Of each detector's training scores.
    pub deviations: Vec<f64>,
    pub kept: usize,
    pub region: usize,
    /// The sampled training rows, one after another.
    pub reference: Vec<Option<f32>>,
}

impl Stored {
    pub fn rows(&self) -> usize {
        self.reference.len() / self.histograms.columns()
    }

    fn check(&self) -> Result<(), Error> {
        let detectors = self.histograms.detectors();
        require(
            detectors <= MOST_DETECTORS && (1..=detectors).contains(&self.kept),
            "it has or keeps an impossible number of detectors",
        )?;
        let is_deviation = |deviation| (LEAST_DEVIATION..=f64::MAX).contains(deviation);
        require(
            self.deviations.len() == detectors && self.deviations.iter().all(is_deviation),
            "its detectors have no usable scale",
        )?;
        require(
            self.reference.len().is_multiple_of(self.histograms.columns())
                && self.rows() <= most_reference_rows(detectors)
                && self.reference.iter().flatten().all(|value| value.is_finite()),
            "its reference rows are amiss",
        )?;
        require((1..=self.rows()).contains(&self.region), "its region has an impossible size")
    }

    /// Each detector's standardised scores for up to [`LANES`] rows.
    fn scores<'b>(
        &self,
        averages: &[f64],
        values: &[f32],
        buffers: &'b mut Buffers,
    ) -> &'b [[f64; LANES]] {
        let scores = self.histograms.scores(values, buffers);
        for ((scores, average), deviation) in scores.iter_mut().zip(averages).zip(&self.deviations)
        {
            let scale = deviation.recip();
            scores.iter_mut().for_each(|score| *score = (*score - average) * scale);
        }
        scores
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub(super) struct Ensemble {
    pub stored: Stored,
    /// Of each detector's training scores.
    #[serde(skip)]
    averages: Vec<f64>,
    #[serde(skip)]
    neighbours: Neighbours,
    #[serde(skip)]
    competence: Competence,
}

impl Ensemble {
    pub fn new(stored: Stored) -> Self {
        let histograms = &stored.histograms;
        let (columns, averages) = (histograms.columns(), histograms.averages());
        let reference: Vec<f32> =
            stored.reference.iter().map(|it| it.unwrap_or(f32::NAN)).collect();
        let blocks = reference.par_chunks(LANES * columns).map_init(
            || histograms.buffers(),
            |buffers, values| stored.scores(&averages, values, buffers).to_vec(),
        );
        let blocks: Vec<_> = blocks.collect();
        let of_detector = |detector: usize| {
            let scores = blocks.iter().flat_map(|block| block[detector]);
            scores.take(stored.rows()).map(|score| score as f32).collect()
        };
        let by_detector: Vec<Vec<f32>> = (0..histograms.detectors()).map(of_detector).collect();
        Self {
            neighbours: Neighbours::new(&reference, histograms.is_category()),
            competence: Competence::new(stored.rows(), &by_detector),
            averages,
            stored,
        }
    }

    pub fn columns(&self) -> usize {
        self.stored.histograms.columns()
    }
}

impl<'de> Deserialize<'de> for Ensemble {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(from)?;
        stored.check().map_err(serde::de::Error::custom)?;
        Ok(Self::new(stored))
    }
}

/// Picks the detectors for one row after another, reusing its buffers.
pub(super) struct Chooser<'e> {
    ensemble: &'e Ensemble,
    search: Search,
    selection: Selection,
}

impl<'e> Chooser<'e> {
    pub fn new(ensemble: &'e Ensemble) -> Self {
        Self { ensemble, search: Search::default(), selection: Selection::default() }
    }

    /// Scores up to [`LANES`] rows.
    pub fn score(&mut self, values: &[f32], buffers: &mut Buffers, scores: &mut [f64]) {
        let by_detector = self.ensemble.stored.scores(&self.ensemble.averages, values, buffers);
        simd!(self.choose(values, |row, chosen| {
            let total: f64 = chosen.iter().map(|&detector| by_detector[detector][row]).sum();
            scores[row] = total / chosen.len() as f64;
        }));
    }

    /// Gives `record` the place of each of `values`, and its share of its row's score.
    pub fn share_out(&mut self, values: &[f32], mut record: impl FnMut(usize, f64)) {
        let Stored { histograms, deviations, .. } = &self.ensemble.stored;
        let (columns, mut weights) = (histograms.columns(), Vec::new());
        simd!(self.choose(
            values,
            #[inline(always)]
            |row, chosen| {
                let weight = |detector: usize| (deviations[detector] * chosen.len() as f64).recip();
                weights.clear();
                weights.extend(chosen.iter().map(|&detector| (detector, weight(detector))));
                for column in 0..columns {
                    let place = row * columns + column;
                    record(place, histograms.excess(column, values[place], &weights));
                }
            }
        ));
    }

    /// Gives `take` the number of each row, and the detectors that suit it best.
    // Inlined, like all it calls, so as to be compiled for the caller's instruction set.
    #[inline(always)]
    fn choose(&mut self, values: &[f32], mut take: impl FnMut(usize, &[usize])) {
        let Ensemble { stored, neighbours, competence, .. } = self.ensemble;
        let (columns, detectors) = (stored.histograms.columns(), stored.histograms.detectors());
        for (batch, values) in values.chunks(QUERIES * columns).enumerate() {
            neighbours.measure(values, &mut self.search);
            for query in 0..values.len() / columns {
                let region = self.search.nearest(query, stored.region);
                let chosen = competence.choose(region, detectors, stored.kept, &mut self.selection);
                take(batch * QUERIES + query, chosen);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use crate::{DesHbosParams, Matrix};

    #[test]
    fn the_instruction_set_changes_no_choice() {
        let mut random = Pcg64::seed_from_u64(1);
        let values = (0..700 * 9).map(|_| random.random::<f32>().powi(3));
        let matrix = Matrix::new(9, values.collect()).unwrap();
        let model = DesHbosParams::default().fit(&matrix).unwrap();
        let (mut chooser, mut plain, mut wide) = (Chooser::new(&model.0), vec![], vec![]);
        chooser.choose(matrix.values(), |_, chosen| plain.push(chosen.to_vec()));
        simd!(chooser.choose(matrix.values(), |_, chosen| wide.push(chosen.to_vec())));
        assert_eq!(plain, wide);
    }
}
