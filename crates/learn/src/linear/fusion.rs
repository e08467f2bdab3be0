//! Joins several scores into one, with a threshold.

use serde::{Deserialize, Serialize};

use super::lbfgs::{Limits, minimise};
use crate::error::{check_columns, check_range, deserialize_checked, require};
use crate::{Error, Matrix};

const LIMITS: Limits = Limits { iterations: 200, tolerance: 1e-4 };
/// Against a sum of log losses: what it costs to move a weight from its leaning by a factor of e.
const STIFFNESS: f64 = 3.0;
/// A term's log-odds level off towards this, so that a score which is sure and wrong on unfamiliar
/// rows cannot outvote the others.
const FARTHEST: f32 = 4.0;
/// Thresholds are tried in steps of this, to both sides of even odds.
const THRESHOLD_STEP: f64 = 0.05;
const THRESHOLD_STEPS: i32 = 160;
/// A row this near to a threshold counts partly on each side, or a few rows would decide it.
const BLUR: f64 = 0.4;

/// A sum of bounded log-odds with positive weights. They are those of a logistic regression that leans to
/// given shares, and the threshold is where the F1 is highest.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Fusion(Parts);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts {
    weights: Vec<f32>,
    threshold: f32,
}

impl Fusion {
    /// `terms` has a column for each score, on rows that none of them was trained on. Where the
    /// rows say little, the weights stay in proportion to the `leanings`.
    pub fn fit(terms: &Matrix, are_positive: &[bool], leanings: &[f64]) -> Result<Self, Error> {
        if terms.rows() != are_positive.len() {
            return Err(Error::BadLabels("each row needs exactly one class"));
        }
        let (count, whole) = (terms.columns(), leanings.iter().sum::<f64>());
        check_columns(leanings.len(), count)?;
        leanings.iter().try_for_each(|&leaning| check_range("leaning", leaning, 1e-3, 1e3))?;
        let terms = terms.map_rows(count, |row, out| {
            out.iter_mut().zip(row).for_each(|(out, &it)| *out = tamed(it))
        })?;
        let weights = |point: &[f64]| -> Vec<f64> {
            point[..count]
                .iter()
                .zip(leanings)
                .map(|(log, leaning)| log.exp() * leaning / whole)
                .collect()
        };
        let sum = |point: &[f64], weights: &[f64], row: &[f32]| {
            let terms = row.iter().zip(weights).map(|(&it, weight)| f64::from(it) * weight);
            point[count] + terms.sum::<f64>()
        };
        let point = minimise(count + 1, LIMITS, |point| {
            let weights = weights(point);
            let mut slopes: Vec<f64> = point.iter().map(|it| STIFFNESS * it).collect();
            let mut loss = point.iter().map(|it| STIFFNESS * it * it / 2.0).sum::<f64>();
            for (row, &is_positive) in terms.iter_rows().zip(are_positive) {
                let (odds, target) = (sum(point, &weights, row), f64::from(is_positive));
                loss += odds.max(0.0) + (-odds.abs()).exp().ln_1p() - target * odds;
                let error = logistic(odds) - target;
                for ((slope, weight), &term) in slopes.iter_mut().zip(&weights).zip(row) {
                    *slope += error * weight * f64::from(term);
                }
                slopes[count] += error;
            }
            (loss, slopes)
        });
        let weights = weights(&point);
        let odds: Vec<f64> = terms.iter_rows().map(|row| sum(&point, &weights, row)).collect();
        let threshold = (best_threshold(&odds, are_positive) - point[count]) as f32;
        Ok(Self(Parts { weights: weights.iter().map(|&it| it as f32).collect(), threshold }))
    }

    /// One for each term.
    pub fn weights(&self) -> &[f32] {
        &self.0.weights
    }

    /// Of the weighted sum.
    pub fn threshold(&self) -> f32 {
        self.0.threshold
    }

    /// Each term, bounded, times its weight.
    pub fn weighted<'a>(&'a self, terms: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        terms.iter().zip(self.weights()).map(|(&term, weight)| tamed(term) * weight)
    }

    /// How far the weighted sum lies above the threshold.
    pub fn margin(&self, terms: &[f32]) -> f32 {
        self.weighted(terms).sum::<f32>() - self.threshold()
    }
}

fn tamed(term: f32) -> f32 {
    if term.is_nan() { 0.0 } else { FARTHEST * (term / FARTHEST).tanh() }
}

fn logistic(odds: f64) -> f64 {
    (1.0 + (-odds).exp()).recip()
}

fn best_threshold(odds: &[f64], are_positive: &[bool]) -> f64 {
    let positives = are_positive.iter().filter(|&&it| it).count() as f64;
    let f1 = |threshold: f64| {
        let (mut found, mut raised) = (0.0, f64::MIN_POSITIVE);
        for (odds, &is_positive) in odds.iter().zip(are_positive) {
            let share = logistic((odds - threshold) / BLUR);
            (found, raised) = (found + share * f64::from(is_positive), raised + share);
        }
        2.0 * found / (raised + positives)
    };
    // From even odds outwards, and only a real gain counts.
    let steps = (1..=THRESHOLD_STEPS).flat_map(|step| [step, -step]);
    let tried = steps.map(|step| f64::from(step) * THRESHOLD_STEP).map(|it| (it, f1(it)));
    tried.fold((0.0, f1(0.0)), |best, next| if next.1 > best.1 + 1e-6 { next } else { best }).0
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        let is_sound = self.weights.iter().all(|weight| (0.0..1e9).contains(weight));
        require(is_sound && self.threshold.is_finite(), "its fusion has no usable weights")
    }
}

deserialize_checked!(Fusion, Parts);
