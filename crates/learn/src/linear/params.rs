//! The settings of the linear models, and how each is fitted.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::lbfgs::Limits;
use super::objective::{Examples, Loss};
use super::{LinearSvm, Logistic, Planes};
use crate::error::check_range;
use crate::schema::{Schema, check_cost};
use crate::{Error, Labelled};

/// The settings of [`Logistic`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogisticParams {
    /// The cost of training errors against that of large weights, from 1e-6 to 1e6. The default
    /// is 1.
    pub c: f64,
    /// The most steps of the optimiser, from 1 to 1,000,000. The default is 100.
    pub iterations: usize,
    /// Fitting ends once no weight changes the mean loss at a higher rate than this, from 0 to 1.
    /// The default is 1e-4.
    pub tolerance: f64,
}

impl Default for LogisticParams {
    fn default() -> Self {
        Self { c: 1.0, iterations: 100, tolerance: 1e-4 }
    }
}

impl LogisticParams {
    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        validate(self.c, self.iterations, self.tolerance)
    }

    /// Fits all classes together.
    pub fn fit(&self, data: &Labelled) -> Result<Logistic, Error> {
        self.validate()?;
        let (schema, places) = Schema::fit(data);
        let examples = Examples::new(&schema, data.rows, &places);
        let limits = Limits { iterations: self.iterations, tolerance: self.tolerance };
        let fit = |loss| examples.fit(loss, self.c, limits);
        let weights = match schema.seen.len() {
            1 => vec![0.0; schema.columns() + 1],
            2 => mirrored(&fit(Loss::LogOdds), 0.5),
            places => fit(Loss::Softmax { places }),
        };
        Ok(Logistic(Planes { schema, weights }))
    }
}

/// The settings of [`LinearSvm`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinearSvmParams {
    /// The cost of training errors against that of large weights, from 1e-6 to 1e6. The default
    /// is 1.
    pub c: f64,
    /// The most steps of the optimiser for each class, from 1 to 1,000,000. The default is 1,000.
    pub iterations: usize,
    /// A class is done once no weight changes the loss at a higher rate than this, for each row on
    /// its smaller side. From 0 to 1; the default is 1e-4.
    pub tolerance: f64,
}

impl Default for LinearSvmParams {
    fn default() -> Self {
        Self { c: 1.0, iterations: 1_000, tolerance: 1e-4 }
    }
}

impl LinearSvmParams {
    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), Error> {
        validate(self.c, self.iterations, self.tolerance)
    }

    /// Fits each class against the rest.
    pub fn fit(&self, data: &Labelled) -> Result<LinearSvm, Error> {
        self.validate()?;
        let (schema, places) = Schema::fit(data);
        let examples = Examples::new(&schema, data.rows, &places);
        let fit = |place: usize| {
            // A rare class hardly moves the mean loss, and would otherwise be left unfitted.
            let members = places.iter().filter(|&&other| usize::from(other) == place).count();
            let share = members.min(places.len() - members) as f64 / places.len() as f64;
            let limits = Limits { iterations: self.iterations, tolerance: self.tolerance * share };
            examples.fit(Loss::SquaredHinge { place }, self.c, limits)
        };
        let weights = match schema.seen.len() {
            1 => vec![0.0; schema.columns() + 1],
            2 => mirrored(&fit(1), 1.0),
            places => (0..places).into_par_iter().flat_map_iter(fit).collect(),
        };
        Ok(LinearSvm(Planes { schema, weights }))
    }
}

fn validate(c: f64, iterations: usize, tolerance: f64) -> Result<(), Error> {
    check_cost(c)?;
    check_range("iterations", iterations, 1, 1_000_000)?;
    check_range("tolerance", tolerance, 0.0, 1.0)
}

/// The planes of two classes, from the one that speaks for the second.
fn mirrored(plane: &[f32], scale: f32) -> Vec<f32> {
    [-scale, scale].iter().flat_map(|side| plane.iter().map(move |weight| side * weight)).collect()
}
