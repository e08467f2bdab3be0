//! Training columns as 16-bit ranks, which are quicker to read and to count than the values.

use rayon::prelude::*;

use crate::{Labelled, Matrix};

/// The rank of a gap. Values start at 1.
pub const GAP: u16 = 0;
pub const FLAGS_PER_WORD: usize = 64;

/// Copied out of the rows together, because they share a cache line.
const COLUMNS_PER_PASS: usize = 16;

/// The rows are ordered by class and then by flags, so that those of a node share cache lines.
pub struct Columns {
    pub classes: Vec<u8>,
    pub each: Vec<Column>,
    /// For each 64 sparse columns, a word for each row. A flag is set where the rank is unusual, so
    /// that a node can skip its usual rows, and whole columns that have no others.
    pub flags: Vec<Vec<u64>>,
}

/// Each distinct value has its own rank, unless there are more than 65,535: then neighbours share.
pub struct Column {
    pub ranks: Vec<u16>,
    pub sparse: Option<Sparse>,
    /// The least and the greatest value of each rank.
    spans: Vec<(f32, f32)>,
}

/// Describes a column in which most rows have one rank, as in one-hot columns and most counters.
#[derive(Clone, Copy)]
pub struct Sparse {
    pub usual_rank: u16,
    pub flag: usize,
}

impl Columns {
    pub fn new(labelled: &Labelled) -> Self {
        let Labelled { rows, classes, .. } = *labelled;
        let passes = (0..rows.columns()).into_par_iter().step_by(COLUMNS_PER_PASS);
        let mut each: Vec<Column> = passes
            .flat_map(|first| copy_out(rows, first).into_par_iter().map(Column::new))
            .collect();

        let mut sparse = Vec::new();
        for column in &mut each {
            if let Some(Sparse { usual_rank, flag }) = &mut column.sparse {
                *flag = sparse.len();
                sparse.push((&column.ranks[..], *usual_rank));
            }
        }
        let mut flags: Vec<_> = sparse.par_chunks(FLAGS_PER_WORD).map(flag_unusual_ranks).collect();

        let mut order: Vec<usize> = (0..rows.rows()).collect();
        let flags_of = |row: usize| flags.iter().map(move |words| words[row]);
        order.par_sort_by(|&a, &b| {
            classes[a].cmp(&classes[b]).then_with(|| flags_of(a).cmp(flags_of(b)))
        });
        each.par_iter_mut().for_each(|column| reorder(&mut column.ranks, &order));
        flags.par_iter_mut().for_each(|words| reorder(words, &order));
        Self { classes: order.iter().map(|&row| classes[row] as u8).collect(), each, flags }
    }
}

fn reorder<T: Copy>(values: &mut Vec<T>, order: &[usize]) {
    *values = order.iter().map(|&row| values[row]).collect();
}

fn copy_out(rows: &Matrix, first: usize) -> Vec<Vec<f32>> {
    let count = COLUMNS_PER_PASS.min(rows.columns() - first);
    let mut columns: Vec<_> = (0..count).map(|_| Vec::with_capacity(rows.rows())).collect();
    for block in rows.values().chunks(256 * rows.columns()) {
        for (offset, values) in columns.iter_mut().enumerate() {
            values.extend(block.chunks_exact(rows.columns()).map(|row| row[first + offset]));
        }
    }
    columns
}

fn flag_unusual_ranks(columns: &[(&[u16], u16)]) -> Vec<u64> {
    let mut words = vec![0; columns[0].0.len()];
    for (bit, &(ranks, usual)) in columns.iter().enumerate() {
        for (word, &rank) in words.iter_mut().zip(ranks) {
            *word |= u64::from(rank != usual) << bit;
        }
    }
    words
}

impl Column {
    fn new(values: Vec<f32>) -> Self {
        // Repeats of the value before are common, and need no sorting or searching.
        let repeats = || values.chunk_by(|a, b| a == b);
        let mut distinct: Vec<f32> = repeats().map(|same| same[0]).collect();
        distinct.retain(|value| value.is_finite());
        distinct.sort_unstable_by(f32::total_cmp);
        distinct.dedup();
        let per_rank = distinct.len().div_ceil(usize::from(u16::MAX)).max(1);
        let spans: Vec<_> =
            distinct.chunks(per_rank).map(|span| (span[0], span[span.len() - 1])).collect();

        let (mut ranks, mut counts) = (Vec::with_capacity(values.len()), vec![0; spans.len() + 1]);
        for same in repeats() {
            let rank = spans.partition_point(|span| span.0 <= same[0]) as u16;
            let rank = if same[0].is_finite() { rank } else { GAP };
            ranks.resize(ranks.len() + same.len(), rank);
            counts[usize::from(rank)] += same.len();
        }
        let usual = counts.iter().position(|&count| count > values.len() / 2);
        Self { ranks, sparse: usual.map(|rank| Sparse { usual_rank: rank as u16, flag: 0 }), spans }
    }

    /// Halfway between two ranks: at least every value of `below`, and under those of `above`.
    pub fn threshold(&self, below: u16, above: u16) -> f32 {
        let low = self.spans[usize::from(below) - 1].1;
        let high = self.spans[usize::from(above) - 1].0;
        let middle = low.midpoint(high);
        if middle < high { middle } else { low }
    }
}
