//! The bootstrap sample of one tree, and the part of it that is in the current node.

use std::ops::Range;

use rand::{Rng, RngExt};

use super::ranks::{Columns, FLAGS_PER_WORD};

/// Counts bootstrap rows in the low half and different rows in the high half, to add both at once.
pub type Tally = u64;

pub fn weight(tally: Tally) -> u32 {
    tally as u32
}

pub fn different_rows(tally: Tally) -> usize {
    (tally >> 32) as usize
}

/// The rows of one class, which lie together in a node.
#[derive(Clone, Copy)]
pub struct Run {
    pub class: u8,
    pub len: usize,
    pub tally: Tally,
}

/// One column in one node: entries of a rank and a tally, run after run.
pub struct Entries<'a> {
    pub ranks: &'a [u16],
    pub tallies: &'a [Tally],
    pub runs: &'a [Run],
}

pub struct Sample<'a> {
    columns: &'a Columns,
    /// Those of each node lie together, ordered by class.
    rows: Vec<u32>,
    /// How often each of the rows was drawn.
    weights: Vec<u8>,

    node: Range<usize>,
    runs: Vec<Run>,
    tallies: Vec<Tally>,
    /// For each word of flags: the flags that any row of the node has, and those of each row.
    flags: Vec<(u64, Vec<u64>)>,

    // Room to work in.
    ranks: Vec<u16>,
    merged_tallies: Vec<Tally>,
    merged_runs: Vec<Run>,
    moved_right: Vec<(u32, u8)>,
}

impl<'a> Sample<'a> {
    pub fn draw(columns: &'a Columns, is_bootstrap: bool, random: &mut impl Rng) -> Self {
        let count = columns.classes.len();
        let mut weights = vec![u8::from(!is_bootstrap); count];
        for _ in 0..if is_bootstrap { count } else { 0 } {
            let weight = &mut weights[random.random_range(0..count as u32) as usize];
            *weight = weight.saturating_add(1);
        }
        let (mut rows, mut drawn) = (vec![0; count], 0);
        for row in 0..count {
            let weight = weights[row];
            (rows[drawn], weights[drawn]) = (row as u32, weight);
            drawn += usize::from(weight > 0);
        }
        rows.truncate(drawn);
        Self {
            columns,
            rows,
            weights,
            node: 0..0,
            runs: Vec::new(),
            tallies: vec![0; drawn],
            flags: vec![(0, vec![0; drawn]); columns.flags.len()],
            ranks: vec![0; drawn],
            merged_tallies: vec![0; drawn],
            merged_runs: Vec::new(),
            moved_right: vec![(0, 0); drawn],
        }
    }

    pub fn root(&self) -> Range<usize> {
        0..self.rows.len()
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Makes `node` the current one.
    #[inline(always)]
    pub fn enter(&mut self, node: Range<usize>) {
        let rows = &self.rows[node.clone()];
        for (tally, &weight) in self.tallies.iter_mut().zip(&self.weights[node.clone()]) {
            *tally = 1 << 32 | Tally::from(weight);
        }
        self.node = node;
        self.runs.clear();
        let (classes, mut start) = (&self.columns.classes, 0);
        while start < rows.len() {
            let class = classes[rows[start] as usize];
            let len = rows[start..].partition_point(|&row| classes[row as usize] == class);
            let tally = self.tallies[start..start + len].iter().sum();
            self.runs.push(Run { class, len, tally });
            start += len;
        }
    }

    /// Must come before a node's first call of `entries`.
    #[inline(always)]
    pub fn gather_flags(&mut self) {
        let rows = &self.rows[self.node.clone()];
        for ((any, words), all_words) in self.flags.iter_mut().zip(&self.columns.flags) {
            *any = gather(all_words, rows, words).iter().fold(0, |any, word| any | word);
        }
    }

    /// In a sparse column, all of a run's rows that have the usual rank are merged into one entry.
    #[inline(always)]
    pub fn entries(&mut self, column: usize) -> Entries<'_> {
        let (column, rows) = (&self.columns.each[column], &self.rows[self.node.clone()]);
        let Some(sparse) = column.sparse else {
            let ranks = gather(&column.ranks, rows, &mut self.ranks);
            return Entries { ranks, tallies: &self.tallies, runs: &self.runs };
        };
        let (any, words) = &self.flags[sparse.flag / FLAGS_PER_WORD];
        let bit = sparse.flag % FLAGS_PER_WORD;
        if any >> bit & 1 == 0 {
            return Entries { ranks: &[], tallies: &[], runs: &[] };
        }
        let (ranks, tallies) = (&mut self.ranks[..], &mut self.merged_tallies[..]);
        let (mut start, mut count) = (0, 0);
        self.merged_runs.clear();
        for run in &self.runs {
            let (first, mut usual) = (count, run.tally);
            for words in words[start..start + run.len].chunks(64) {
                let mut unusual = 0u64;
                for (index, word) in words.iter().enumerate() {
                    unusual |= (word >> bit & 1) << index;
                }
                while unusual != 0 {
                    let index = start + unusual.trailing_zeros() as usize;
                    let tally = self.tallies[index];
                    (ranks[count], tallies[count]) = (column.ranks[rows[index] as usize], tally);
                    (count, usual) = (count + 1, usual - tally);
                    unusual &= unusual - 1;
                }
                start += words.len();
            }
            if usual > 0 {
                (ranks[count], tallies[count]) = (sparse.usual_rank, usual);
                count += 1;
            }
            self.merged_runs.push(Run { len: count - first, ..*run });
        }
        Entries { ranks: &ranks[..count], tallies, runs: &self.merged_runs }
    }

    /// Moves the node's rows that go left to its front, keeping their order. Gives how many they
    /// are, and the ranks that all the rows have in the column.
    #[inline(always)]
    pub fn divide(&mut self, column: usize, goes_right: impl Fn(u16) -> bool) -> (usize, &[u16]) {
        let rows = &mut self.rows[self.node.clone()];
        let weights = &mut self.weights[self.node.clone()];
        let ranks = gather(&self.columns.each[column].ranks, rows, &mut self.ranks);
        let (moved_right, mut right) = (&mut self.moved_right[..], 0);
        for (index, &rank) in ranks.iter().enumerate() {
            // Writing to both sides is quicker than a branch.
            let row = (rows[index], weights[index]);
            (rows[index - right], weights[index - right]) = row;
            moved_right[right] = row;
            right += usize::from(goes_right(rank));
        }
        let left = ranks.len() - right;
        let places = rows[left..].iter_mut().zip(&mut weights[left..]);
        places.zip(moved_right).for_each(|((row, weight), moved)| (*row, *weight) = *moved);
        (left, ranks)
    }
}

#[inline(always)]
fn gather<'r, T: Copy>(all: &[T], rows: &[u32], room: &'r mut [T]) -> &'r [T] {
    let room = &mut room[..rows.len()];
    // In groups, because the compiler does not unroll a loop that checks bounds.
    let ((groups, rest), (row_groups, rest_rows)) =
        (room.as_chunks_mut::<8>(), rows.as_chunks::<8>());
    let fill = |values: &mut [T], rows: &[u32]| {
        for (value, &row) in values.iter_mut().zip(rows) {
            *value = all[row as usize];
        }
    };
    for (values, rows) in groups.iter_mut().zip(row_groups) {
        fill(values, rows);
    }
    fill(rest, rest_rows);
    room
}
