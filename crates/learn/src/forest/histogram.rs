//! Finds where one column best divides the rows of one node.

use super::Criterion;
use super::ranks::GAP;
use super::sample::{Entries, Run, Tally, different_rows, weight};
use crate::MOST_CLASSES;

/// Each node spreads these over its own range of ranks, so they get finer as the tree gets deeper,
/// until each holds one rank. Gaps have the first.
const BUCKETS: usize = 256;

/// A cache line, so that one bucket of many classes does not crowd into one set of the cache.
const PADDING: usize = 8;

#[derive(Clone, Copy)]
pub struct Cut {
    /// Higher is purer. Only the cuts of one node can be compared.
    pub purity: f64,
    /// The highest rank that goes left.
    pub rank: u16,
    pub gaps_go_right: bool,
}

/// A criterion, ready for use.
pub enum Purity {
    Gini,
    /// Holds n ln n for each possible weight.
    Entropy(Vec<f64>),
}

impl Purity {
    pub fn new(criterion: Criterion, rows: usize) -> Self {
        match criterion {
            Criterion::Gini => Self::Gini,
            Criterion::Entropy => {
                Self::Entropy((0..=rows).map(|n| n as f64 * (n.max(1) as f64).ln()).collect())
            }
        }
    }

    /// What a cut scores if it leaves one class on each side.
    pub fn of_perfect_cut(&self, runs: &[Run]) -> f64 {
        match self {
            Self::Gini => runs.iter().map(|run| f64::from(weight(run.tally))).sum(),
            Self::Entropy(_) => 0.0,
        }
    }

    /// `classes` gives the left and the right weight of each class, and `sides` their sums.
    #[inline(always)]
    fn of(&self, classes: impl Iterator<Item = (u32, u32)>, sides: (u32, u32)) -> f64 {
        match self {
            Self::Gini => {
                let square = |weight: u32| i64::from(weight).pow(2);
                let (left, right) =
                    classes.fold((0, 0), |sums, (l, r)| (sums.0 + square(l), sums.1 + square(r)));
                left as f64 / f64::from(sides.0) + right as f64 / f64::from(sides.1)
            }
            Self::Entropy(terms) => {
                let term = |(left, right): (u32, u32)| terms[left as usize] + terms[right as usize];
                classes.map(term).sum::<f64>() - term(sides)
            }
        }
    }
}

/// The ranks that a column has in a node.
#[derive(Clone, Copy)]
pub struct Spread {
    lowest: u16,
    highest: u16,
    has_gaps: bool,
}

impl Spread {
    /// Nothing if the column is constant there.
    #[inline(always)]
    pub fn of(ranks: &[u16]) -> Option<Self> {
        let (mut least, mut below_lowest, mut highest) = (u16::MAX, u16::MAX, 0);
        for &rank in ranks {
            least = least.min(rank);
            below_lowest = below_lowest.min(rank.wrapping_sub(1));
            highest = highest.max(rank);
        }
        (least < highest).then(|| Self {
            lowest: below_lowest + 1,
            highest,
            has_gaps: least == GAP,
        })
    }

    /// The fewest low bits to drop from the ranks for the rest to fit the buckets.
    fn shift(self) -> u32 {
        let overflow = (self.highest - self.lowest) / (BUCKETS as u16 - 1);
        u16::BITS - overflow.leading_zeros()
    }
}

pub struct Histogram<'a> {
    purity: &'a Purity,
    min_leaf: usize,
    /// For each run, a tally for each bucket. All are zero between uses.
    tallies: Vec<[Tally; BUCKETS + PADDING]>,
    /// The bucket of each entry.
    buckets: Vec<u8>,
}

impl<'a> Histogram<'a> {
    pub fn new(purity: &'a Purity, min_leaf: usize, class_count: usize) -> Self {
        let tallies = vec![[0; BUCKETS + PADDING]; class_count];
        Self { purity, min_leaf, tallies, buckets: Vec::new() }
    }

    /// Nothing if every cut leaves too few rows on a side.
    #[inline(always)]
    pub fn best_cut(&mut self, spread: Spread, entries: &Entries) -> Option<Cut> {
        let Entries { ranks, runs, .. } = *entries;
        let shift = spread.shift();
        let bucket = |rank: u16| {
            if rank == GAP { 0 } else { ((rank - spread.lowest) >> shift) as u8 + 1 }
        };
        self.buckets.resize(ranks.len(), 0);
        for (place, &rank) in self.buckets.iter_mut().zip(ranks) {
            *place = bucket(rank);
        }
        self.count(entries);

        let mut listed = [0; BUCKETS];
        let used = self.list_used(bucket(spread.highest), &mut listed);
        let mut best = self.sweep(&used[usize::from(spread.has_gaps)..], runs).map(|b| (b, true));
        if spread.has_gaps {
            // Gaps alone on the left would repeat the last cut above, so that never wins.
            let other = self.sweep(used, runs).filter(|&(_, bucket)| bucket > 0);
            if other.is_some_and(|other| best.is_none_or(|(best, _)| other.0 > best.0)) {
                best = other.map(|other| (other, false));
            }
        }
        for tallies in &mut self.tallies[..runs.len()] {
            used.iter().for_each(|&bucket| tallies[usize::from(bucket)] = 0);
        }
        best.map(|((purity, bucket), gaps_go_right)| {
            let past = u32::from(spread.lowest) + (u32::from(bucket) << shift);
            Cut { purity, rank: (past - 1).min(spread.highest.into()) as u16, gaps_go_right }
        })
    }

    #[inline(always)]
    fn count(&mut self, entries: &Entries) {
        let mut start = 0;
        for (tallies, run) in self.tallies.iter_mut().zip(entries.runs) {
            let buckets = &self.buckets[start..start + run.len];
            for (&bucket, tally) in buckets.iter().zip(&entries.tallies[start..]) {
                tallies[usize::from(bucket)] += tally;
            }
            start += run.len;
        }
    }

    /// In rising order, the buckets that may hold rows. Most nodes are small and use only a few.
    #[inline(always)]
    fn list_used<'l>(&self, last: u8, list: &'l mut [u8; BUCKETS]) -> &'l [u8] {
        if self.buckets.len() > usize::from(last) {
            *list = std::array::from_fn(|bucket| bucket as u8);
            return &list[..=usize::from(last)];
        }
        let (mut words, mut count) = ([0u64; BUCKETS / 64], 0);
        self.buckets.iter().for_each(|&b| words[usize::from(b / 64)] |= 1 << (b % 64));
        for (index, mut word) in words.into_iter().enumerate() {
            while word != 0 {
                list[count] = (index as u32 * 64 + word.trailing_zeros()) as u8;
                count += 1;
                word &= word - 1;
            }
        }
        &list[..count]
    }

    /// Moves `buckets` to the left one by one. Gives the best purity, and its last bucket.
    #[inline(always)]
    fn sweep(&self, buckets: &[u8], runs: &[Run]) -> Option<(f64, u8)> {
        // Most nodes have few classes, and a known number unrolls the loops over them.
        match runs.len() {
            2 => self.sweep_with(&mut [0; 2], buckets, &runs[..2]),
            3 => self.sweep_with(&mut [0; 3], buckets, &runs[..3]),
            4 => self.sweep_with(&mut [0; 4], buckets, &runs[..4]),
            more => self.sweep_with(&mut [0; MOST_CLASSES][..more], buckets, runs),
        }
    }

    /// `left` starts at zero, and keeps each run's weight on the left.
    #[inline(always)]
    fn sweep_with(&self, left: &mut [u32], buckets: &[u8], runs: &[Run]) -> Option<(f64, u8)> {
        let tallies = &self.tallies[..runs.len()];
        let (mut on_left, total) = (0, runs.iter().map(|run| run.tally).sum::<Tally>());
        let mut best = (f64::NEG_INFINITY, 0);
        for &bucket in buckets {
            for (left, tallies) in left.iter_mut().zip(tallies) {
                let tally = tallies[usize::from(bucket)];
                *left += weight(tally);
                on_left += tally;
            }
            let on_right = total - on_left;
            if different_rows(on_left).min(different_rows(on_right)) >= self.min_leaf {
                let classes = left.iter().zip(runs).map(|(&l, run)| (l, weight(run.tally) - l));
                let purity = self.purity.of(classes, (weight(on_left), weight(on_right)));
                best = std::hint::select_unpredictable(purity > best.0, (purity, bucket), best);
            }
        }
        best.0.is_finite().then_some(best)
    }
}
