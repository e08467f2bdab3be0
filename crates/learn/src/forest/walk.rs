//! Sends rows down the trees, and counts the votes.
//!
//! A walk with branches spends most of its time on wrong guesses. Here several rows take a few steps
//! side by side without any, and then those that have reached a leaf are dropped.

use pulp::Arch;
use rayon::prelude::*;

use super::Forest;
use super::keys::{Slots, key};
use super::tree::{Node, Tree};
use crate::{Classifier, MOST_CLASSES, Matrix};

/// Rows that go through one tree before the next, so that the tree and their keys stay in cache.
const BLOCK: usize = 496;
const LANES: usize = 8;
const STEPS: usize = 4;

/// No key is above it, so a row stays at a leaf, which is its own left child.
const LEAF: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default)]
struct Step {
    threshold: u32,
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
    divided_votes: Vec<Box<[(u8, f32)]>>,
}

#[derive(Clone, Copy, Default)]
struct Position {
    row: u32,
    step: u32,
}

impl Walker {
    pub fn new(tree: &Tree, slots: &Slots) -> Self {
        let mut steps = vec![Step::default(); tree.len()];
        let mut divided_votes = Vec::new();
        let (mut awaited, mut placed) = (vec![0], 1);
        for node in tree.nodes() {
            let place = awaited.pop().unwrap_or_default();
            steps[place as usize] = match node {
                Node::Split(split) => {
                    let left = placed;
                    placed += 2;
                    awaited.extend([left + 1, left]);
                    Step { threshold: key(split.threshold), slot: slots.of(split), left, vote: 0 }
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
        Self { steps, divided_votes }
    }

    /// Fills `votes` with the vote of each row's leaf.
    fn walk(&self, keys: &[u32], walking: &mut [Position; BLOCK + LANES], votes: &mut [u32]) {
        let stride = votes.len();
        let mut count = votes.len();
        for (row, position) in walking[..count].iter_mut().enumerate() {
            *position = Position { row: row as u32, step: 0 };
        }
        #[expect(unsafe_code, reason = "steps and keys are in range by construction")]
        unsafe {
            while count > 0 {
                let last = walking[count - 1];
                walking[count..count + LANES].fill(last);
                for lanes in walking[..count.next_multiple_of(LANES)].as_chunks_mut::<LANES>().0 {
                    let mut at = lanes.map(|p| p.step as usize);
                    for _ in 0..STEPS {
                        for lane in 0..LANES {
                            let step = self.steps.get_unchecked(at[lane]);
                            let key = *keys.get_unchecked(
                                step.slot as usize * stride + lanes[lane].row as usize,
                            );
                            at[lane] = step.left as usize + usize::from(key > step.threshold);
                        }
                    }
                    for lane in 0..LANES {
                        lanes[lane].step = at[lane] as u32;
                    }
                }
                let mut kept = 0;
                for index in 0..count {
                    let position = *walking.get_unchecked(index);
                    let step = self.steps.get_unchecked(position.step as usize);
                    *votes.get_unchecked_mut(position.row as usize) = step.vote;
                    *walking.get_unchecked_mut(kept) = position;
                    kept += usize::from(step.threshold != LEAF);
                }
                count = kept;
            }
        }
    }
}

/// For each row, each class's share of the votes.
pub fn vote_shares(forest: &Forest, rows: &Matrix) -> Vec<f32> {
    let (columns, classes) = (rows.columns(), forest.class_count());
    let mut shares = vec![0.0; rows.rows() * classes];
    let blocks = rows.values().par_chunks(BLOCK * columns);
    blocks.zip(shares.par_chunks_mut(BLOCK * classes)).for_each(|(values, shares)| {
        let rows: Vec<&[f32]> = values.chunks_exact(columns).collect();
        let keys = Arch::new().dispatch(
            #[inline(always)]
            || forest.slots.keys(&rows),
        );
        let mut walking = [Position::default(); BLOCK + LANES];
        let mut votes = vec![0; rows.len()];
        for walker in &forest.walkers {
            walker.walk(&keys, &mut walking, &mut votes);
            for (shares, &vote) in shares.chunks_exact_mut(classes).zip(&votes) {
                match shares.get_mut(vote as usize) {
                    Some(share) => *share += 1.0,
                    None => (walker.divided_votes[vote as usize - MOST_CLASSES].iter())
                        .for_each(|&(class, share)| shares[usize::from(class)] += share),
                }
            }
        }
        shares.iter_mut().for_each(|share| *share /= forest.trees() as f32);
    });
    shares
}
