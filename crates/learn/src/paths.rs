//! Path analysis: a structural equation model with one layer of mediators.
//!
//! Each mediator is a linear function of the other columns, and the outcome is one of all columns.

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::error::{check_columns, deserialize_checked, require};
use crate::pca::{correlations, eigen};
use crate::{Error, Matrix, Standardiser};

/// Time grows with the cube of the columns. Those that correlate least with the outcome go.
const MOST_COLUMNS: usize = 256;
/// Added to the correlations' diagonal. Columns that repeat each other then share their effect,
/// where least squares would give them huge ones of opposite signs.
const RIDGE: f64 = 0.01;

/// What one standard deviation of a column adds to the outcome, and the standard error of that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// In the outcome's unit.
    pub size: f64,
    /// As if the rows were independent.
    pub error: f64,
}

/// The effects of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    /// Its place in a row.
    pub column: usize,
    /// If so, it has no indirect effect.
    pub is_mediator: bool,
    /// With the mediators held still.
    pub direct: Effect,
    /// Through the mediators. Its error is Sobel's.
    pub indirect: Effect,
    /// The sum of the two.
    pub total: Effect,
    mean: f64,
    deviation: f64,
}

/// A fitted path model.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct PathModel(Parts);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts {
    columns: usize,
    paths: Vec<Path>,
    mean_outcome: f64,
    explained: f64,
}

/// Of some columns on others, all standardised.
struct Regression {
    /// A column for each target.
    slopes: Mat<f64>,
    /// The covariances of what is left of the targets.
    residuals: Mat<f64>,
    /// Times a residual covariance, the covariances of the slopes.
    spread: Mat<f64>,
}

impl Regression {
    /// The first `causes` columns explain the rest.
    fn new(correlations: MatRef<'_, f64>, causes: usize, rows: usize) -> Result<Self, Error> {
        let (among_causes, crossed, _, among_targets) = correlations.split_at(causes, causes);
        let (values, vectors) = eigen(&among_causes.to_owned())?;
        let rebuilt = |of: &dyn Fn(f64) -> f64| {
            Mat::from_fn(causes, causes, |row, at| vectors[(row, at)] * of(values[at].max(0.0)))
                * vectors.transpose()
        };
        let slopes = rebuilt(&|value| (value + RIDGE).recip()) * crossed;
        let fitted = slopes.transpose() * crossed;
        let residuals = among_targets - &fitted - fitted.transpose()
            + slopes.transpose() * among_causes * &slopes;
        let freedom = rows.saturating_sub(causes + 1).max(1) as f64;
        let spread = rebuilt(&|value| value / (value + RIDGE).powi(2) / freedom);
        Ok(Self { slopes, residuals, spread })
    }

    fn variance(&self, cause: usize, target: usize) -> f64 {
        self.spread[(cause, cause)] * self.residuals[(target, target)]
    }
}

impl PathModel {
    /// `mediators` are columns of `rows`. A gap counts as its column's mean.
    pub fn fit(rows: &Matrix, mediators: &[usize], outcomes: &[f32]) -> Result<Self, Error> {
        if rows.rows() == 0 || rows.rows() != outcomes.len() {
            return Err(Error::NoRows);
        }
        let outcomes = Matrix::new(1, outcomes.to_vec())?;
        let (mut columns, mut mediators) = (relevant(rows, &outcomes)?, mediators.to_vec());
        mediators.retain(|&column| column < rows.columns());
        columns.retain(|column| !mediators.contains(column));
        if columns.is_empty() {
            std::mem::swap(&mut columns, &mut mediators);
        }
        let (causes, between) = (columns.len(), mediators.len());
        columns.extend(mediators);

        let (standardiser, all) =
            correlations(&Matrix::beside(&[&rows.select_columns(&columns)?, &outcomes])?);
        let moments: Vec<_> = standardiser.moments().collect();
        let (mean_outcome, unit) = moments[columns.len()];
        let reduced = Regression::new(all.as_ref(), causes, rows.rows())?;
        let full = Regression::new(all.as_ref(), columns.len(), rows.rows())?;
        let onward = full.slopes.subrows(causes, between);
        let passed_noise = (onward.transpose()
            * reduced.residuals.submatrix(0, 0, between, between)
            * onward)[(0, 0)];
        let onward_spread =
            full.spread.submatrix(causes, causes, between, between) * full.residuals[(0, 0)];

        let effect = |size: f64, variance: f64| Effect {
            size: size * unit,
            error: variance.max(0.0).sqrt() * unit,
        };
        let path = |(at, (&column, &(mean, deviation))): (usize, (&usize, &(f64, f64)))| {
            let direct = effect(full.slopes[(at, 0)], full.variance(at, 0));
            let (mut indirect, mut total) = (Effect::default(), direct);
            if at < causes {
                let inward = reduced.slopes.submatrix(at, 0, 1, between);
                let variance = reduced.spread[(at, at)] * passed_noise
                    + (inward * &onward_spread * inward.transpose())[(0, 0)];
                indirect = effect((inward * onward)[(0, 0)], variance);
                let error = effect(0.0, reduced.variance(at, between)).error;
                total = Effect { size: direct.size + indirect.size, error };
            }
            Path { column, is_mediator: at >= causes, direct, indirect, total, mean, deviation }
        };
        let paths = columns.iter().zip(&moments).enumerate().map(path);
        Ok(Self(Parts {
            columns: rows.columns(),
            paths: paths.filter(|path| path.deviation > 0.0).collect(),
            mean_outcome,
            explained: if unit > 0.0 { 1.0 - full.residuals[(0, 0)] } else { 0.0 },
        }))
    }

    /// The width of the training rows.
    pub fn columns(&self) -> usize {
        self.0.columns
    }

    /// Of the columns that varied.
    pub fn paths(&self) -> &[Path] {
        &self.0.paths
    }

    /// The share of the outcome's variance that it accounts for.
    pub fn explained(&self) -> f64 {
        self.0.explained
    }

    /// The outcome that it expects of each row.
    pub fn predict(&self, rows: &Matrix) -> Result<Matrix, Error> {
        check_columns(self.columns(), rows.columns())?;
        rows.map_rows(1, |row, out| {
            let terms = self.paths().iter().map(|it| it.direct.size * it.standardised(row));
            out[0] = (self.0.mean_outcome + terms.sum::<f64>()) as f32;
        })
    }

    /// For each column, the direct and the indirect effect of its move from `origin` to `row`.
    pub fn effects(&self, row: &[f32], origin: &[f32]) -> Vec<[f64; 2]> {
        let mut effects = vec![[0.0; 2]; self.columns()];
        for path in self.paths() {
            let moved = path.standardised(row) - path.standardised(origin);
            effects[path.column] = [path.direct, path.indirect].map(|it| it.size * moved);
        }
        effects
    }
}

impl Path {
    fn standardised(&self, row: &[f32]) -> f64 {
        let value = row.get(self.column).filter(|value| value.is_finite());
        value.map_or(0.0, |&value| (f64::from(value) - self.mean) / self.deviation)
    }
}

/// The columns that correlate most with the outcome, in rising order.
fn relevant(rows: &Matrix, outcomes: &Matrix) -> Result<Vec<usize>, Error> {
    let mut columns: Vec<usize> = (0..rows.columns()).collect();
    if columns.len() > MOST_COLUMNS {
        let (standardiser, mut sums) = (Standardiser::fit(rows), vec![0.0_f64; rows.columns()]);
        let (outcomes, mut values) =
            (Standardiser::fit(outcomes).apply(outcomes)?, vec![0.0; rows.columns()]);
        for (row, outcome) in rows.iter_rows().zip(outcomes.values()) {
            standardiser.apply_to(row, &mut values);
            sums.iter_mut().zip(&values).for_each(|(sum, it)| *sum += f64::from(it * outcome));
        }
        columns.sort_by(|&one, &other| sums[other].abs().total_cmp(&sums[one].abs()));
        columns.truncate(MOST_COLUMNS);
        columns.sort_unstable();
    }
    Ok(columns)
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        let is_sound = |it: &Path| {
            it.column < self.columns
                && it.deviation > 0.0
                && (it.mean + it.direct.size + it.indirect.size).is_finite()
        };
        require(self.paths.iter().all(is_sound), "its paths do not fit its columns")
    }
}

deserialize_checked!(PathModel, Parts);
