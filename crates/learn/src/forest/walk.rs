//! Sends rows down the trees, and counts the votes.
//!
//! A walk with branches spends most of its time on wrong guesses, so there are none here. First the
//! busy splits near the root are put to all rows at once, with vectors. Then the rows go on side by
//! side, two steps at a time, and those that have reached a leaf are dropped.

use std::hint::{black_box, select_unpredictable};
use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::Forest;
use super::keys::{Slots, key};
use super::tree::{Node, Tree};
use crate::simd::vectorised;
use crate::{Classifier, MOST_CLASSES, Matrix};

/// As many rows as the vector registers hold.
const GROUP: usize = 64;
/// A block of rows goes through one tree before the next. The larger it is, the more use is made of
/// the tree while that is in cache, as long as the block's keys fit there too.
const KEYS_PER_BLOCK: usize = 1 << 17;
const ROWS_PER_BLOCK: RangeInclusive<usize> = 4 * GROUP..=64 * GROUP;
/// Where this share of the rows arrive, asking all rows costs less than a step for each of those.
const BUSY: f64 = 0.05;
const STEPS_READ_AHEAD_PER_ROW: usize = 16;
const STEPS_PER_CACHE_LINE: usize = 64 / size_of::<Step>();

/// No key is above it, so a row stays at a leaf, which is its own left child.
const LEAF: i32 = i32::MAX;

#[derive(Clone, Copy, Debug, Default)]
struct Step {
    threshold: i32,
    slot: u32,
    /// The right child is the next one.
    left: u32,
    /// A leaf's class, or else `MOST_CLASSES` plus its place among the divided votes.
    vote: u32,
}

/// A tree, laid out for walking.
#[derive(Clone, Debug)]
pub struct Walker {
    steps: Vec<Step>,
    slots: usize,
    /// With their places among the steps. Parents come before their children.
    busy: Vec<(u32, Step)>,
    divided_votes: Vec<Box<[(u8, f32)]>>,
}

#[derive(Clone, Copy, Default)]
struct Position {
    row: u32,
    place: u32,
}

struct Block {
    keys: Vec<i32>,
    /// For each row.
    places: Vec<u32>,
    /// The rows that are not yet known to be at a leaf.
    walking: Vec<Position>,
}

impl Walker {
    pub fn new(tree: &Tree, slots: &Slots) -> Self {
        let mut steps = vec![Step::default(); tree.len()];
        let (mut busy, mut divided_votes) = (Vec::new(), Vec::new());
        let (mut awaited, mut placed) = (vec![0], 1);
        let weights = tree.node_weights();
        for (node, &weight) in tree.nodes().zip(&weights) {
            let place = awaited.pop().unwrap_or_default();
            steps[place as usize] = match node {
                Node::Split(split) => {
                    let (threshold, slot) = (key(split.threshold), slots.of(split));
                    let step = Step { threshold, slot, left: placed, vote: 0 };
                    awaited.extend([placed + 1, placed]);
                    placed += 2;
                    if weight >= BUSY * weights[0] {
                        busy.push((place, step));
                    }
                    step
                }
                Node::Leaf(leaf) => {
                    let vote = match tree.votes(leaf.clone()).next() {
                        Some((class, _)) if leaf.len() == 1 => usize::from(class),
                        _ => {
                            divided_votes.push(tree.votes(leaf).collect());
                            MOST_CLASSES + divided_votes.len() - 1
                        }
                    };
                    Step { threshold: LEAF, slot: 0, left: place, vote: vote as u32 }
                }
            };
        }
        let farthest = |step: &Step| step.left as usize + usize::from(step.threshold != LEAF);
        assert!(steps.iter().all(|s| farthest(s) < steps.len() && (s.slot as usize) < slots.len()));
        Self { steps, slots: slots.len(), busy, divided_votes }
    }

    /// Where each row is after the busy splits. Rows past the last whole group stay at the root.
    #[inline(always)]
    fn pass_busy_splits(&self, keys: &[i32], places: &mut [u32]) {
        let rows = places.len();
        let (groups, rest) = places.as_chunks_mut::<GROUP>();
        for (index, group) in groups.iter_mut().enumerate() {
            let mut places = [0; GROUP];
            for &(place, step) in &self.busy {
                let keys = &keys[step.slot as usize * rows + index * GROUP..][..GROUP];
                for lane in 0..GROUP {
                    let next = step.left + u32::from(keys[lane] > step.threshold);
                    places[lane] = select_unpredictable(places[lane] == place, next, places[lane]);
                }
            }
            *group = places;
        }
        rest.fill(0);
    }

    /// The vote of each row's leaf.
    #[inline(always)]
    fn votes<'b>(&self, block: &'b mut Block) -> &'b [u32] {
        self.pass_busy_splits(&block.keys, &mut block.places);
        // One pass in order brings a large tree into cache sooner than the rows' scattered reads.
        if self.steps.len() <= STEPS_READ_AHEAD_PER_ROW * block.places.len() {
            let lines = self.steps.as_chunks::<STEPS_PER_CACHE_LINE>().0;
            black_box(lines.iter().fold(0, |all, line| all | line[0].vote));
        }
        self.finish(block);
        &block.places
    }

    /// Takes each row on from its place to a leaf, and replaces the place by that leaf's vote.
    #[expect(unsafe_code, reason = "bounds checks here slow all of scoring by a tenth")]
    #[inline(never)]
    fn finish(&self, block: &mut Block) {
        let (steps, keys) = (&self.steps[..], &block.keys[..]);
        let (places, walking) = (&mut block.places[..], &mut block.walking[..]);
        let rows = places.len();
        assert!(keys.len() == self.slots * rows && walking.len() == rows);
        let advance = |Position { row, place }| {
            // SAFETY: a position starts at a place that is checked below, and moves only to
            // children or stays at a leaf. `new` has checked those places, and the slots. Its row
            // is below `rows`, and there are that many keys for each slot.
            let (step, key) = unsafe {
                let step: &Step = steps.get_unchecked(place as usize);
                (step, *keys.get_unchecked(step.slot as usize * rows + row as usize))
            };
            (step, Position { row, place: step.left + u32::from(key > step.threshold) })
        };
        let mut count = 0;
        for (row, place) in places.iter_mut().enumerate() {
            let step = &steps[*place as usize];
            walking[count] = Position { row: row as u32, place: *place };
            count += usize::from(step.threshold != LEAF);
            *place = step.vote;
        }
        while count > 0 {
            let walking = &mut walking[..std::mem::take(&mut count)];
            walking.iter_mut().for_each(|position| *position = advance(*position).1);
            for index in 0..walking.len() {
                let (step, next) = advance(walking[index]);
                // SAFETY: the row is below `rows`, and `count` never passes `index`.
                unsafe {
                    *places.get_unchecked_mut(next.row as usize) = step.vote;
                    *walking.get_unchecked_mut(count) = next;
                }
                count += usize::from(step.threshold != LEAF);
            }
        }
    }
}

/// For each row, each class's share of the votes.
pub fn vote_shares(forest: &Forest, rows: &Matrix) -> Vec<f32> {
    let (columns, classes) = (rows.columns(), forest.class_count());
    let block = (KEYS_PER_BLOCK / forest.slots.len())
        .min(rows.rows().div_ceil(rayon::current_num_threads()))
        .clamp(*ROWS_PER_BLOCK.start(), *ROWS_PER_BLOCK.end())
        .next_multiple_of(GROUP);
    let mut shares = vec![0.0; rows.rows() * classes];
    let blocks = rows.values().par_chunks(block * columns);
    blocks.zip(shares.par_chunks_mut(block * classes)).for_each(|(values, shares)| {
        let rows: Vec<&[f32]> = values.chunks_exact(columns).collect();
        vectorised(
            #[inline(always)]
            || count_votes(forest, &rows, shares),
        );
    });
    shares
}

#[inline(always)]
fn count_votes(forest: &Forest, rows: &[&[f32]], shares: &mut [f32]) {
    let mut block = Block {
        keys: forest.slots.keys(rows),
        places: vec![0; rows.len()],
        walking: vec![Position::default(); rows.len()],
    };
    for walker in &forest.walkers {
        let votes = walker.votes(&mut block);
        for (shares, &vote) in shares.chunks_exact_mut(forest.class_count()).zip(votes) {
            match shares.get_mut(vote as usize) {
                Some(share) => *share += 1.0,
                None => (walker.divided_votes[vote as usize - MOST_CLASSES].iter())
                    .for_each(|&(class, share)| shares[usize::from(class)] += share),
            }
        }
    }
    shares.iter_mut().for_each(|share| *share /= forest.trees() as f32);
}
