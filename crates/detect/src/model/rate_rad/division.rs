//! Which rows `rate-rad` learns from, and which it keeps for validation.

use flowsift_flow::Flow;
use flowsift_learn::splits::{self, Split};

use super::RateRadParams;
use crate::model::{Data, Truth};

/// Flows that are close in time share their past, so each class is held back in whole stretches.
const STRETCHES: f64 = 3.0;
/// With fewer normal rows or attacks than this, the training rows are the validation rows too.
const LEAST_VALIDATION_ROWS: usize = 5;

impl RateRadParams {
    /// Of these `rows` with these `classes`: the ones to use, theirs, and a split of their places.
    pub fn choose(
        &self,
        data: &Data<'_>,
        rows: &[usize],
        classes: &[u32],
    ) -> (Vec<usize>, Vec<u32>, Split) {
        let time = |&row: &usize| data.flow(row).and_then(Flow::timed_end).unwrap_or(row as i64);
        let times: Option<Vec<i64>> = data.windows.map(|_| rows.iter().map(time).collect());
        let Split { train, test } = self.divide(classes, times.as_deref());
        let (rows, classes) = train.iter().chain(&test).map(|&at| (rows[at], classes[at])).unzip();
        let (cut, end) = (train.len(), train.len() + test.len());
        (rows, classes, Split { train: (0..cut).collect(), test: (cut..end).collect() })
    }

    /// Those of the `rows` that only the contrastive part learns from.
    pub fn unlabelled(&self, truth: Option<&Truth<'_>>, rows: &[usize]) -> Vec<usize> {
        let mut rows = rows.to_vec();
        rows.retain(|&row| self.contrast && truth.is_some_and(|it| it.class(row).is_none()));
        splits::sample_of(&rows, self.max_rows, self.schedule.seed)
    }

    /// Takes each row's class, and its time if that matters. Of too many rows it takes a sample,
    /// which favours rare classes in training and is true to their shares in validation.
    pub(super) fn divide(&self, classes: &[u32], times: Option<&[i64]>) -> Split {
        let (share, seed) = (self.schedule.validation, self.schedule.seed);
        let mut split = match times {
            Some(times) => in_stretches(classes, times, share, seed),
            None => splits::stratified(classes, 1.0 - share, 1.0, seed),
        };
        let attacks = split.test.iter().filter(|&&row| classes[row] > 0).count();
        if attacks.min(split.test.len() - attacks) < LEAST_VALIDATION_ROWS {
            split = Split { train: (0..classes.len()).collect(), test: Vec::new() };
        }
        if classes.len() > self.max_rows {
            let most_held = ((self.max_rows as f64 * share) as usize).min(split.test.len());
            let of = |rows: &[usize]| rows.iter().map(|&row| classes[row]).collect::<Vec<_>>();
            let learned =
                splits::softened_sample(&of(&split.train), self.max_rows - most_held, seed);
            let held_share = most_held as f64 / split.test.len().max(1) as f64;
            let held = splits::stratified(&of(&split.test), held_share, 0.0, seed).train;
            split.train = learned.into_iter().map(|at| split.train[at]).collect();
            split.test = held.into_iter().map(|at| split.test[at]).collect();
        }
        split
    }
}

fn in_stretches(classes: &[u32], times: &[i64], share: f64, seed: u64) -> Split {
    let mut order: Vec<usize> = (0..classes.len()).collect();
    order.sort_by_key(|&row| (classes[row], times[row]));
    // Steps of the golden ratio keep the stretches of consecutive seeds far apart.
    let start = ((seed % 1000 + 1) as f64 * 0.618_034).fract() * (1.0 - share);
    let mut split = Split::default();
    for rows in order.chunk_by(|&one, &next| classes[one] == classes[next]) {
        let stretches = STRETCHES.min((rows.len() as f64 * share).floor());
        for (place, &row) in rows.iter().enumerate() {
            let phase = (place as f64 * stretches / rows.len() as f64).fract();
            let is_held = stretches > 0.0 && (start..start + share).contains(&phase);
            if is_held { &mut split.test } else { &mut split.train }.push(row);
        }
    }
    split.train.sort_unstable();
    split.test.sort_unstable();
    split
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_back_a_ninth_of_each_class_in_stretches_of_time() {
        let classes: Vec<u32> = (0..9000).map(|row| u32::from(row % 10 == 0)).chain([2]).collect();
        let times: Vec<i64> = (0..9001).rev().collect();
        let Split { train, test } = RateRadParams::default().divide(&classes, Some(&times));
        assert_eq!((train.len() + test.len(), train.last()), (9001, Some(&9000)));
        let attacks: Vec<_> = test.iter().filter(|&&row| classes[row] == 1).collect();
        assert!((995..=1005).contains(&test.len()) && (95..=105).contains(&attacks.len()));
        assert_eq!(attacks.chunk_by(|one, next| **one + 10 == **next).count(), 3);
    }

    #[test]
    fn a_sample_keeps_rare_rows_to_learn_from_and_true_shares_to_validate_on() {
        let classes: Vec<u32> = (0..90_000).map(|row| u32::from(row % 100 == 0)).collect();
        let params = RateRadParams { max_rows: 9000, ..Default::default() };
        let Split { train, test } = params.divide(&classes, None);
        let attacks = |rows: &[usize]| rows.iter().filter(|&&row| classes[row] == 1).count();
        assert!((train.len() + test.len()).abs_diff(9000) <= 2);
        assert!(attacks(&train) > 700 && attacks(&test) == 10);
        assert!(test.iter().all(|row| train.binary_search(row).is_err()));
    }
}
