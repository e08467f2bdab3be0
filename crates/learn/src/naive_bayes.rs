//! Gaussian naive Bayes.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::classifier::check_questions;
use crate::error::{check_range, deserialize_checked, require};
use crate::lanes::{LANES, Lanes, softmax};
use crate::scale::Scaler;
use crate::schema::{Schema, check_numbers};
use crate::simd::simd;
use crate::{Classifier, Error, Labelled, Matrix};

/// The settings of [`NaiveBayes`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NaiveBayesParams {
    /// The share of a column's variance that is added to its variance in each class, from 1e-15 to
    /// 1,000. It softens columns that are constant within a class. The default is 1e-9.
    pub smoothing: f64,
}

impl Default for NaiveBayesParams {
    fn default() -> Self {
        Self { smoothing: 1e-9 }
    }
}

impl NaiveBayesParams {
    /// Checks that the setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("smoothing", self.smoothing, 1e-15, 1e3)
    }

    /// Measures each column in each class.
    pub fn fit(&self, data: &Labelled) -> Result<NaiveBayes, Error> {
        self.validate()?;
        let (schema, places) = Schema::fit(data);
        let mut members = vec![vec![]; schema.seen.len()];
        data.rows.iter_rows().zip(places).for_each(|(row, at)| members[at as usize].push(row));
        let scalers = &schema.standardiser.0;
        let (means, variances): (Vec<_>, Vec<_>) = (members.par_iter())
            .flat_map_iter(|rows| simd!(moments(scalers, rows)))
            .map(|(mean, variance)| (mean as f32, (variance + self.smoothing) as f32))
            .unzip();
        let share = |rows: &Vec<_>| (rows.len() as f64 / data.rows.rows() as f64) as f32;
        let priors = members.iter().map(share).collect();
        Ok(NaiveBayes(Bells { schema, priors, means, variances }))
    }
}

/// The mean and variance of each standardised column. Where these rows have only gaps, they are
/// those of all rows.
#[inline(always)]
fn moments(scalers: &[Scaler], rows: &[&[f32]]) -> Vec<(f64, f64)> {
    let [mut counts, mut sums, mut squares] = [(); 3].map(|()| vec![0.0; scalers.len()]);
    for row in rows {
        let totals = counts.iter_mut().zip(&mut sums).zip(&mut squares);
        for (((count, sum), square), (scaler, &value)) in totals.zip(scalers.iter().zip(*row)) {
            let standardised = f64::from(scaler.apply(value).unwrap_or_default());
            *count += f64::from(u8::from(value.is_finite()));
            *sum += standardised;
            *square += standardised * standardised;
        }
    }
    let moments = |column: usize| {
        let (count, mean) = (counts[column], sums[column] / counts[column]);
        let variance = (squares[column] / count - mean * mean).max(0.0);
        if count > 0.0 { (mean, variance) } else { (0.0, 1.0) }
    };
    (0..scalers.len()).map(moments).collect()
}

/// Takes each column to follow a bell curve of its own in each class, as scikit-learn's
/// `GaussianNB` does after `StandardScaler`. Gaps are left out of the product.
///
/// A column's contribution is its weight of evidence: the log of how much likelier its value is in
/// the class than in the other classes together.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct NaiveBayes(Bells);

deserialize_checked!(NaiveBayes, Bells);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Bells {
    schema: Schema,
    /// Each place's share of the training rows.
    priors: Vec<f32>,
    /// By place, then column, like `variances`.
    means: Vec<f32>,
    variances: Vec<f32>,
}

/// One column in one class, ready for scoring. Double precision keeps the columns with tiny
/// variances from rounding the others away.
struct Bell {
    mean: f64,
    log_peak: f64,
    steepness: f64,
}

impl Bell {
    /// Up to a constant.
    #[inline(always)]
    fn log_density(&self, value: f32) -> f64 {
        let distance = f64::from(value) - self.mean;
        self.log_peak - self.steepness * distance * distance
    }
}

impl Bells {
    fn check(&self) -> Result<(), Error> {
        self.schema.check()?;
        let places = self.schema.seen.len();
        check_numbers(&self.priors, places)?;
        check_numbers(&self.means, places * self.schema.columns())?;
        check_numbers(&self.variances, self.means.len())?;
        let positive = self.priors.iter().chain(&self.variances).all(|&x| x > 0.0);
        require(positive, "a prior or a variance is not positive")
    }

    /// The log of each place's prior, and its bells.
    fn prepare(&self) -> Vec<(f64, Vec<Bell>)> {
        let mut bells = self.means.iter().zip(&self.variances).map(|(&mean, &variance)| {
            let variance = f64::from(variance);
            Bell { mean: mean.into(), log_peak: -0.5 * variance.ln(), steepness: 0.5 / variance }
        });
        let columns = self.schema.columns();
        let class = |&prior| (f64::from(prior).ln(), bells.by_ref().take(columns).collect());
        self.priors.iter().map(class).collect()
    }
}

impl Classifier for NaiveBayes {
    fn columns(&self) -> usize {
        self.0.schema.columns()
    }

    fn class_count(&self) -> usize {
        self.0.schema.class_count
    }

    fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let classes = self.0.prepare();
        let fill = |block: &[Lanes], _: &mut _, shares: &mut [Lanes]| {
            simd!(posteriors(&classes, block, shares));
        };
        self.0.schema.shares(rows, f32::NAN, fill)
    }

    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        check_questions(self, rows, classes)?;
        let (schema, prepared) = (&self.0.schema, self.0.prepare());
        schema.contributions(rows, classes, |row, place, out| {
            let rivals = prepared[..place].iter().chain(&prepared[place + 1..]);
            let their_prior = log_of_sum(rivals.clone().map(|(prior, _)| *prior));
            for (column, scaler) in schema.standardiser.0.iter().enumerate() {
                let Some(value) = scaler.apply(row[column]).filter(|_| scaler.scale != 0.0) else {
                    continue;
                };
                let density = |bells: &[Bell]| bells[column].log_density(value);
                let theirs = log_of_sum(rivals.clone().map(|(prior, b)| prior + density(b)));
                let evidence = density(&prepared[place].1) - (theirs - their_prior);
                out[column] = (evidence as f32).clamp(f32::MIN, f32::MAX);
            }
        })
    }
}

#[inline(always)]
fn posteriors(classes: &[(f64, Vec<Bell>)], block: &[Lanes], shares: &mut [Lanes]) {
    let mut logs = Vec::with_capacity(classes.len());
    let mut best = [f64::NEG_INFINITY; LANES];
    for (log_prior, bells) in classes {
        let mut sums = [*log_prior; LANES];
        for (bell, column) in bells.iter().zip(block) {
            for (sum, &value) in sums.iter_mut().zip(&column.0) {
                let term = bell.log_density(value);
                *sum += if term.is_nan() { 0.0 } else { term };
            }
        }
        best.iter_mut().zip(&sums).for_each(|(best, sum)| *best = sum.max(*best));
        logs.push(sums);
    }
    for (share, sums) in shares.iter_mut().zip(&logs) {
        *share = Lanes::from_fn(|i| (sums[i] - best[i]) as f32);
    }
    softmax(shares);
}

/// The log of the sum of the numbers that have these logs.
fn log_of_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + logs.map(|log| (log - largest).exp()).sum::<f64>().ln()
}
