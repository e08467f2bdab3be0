//! Counts distinct things in bounded space.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::words;

/// Keeps the `K` smallest hashes. The count is exact below `K`, and beyond that an estimate
/// with a relative error of about 1/sqrt(K).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Distinct<const K: usize>(SmallVec<[u32; 4]>);

impl<const K: usize> Distinct<K> {
    pub fn insert(&mut self, fingerprint: u64) {
        self.insert_hash((fingerprint >> 32) as u32);
    }

    fn insert_hash(&mut self, hash: u32) {
        if self.0.get(K - 1).is_some_and(|&largest| hash >= largest) {
            return;
        }
        if let Err(place) = self.0.binary_search(&hash) {
            self.0.truncate(K - 1);
            self.0.insert(place, hash);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        if let [hash] = other.0[..] {
            return self.insert_hash(hash);
        }
        self.0.extend_from_slice(&other.0);
        self.tidy();
    }

    pub fn count(&self) -> u64 {
        match self.0.get(K - 1) {
            None => self.0.len() as u64,
            Some(&largest) => (((K as u64 - 1) << 32) / u64::from(largest.max(1))).max(K as u64),
        }
    }

    pub fn is_exact(&self) -> bool {
        self.0.len() < K
    }

    /// `1,000 hosts`, or `about 130,000 hosts`.
    pub fn counted(&self, noun: &str, at_most: u64) -> String {
        if self.is_exact() {
            return words::counted(self.count(), noun);
        }
        let unit = 10u64.pow(self.count().ilog10().saturating_sub(1));
        format!(
            "about {}",
            words::counted(((self.count() + unit / 2) / unit * unit).min(at_most), noun)
        )
    }

    fn tidy(&mut self) {
        self.0.sort();
        self.0.dedup();
        self.0.truncate(K);
    }
}

impl<const K: usize> FromIterator<u64> for Distinct<K> {
    fn from_iter<I: IntoIterator<Item = u64>>(fingerprints: I) -> Self {
        let mut distinct = Self(fingerprints.into_iter().map(|bits| (bits >> 32) as u32).collect());
        distinct.tidy();
        distinct
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::endpoint::mix;

    #[test]
    fn is_exact_when_small_and_close_when_large() {
        for truth in [0, 1, 1000, 1023, 5000, 300_000] {
            let mut distinct = Distinct::<1024>::default();
            (0..truth).chain(0..truth).for_each(|item| distinct.insert(mix(item)));
            let allowed = if truth < 1024 { 0 } else { truth / 10 };
            assert!(
                distinct.count().abs_diff(truth) <= allowed,
                "{} for {truth}",
                distinct.count()
            );

            let mut halves: Distinct<1024> = (0..truth * 2 / 3).map(mix).collect();
            halves.merge(&(truth / 3..truth).map(mix).collect());
            assert_eq!(halves.count(), distinct.count());
        }
    }
}
