//! Values as integers, so that one comparison routes a number or a gap.

use super::tree::{Split, Tree};

/// Keeps the order of finite values, and is never the least or the greatest integer for one.
#[inline(always)]
pub fn key(value: f32) -> i32 {
    // Adding zero turns -0 into 0.
    let bits = (value + 0.0).to_bits() as i32;
    bits ^ (bits >> 31 & i32::MAX)
}

/// The columns that a forest reads, each with the side that its gaps take. A column may have both.
#[derive(Clone, Debug)]
pub struct Slots(Vec<(u32, bool)>);

impl Slots {
    pub fn new(trees: &[Tree]) -> Self {
        let splits = trees.iter().flat_map(Tree::splits);
        let mut slots: Vec<_> = splits.map(|split| (split.column, split.gaps_go_right)).collect();
        // Leaves read the first slot, so there must be one.
        slots.push((0, false));
        slots.sort_unstable();
        slots.dedup();
        slots.shrink_to_fit();
        Self(slots)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The index of the slot that `split` reads.
    pub fn of(&self, split: Split) -> u32 {
        self.0.partition_point(|&slot| slot < (split.column, split.gaps_go_right)) as u32
    }

    /// For each slot in turn, the key of each row. Gaps are below or above every threshold.
    #[inline(always)]
    pub fn keys(&self, rows: &[&[f32]]) -> Vec<i32> {
        let mut keys = Vec::with_capacity(self.len() * rows.len());
        for same_column in self.0.chunk_by(|a, b| a.0 == b.0) {
            let (start, column) = (keys.len(), same_column[0].0 as usize);
            keys.extend(rows.iter().map(|row| row[column].to_bits() as i32));
            if same_column.len() == 2 {
                keys.extend_from_within(start..);
            }
            for (keys, &(_, gaps_go_right)) in keys[start..].chunks_mut(rows.len()).zip(same_column)
            {
                let gap = if gaps_go_right { i32::MAX } else { i32::MIN };
                for bits in keys {
                    let value = f32::from_bits(*bits as u32);
                    *bits = if value.is_finite() { key(value) } else { gap };
                }
            }
        }
        keys
    }
}
