//! What a `rate-rad` model shows of its parts: as a whole, and for each row.

use flowsift_learn::{Error, Matrix, Path};
use flowsift_table::{Frame, Series};

use super::embedders::Embedded;
use super::{Part, RateRad, Scorer};

use crate::model::{Data, Model, ModelError, Needs};

/// Which columns are wanted for each row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Details {
    /// How far each part pulls the score over the threshold, as a share of all pulls either way.
    pub shares: bool,
    /// Each part's own log-odds.
    pub scores: bool,
    pub embeddings: bool,
}

pub struct Fused<'a> {
    pub weights: Vec<(Part, f32)>,
    /// Of the weighted sum.
    pub threshold: f32,
    /// The rows that those were fitted on. If there were too few, this is 0, and the training rows served.
    pub validation_rows: usize,
    pub needs: Needs,
    /// With their columns' names, the greatest total effect first.
    pub paths: Vec<(String, &'a Path)>,
    /// The share of its outcome's variance that the path model accounts for.
    pub explained: Option<f64>,
}

impl RateRad {
    pub fn describe(&self, names: &[String]) -> Option<Fused<'_>> {
        let scorer = self.scorer.as_ref()?;
        let paths = scorer.paths.iter().flat_map(|paths| paths.paths());
        let mut paths: Vec<_> =
            paths.filter_map(|it| Some((names.get(it.column)?.clone(), it))).collect();
        paths.sort_by(|one, other| other.1.total.size.abs().total_cmp(&one.1.total.size.abs()));
        Some(Fused {
            weights: scorer
                .parts()
                .into_iter()
                .zip(scorer.fusion.weights().iter().copied())
                .collect(),
            threshold: scorer.fusion.threshold(),
            validation_rows: scorer.validation_rows,
            needs: self.needs,
            paths,
            explained: scorer.paths.as_ref().map(|paths| paths.explained()),
        })
    }
}

impl Scorer {
    /// Groups of columns, with their names.
    fn details(
        &self,
        embedded: &Embedded,
        wanted: Details,
    ) -> Result<Vec<(Vec<String>, Matrix)>, Error> {
        let mut groups = Vec::new();
        if wanted.shares || wanted.scores {
            let (terms, _) = self.terms(embedded)?;
            let names =
                |what| self.parts().iter().map(|it| format!("{}_{what}", it.name())).collect();
            // Against this, the weighted terms add up to the margin.
            let (weights, threshold) = (self.fusion.weights(), self.fusion.threshold());
            let level = threshold / weights.iter().sum::<f32>();
            let shares = terms.map_rows(terms.columns(), |terms, shares| {
                let pulls = || {
                    self.fusion.weighted(terms).zip(weights).map(|(it, weight)| it - weight * level)
                };
                let total = pulls().map(f32::abs).fold(f32::MIN_POSITIVE, |sum, next| sum + next);
                for (share, term) in shares.iter_mut().zip(pulls()) {
                    // Adding 0 takes the sign off a zero.
                    *share = (term / total * 1000.0).round() / 1000.0 + 0.0;
                }
            })?;
            groups.extend(wanted.shares.then(|| (names("share"), shares)));
            groups.extend(wanted.scores.then(|| (names("score"), terms)));
        }
        if !wanted.embeddings {
            return Ok(groups);
        }
        for (part, embedding) in self.embedders.embeddings(embedded)? {
            let owners =
                if part == Part::Graph { vec!["client", "server"] } else { vec![part.name()] };
            let size = embedding.columns() / owners.len();
            let name = |at: usize| format!("{}_{}", owners[at / size], at % size + 1);
            groups.push(((0..embedding.columns()).map(name).collect(), embedding));
        }
        Ok(groups)
    }
}

impl Model {
    /// A row for each of these `rows`. Only a model that fuses parts has any columns to give.
    pub fn details(
        &self,
        data: &Data<'_>,
        rows: &[usize],
        wanted: Details,
    ) -> Result<Frame, ModelError> {
        let fused = self.rate_rad().and_then(|model| Some((model, model.scorer.as_ref()?)));
        if wanted.embeddings && fused.is_none_or(|(_, scorer)| scorer.embedders.joint.is_none()) {
            return Err(ModelError::NoEmbeddings);
        }
        let Some((model, scorer)) = fused.filter(|_| wanted != Details::default()) else {
            return Ok(Frame::new(rows.len(), Vec::new()));
        };
        let pieces = self.in_chunks(data, rows, |_, first, matrix| {
            let around = model.surroundings(data, &rows[first..][..matrix.rows()])?;
            Ok(scorer.map(&*self.factored(matrix)?, &around, |embedded| {
                let groups = scorer.details(embedded, wanted)?;
                Matrix::beside(&groups.iter().map(|it| &it.1).collect::<Vec<_>>())
            })?)
        })?;
        let example =
            scorer.embedders.embed(&Matrix::new(scorer.usual.len(), scorer.usual.clone())?)?;
        let names = scorer.details(&example, wanted)?.into_iter().flat_map(|it| it.0);
        let mut columns: Vec<_> =
            names.map(|name| (name, Vec::with_capacity(rows.len()))).collect();
        for row in pieces.iter().flat_map(Matrix::iter_rows) {
            columns.iter_mut().zip(row).for_each(|((_, values), value)| values.push(*value));
        }
        let columns = columns.into_iter().map(|(name, values)| (name, Series::Numbers(values)));
        Ok(Frame::new(rows.len(), columns.collect()))
    }
}
