//! Why a model judged rows as it did.

use flowsift_learn::{Error, Matrix};
use flowsift_table::{Breach, Fact};

use super::features::{Bound, Tone};
use super::{Data, Judgement, Model, ModelError, RateRad};
use crate::words::{exact_number, list, shortened};
use crate::{Category, Effects, Reason};

const MOST_REASONS: usize = 3;
/// A reason that weighs less than this share of the first is left out.
const LEAST_WEIGHT: f64 = 0.1;

/// What speaks for one judgement.
struct Weights {
    features: Vec<f64>,
    /// Of each feature, where a path model has them.
    effects: Vec<Effects>,
    /// What is no feature of the row.
    others: Vec<Reason>,
}

impl From<Vec<f64>> for Weights {
    fn from(features: Vec<f64>) -> Self {
        Self { features, effects: Vec::new(), others: Vec::new() }
    }
}

impl Model {
    /// For each judgement, as [`judge`](Self::judge) gave it: the rules that fired, and the few
    /// columns that weigh most. `aliases` are other names to call columns by.
    pub fn explain(
        &self,
        data: &Data<'_>,
        rows: &[(usize, Judgement)],
        aliases: &[(String, String)],
    ) -> Result<Vec<Vec<Reason>>, ModelError> {
        match &self.applications {
            Some(applications) => self.explain_samples(applications, data, rows),
            None => self.explain_rows(data, rows, aliases),
        }
    }

    pub(super) fn explain_rows(
        &self,
        data: &Data<'_>,
        rows: &[(usize, Judgement)],
        aliases: &[(String, String)],
    ) -> Result<Vec<Vec<Reason>>, ModelError> {
        let indices: Vec<usize> = rows.iter().map(|(row, _)| *row).collect();
        let chunks = self.in_chunks(data, &indices, |bound, first, matrix| {
            let rows = &rows[first..][..matrix.rows()];
            let explain = |((row, judgement), weights): (&(usize, Judgement), Weights)| {
                let of_columns = self.column_reasons(bound, *row, judgement, weights, aliases);
                // A rule counts for as much as all that the model found.
                let weight = of_columns.iter().map(|it| it.contribution).reduce(|a, b| a + b);
                let of_rules =
                    data.breaches_of(*row).iter().map(|it| rule_reason(it, weight.unwrap_or(1.0)));
                of_rules.chain(of_columns).collect()
            };
            let weights = match self.rate_rad() {
                Some(parts) => self.fused_weights(parts, data, matrix, rows)?,
                None => self.weights(matrix, rows)?.into_iter().map(Weights::from).collect(),
            };
            Ok(rows.iter().zip(weights).map(explain).collect::<Vec<_>>())
        })?;
        Ok(chunks.into_iter().flatten().collect())
    }

    fn column_reasons(
        &self,
        bound: &Bound<'_>,
        row: usize,
        judgement: &Judgement,
        Weights { features: mut weights, effects, others }: Weights,
        aliases: &[(String, String)],
    ) -> Vec<Reason> {
        let features = weights.len();
        weights.extend(others.iter().map(|it| it.contribution));
        let mut order: Vec<usize> = (0..weights.len()).filter(|&at| weights[at] > 0.0).collect();
        order.sort_by(|&one, &other| weights[other].total_cmp(&weights[one]));
        let least = order.first().map_or(0.0, |&first| weights[first] * LEAST_WEIGHT);
        order.truncate(MOST_REASONS);
        order.retain(|&at| weights[at] >= least);
        let tone = match self.is_suspicious(judgement) {
            _ if self.is_detector() => Tone::Outlier,
            true => Tone::Alarm,
            false => Tone::Class,
        };
        let reason = |at: usize| match at.checked_sub(features) {
            Some(other) => (others[other].clone(), false),
            None => {
                let (reason, is_usual) = bound.reason(at, row, weights[at], tone, aliases);
                (Reason { effects: effects.get(at).copied(), ..reason }, is_usual)
            }
        };
        let reasons: Vec<_> = order.into_iter().map(reason).collect();
        // Every column adds a little to a distance. Beside an unusual value, a usual one is noise.
        let has_unusual_lead = self.is_detector() && reasons.first().is_some_and(|it| !it.1);
        reasons
            .into_iter()
            .filter(|(_, is_usual)| !(has_unusual_lead && *is_usual))
            .map(|it| it.0)
            .collect()
    }

    /// Passes what was `found` for the classifier's columns on to those of the encoded rows.
    fn unfactored(&self, rows: &Matrix, found: Matrix) -> Result<Matrix, Error> {
        match &self.factors {
            Some(factors) => factors.pass_to_columns(rows, &found),
            None => Ok(found),
        }
    }

    fn fused_weights(
        &self,
        parts: &RateRad,
        data: &Data<'_>,
        matrix: &Matrix,
        rows: &[(usize, Judgement)],
    ) -> Result<Vec<Weights>, ModelError> {
        let (places, classes): (Vec<_>, Vec<_>) =
            rows.iter().map(|(row, it)| (*row, it.class)).unzip();
        let blame =
            parts.blame(&*self.factored(matrix)?, &parts.surroundings(data, &places)?, &classes)?;
        let columns = self.unfactored(matrix, blame.columns)?;
        let effects = blame.effects.into_iter().flatten().map(|it| self.unfactored(matrix, it));
        let effects = effects.collect::<Result<Vec<_>, _>>()?;
        let weights = |(row, others): (usize, Vec<Reason>)| {
            let of = |all: &Matrix| self.encoder.by_feature(all.row(row));
            let both = |(direct, indirect)| Effects { direct, indirect };
            let effects = match &effects[..] {
                [direct, indirect] if classes[row] > 0 => {
                    of(direct).into_iter().zip(of(indirect)).map(both).collect()
                }
                _ => Vec::new(),
            };
            Weights { features: of(&columns), effects, others }
        };
        Ok(blame.surroundings.into_iter().enumerate().map(weights).collect())
    }

    /// For each row, how much each feature speaks for its judgement.
    fn weights(
        &self,
        matrix: &Matrix,
        rows: &[(usize, Judgement)],
    ) -> Result<Vec<Vec<f64>>, ModelError> {
        if let Some(outliers) = &self.outliers {
            let shares = outliers.contributions(matrix)?;
            return Ok(shares.iter_rows().map(|row| self.encoder.by_feature(row)).collect());
        }
        let stranger = self.classes.stranger_index();
        let class = |(_, it): &(usize, Judgement)| it.class.min(stranger - 1);
        let classes: Vec<u32> = rows.iter().map(class).collect();
        let by_class = self.classifier.as_ref().map(|learner| {
            self.unfactored(
                matrix,
                learner.get().contributions(&*self.factored(matrix)?, &classes)?,
            )
        });
        let by_class = by_class.transpose()?;
        // Distance says why a row is odd, but not why it is of a class.
        let needs_distance = |it: &Judgement| self.is_suspicious(it) || self.classifier.is_none();
        let odd: Vec<usize> = (0..rows.len()).filter(|&row| needs_distance(&rows[row].1)).collect();
        let by_distance =
            self.novelty.as_ref().map(|it| it.contributions(&matrix.select(&odd))).transpose()?;

        let weights = |(row, (_, judgement)): (usize, &(usize, Judgement))| {
            let of_class = by_class.as_ref().map(|all| self.encoder.by_feature(all.row(row)));
            let of_distance = by_distance.as_ref().zip(odd.binary_search(&row).ok());
            let Some(of_distance) =
                of_distance.map(|(all, at)| self.encoder.by_feature(all.row(at)))
            else {
                return of_class.unwrap_or_default();
            };
            // Each part's surprise is shared among the features that raised it.
            let mut weights = vec![0.0; of_distance.len()];
            for (part, surprise) in
                [of_class, Some(of_distance)].iter().zip(judgement.parts.surprises)
            {
                let Some(part) = part.as_ref().filter(|_| surprise > 0.0) else { continue };
                let total = part.iter().map(|it| it.max(0.0)).sum::<f64>().max(f64::MIN_POSITIVE);
                for (weight, share) in weights.iter_mut().zip(part) {
                    *weight += f64::from(surprise) * (share.max(0.0) / total);
                }
            }
            weights
        };
        Ok(rows.iter().enumerate().map(weights).collect())
    }
}

fn rule_reason(Breach { rule, facts, .. }: &Breach, contribution: f64) -> Reason {
    let shown = |fact: &Fact| match fact {
        Fact::Missing => "missing".into(),
        Fact::Number(number) => exact_number(*number),
        Fact::Text(text) => shortened(text),
        Fact::Time(time) => time.strftime("%F %T").to_string().replace(" 00:00:00", ""),
    };
    let values = list(facts.iter().map(|(column, fact)| format!("{column} is {}", shown(fact))), 0);
    let name = rule.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let (value, category) = match facts.first().map(|(_, fact)| fact) {
        Some(Fact::Number(number)) => (*number, None),
        Some(Fact::Missing) | None => (f64::NAN, None),
        Some(other) => (f64::NAN, Some(Category { value: Some(shown(other)), usual: Vec::new() })),
    };
    Reason {
        feature: facts.first().map(|(column, _)| column.to_string()).unwrap_or_default().into(),
        value,
        usual: [f64::NAN; 2],
        category: category.map(Box::new),
        contribution,
        effects: None,
        text: format!("rule '{}'{name} fires: {values}", rule.text),
    }
}
