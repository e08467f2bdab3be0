//! Measures every reference row, for queries that the tree cannot help.

use pulp::Simd;

use super::panels::Probe;
use super::shortlist::{Shortlist, distance, key, reach, unpack};
use super::{Neighbour, Neighbours};
use crate::lanes::{LANES, Lanes};

/// Panels that are measured before their rows are sifted. The more of them, the fewer rows get onto
/// a list only to be pushed off it. Each has one bit in a mask.
const PANELS_PER_STRETCH: usize = u32::BITS as usize;

/// A row, and the places for its neighbours.
pub(super) type Query<'a> = (&'a [f32], &'a mut [Neighbour]);

/// Fills the places of each query with its nearest rows.
#[inline(always)]
pub(super) fn scan<S: Simd>(index: &Neighbours, queries: Vec<Query>) {
    // At this width, one panel has too few independent sums to keep the multipliers busy.
    if S::F32_LANES >= 16 {
        return scan_abreast::<{ super::panels::MOST_ABREAST }>(true, index, queries);
    }
    scan_abreast::<1>(!S::IS_SCALAR, index, queries);
}

#[inline(always)]
fn scan_abreast<const ABREAST: usize>(is_fused: bool, index: &Neighbours, queries: Vec<Query>) {
    let panels = index.panels();
    let (mut probes, mut sieves) = (Vec::new(), Vec::new());
    for (query, found) in queries {
        probes.push(panels.probe(query));
        let kept = Vec::with_capacity(2 * found.len() + 16);
        sieves.push(Sieve { index, query, found, kept, reach: f32::INFINITY });
    }
    let mut measures = vec![Lanes::ZERO; probes.len() * panels.count().min(PANELS_PER_STRETCH)];
    let mut buffers = Buffers::default();
    for first in (0..panels.count()).step_by(PANELS_PER_STRETCH) {
        let width = (panels.count() - first).min(PANELS_PER_STRETCH);
        panels.measure::<ABREAST>(is_fused, &probes, (first, width), &mut measures);
        let rows = &index.tree.distinct[first * LANES..];
        for ((sieve, probe), measures) in sieves.iter_mut().zip(&probes).zip(measures.chunks(width))
        {
            sieve.sift(probe, measures, rows, &mut buffers);
        }
    }
    sieves.into_iter().for_each(Sieve::write);
}

#[derive(Default)]
struct Buffers {
    minima: Vec<f32>,
    rows: Vec<u32>,
}

/// The nearest distinct rows met so far. Unlike a [`Shortlist`], it takes many at a time.
struct Sieve<'a> {
    index: &'a Neighbours,
    query: &'a [f32],
    found: &'a mut [Neighbour],
    kept: Vec<u64>,
    reach: f32,
}

impl Sieve<'_> {
    #[inline(always)]
    fn sift(&mut self, probe: &Probe, measures: &[Lanes], rows: &[u32], buffers: &mut Buffers) {
        let mut taken = f32::NEG_INFINITY;
        if self.kept.is_empty() {
            // The likeliest rows come first, to give a reach that rules out the others.
            taken = limit_holding(self.found.len(), measures, &mut buffers.minima);
            self.take(f32::NEG_INFINITY, taken, measures, rows, &mut buffers.rows);
        }
        let limit = (self.reach - probe.square).min(f32::MAX);
        if limit > taken {
            self.take(taken, limit, measures, rows, &mut buffers.rows);
        }
    }

    /// Considers the rows whose measures are `above` one limit and `up_to` another.
    #[inline(always)]
    fn take(
        &mut self,
        above: f32,
        up_to: f32,
        measures: &[Lanes],
        rows: &[u32],
        hits: &mut Vec<u32>,
    ) {
        hits.clear();
        // Masks first, because a branch for each row would be mispredicted at every hit.
        let mut masks = [0_u32; LANES];
        for (panel, measures) in measures.iter().enumerate() {
            for (mask, &measure) in masks.iter_mut().zip(&measures.0) {
                *mask |= if (above < measure) & (measure <= up_to) { 1 << panel } else { 0 };
            }
        }
        let mut lanes = 0;
        for (lane, &mask) in masks.iter().enumerate() {
            lanes |= u64::from(mask != 0) << lane;
        }
        for lane in ones(lanes) {
            for panel in ones(masks[lane].into()) {
                hits.push(rows[panel * LANES + lane]);
            }
        }
        for &row in &*hits {
            self.kept.push(key(distance(self.query, self.index.reference.row(row as usize)), row));
        }
        let count = self.found.len();
        if !hits.is_empty() && self.kept.len() >= count {
            let farthest = *self.kept.select_nth_unstable(count - 1).1;
            self.kept.truncate(count);
            self.reach = reach(unpack(farthest).distance, self.query.len());
        }
    }

    fn write(mut self) {
        self.kept.sort_unstable();
        let nearest = self.kept.iter().map(|&key| unpack(key));
        if nearest.clone().all(|it| self.index.tree.next_copy[it.row as usize] == 0) {
            self.found.iter_mut().zip(nearest).for_each(|(found, nearest)| *found = nearest);
        } else {
            let mut shortlist = Shortlist::new(self.query, self.found.len());
            nearest.for_each(|neighbour| shortlist.admit(self.index, neighbour));
            shortlist.write(self.found);
        }
    }
}

/// The positions of the bits that are set.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}

/// A limit that `count` measures are within, and seldom many more, found without ordering them all:
/// it is enough that so many groups have their least within it.
#[inline(always)]
fn limit_holding(count: usize, measures: &[Lanes], minima: &mut Vec<f32>) -> f32 {
    let groups = (3 * count).div_ceil(LANES).min(measures.len());
    if count > groups * LANES {
        return f32::MAX;
    }
    minima.clear();
    for first in 0..groups {
        let mut least = Lanes([f32::MAX; LANES]);
        for next in measures[first..].iter().step_by(groups) {
            least = Lanes::from_fn(|i| if next[i] < least[i] { next[i] } else { least[i] });
        }
        minima.extend_from_slice(&least.0);
    }
    *minima.select_nth_unstable_by(count - 1, f32::total_cmp).1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use crate::Matrix;

    /// Each form of the scan, whichever this processor would choose, against a whole descent.
    fn assert_exact(reference: Matrix, rows: &Matrix, count: usize) {
        let (count, index) = (count.min(reference.rows()), Neighbours::new(reference).unwrap());
        let expected = index.near(rows, count, usize::MAX).unwrap();
        let forms: [fn(&Neighbours, Vec<Query>); 4] = [
            scan::<pulp::Scalar>,
            |index, queries| scan_abreast::<1>(false, index, queries),
            |index, queries| scan_abreast::<1>(true, index, queries),
            |index, queries| scan_abreast::<2>(true, index, queries),
        ];
        for form in forms {
            let mut found = vec![Neighbour::default(); expected.len()];
            form(&index, rows.iter_rows().zip(found.chunks_mut(count)).collect());
            assert_eq!(found, expected);
        }
    }

    fn table(rows: usize, columns: usize, mut draw: impl FnMut(usize) -> f32) -> Matrix {
        Matrix::new(columns, (0..rows * columns).map(|cell| draw(cell / columns)).collect())
            .unwrap()
    }

    #[test]
    fn many_rows_and_many_columns_are_exact() {
        let mut random = Pcg64::seed_from_u64(1);
        // Rows are from empty to full, so that their terms end in different passes.
        let mut draw =
            |row| f32::from(random.random_ratio(row as u32 % 5, 4)) * random.random::<f32>();
        for (rows, columns, count) in
            [(7_000, 5, 20), (4_000, 9, 2_500), (200, 300, 3), (70, 128, 70)]
        {
            assert_exact(table(rows, columns, &mut draw), &table(10, columns, &mut draw), count);
        }
    }

    proptest! {
        /// Within a cluster that is far from the median, dot products cancel to nothing but noise.
        #[test]
        fn clusters_of_any_size_and_place_are_exact(
            (size, remoteness) in (-149..127, 0..30),
            (rows, columns, count) in (1..300_usize, 1..40_usize, 1..30_usize),
            seed: u64,
        ) {
            let mut random = Pcg64::seed_from_u64(seed);
            let mut draw = |row: usize| {
                let step = f64::from(random.random_range(-2..=2)) / 2_f64.powi(remoteness);
                (((row % 3) as f64 - 1.0 + step / 3.0) * 2_f64.powi(size)) as f32
            };
            assert_exact(table(rows, columns, &mut draw), &table(6, columns, &mut draw), count);
        }
    }
}
