//! The default method's settings, and its trees: one set tells attacks from normal rows, and
//! another names them.

use flowsift_learn::{Boost, BoostParams, Classifier, Error, Labelled, MOST_CLASSES, Matrix};
use serde::{Deserialize, Serialize};

use super::naming;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AutoParams {
    pub trees: usize,
    pub depth: usize,
    pub rate: f64,
    /// From 0 to 1: how far small classes are weighted up to match large ones.
    pub balance: f64,
    /// How many of the nearest normal rows a row's distance is averaged over.
    pub neighbours: usize,
    /// The most normal rows to keep.
    pub normal_rows: usize,
    pub seed: u64,
}

impl Default for AutoParams {
    fn default() -> Self {
        Self {
            trees: 100,
            depth: 6,
            rate: 0.1,
            balance: 0.25,
            neighbours: 1,
            normal_rows: 100_000,
            seed: 0,
        }
    }
}

impl AutoParams {
    pub fn validate(&self) -> Result<(), Error> {
        flowsift_learn::check_range("neighbours", self.neighbours, 1, 1000)?;
        flowsift_learn::check_range("normal_rows", self.normal_rows, 1, 10_000_000)?;
        self.boosting().validate()
    }

    /// The first class is set against all the others.
    pub fn fit(&self, labelled: &Labelled<'_>) -> Result<Staged, Error> {
        self.fit_by_kind(labelled, labelled.classes())
    }

    /// `kinds` has each row's class from before attacks were merged. Rows are weighted by those, so
    /// that a rare attack is not drowned by a common one.
    pub fn fit_by_kind(&self, labelled: &Labelled<'_>, kinds: &[u32]) -> Result<Staged, Error> {
        let (rows, classes) = (labelled.rows(), labelled.classes());
        let is_attack: Vec<u32> = classes.iter().map(|&class| class.min(1)).collect();
        let sizes = Labelled::new(rows, kinds, MOST_CLASSES)?.class_sizes();
        let weight = |&kind: &u32| (sizes[kind as usize] as f64).powf(-self.balance) as f32;
        let weights: Vec<f32> = kinds.iter().map(weight).collect();
        let unbalanced = BoostParams { balance: 0.0, ..self.boosting() };
        let detector = unbalanced.fit_weighted(&Labelled::new(rows, &is_attack, 2)?, &weights)?;
        Ok(Staged { detector, namer: naming::fit(labelled, &self.boosting())? })
    }

    pub fn boosting(&self) -> BoostParams {
        let Self { trees, depth, rate, balance, seed, .. } = *self;
        BoostParams { trees, depth, rate, balance, seed, ..BoostParams::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Staged {
    detector: Boost,
    namer: Boost,
}

impl Classifier for Staged {
    fn columns(&self) -> usize {
        self.detector.columns()
    }

    fn class_count(&self) -> usize {
        1 + self.namer.class_count()
    }

    fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error> {
        naming::shares(&self.namer, rows, &self.detector.probabilities(rows)?)
    }

    /// Why a row is an attack at all, which is what its score says.
    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        let is_attack: Vec<u32> = classes.iter().map(|&class| class.min(1)).collect();
        self.detector.contributions(rows, &is_attack)
    }
}
