//! Grows one tree, depth first.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::ForestParams;
use super::histogram::{Cut, Histogram, Purity, Spread};
use super::ranks::{Columns, GAP};
use super::sample::{Sample, weight};
use super::tree::{MOST_DEPTH, Split, Tree};
use crate::Labelled;
use crate::simd::vectorised;

/// What all the trees of a forest share while they grow.
pub struct Training<'a> {
    params: &'a ForestParams,
    class_count: usize,
    columns: Columns,
    purity: Purity,
}

impl<'a> Training<'a> {
    pub fn new(params: &'a ForestParams, labelled: &Labelled) -> Self {
        let purity = Purity::new(params.criterion, labelled.classes.len());
        Self { params, class_count: labelled.class_count, columns: Columns::new(labelled), purity }
    }

    pub fn grow(&self, seed: u64) -> Tree {
        let Self { params, class_count, columns, purity } = self;
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let grower = Grower {
            params,
            columns,
            purity,
            sample: Sample::draw(columns, params.bootstrap, &mut random),
            random,
            column_order: (0..columns.each.len()).collect(),
            histogram: Histogram::new(purity, params.min_leaf, *class_count),
        };
        vectorised(
            #[inline(always)]
            || grower.grow(),
        )
    }
}

/// A node that is yet to be split or made a leaf.
struct Bud {
    rows: Range<usize>,
    depth: usize,
    /// How many columns, at the front of the grower's order, are known to be constant here.
    constants: usize,
}

struct Grower<'a> {
    params: &'a ForestParams,
    columns: &'a Columns,
    purity: &'a Purity,
    sample: Sample<'a>,
    random: Pcg64Mcg,
    column_order: Vec<usize>,
    histogram: Histogram<'a>,
}

impl Grower<'_> {
    #[inline(always)]
    fn grow(mut self) -> Tree {
        let mut tree = Tree::default();
        let mut buds = vec![Bud { rows: self.sample.root(), depth: 0, constants: 0 }];
        while let Some(mut bud) = buds.pop() {
            self.sample.enter(bud.rows.clone());
            if self.sample.runs().len() > 1
                && bud.depth < self.params.max_depth.unwrap_or(MOST_DEPTH)
                && bud.rows.len() / 2 >= self.params.min_leaf
                && let Some((column, cut)) = self.choose_cut(&mut bud.constants)
            {
                let (split, left) = self.apply(column, cut);
                tree.push_split(split);
                let middle = bud.rows.start + left;
                for rows in [middle..bud.rows.end, bud.rows.start..middle] {
                    buds.push(Bud { rows, depth: bud.depth + 1, ..bud });
                }
            } else {
                tree.push_leaf(self.sample.runs().iter().map(|run| (run.class, weight(run.tally))));
            }
        }
        tree
    }

    /// Draws columns until enough of them vary, or one cannot be bettered. Those that do not vary
    /// join the constants.
    #[inline(always)]
    fn choose_cut(&mut self, constants: &mut usize) -> Option<(usize, Cut)> {
        self.sample.gather_flags();
        let perfect = self.purity.of_perfect_cut(self.sample.runs());
        let order = &mut self.column_order[..];
        let wanted = self.params.features.unwrap_or(order.len().isqrt());
        let mut best: Option<(usize, Cut)> = None;
        let mut next = *constants;
        while next < order.len() && next - *constants < wanted {
            order.swap(next, self.random.random_range(next..order.len()));
            let entries = self.sample.entries(order[next]);
            if let Some(spread) = Spread::of(entries.ranks) {
                if let Some(cut) = self.histogram.best_cut(spread, &entries)
                    && best.is_none_or(|(_, best)| cut.purity > best.purity)
                {
                    best = Some((order[next], cut));
                    if cut.purity >= perfect {
                        break;
                    }
                }
            } else {
                order.swap(next, *constants);
                *constants += 1;
            }
            next += 1;
        }
        best
    }

    /// Divides the node. Gives the split in terms of values, and how many rows went left.
    #[inline(always)]
    fn apply(&mut self, column: usize, cut: Cut) -> (Split, usize) {
        // Taking 1 away wraps a gap round to the top.
        let turn = u16::from(cut.gaps_go_right);
        let goes_right = |rank: u16| rank.wrapping_sub(turn) > cut.rank - turn;
        let (left, ranks) = self.sample.divide(column, goes_right);

        let (mut below, mut before_above, mut least) = (GAP, u16::MAX, u16::MAX);
        for &rank in ranks {
            below = below.max(if rank <= cut.rank { rank } else { GAP });
            before_above = before_above.min(if rank > cut.rank { rank - 1 } else { u16::MAX });
            least = least.min(rank);
        }
        let threshold = match before_above.checked_add(1) {
            Some(above) => self.columns.each[column].threshold(below, above),
            // Only the gaps go right.
            None => f32::MAX,
        };
        let gaps_go_right = if least == GAP { cut.gaps_go_right } else { 2 * left < ranks.len() };
        (Split { column: column as u32, threshold, gaps_go_right }, left)
    }
}
