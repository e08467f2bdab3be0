//! Samples the rows, and trains a machine for each pair of classes.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::machines::{Machines, pairs};
use super::solver::{Weight, solve};
use super::{Svm, SvmParams};
use crate::schema::Schema;
use crate::{Error, Labelled, Matrix};

/// A machine's support vectors, as rows with their weights, and its intercept.
type Trained = (Vec<(u32, f32)>, f32);

impl SvmParams {
    /// Fits a machine for each pair of classes.
    pub fn fit(&self, data: &Labelled) -> Result<Svm, Error> {
        self.validate()?;
        let (schema, places) = Schema::fit(data);
        let sample = self.sample(&places, schema.seen.len());
        let rows = schema.standardiser.apply(&data.rows.select(&sample))?;
        let mut members = vec![vec![]; schema.seen.len()];
        sample.iter().enumerate().for_each(|(row, &at)| members[places[at] as usize].push(row));
        let gamma = self.gamma.unwrap_or_else(|| scaled_gamma(&rows)) as f32;

        let trained: Vec<Trained> = (pairs(members.len()).collect::<Vec<_>>().par_iter())
            .map(|pair| self.train(gamma, &rows, pair.map(|place| &members[place][..])))
            .collect();
        let terms = || trained.iter().flat_map(|(terms, _)| terms);
        let mut used = vec![false; rows.rows()];
        terms().for_each(|&(row, _)| used[row as usize] = true);
        let support: Vec<usize> = (0..used.len()).filter(|&row| used[row]).collect();
        let vector_of = |row: u32| support.partition_point(|&other| other < row as usize) as u32;
        Ok(Svm(Machines {
            schema,
            training_rows: sample.len(),
            gamma,
            vectors: support.iter().flat_map(|&row| rows.row(row)).copied().collect(),
            intercepts: trained.iter().map(|&(_, intercept)| intercept).collect(),
            term_counts: trained.iter().map(|(terms, _)| terms.len() as u32).collect(),
            term_vectors: terms().map(|&(row, _)| vector_of(row)).collect(),
            term_weights: terms().map(|&(_, weight)| weight).collect(),
        }))
    }

    /// The rows to learn from. They are shuffled even if all are kept: the solver starts with the
    /// first ones, and in a sorted table those are all alike.
    fn sample(&self, places: &[u8], place_count: usize) -> Vec<usize> {
        let mut rows: Vec<usize> = (0..places.len()).collect();
        rows.shuffle(&mut Pcg64::seed_from_u64(self.seed));
        let quota = (self.max_rows / 4 / place_count).max(1);
        let mut met = vec![0; place_count];
        let (mut sample, others): (Vec<_>, Vec<_>) = rows.into_iter().partition(|&row| {
            met[places[row] as usize] += 1;
            met[places[row] as usize] <= quota
        });
        sample.extend(others.into_iter().take(self.max_rows - sample.len()));
        sample
    }

    fn train(&self, gamma: f32, rows: &Matrix, [first, second]: [&[usize]; 2]) -> Trained {
        let members = [first, second].concat();
        let points: Vec<_> = members.iter().map(|&row| rows.row(row)).collect();
        let targets = [vec![1.0; first.len()], vec![-1.0; second.len()]].concat();
        let start = |target: &f64| {
            let bound = target * self.c;
            Weight { value: 0.0, least: bound.min(0.0), most: bound.max(0.0) }
        };
        let mut weights: Vec<_> = targets.iter().map(start).collect();
        let intercept = solve(gamma, &points, &targets, &mut weights);
        let terms = members.iter().zip(weights).map(|(&row, w)| (row as u32, w.value as f32));
        (terms.filter(|&(_, weight)| weight != 0.0).collect(), intercept as f32)
    }
}

/// 1 over the mean squared length of the rows, whose columns have a mean of 0.
fn scaled_gamma(rows: &Matrix) -> f64 {
    let squares: f64 = rows.values().iter().map(|&value| f64::from(value).powi(2)).sum();
    if squares > 0.0 { (rows.rows() as f64 / squares).min(1e6) } else { 1.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_keeps_rare_classes_whole_and_the_others_in_proportion() {
        let places = [vec![0; 70_000], vec![1; 30_000], vec![2; 7]].concat();
        let params = SvmParams { max_rows: 1_200, ..Default::default() };
        let mut sample = params.sample(&places, 3);
        assert_ne!(sample, SvmParams { seed: 1, ..params }.sample(&places, 3));
        sample.sort_unstable();
        sample.dedup();
        let count = |place| sample.iter().filter(|&&row| places[row] == place).count();
        assert_eq!((sample.len(), count(2)), (1_200, 7));
        assert!((310..410).contains(&count(1)), "{}", count(1));
    }
}
