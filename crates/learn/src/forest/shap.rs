//! Exact path-dependent TreeSHAP, for many rows side by side.
//!
//! On the path to a leaf, let `z` be the share of the weight that a column's edges keep, and `s` be
//! 1 if the row follows them all and 0 if not. Let `f(t) = z + t (s - z)`. The leaf adds to that
//! column's Shapley value its vote times the integral, from 0 to 1, of `(s - z) / f(t)` times the
//! product of every column's `f(t)`. That is a polynomial, so a few points integrate it exactly.
//!
//! As in Linear TreeShap (Yu et al., 2022), the products are carried down the tree and their sums
//! back up, so that an edge costs time in proportion to the depth and not to its square.

use std::array::from_fn;

use rayon::prelude::*;

use super::keys::Slots;
use super::paths::{Edge, Paths, class_bit};
use super::quadrature::Quadrature;
use crate::Matrix;
use crate::simd::vectorised;

const WIDE: usize = 32;
const NARROW: usize = 8;

/// Too small to matter, yet far above the subnormal numbers that slow some processors down.
const NEGLIGIBLE: f32 = 1e-20;

/// For each row, each column's contribution to the class given for the row.
pub fn contributions(trees: &[Paths], slots: &Slots, rows: &Matrix, classes: &[u32]) -> Vec<f32> {
    let mut all = vec![0.0; rows.values().len()];
    // Rows that ask about one class can all skip the branches that never vote for it.
    let mut questions: Vec<Question> = (rows.iter_rows().zip(classes))
        .zip(all.chunks_exact_mut(rows.columns()))
        .map(|((row, &class), answer)| Question { row, class: class as u8, answer })
        .collect();
    questions.sort_by_key(|question| question.class);
    let by_class = questions.par_chunk_by_mut(|a, b| a.class == b.class);
    by_class.flat_map(|same| same.par_chunks_mut(WIDE)).for_each(|block| {
        vectorised(
            #[inline(always)]
            || match block.len() {
                ..=NARROW => answer::<NARROW>(trees, slots, block),
                _ => answer::<WIDE>(trees, slots, block),
            },
        );
    });
    all
}

struct Question<'a> {
    row: &'a [f32],
    class: u8,
    answer: &'a mut [f32],
}

#[inline(always)]
fn answer<const ROWS: usize>(trees: &[Paths], slots: &Slots, block: &mut [Question]) {
    let rows: [&[f32]; ROWS] = from_fn(|lane| block[lane % block.len()].row);
    let keys = slots.keys(&rows);
    let mut descent = Descent::<ROWS> {
        class: block[0].class,
        keys: keys.as_chunks().0,
        levels: Vec::new(),
        totals: vec![[0.0; ROWS]; rows[0].len()],
    };
    for tree in trees {
        descent.add(tree);
    }
    for (lane, question) in block.iter_mut().enumerate() {
        for (value, totals) in question.answer.iter_mut().zip(&descent.totals) {
            *value = (totals[lane] / trees.len() as f64) as f32;
        }
    }
}

/// One edge of the current path.
struct Level<const ROWS: usize> {
    column: usize,
    earlier: usize,
    /// `z` and, for each row, `s` as a mask: of this edge and those above on the same column.
    kept: f32,
    follows: [i32; ROWS],
    points: Vec<Point<ROWS>>,
}

/// The functions of `t`, at one point of the quadrature.
#[derive(Clone)]
struct Point<const ROWS: usize> {
    /// `1 / f(t)` for a row that follows.
    inverse: f32,
    /// Of every column's `f(t)`, down to here.
    product: [f32; ROWS],
    /// Of vote times product, over the leaves below that have been visited.
    sum: [f32; ROWS],
}

impl<const ROWS: usize> Level<ROWS> {
    fn root() -> Self {
        Self { column: 0, earlier: 0, kept: 1.0, follows: [-1; ROWS], points: Vec::new() }
    }
}

struct Descent<'a, const ROWS: usize> {
    class: u8,
    keys: &'a [[i32; ROWS]],
    levels: Vec<Level<ROWS>>,
    totals: Vec<[f64; ROWS]>,
}

impl<const ROWS: usize> Descent<'_, ROWS> {
    #[inline(always)]
    fn add(&mut self, tree: &Paths) {
        let quadrature = &tree.quadrature;
        let start = Point { inverse: 1.0, product: [1.0; ROWS], sum: [0.0; ROWS] };
        self.levels.resize_with(self.levels.len().max(tree.depth + 1), Level::root);
        for level in &mut self.levels[..=tree.depth] {
            level.points.resize(quadrature.points.len(), start.clone());
        }
        let (mut index, mut depth) = (1, 0);
        loop {
            let edge = tree.edges.get(index);
            while depth >= edge.map_or(1, |edge| edge.depth.into()) {
                self.leave(depth, quadrature);
                depth -= 1;
            }
            let Some(edge) = edge else { return };
            if edge.classes & class_bit(self.class) == 0 {
                index = edge.end as usize;
                continue;
            }
            let votes = &tree.votes[edge.votes.start as usize..edge.votes.end as usize];
            let vote = votes.iter().filter(|vote| vote.0 == self.class).map(|vote| vote.1).sum();
            self.enter(edge, vote, quadrature);
            (index, depth) = (index + 1, depth + 1);
        }
    }

    /// Replaces the column's factor in the product.
    #[inline(always)]
    fn enter(&mut self, edge: &Edge, vote: f32, quadrature: &Quadrature) {
        let (above, below) = self.levels.split_at_mut(edge.depth.into());
        let (level, parent) = (&mut below[0], &above[above.len() - 1]);
        let earlier = &above[usize::from(edge.earlier)];
        let (keys, followed) = (&self.keys[edge.slot as usize], earlier.follows);
        let mut follows = followed;
        for (follows, &key) in follows.iter_mut().zip(keys) {
            *follows &= -i32::from((key > edge.threshold) == edge.is_right);
        }
        let kept = earlier.kept * edge.share;
        (level.column, level.earlier) = (edge.column as usize, edge.earlier.into());
        (level.kept, level.follows) = (kept, follows);

        let sources = parent.points.iter().zip(&earlier.points).zip(&quadrature.points);
        for (point, ((parent, earlier), &t)) in level.points.iter_mut().zip(sources) {
            let f_if_astray = kept * (1.0 - t);
            point.inverse = (f_if_astray + t).recip();
            let if_follows = (f_if_astray + t) * earlier.inverse;
            let if_strays_here = f_if_astray * earlier.inverse;
            let mut product = parent.product;
            for lane in 0..ROWS {
                let if_followed = pick(follows[lane], if_follows, if_strays_here);
                let exact = product[lane] * pick(followed[lane], if_followed, edge.share);
                product[lane] = if exact > NEGLIGIBLE { exact } else { NEGLIGIBLE };
            }
            point.product = product;
            for (sum, product) in point.sum.iter_mut().zip(&product) {
                *sum = product * vote;
            }
        }
    }

    /// Credits the column for the leaves below, less what its earlier edge will credit for them.
    #[inline(always)]
    fn leave(&mut self, depth: usize, quadrature: &Quadrature) {
        let (above, below) = self.levels.split_at_mut(depth);
        let level = &below[0];
        let (mut if_follows, mut if_strays_here) = ([0.0; ROWS], [0.0; ROWS]);
        let rule = quadrature.points.iter().zip(&quadrature.weights);
        for (index, (point, (&t, &weight))) in level.points.iter().zip(rule).enumerate() {
            let earlier = &above[level.earlier];
            let credited = (1.0 - earlier.kept) * earlier.points[index].inverse;
            let following = weight * ((1.0 - level.kept) * point.inverse - credited);
            let straying = weight * ((t - 1.0).recip() - credited);
            let (sum, parent) = (point.sum, &mut above[depth - 1].points[index].sum);
            for lane in 0..ROWS {
                if_follows[lane] += sum[lane] * following;
                if_strays_here[lane] += sum[lane] * straying;
                parent[lane] += sum[lane];
            }
        }
        let (followed, totals) = (above[level.earlier].follows, &mut self.totals[level.column]);
        for lane in 0..ROWS {
            let if_followed = pick(level.follows[lane], if_follows[lane], if_strays_here[lane]);
            totals[lane] += f64::from(pick(followed[lane], if_followed, 0.0));
        }
    }
}

#[inline(always)]
fn pick(mask: i32, if_set: f32, if_clear: f32) -> f32 {
    std::hint::select_unpredictable(mask < 0, if_set, if_clear)
}
