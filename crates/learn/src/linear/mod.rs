//! Logistic regression and the linear SVM: one model and one optimiser, with two losses.

mod fusion;
mod lbfgs;
mod objective;
mod params;
mod planes;

use serde::Serialize;

use crate::classifier::check_questions;
use crate::error::deserialize_checked;
use crate::lanes::{softmax, squash};
use crate::simd::simd;
use crate::{Classifier, Error, Matrix};
pub use fusion::Fusion;
pub use params::{LinearSvmParams, LogisticParams};
use planes::Planes;

/// Multinomial logistic regression with an L2 penalty, on standardised columns. It minimises what
/// scikit-learn's `LogisticRegression` does. A gap counts as the column's mean.
///
/// A column's contribution is the class's weight times the standardised value. With two classes,
/// each class has half of the log odds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Logistic(Planes);

/// A linear support-vector machine for each class against the rest, with the squared hinge loss,
/// on standardised columns. It minimises what scikit-learn's `LinearSVC` does. A gap counts as the
/// column's mean.
///
/// The shares rank rows and classes, but are not calibrated: they are in proportion to
/// m + √(1 + m²), where m is the class's decision value. A column's contribution is the class's
/// weight times the standardised value.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct LinearSvm(Planes);

macro_rules! linear_classifier {
    ($model:ident, $to_shares:ident) => {
        deserialize_checked!($model, Planes);

        impl Classifier for $model {
            fn columns(&self) -> usize {
                self.0.schema.columns()
            }

            fn class_count(&self) -> usize {
                self.0.schema.class_count
            }

            fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error> {
                self.0.schema.shares(rows, 0.0, |block, _, shares| {
                    simd!({
                        planes::score(&self.0.weights, block, shares);
                        $to_shares(shares);
                    })
                })
            }

            fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
                check_questions(self, rows, classes)?;
                self.0.contributions(rows, classes)
            }
        }
    };
}

linear_classifier!(Logistic, softmax);
linear_classifier!(LinearSvm, squash);
