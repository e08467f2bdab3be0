//! Where a detector's scores turn from normal to outlying, and how far out a score is.

use serde::{Deserialize, Serialize};

use crate::model::Budget;

/// With fewer, the quantiles are too unsteady to expect less of the highest score.
const FEWEST_ROWS: u64 = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cutoff {
    /// Of the rows that it was set on, at most this share is above the threshold.
    share: f64,
    rows: u64,
    threshold: f32,
    median: f32,
    spread: f32,
    highest: f32,
}

impl Cutoff {
    pub fn fit(mut scores: Vec<f32>, share: f64) -> Self {
        scores.sort_unstable_by(|one, other| other.total_cmp(one));
        let from_top = |share: f64| {
            let above = (scores.len() as f64 * share).round() as usize;
            scores.get(above).or(scores.last()).copied().unwrap_or_default()
        };
        let (median, highest) = (from_top(0.5), from_top(0.0));
        let excess = |score: f32| f64::from(score) - f64::from(median);
        let is_above = |excess: &f64| *excess > f64::from(median.abs()) * 1e-5;
        let total: f64 = scores.iter().copied().map(excess).take_while(is_above).sum();
        // Where nine rows in ten are alike, it is the mean excess of the highest tenth.
        let spreads = [excess(from_top(0.1)), 10.0 * total / scores.len() as f64];
        let spread = spreads.into_iter().find(is_above).unwrap_or(1.0) as f32;
        let spread = spread.clamp(f32::MIN_POSITIVE, f32::MAX);
        let (rows, threshold) = (scores.len() as u64, from_top(share));
        Self { share, rows, threshold, median, spread, highest }
    }

    pub fn is_whole(&self) -> bool {
        self.spread > 0.0
            && [self.threshold, self.median, self.spread].iter().all(|it| it.is_finite())
    }

    pub fn budget(&self) -> Budget {
        Budget::new(self.share, self.rows)
    }

    pub fn is_outlier(&self, score: f32) -> bool {
        score > self.threshold
    }

    pub fn is_beyond_all(&self, score: f32) -> bool {
        score > self.highest
    }

    fn above(&self, score: f32, origin: f32) -> f64 {
        (f64::from(score) - f64::from(origin)) / f64::from(self.spread)
    }

    /// From 0 to 1 in the order of the scores, with the threshold at 0.5.
    pub fn score(&self, score: f32) -> f32 {
        // The logarithm keeps far rows apart in single precision.
        let excess = self.above(score, self.threshold).asinh();
        (0.5 + 0.5 * excess / (1.0 + excess.abs())) as f32
    }

    /// How far above the median a score is. At 1 lies the highest to be expected of as many rows,
    /// were the scores' tail an exponential one through their median and ninth decile.
    pub fn extremity(&self, score: f32) -> f64 {
        let expected = (self.rows.max(FEWEST_ROWS) as f64 / 2.0).log(5.0);
        self.above(score, self.median).max(0.0) / expected
    }
}
