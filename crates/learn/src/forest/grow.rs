//! Grows one tree, depth first.

use std::ops::Range;

use pulp::Arch;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::ForestParams;
use super::histogram::{Cut, Histogram, Purity, Run, Spread, tally_of_row, weight};
use super::ranks::{GAP, RankedColumn};
use super::tree::{MOST_DEPTH, Split, Tree};
use crate::Labelled;

/// What all the trees of a forest share while they grow.
pub struct Training<'a> {
    params: &'a ForestParams,
    labelled: &'a Labelled<'a>,
    columns: Vec<RankedColumn>,
    rows_by_class: Vec<u32>,
    purity: Purity,
}

impl<'a> Training<'a> {
    pub fn new(params: &'a ForestParams, labelled: &'a Labelled) -> Self {
        let mut rows_by_class: Vec<u32> = (0..labelled.classes.len() as u32).collect();
        rows_by_class.sort_by_key(|&row| labelled.classes[row as usize]);
        let purity = Purity::new(params.criterion, rows_by_class.len());
        let columns = RankedColumn::all_of(labelled.rows);
        Self { params, labelled, columns, rows_by_class, purity }
    }

    pub fn grow(&self, seed: u64) -> Tree {
        let mut grower = Grower::new(self, seed);
        Arch::new().dispatch(
            #[inline(always)]
            || grower.grow(),
        )
    }
}

/// A node that is yet to be split or made a leaf.
struct Bud {
    sample: Range<usize>,
    depth: usize,
    /// How many columns, at the front of the grower's order, are known to be constant here.
    constants: usize,
}

struct Grower<'a> {
    training: &'a Training<'a>,
    random: Pcg64Mcg,
    /// The bootstrap sample: the rows of each node lie together, ordered by class.
    rows: Vec<u32>,
    /// How often each of those was drawn.
    weights: Vec<u8>,
    column_order: Vec<u32>,
    histogram: Histogram<'a>,
    // Of the current node: its classes, and its ranks in the latest and in the best column.
    runs: Vec<Run>,
    ranks: Vec<u16>,
    best_ranks: Vec<u16>,
    moved_right: Vec<(u32, u8)>,
}

impl<'a> Grower<'a> {
    fn new(training: &'a Training, seed: u64) -> Self {
        let Training { params, labelled, columns, rows_by_class, purity } = training;
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let mut weights = vec![0u8; rows_by_class.len()];
        for _ in rows_by_class {
            let weight = &mut weights[random.random_range(0..rows_by_class.len())];
            *weight = weight.saturating_add(1);
        }
        let (mut rows, mut drawn) = (rows_by_class.clone(), 0);
        for index in 0..rows.len() {
            (rows[drawn], weights[drawn]) = (rows[index], weights[index]);
            drawn += usize::from(weights[index] > 0);
        }
        rows.truncate(drawn);
        Self {
            training,
            random,
            rows,
            weights,
            column_order: (0..columns.len() as u32).collect(),
            histogram: Histogram::new(purity, params.min_leaf, labelled.class_count),
            runs: Vec::new(),
            ranks: vec![0; drawn],
            best_ranks: vec![0; drawn],
            moved_right: vec![(0, 0); drawn],
        }
    }

    #[inline(always)]
    fn grow(&mut self) -> Tree {
        let params = self.training.params;
        let mut tree = Tree::default();
        let mut buds = vec![Bud { sample: 0..self.rows.len(), depth: 0, constants: 0 }];
        while let Some(mut bud) = buds.pop() {
            self.find_runs(bud.sample.clone());
            let may_split = self.runs.len() > 1
                && bud.depth < params.max_depth.unwrap_or(MOST_DEPTH)
                && bud.sample.len() / 2 >= params.min_leaf;
            let Some((column, cut)) = (if may_split { self.choose_cut(&mut bud) } else { None })
            else {
                tree.push_leaf(self.runs.iter().map(|run| (run.class, weight(run.tally))));
                continue;
            };
            let (split, middle) = self.divide(bud.sample.clone(), column, cut);
            tree.push_split(split);
            for sample in [middle..bud.sample.end, bud.sample.start..middle] {
                buds.push(Bud { sample, depth: bud.depth + 1, ..bud });
            }
        }
        tree
    }

    #[inline(always)]
    fn find_runs(&mut self, sample: Range<usize>) {
        let (rows, weights) = (&self.rows[sample.clone()], &self.weights[sample]);
        let class_of = |row: u32| self.training.labelled.classes[row as usize];
        self.runs.clear();
        let mut start = 0;
        while start < rows.len() {
            let class = class_of(rows[start]);
            let end = start + rows[start..].partition_point(|&row| class_of(row) == class);
            let tally = weights[start..end].iter().map(|&w| tally_of_row(w.into())).sum();
            self.runs.push(Run { class: class as u8, rows: start..end, tally });
            start = end;
        }
    }

    /// Draws columns until enough of them vary. Leaves the winner's ranks in `best_ranks`.
    #[inline(always)]
    fn choose_cut(&mut self, bud: &mut Bud) -> Option<(u32, Cut)> {
        let (rows, weights) = (&self.rows[bud.sample.clone()], &self.weights[bud.sample.clone()]);
        let order = &mut self.column_order;
        let wanted = self.training.params.features.unwrap_or(order.len().isqrt());
        let mut best: Option<(u32, Cut)> = None;
        let mut next = bud.constants;
        while next < order.len() && next - bud.constants < wanted {
            let drawn = self.random.random_range(next..order.len());
            order.swap(next, drawn);
            let column = order[next];
            let all_ranks = &self.training.columns[column as usize].ranks[..];
            let ranks = &mut self.ranks[..rows.len()];
            ranks.iter_mut().zip(rows).for_each(|(rank, &row)| *rank = all_ranks[row as usize]);
            if let Some(spread) = Spread::of(ranks) {
                if let Some(cut) = self.histogram.best_cut(spread, ranks, weights, &self.runs)
                    && best.is_none_or(|(_, best)| cut.purity > best.purity)
                {
                    best = Some((column, cut));
                    std::mem::swap(&mut self.ranks, &mut self.best_ranks);
                }
            } else {
                order.swap(next, bud.constants);
                bud.constants += 1;
            }
            next += 1;
        }
        best
    }

    /// Moves the rows that go left to the front, keeping their order. Gives where the rest start.
    #[inline(always)]
    fn divide(&mut self, sample: Range<usize>, column: u32, cut: Cut) -> (Split, usize) {
        let ranks = &self.best_ranks[..sample.len()];
        let (rows, weights) = (&mut self.rows[sample.clone()], &mut self.weights[sample.clone()]);
        let (mut left, mut right) = (0, 0);
        // Taking 1 away wraps a gap round to the top.
        let turn = u16::from(cut.gaps_go_right);
        for (index, &rank) in ranks.iter().enumerate() {
            let row = (rows[index], weights[index]);
            (rows[left], weights[left]) = row;
            self.moved_right[right] = row;
            let goes_right = usize::from(rank.wrapping_sub(turn) > cut.rank - turn);
            (left, right) = (left + 1 - goes_right, right + goes_right);
        }
        let places = rows[left..].iter_mut().zip(&mut weights[left..]);
        places.zip(&self.moved_right).for_each(|((row, weight), &moved)| (*row, *weight) = moved);

        let (mut below, mut above, mut least) = (GAP, u16::MAX, u16::MAX);
        for &rank in ranks {
            below = below.max(if rank <= cut.rank { rank } else { GAP });
            above = above.min(if rank > cut.rank { rank - 1 } else { u16::MAX });
            least = least.min(rank);
        }
        let threshold = match above.checked_add(1) {
            Some(above) => self.training.columns[column as usize].threshold(below, above),
            // Only the gaps go right.
            None => f32::MAX,
        };
        let gaps_go_right = if least == GAP { cut.gaps_go_right } else { right > left };
        (Split { column, threshold, gaps_go_right }, sample.start + left)
    }
}
