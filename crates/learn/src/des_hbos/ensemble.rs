//! The fitted parts, and how they work together to score one row.

use pulp::{Arch, Simd, WithSimd};
use serde::{Deserialize, Serialize};

use super::competence::{Competence, Selection};
use super::detector::Detector;
use super::neighbours::{Neighbours, Search};
use crate::Error;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Ensemble {
    pub(super) detectors: Vec<Detector>,
    pub(super) kept: usize,
    pub(super) region: usize,
    pub(super) neighbours: Neighbours,
    pub(super) competence: Competence,
}

impl Ensemble {
    pub(super) fn columns(&self) -> usize {
        self.neighbours.columns()
    }

    /// Checks every size that scoring indexes or divides by.
    pub(super) fn check(&self) -> Result<(), Error> {
        let (rows, detectors) = (self.neighbours.rows(), self.detectors.len());
        let problem = if !self.neighbours.is_well_formed() {
            "its reference rows are incomplete"
        } else if self.detectors.iter().any(|d| d.columns() != self.columns()) {
            "its parts disagree on the number of columns"
        } else if !self.competence.has_shape(rows, detectors) {
            "its reference scores do not match its rows and detectors"
        } else if !(1..=detectors).contains(&self.kept) {
            "it keeps an impossible number of detectors"
        } else if !(1..=rows).contains(&self.region) {
            "its region has an impossible size"
        } else {
            return Ok(());
        };
        Err(Error::DamagedModel(problem))
    }
}

/// Scores rows one after another, reusing its buffers.
pub(super) struct Scorer<'e> {
    ensemble: &'e Ensemble,
    arch: Arch,
    search: Search,
    selection: Selection,
    contributions: Vec<f64>,
}

impl<'e> Scorer<'e> {
    pub(super) fn new(ensemble: &'e Ensemble, arch: Arch) -> Self {
        Self {
            ensemble,
            arch,
            search: Search::default(),
            selection: Selection::default(),
            contributions: vec![0.0; ensemble.columns()],
        }
    }

    /// Each column's share of the score of `row`.
    pub(super) fn contributions(&mut self, row: &[f32]) -> &[f64] {
        let chosen = self.arch.dispatch(ChooseDetectors {
            ensemble: self.ensemble,
            row,
            search: &mut self.search,
            selection: &mut self.selection,
        });
        let weight = (chosen.len() as f64).recip();
        self.contributions.fill(0.0);
        for &detector in chosen {
            let shares = self.ensemble.detectors[detector].contributions(row);
            for (total, share) in self.contributions.iter_mut().zip(shares) {
                *total += weight * share;
            }
        }
        &self.contributions
    }
}

/// The vectorised step. pulp compiles it once per instruction set and picks one at run time.
struct ChooseDetectors<'a> {
    ensemble: &'a Ensemble,
    row: &'a [f32],
    search: &'a mut Search,
    selection: &'a mut Selection,
}

impl<'a> WithSimd for ChooseDetectors<'a> {
    type Output = &'a [usize];

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        let Ensemble { detectors, kept, region, neighbours, competence } = self.ensemble;
        let region = neighbours.nearest(self.row, *region, self.search);
        competence.choose(region, detectors.len(), *kept, self.selection)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use crate::{DesHbosParams, Matrix};

    #[test]
    fn the_instruction_set_changes_no_bit() {
        let mut random = Pcg64::seed_from_u64(1);
        let values = (0..700 * 9).map(|_| random.random::<f32>().powi(3));
        let matrix = Matrix::new(9, values.collect()).unwrap();
        let model = DesHbosParams::default().fit(&matrix).unwrap();
        let mut baseline = Scorer::new(&model.0, Arch::Scalar);
        let mut widest = Scorer::new(&model.0, Arch::new());
        for row in matrix.iter_rows() {
            assert_eq!(baseline.contributions(row), widest.contributions(row));
        }
    }
}
