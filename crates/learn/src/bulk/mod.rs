//! An ensemble of distances from the bulk of the training rows.

mod fit;
mod whitening;

use serde::{Deserialize, Serialize};

use crate::error::{check_columns, deserialize_checked, require};
use crate::{Error, Knn, Matrix, OutlierDetector};
pub use fit::BulkParams;
use whitening::Whitening;

/// A detector that outliers in the training rows do not mislead, even where they come in groups.
///
/// The bulk is what remains of a sample once the rows furthest from their neighbours are set aside.
/// A row's score adds three mean distances, each standardised on the sample:
///
/// - to a large part of the bulk, so that a small group is not its own neighbourhood;
/// - to the nearest of the bulk, with its correlations undone, which finds odd combinations;
/// - likewise to the nearest of the whole sample, which puts a lone row above a minority.
///
/// **The model holds the sample**, so guard it as you would the data.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Bulk(Parts);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts {
    whitening: Whitening,
    members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Member {
    distance: Knn,
    is_whitened: bool,
    centre: f64,
    weight: f64,
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        let fits = |member: &Member| {
            self.whitening.has_width(member.distance.columns())
                && [member.centre, member.weight].iter().all(|it| it.abs() < 1e50)
        };
        require(
            !self.members.is_empty() && self.members.iter().all(fits),
            "its distances do not fit together",
        )
    }
}

deserialize_checked!(Bulk, Parts);

impl Bulk {
    /// What each member says, given the rows in the form that it takes.
    fn ask<T>(
        &self,
        rows: &Matrix,
        question: impl Fn(&Knn, &Matrix) -> Result<T, Error>,
    ) -> Result<Vec<(&Member, T)>, Error> {
        check_columns(self.columns(), rows.columns())?;
        let whitened = self.0.whitening.apply(rows)?;
        let form = |member: &Member| if member.is_whitened { &whitened } else { rows };
        self.0.members.iter().map(|it| Ok((it, question(&it.distance, form(it))?))).collect()
    }
}

impl OutlierDetector for Bulk {
    fn columns(&self) -> usize {
        self.0.members[0].distance.columns()
    }

    /// About 0 for a typical row.
    fn score(&self, rows: &Matrix) -> Result<Vec<f64>, Error> {
        let mut sums = vec![0.0; rows.rows()];
        for (member, distances) in self.ask(rows, Knn::score)? {
            for (sum, distance) in sums.iter_mut().zip(distances) {
                *sum += member.weight * (distance - member.centre);
            }
        }
        Ok(sums)
    }

    fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let mut sums = vec![0.0_f32; rows.values().len()];
        for (member, shares) in self.ask(rows, Knn::contributions)? {
            let cells = sums.iter_mut().zip(shares.values()).zip(rows.values());
            for ((sum, &share), _) in cells.filter(|(_, value)| value.is_finite()) {
                *sum = (*sum + (member.weight * f64::from(share)) as f32).min(f32::MAX);
            }
        }
        Matrix::new(rows.columns(), sums)
    }

    fn held_rows(&self) -> usize {
        self.0.members.iter().map(|member| member.distance.held_rows()).max().unwrap_or(0)
    }
}
