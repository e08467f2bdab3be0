//! Sends rows down an isolation tree.
//!
//! The way that a row turns cannot be guessed, so the walk has no branches: several rows go side by
//! side, each for as many steps as the tree is high, and a leaf leads back to itself.

use super::tree::{CUT, Tree, depth_limit, usual_depth};
use crate::lanes::{LANES, Lanes, transpose};
use crate::simd::simd;

/// As many walks as the processor's registers hold.
const ABREAST: usize = 8;

/// No key is above it, so a row stays at a leaf, which is its own left child.
const LEAF: u32 = u32::MAX;

/// A whole number that sorts as `value` does, and is quicker to turn into a step.
#[inline(always)]
fn key(value: f32, gaps_go_right: bool) -> u32 {
    // Adding zero turns -0 into 0.
    let bits = (value + 0.0).to_bits();
    let key = if bits >> 31 == 0 { bits | 1 << 31 } else { !bits };
    let gap = if gaps_go_right { u32::MAX } else { 0 };
    if value.is_finite() { key } else { gap }
}

/// Up to [`LANES`] rows.
pub(super) struct Block {
    columns: Vec<Lanes>,
    /// By column, then the side that gaps take, then row.
    keys: Vec<[[u32; LANES]; 2]>,
}

impl Block {
    pub fn new(columns: usize) -> Self {
        Self { columns: vec![Lanes::ZERO; columns], keys: vec![[[0; LANES]; 2]; columns] }
    }

    pub fn load(&mut self, values: &[f32]) {
        transpose(values.chunks_exact(self.columns.len()), &mut self.columns);
        simd!(for (column, [left, right]) in self.columns.iter().zip(&mut self.keys) {
            for lane in 0..LANES {
                (left[lane], right[lane]) = (key(column[lane], false), key(column[lane], true));
            }
        });
    }
}

/// A tree, laid out for walking. The lists have a place for each node, and the root comes first.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Walker {
    thresholds: Vec<u32>,
    /// Where the keys to compare begin in a block.
    starts: Vec<u32>,
    /// The right child is the next one.
    lefts: Vec<u32>,
    /// The mean depth at which the sample's rows that came here would be alone.
    depths: Vec<f32>,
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
        let (cuts, nodes) = (tree.columns.len(), tree.sizes.len());
        if [tree.thresholds.len(), tree.gaps_go_right.len()] != [cuts; 2] || nodes != 2 * cuts + 1 {
            return None;
        }
        let mut walker = Self {
            thresholds: vec![LEAF; nodes],
            starts: vec![0; nodes],
            lefts: (0..u32::try_from(nodes).ok()?).collect(),
            depths: vec![0.0; nodes],
            height: 0,
            columns,
        };
        let mut reader = Reader { tree, depth_limit: depth_limit(sample), nodes: 0, cuts: 0 };
        let rows = walker.lay_out(&mut reader, 0, 0)?;
        (reader.nodes == nodes && rows == sample as f64).then_some(walker)
    }

    /// Reads a node and all below it, and returns how many rows of the sample came there.
    fn lay_out(&mut self, reader: &mut Reader, place: usize, level: u32) -> Option<f64> {
        let (tree, cut) = (reader.tree, reader.cuts);
        let size = *tree.sizes.get(reader.nodes).filter(|_| level <= reader.depth_limit)?;
        reader.nodes += 1;
        if size != CUT {
            self.depths[place] = (f64::from(level) + usual_depth(size as usize)) as f32;
            self.height = self.height.max(level);
            return Some(size.into());
        }
        reader.cuts += 1;
        let threshold = tree.thresholds.get(cut).filter(|threshold| threshold.is_finite())?;
        let column = tree.columns.get(cut).filter(|&&column| (column as usize) < self.columns)?;
        let side = u32::from(tree.gaps_go_right[cut]);
        let left = 2 * cut + 1;
        self.thresholds[place] = key(*threshold, false);
        self.starts[place] = column.checked_mul(2 * LANES as u32)? + side * LANES as u32;
        self.lefts[place] = left as u32;

        let (mut rows, mut depths) = (0.0, 0.0);
        for child in [left, left + 1] {
            let arrived = self.lay_out(reader, child, level + 1)?;
            rows += arrived;
            depths += arrived * f64::from(self.depths[child]);
        }
        self.depths[place] = (depths / rows) as f32;
        Some(rows)
    }

    /// Adds each row's depth to its total.
    pub fn add_depths(&self, block: &Block, totals: &mut [f64]) {
        for (group, totals) in totals.chunks_mut(ABREAST).enumerate() {
            for (total, leaf) in totals.iter_mut().zip(self.leaves(block, group * ABREAST)) {
                *total += f64::from(self.depths[leaf]);
            }
        }
    }

    /// Where the rows from `first` on end up.
    #[expect(unsafe_code, reason = "bounds checks here make scoring much slower")]
    #[inline(never)]
    fn leaves(&self, block: &Block, first: usize) -> [usize; ABREAST] {
        assert!(block.keys.len() == self.columns && first <= LANES - ABREAST);
        let keys = &block.keys.as_flattened().as_flattened()[first..];
        let mut places = [0; ABREAST];
        for _ in 0..self.height {
            for (row, place) in places.iter_mut().enumerate() {
                // SAFETY: a place is the root, a child of a cut, or a leaf that stays put. The
                // lists have room for the root and for two children of each cut that `lay_out` can
                // read. It has checked the columns, so `LANES` keys follow each start, and `first +
                // row` is below that.
                unsafe {
                    let key =
                        *keys.get_unchecked(*self.starts.get_unchecked(*place) as usize + row);
                    let goes_right = key > *self.thresholds.get_unchecked(*place);
                    *place = *self.lefts.get_unchecked(*place) as usize + usize::from(goes_right);
                }
            }
        }
        places
    }
}

/// Credits each column with how far its cuts lowered the depth to be expected, times `weight`.
pub(super) fn add_savings(walkers: &[Walker], row: &[f32], weight: f32, savings: &mut [f32]) {
    for trees in walkers.chunks(ABREAST) {
        let mut places = [0; ABREAST];
        for _ in 0..trees.iter().map(|tree| tree.height).max().unwrap_or_default() {
            for (tree, place) in trees.iter().zip(&mut places) {
                let side = tree.starts[*place] as usize / LANES;
                let (column, value) = (side / 2, row[side / 2]);
                let goes_right = key(value, side % 2 == 1) > tree.thresholds[*place];
                let next = tree.lefts[*place] as usize + usize::from(goes_right);
                let saved = weight * (tree.depths[*place] - tree.depths[next]);
                savings[column] += if value.is_finite() { saved } else { 0.0 };
                *place = next;
            }
        }
    }
}
