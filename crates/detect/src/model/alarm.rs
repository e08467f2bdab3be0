//! Holds scores to a budget of false alarms.
//!
//! Each part's score becomes a surprise: minus the logarithm of the share of held-back normal rows
//! that score as high. The surprises are added, and the threshold is a quantile of their sums. So a
//! row that is fairly odd in two ways is caught, which separate thresholds would miss.

use flowsift_learn::{Error, check_parameter};
use serde::{Deserialize, Serialize};

/// The share of the highest scores whose spread tells how far beyond them is far.
const TOP_SHARE: f64 = 0.02;
const LEAST_SPREAD: f32 = 1e-3;
/// Keeps scores defined where all normal rows are alike.
const LEAST_THRESHOLD: f32 = 1e-3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alarm {
    tails: Vec<Tail>,
    false_alarms: f64,
    threshold: f32,
    /// The greatest sum of any held-back row.
    highest: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Budget {
    pub asked: f64,
    /// More than was asked, where there were too few rows to find so high a quantile.
    pub promised: f64,
    /// The normal rows that the threshold was set on.
    pub rows: u64,
}

impl Budget {
    pub(super) fn new(asked: f64, rows: u64) -> Self {
        Self { asked, promised: asked.max(1.0 / (rows as f64 + 1.0)), rows }
    }
}

/// One part's scores on normal rows, in rising order.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Tail {
    scores: Vec<f32>,
    spread: f32,
}

impl Tail {
    fn new(mut scores: Vec<f32>) -> Self {
        scores.sort_unstable_by(f32::total_cmp);
        let count = ((scores.len() as f64 * TOP_SHARE) as usize).max(10).min(scores.len());
        let top = &scores[scores.len() - count..];
        let spread = top.iter().map(|score| score - top[0]).sum::<f32>() / count as f32;
        Self { spread: spread.max(LEAST_SPREAD), scores }
    }

    /// `added` is 1 for a new row, and 0 for one that is among the scores already.
    fn surprise(&self, score: f32, added: usize) -> f32 {
        let as_high = self.scores.len() - self.scores.partition_point(|&normal| normal < score);
        let rarity = ((self.scores.len() + added) as f32 / (as_high + added) as f32).ln();
        // Past the highest it goes on rising, so that outliers are still ranked.
        let beyond = self.scores.last().map_or(0.0, |highest| (score - highest).max(0.0));
        rarity + (beyond / self.spread).ln_1p()
    }
}

impl Alarm {
    /// `parts` has each part's scores for the same normal rows, of which there must be some.
    pub fn fit(parts: &[Vec<f32>], false_alarms: f64) -> Result<Self, Error> {
        Self::check(false_alarms)?;
        let rows = parts.first().map(Vec::len).filter(|&rows| rows > 0).ok_or(Error::NoRows)?;
        let tails: Vec<Tail> = parts.iter().cloned().map(Tail::new).collect();
        let sum = |row: usize| {
            tails.iter().zip(parts).map(|(tail, part)| tail.surprise(part[row], 0)).sum()
        };
        let mut sums: Vec<f32> = (0..rows).map(sum).collect();
        sums.sort_unstable_by(f32::total_cmp);
        // A new normal row is as likely to fall in any of the rows + 1 gaps between them.
        let allowed = ((rows + 1) as f64 * false_alarms) as usize;
        let threshold = sums[rows - allowed.clamp(1, rows)].max(LEAST_THRESHOLD);
        Ok(Self { tails, false_alarms, threshold, highest: sums[rows - 1].max(threshold) })
    }

    pub fn check(false_alarms: f64) -> Result<(), Error> {
        let is_allowed = false_alarms > 0.0 && false_alarms <= 0.5;
        check_parameter("false alarms", false_alarms, is_allowed, "above 0 and at most 0.5")
    }

    pub fn is_whole(&self, parts: usize) -> bool {
        self.tails.len() == parts
            && self.threshold > 0.0
            && self.tails.iter().all(|tail| tail.spread > 0.0)
    }

    pub fn budget(&self) -> Budget {
        let rows = self.tails.first().map_or(0, |tail| tail.scores.len()) as u64;
        Budget::new(self.false_alarms, rows)
    }

    pub fn surprise(&self, part: usize, score: f32) -> f32 {
        self.tails.get(part).map_or(0.0, |tail| tail.surprise(score, 1))
    }

    pub fn is_raised(&self, sum: f32) -> bool {
        sum > self.threshold
    }

    pub fn is_beyond_all_normal(&self, sum: f32) -> bool {
        sum > self.highest
    }

    /// From 0 to 1, with the threshold at 0.5.
    pub fn score(&self, sum: f32) -> f32 {
        sum / (sum + self.threshold)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn new_normal_rows_raise_alarms_at_the_promised_rate() {
        let mut random = Pcg64::seed_from_u64(1);
        // One part is skewed and follows the other, and that has many ties.
        let mut draw = |rows: usize| -> Vec<Vec<f32>> {
            let first: Vec<f32> = (0..rows).map(|_| random.random_range(0..50) as f32).collect();
            let second =
                first.iter().map(|it| (it / 25.0 + random.random::<f32>()).exp()).collect();
            vec![first, second]
        };
        for (rows, asked) in [(5000, 0.01), (2000, 0.1), (300, 0.02)] {
            let mut raised = 0;
            for _ in 0..40 {
                let (alarm, new) = (Alarm::fit(&draw(rows), asked).unwrap(), draw(1000));
                let sum =
                    |row: usize| alarm.surprise(0, new[0][row]) + alarm.surprise(1, new[1][row]);
                raised += (0..1000).filter(|&row| alarm.is_raised(sum(row))).count();
            }
            let realised = raised as f64 / 40_000.0;
            assert!((realised / asked - 1.0).abs() < 0.2, "{realised} for {asked}");
        }
    }

    #[test]
    fn identical_normal_rows_raise_none_and_any_other_does() {
        let alarm = Alarm::fit(&[vec![2.0; 30]], 0.01).unwrap();
        assert!(!alarm.is_raised(alarm.surprise(0, 2.0)));
        assert!(alarm.is_raised(alarm.surprise(0, 2.1)));
        assert!(alarm.surprise(0, 9.0) > alarm.surprise(0, 3.0));
        assert_eq!(alarm.budget(), Budget { asked: 0.01, promised: 1.0 / 31.0, rows: 30 });
    }
}
