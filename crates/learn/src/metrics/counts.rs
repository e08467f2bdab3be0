//! Measures of decisions.

use serde::Serialize;

/// The four outcomes of a yes-or-no decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// Positives that were flagged.
    pub hits: u64,
    /// Negatives that were flagged.
    pub false_alarms: u64,
    /// Positives that were not flagged.
    pub misses: u64,
    /// Negatives that were not flagged.
    pub rejections: u64,
}

impl Tally {
    /// Counts one row.
    pub fn add(&mut self, is_positive: bool, is_flagged: bool) {
        *self.outcome(is_positive, is_flagged) += 1;
    }

    /// The share of rows that were judged rightly.
    pub fn accuracy(&self) -> Option<f64> {
        share(self.hits + self.rejections, self.false_alarms + self.misses)
    }

    /// The share of flagged rows that are positive.
    pub fn precision(&self) -> Option<f64> {
        share(self.hits, self.false_alarms)
    }

    /// The share of positives that were flagged.
    pub fn recall(&self) -> Option<f64> {
        share(self.hits, self.misses)
    }

    /// The harmonic mean of precision and recall. It is 0 if there are mistakes and no hits.
    pub fn f1(&self) -> Option<f64> {
        share(2 * self.hits, self.false_alarms + self.misses)
    }

    /// The share of negatives that were flagged.
    pub fn false_positive_rate(&self) -> Option<f64> {
        share(self.false_alarms, self.rejections)
    }

    fn outcome(&mut self, is_positive: bool, is_flagged: bool) -> &mut u64 {
        match (is_positive, is_flagged) {
            (true, true) => &mut self.hits,
            (false, true) => &mut self.false_alarms,
            (true, false) => &mut self.misses,
            (false, false) => &mut self.rejections,
        }
    }
}

/// How often each class was taken for each other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Confusion {
    /// A square, by true class and then by predicted class.
    counts: Vec<Vec<u64>>,
}

impl Confusion {
    /// An empty table. It grows if it is given a class beyond these.
    pub fn new(classes: usize) -> Self {
        Self { counts: vec![vec![0; classes]; classes] }
    }

    /// Counts one row.
    pub fn add(&mut self, truth: u32, predicted: u32) {
        *self.cell(truth, predicted) += 1;
    }

    /// Adds the counts of another table.
    pub fn merge(&mut self, other: &Self) {
        other.cells().for_each(|(truth, predicted, count)| *self.cell(truth, predicted) += count);
    }

    /// How many rows of class `truth` were given class `predicted`.
    pub fn count(&self, truth: u32, predicted: u32) -> u64 {
        let row = self.counts.get(truth as usize);
        row.and_then(|row| row.get(predicted as usize)).copied().unwrap_or(0)
    }

    /// One class against all the rest.
    pub fn tally(&self, class: u32) -> Tally {
        let mut tally = Tally::default();
        for (truth, predicted, count) in self.cells() {
            *tally.outcome(truth == class, predicted == class) += count;
        }
        tally
    }

    /// The share of rows that were given their true class.
    pub fn accuracy(&self) -> Option<f64> {
        let right = self.classes().map(|class| self.count(class, class)).sum();
        share(right, self.counts.iter().flatten().sum::<u64>() - right)
    }

    /// The mean F1 of the classes that have true rows.
    pub fn macro_f1(&self) -> Option<f64> {
        let tallies = self.classes().map(|class| self.tally(class));
        let scores: Vec<f64> = tallies.filter_map(|tally| tally.recall().and(tally.f1())).collect();
        (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
    }

    fn classes(&self) -> impl Iterator<Item = u32> {
        0..self.counts.len() as u32
    }

    fn cells(&self) -> impl Iterator<Item = (u32, u32, u64)> {
        (0..).zip(&self.counts).flat_map(|(truth, row)| {
            (0..).zip(row).map(move |(predicted, &count)| (truth, predicted, count))
        })
    }

    fn cell(&mut self, truth: u32, predicted: u32) -> &mut u64 {
        let classes = truth.max(predicted) as usize + 1;
        if classes > self.counts.len() {
            self.counts.resize(classes, Vec::new());
            self.counts.iter_mut().for_each(|row| row.resize(classes, 0));
        }
        &mut self.counts[truth as usize][predicted as usize]
    }
}

fn share(part: u64, rest: u64) -> Option<f64> {
    (part + rest > 0).then(|| part as f64 / (part + rest) as f64)
}
