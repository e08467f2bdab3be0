//! A wide tree of bounding boxes, with one vector lane for each child of a node.
//!
//! A column that is constant within a node is measured there once, and not again below it. In
//! traffic that is true of most columns, so a leaf is a small fraction of its rows' size.

use pulp::Simd;

/// The most children that a node has.
pub(super) const LANES: usize = 32;

/// One column's value for each child, aligned to a cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct Lanes(pub [f32; LANES]);

impl Lanes {
    /// Every vector width divides [`LANES`], so nothing is left over.
    #[inline(always)]
    fn vectors<S: Simd>(&self) -> &[S::f32s] {
        S::as_simd_f32s(&self.0).0
    }
}

#[derive(Clone, Debug)]
pub(super) struct Tree {
    pub root: Node,
    /// The first of each set of equal reference rows, in rising order.
    pub distinct: Vec<u32>,
    /// For each reference row, the next that equals it, or 0 if it is the last.
    pub next_copy: Vec<u32>,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    /// The columns that vary in the parent but not here, with their values.
    pub settled: Vec<(u32, f32)>,
    /// The columns that vary here.
    pub varying: Vec<u32>,
    pub children: Children,
}

#[derive(Clone, Debug)]
pub(super) enum Children {
    /// With their lowest and highest value in each varying column.
    Nodes { nodes: Vec<Node>, boxes: Vec<[Lanes; 2]> },
    /// Distinct reference rows, with their value in each varying column.
    Rows { rows: Vec<u32>, values: Vec<Lanes> },
}

// These are inlined so as to be compiled for the caller's instruction set.
impl Node {
    /// What the columns that settle here add to the squared distance of every row below.
    #[inline(always)]
    pub fn settled_distance(&self, query: &[f32]) -> f32 {
        self.settled.iter().map(|&(column, value)| (query[column as usize] - value).powi(2)).sum()
    }

    /// The children, by their squared distance, of which `settled` is known already.
    #[inline(always)]
    pub fn measure<S: Simd>(&self, simd: S, query: &[f32], settled: f32) -> Queue {
        match &self.children {
            Children::Nodes { nodes, boxes } => {
                let mut sums = [settled; LANES];
                for (&column, [low, high]) in self.varying.iter().zip(boxes) {
                    let asked = simd.splat_f32s(query[column as usize]);
                    let edges = low.vectors::<S>().iter().zip(high.vectors::<S>());
                    for (sum, (&low, &high)) in
                        S::as_mut_simd_f32s(&mut sums).0.iter_mut().zip(edges)
                    {
                        let gap =
                            simd.sub_f32s(simd.min_f32s(simd.max_f32s(asked, low), high), asked);
                        *sum = simd.mul_add_e_f32s(gap, gap, *sum);
                    }
                }
                Queue::new(sums, nodes.len())
            }
            Children::Rows { rows, values } => {
                let mut sums = [settled; LANES];
                for (&column, values) in self.varying.iter().zip(values) {
                    let asked = simd.splat_f32s(query[column as usize]);
                    for (sum, &value) in
                        S::as_mut_simd_f32s(&mut sums).0.iter_mut().zip(values.vectors::<S>())
                    {
                        let gap = simd.sub_f32s(value, asked);
                        *sum = simd.mul_add_e_f32s(gap, gap, *sum);
                    }
                }
                Queue::new(sums, rows.len())
            }
        }
    }
}

/// The children of a node that are still to be visited. Each is the bits of its squared distance,
/// which sort as the number does, with the last few replaced by its lane.
pub(super) struct Queue([u32; LANES]);

impl Queue {
    const LANE_BITS: u32 = LANES as u32 - 1;
    const ABSENT: u32 = u32::MAX;

    #[inline(always)]
    pub fn new(distances: [f32; LANES], children: usize) -> Self {
        let mut keys = [0; LANES];
        for ((key, distance), lane) in keys.iter_mut().zip(distances).zip(0..LANES as u32) {
            let present = distance.to_bits() & !Self::LANE_BITS | lane;
            *key = if lane < children as u32 { present } else { Self::ABSENT };
        }
        Self(keys)
    }

    /// Removes the nearest child and gives its lane, if it is within the squared distance `reach`.
    #[inline(always)]
    pub fn pop_within(&mut self, reach: f32) -> Option<usize> {
        let least = self.0.iter().fold(Self::ABSENT, |least, &key| least.min(key));
        if least & !Self::LANE_BITS > reach.to_bits() {
            return None;
        }
        self.0.iter_mut().for_each(|key| *key = if *key == least { Self::ABSENT } else { *key });
        Some((least & Self::LANE_BITS) as usize)
    }
}
