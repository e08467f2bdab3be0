//! Ways to divide rows between training and testing. Each gives sorted row indices, and the same
//! seed gives the same answer. A share is held between 0 and 1, and training is served first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

/// Row indices in rising order. No row is on both sides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split {
    /// The rows to learn from.
    pub train: Vec<usize>,
    /// The rows to measure on.
    pub test: Vec<usize>,
}

impl Split {
    fn sorted(mut self) -> Self {
        self.train.sort_unstable();
        self.test.sort_unstable();
        self
    }
}

/// Draws these shares of each class, to the nearest row. They may add up to less than 1. Every
/// class keeps at least one training row.
pub fn stratified(classes: &[u32], train_share: f64, test_share: f64, seed: u64) -> Split {
    let mut split = Split::default();
    for rows in shuffled_by_key(classes, seed) {
        let [train_end, test_end] = ends(rows.len(), train_share, test_share);
        let train_end = train_end.max(1);
        split.train.extend(&rows[..train_end]);
        split.test.extend(&rows[train_end..test_end.max(train_end)]);
    }
    split.sorted()
}

/// Tests each row once, with each class spread evenly over the folds. There are no more folds than
/// rows, and none unless there can be two.
pub fn stratified_folds(classes: &[u32], folds: usize, seed: u64) -> Vec<Split> {
    let folds = folds.clamp(1, classes.len().max(1));
    let mut fold_of_row = vec![0; classes.len()];
    for (turn, row) in shuffled_by_key(classes, seed).into_iter().flatten().enumerate() {
        fold_of_row[row] = turn % folds;
    }
    hold_out_each(folds, &fold_of_row)
}

/// Tests each row once, with no group on both sides and about as many rows in each fold. There are
/// no more folds than groups, and none unless there can be two.
pub fn group_folds(groups: &[u32], folds: usize, seed: u64) -> Vec<Split> {
    let mut members = rows_by_key(groups);
    let folds = folds.clamp(1, members.len().max(1));
    members.shuffle(&mut Pcg64::seed_from_u64(seed));
    // Large groups go first, for small ones to even the folds out. Among groups of like size the
    // seed decides, or else every seed would give the same folds.
    members.sort_by_key(|rows| Reverse(rows.len().ilog2()));

    let mut emptiest: BinaryHeap<_> = (0..folds).map(|fold| Reverse((0, fold))).collect();
    let mut fold_of_row = vec![0; groups.len()];
    for rows in members {
        if let Some(mut top) = emptiest.peek_mut() {
            let Reverse((size, fold)) = &mut *top;
            *size += rows.len();
            rows.into_iter().for_each(|row| fold_of_row[row] = *fold);
        }
    }
    hold_out_each(folds, &fold_of_row)
}

/// Trains on the earliest rows and tests on the next. Rows of equal time are never parted: each cut
/// moves to the nearest change of time, but so as to leave rows on both sides where it can.
pub fn by_time(times: &[i64], train_share: f64, test_share: f64) -> Split {
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_unstable_by_key(|&row| times[row]);
    let changes = (1..order.len()).filter(|&at| times[order[at - 1]] != times[order[at]]);
    let nearest_change_or_end = |after: usize, wanted: usize, end: Option<usize>| {
        let cuts = changes.clone().filter(|&cut| cut > after).chain(end);
        cuts.min_by_key(|cut| cut.abs_diff(wanted)).unwrap_or(order.len())
    };

    let [train_end, test_end] = ends(order.len(), train_share, test_share);
    let (end, is_tested) = (Some(order.len()), test_share > 0.0 && train_share < 1.0);
    let train_end = nearest_change_or_end(0, train_end, end.filter(|_| !is_tested));
    let test_end =
        if is_tested { nearest_change_or_end(train_end, test_end, end) } else { train_end };
    Split { train: order[..train_end].to_vec(), test: order[train_end..test_end].to_vec() }.sorted()
}

/// About `most` rows, with the classes in proportion to the square roots of their sizes, so that
/// rare ones count. A class too small for its part gives all its rows.
pub fn softened_sample(classes: &[u32], most: usize, seed: u64) -> Vec<usize> {
    let mut members = shuffled_by_key(classes, seed);
    members.sort_by_key(Vec::len);
    let root = |rows: &Vec<usize>| (rows.len() as f64).sqrt();
    let mut sample = Vec::new();
    for (place, rows) in members.iter().enumerate() {
        let share = root(rows) / members[place..].iter().map(root).sum::<f64>();
        let count = (most.saturating_sub(sample.len()) as f64 * share).ceil() as usize;
        sample.extend(rows.iter().take(count));
    }
    sample.sort_unstable();
    sample
}

/// The [`sample`] of a list of rows.
pub fn sample_of(rows: &[usize], most: usize, seed: u64) -> Vec<usize> {
    sample(rows.len(), most, seed).into_iter().map(|index| rows[index]).collect()
}

/// At most `most` of the indices below `count`, each as likely as any other.
pub fn sample(count: usize, most: usize, seed: u64) -> Vec<usize> {
    if count <= most {
        return (0..count).collect();
    }
    let mut rows =
        rand::seq::index::sample(&mut Pcg64::seed_from_u64(seed), count, most).into_vec();
    rows.sort_unstable();
    rows
}

/// Where the training rows end, and the test rows after them. Rounding the sum of the shares loses
/// no row when they add up to 1.
fn ends(rows: usize, train_share: f64, test_share: f64) -> [usize; 2] {
    let train_share = train_share.max(0.0);
    [train_share, train_share + test_share.max(0.0)]
        .map(|share| (share.min(1.0) * rows as f64).round() as usize)
}

fn rows_by_key(keys: &[u32]) -> Vec<Vec<usize>> {
    let mut rows = BTreeMap::<u32, Vec<usize>>::new();
    keys.iter().enumerate().for_each(|(row, &key)| rows.entry(key).or_default().push(row));
    rows.into_values().collect()
}

fn shuffled_by_key(keys: &[u32], seed: u64) -> Vec<Vec<usize>> {
    let mut random = Pcg64::seed_from_u64(seed);
    let mut members = rows_by_key(keys);
    members.iter_mut().for_each(|rows| rows.shuffle(&mut random));
    members
}

fn hold_out_each(folds: usize, fold_of_row: &[usize]) -> Vec<Split> {
    let hold_out = |fold| {
        let (test, train) = (0..fold_of_row.len()).partition(|&row| fold_of_row[row] == fold);
        Split { train, test }
    };
    if folds < 2 { Vec::new() } else { (0..folds).map(hold_out).collect() }
}
