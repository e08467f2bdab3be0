//! What is known of the columns: which make a category, and which an attacker can easily change.

use std::ops::Range;

use flowsift_learn::{Matrix, likeliest};
use flowsift_neural::{Augmentation, Lesson};

use crate::model::features::DEGREES;

/// A column is taken for a size, or a time, if its name holds one of these.
const SIZES: [&str; 5] = ["byte", "size", "len", "sz", "payload"];
const TIMES: [&str; 9] = ["dur", "_ms", "iat", "gap", "jit", "rtt", "idle", "active", "delay"];
/// Padding only adds; jitter may stretch or shrink.
const PADDING: Range<f32> = 1.0..1.5;
const JITTER: Range<f32> = 0.67..1.5;
const SWAPPED: f32 = 0.2;

pub struct Columns<'a> {
    names: &'a [String],
    features: Vec<Range<usize>>,
    categories: Vec<Range<usize>>,
}

impl<'a> Columns<'a> {
    pub fn new(names: &'a [String], lesson: &Lesson<'_>) -> Self {
        let (features, rows) = (lesson.features(), lesson.rows());
        let is_flag = |value: &f32| [0.0, 1.0].contains(value);
        let is_category = |&columns: &&Range<usize>| {
            columns.len() > 1
                && rows.iter_rows().all(|row| row[columns.clone()].iter().all(is_flag))
        };
        Self { names, categories: features.iter().filter(is_category).cloned().collect(), features }
    }

    /// Those that count a host's peers.
    pub fn degrees(&self) -> Vec<usize> {
        (0..self.names.len()).filter(|&at| DEGREES.contains(&&*self.names[at])).collect()
    }

    /// Views of a flow are padded, jittered, and have some features of another flow.
    pub fn augmentation(&self) -> Augmentation {
        let named = |words: &[&str]| -> Vec<usize> {
            let is_named = |&at: &usize| {
                let name = self.names.get(at).map(|name| name.to_lowercase()).unwrap_or_default();
                words.iter().any(|word| name.contains(word))
            };
            let numbers = self.features.iter().filter(|it| it.len() == 1).map(|it| it.start);
            numbers.filter(is_named).collect()
        };
        let stretches = vec![(named(&SIZES), PADDING), (named(&TIMES), JITTER)];
        Augmentation { stretches, features: self.features.clone(), swapped: SWAPPED }
    }

    /// Leaves each category with its strongest level alone.
    pub fn settle(&self, row: &mut [f32]) {
        for columns in &self.categories {
            let levels = &mut row[columns.clone()];
            let strongest = likeliest(levels) as usize;
            levels.fill(0.0);
            levels[strongest] = 1.0;
        }
    }

    /// The commonest level of each category, and the median of each other column. That is a gap
    /// where most of the rows have one. There must be rows.
    pub fn typical(&self, rows: &Matrix) -> Vec<f32> {
        let typical = |column: usize| {
            let values = rows.iter_rows().map(|row| row[column]).filter(|it| it.is_finite());
            let mut values: Vec<f32> = values.collect();
            let middle = values.len() / 2;
            match self.categories.iter().any(|it| it.contains(&column)) {
                true => values.iter().sum(),
                false if 2 * values.len() < rows.rows() => f32::NAN,
                false => *values.select_nth_unstable_by(middle, f32::total_cmp).1,
            }
        };
        let mut row: Vec<f32> = (0..rows.columns()).map(typical).collect();
        self.settle(&mut row);
        row
    }
}
