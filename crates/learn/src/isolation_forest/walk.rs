//! Sends rows down an isolation tree.
//!
//! The way that a row turns cannot be guessed, so the walk has no branches: several rows go side by
//! side, each for as many steps as the tree is high, and a leaf leads back to itself.

use super::tree::{CUT, Tree, depth_limit, usual_depth};
use crate::lanes::{LANES, Lanes, transpose};
use crate::simd::simd;

/// As many walks as the processor's registers hold.
const ABREAST: usize = 8;

/// Up to [`LANES`] rows. Each column has two slots: in the first its gaps are below every
/// threshold, and in the second above.
pub(super) struct Block {
    columns: Vec<Lanes>,
    slots: Vec<Lanes>,
}

impl Block {
    pub fn new(columns: usize) -> Self {
        Self { columns: vec![Lanes::ZERO; columns], slots: vec![Lanes::ZERO; 2 * columns] }
    }

    pub fn load(&mut self, values: &[f32]) {
        transpose(values.chunks_exact(self.columns.len()), &mut self.columns);
        simd!(for (column, slots) in self.columns.iter().zip(self.slots.as_chunks_mut().0) {
            let [low, high] = slots;
            *low = Lanes::from_fn(|lane| fill_gap(column[lane], false));
            *high = Lanes::from_fn(|lane| fill_gap(column[lane], true));
        });
    }
}

#[inline(always)]
fn fill_gap(value: f32, goes_right: bool) -> f32 {
    let gap = if goes_right { f32::INFINITY } else { f32::NEG_INFINITY };
    if value.is_finite() { value } else { gap }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Step {
    /// Infinite at a leaf, which is its own left child.
    threshold: f32,
    slot: u32,
    /// The right child is the next one.
    left: u32,
    /// The mean depth at which the sample's rows that came here would be alone.
    depth: f32,
}

impl Step {
    #[inline(always)]
    fn next(&self, value: f32) -> usize {
        self.left as usize + usize::from(value > self.threshold)
    }
}

/// A tree, laid out for walking. The root comes first.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Walker {
    steps: Vec<Step>,
    height: u32,
    columns: usize,
}

/// How much of a stored tree has been laid out.
struct Reader<'t> {
    tree: &'t Tree,
    depth_limit: u32,
    nodes: usize,
    cuts: usize,
}

impl Walker {
    /// `None` unless `tree` could have grown on a sample of that size and width.
    pub fn new(tree: &Tree, columns: usize, sample: usize) -> Option<Self> {
        let mut walker = Self { steps: vec![Step::default()], height: 0, columns };
        let mut reader = Reader { tree, depth_limit: depth_limit(sample), nodes: 0, cuts: 0 };
        let rows = walker.lay_out(&mut reader, 0, 0)?;
        let cuts = [tree.columns.len(), tree.thresholds.len(), tree.gaps_go_right.len()];
        let is_all_read = tree.sizes.len() == reader.nodes && cuts == [reader.cuts; 3];
        (is_all_read && rows == sample as f64).then_some(walker)
    }

    /// Reads a node and all below it, and returns how many rows of the sample came there.
    fn lay_out(&mut self, reader: &mut Reader, place: usize, level: u32) -> Option<f64> {
        let (tree, cut) = (reader.tree, reader.cuts);
        let size = *tree.sizes.get(reader.nodes).filter(|_| level <= reader.depth_limit)?;
        reader.nodes += 1;
        if size != CUT {
            let depth = (f64::from(level) + usual_depth(size as usize)) as f32;
            self.steps[place] =
                Step { threshold: f32::INFINITY, slot: 0, left: place as u32, depth };
            self.height = self.height.max(level);
            return Some(size.into());
        }
        reader.cuts += 1;
        let threshold = *tree.thresholds.get(cut).filter(|threshold| threshold.is_finite())?;
        let column = tree.columns.get(cut).filter(|&&column| (column as usize) < self.columns)?;
        let slot = column.checked_mul(2)? + u32::from(*tree.gaps_go_right.get(cut)?);

        let left = self.steps.len();
        self.steps.extend([Step::default(); 2]);
        let (mut rows, mut depths) = (0.0, 0.0);
        for child in [left, left + 1] {
            let arrived = self.lay_out(reader, child, level + 1)?;
            rows += arrived;
            depths += arrived * f64::from(self.steps[child].depth);
        }
        self.steps[place] =
            Step { threshold, slot, left: left as u32, depth: (depths / rows) as f32 };
        Some(rows)
    }

    /// Adds each row's depth to its total.
    pub fn add_depths(&self, block: &Block, totals: &mut [f64]) {
        let (steps, slots) = (&self.steps[..], &block.slots[..]);
        for (first, totals) in (0..LANES).step_by(ABREAST).zip(totals.chunks_mut(ABREAST)) {
            let mut places = [0; ABREAST];
            for _ in 0..self.height {
                for (lane, place) in places.iter_mut().enumerate() {
                    let step = &steps[*place];
                    *place = step.next(slots[step.slot as usize][first + lane]);
                }
            }
            for (total, place) in totals.iter_mut().zip(places) {
                *total += f64::from(steps[place].depth);
            }
        }
    }

    /// Credits each column with how far its cuts lowered the depth to be expected, times `weight`.
    pub fn add_savings(&self, row: &[f32], weight: f32, savings: &mut [f32]) {
        let mut step = &self.steps[0];
        for _ in 0..self.height {
            let column = step.slot as usize / 2;
            let next = &self.steps[step.next(fill_gap(row[column], step.slot % 2 == 1))];
            if row[column].is_finite() {
                savings[column] += weight * (step.depth - next.depth);
            }
            step = next;
        }
    }
}
