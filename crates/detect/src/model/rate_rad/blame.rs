//! Shares an alert's fused score among its features, its graph and its sequence.
//!
//! A typical normal case is turned into the alert's, one of those at a time, in one order and in the
//! reverse. The mean of the two steps in the score is a Shapley value, exact where no more than two
//! interact, and the values add up to the whole rise.

use std::ops::Range;

use flowsift_learn::{Classifier, Error, Matrix, check_columns};
use rayon::prelude::*;

use super::embedders::in_tasks;
use super::{RateRad, Scorer, Surroundings};
use crate::Reason;

/// Each matrix has a value for each column of each row.
pub struct Blame {
    pub columns: Matrix,
    /// Of each row's graph and sequence, where they speak for an attack.
    pub surroundings: Vec<Vec<Reason>>,
    /// The direct ones and the indirect ones, against a typical normal row.
    pub effects: Option<[Matrix; 2]>,
}

impl RateRad {
    /// What speaks for each row's class being normal, or an attack. For a normal row the path model
    /// answers, which is far quicker.
    pub fn blame(
        &self,
        rows: &Matrix,
        around: &Surroundings<'_>,
        classes: &[u32],
    ) -> Result<Blame, Error> {
        check_columns(self.columns, rows.columns())?;
        let (width, mut surroundings) = (self.columns, vec![Vec::new(); rows.rows()]);
        let mut values = vec![0.0; rows.values().len()];
        let Some(scorer) = &self.scorer else {
            return Ok(Blame { columns: Matrix::new(width, values)?, surroundings, effects: None });
        };
        let (players, scaled) = (scorer.players(), scorer.embedders.scaled(rows)?);
        let kind = if scorer.has_normal_class { "attacks" } else { "its class" };
        let answers = values.par_chunks_mut(width).zip(&mut surroundings).zip(classes).enumerate();
        answers.try_for_each(|(place, ((values, reasons), &class))| {
            if let Some(paths) = scorer.paths.as_ref().filter(|_| class == 0) {
                let effects = paths.effects(scaled.row(place), &[]);
                values.iter_mut().zip(effects).for_each(|(value, it)| *value = -it[0] as f32);
                return Ok(());
            }
            let case = scorer.embedders.cases(rows, around, &[place])?;
            for (columns, share) in players.iter().zip(scorer.shapley(case.values(), &players)?) {
                if let Some(value) = values.get_mut(columns.start) {
                    *value = if class == 0 { -share } else { share };
                } else if class > 0 && share > 0.0 {
                    let is_graph = columns.start == width && self.needs.neighbours > 0;
                    let reason = if is_graph {
                        around.graph_reason(place, kind)
                    } else {
                        around.sequence_reason(place, kind)
                    };
                    reasons.extend(reason.map(|it| Reason { contribution: share.into(), ..it }));
                }
            }
            if class > 0 && !scorer.has_normal_class && scorer.embedders.trees_see_columns {
                // Being unlike the first class is only half the answer.
                let view = scorer.embedders.view(&scorer.embedders.embed(&case)?)?;
                let named = scorer.namer.contributions(&view, &[class - 1])?;
                values.iter_mut().zip(named.values()).for_each(|(value, more)| *value += more);
            }
            Ok::<_, Error>(())
        })?;
        let usual = scorer.embedders.scale.centred(&scorer.usual[..width]);
        let effects = scorer.paths.as_ref().map(|paths| {
            let of = |kind: usize| {
                scaled.map_rows(width, |row, out| {
                    let effects = paths.effects(row, &usual);
                    out.iter_mut().zip(effects).for_each(|(out, it)| *out = it[kind] as f32);
                })
            };
            Ok::<_, Error>([of(0)?, of(1)?])
        });
        Ok(Blame {
            columns: Matrix::new(width, values)?,
            surroundings,
            effects: effects.transpose()?,
        })
    }
}

impl Scorer {
    /// The columns of a case that each feature has, and the graph, and the sequence.
    fn players(&self) -> Vec<Range<usize>> {
        let (mut players, mut first) = (self.features.clone(), self.embedders.scale.columns());
        for width in self.embedders.widths().into_iter().take(2).flatten() {
            players.push(first..first + width);
            first += width;
        }
        players
    }

    fn shapley(&self, case: &[f32], players: &[Range<usize>]) -> Result<Vec<f32>, Error> {
        let differs = |column: usize| case[column].to_bits() != self.usual[column].to_bits();
        let moved: Vec<usize> =
            (0..players.len()).filter(|&at| players[at].clone().any(differs)).collect();
        // Each even step has taken the first so many of those from the case, and each odd one the rest.
        let steps: Vec<usize> = (0..2 * (moved.len() + 1)).collect();
        let margins = in_tasks(&steps, |steps| {
            let mut mixed = self.usual.repeat(steps.len());
            for (row, step) in mixed.chunks_exact_mut(case.len()).zip(steps) {
                let (first, rest) = moved.split_at(step / 2);
                for columns in [first, rest][step % 2].iter().map(|&at| players[at].clone()) {
                    row[columns.clone()].copy_from_slice(&case[columns]);
                }
            }
            let (terms, _) =
                self.terms(&self.embedders.embed(&Matrix::new(case.len(), mixed)?)?)?;
            Matrix::new(1, terms.iter_rows().map(|terms| self.fusion.margin(terms)).collect())
        })?;
        let mut shares = vec![0.0; players.len()];
        for (&player, it) in moved.iter().zip(margins.values().windows(4).step_by(2)) {
            shares[player] = (it[2] - it[0] + it[1] - it[3]) / 2.0;
        }
        Ok(shares)
    }
}
