//! Distinct texts, numbered in the order first seen.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Texts stored end to end.
#[derive(Clone, Debug, Default)]
pub(super) struct Texts {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Texts {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    #[inline(always)]
    pub fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }
}

#[derive(Default)]
pub(super) struct Lexicon {
    pub texts: Texts,
    /// Half of the hash is kept, so that growing need not visit the texts.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Lexicon {
    /// A new text gets the next number.
    #[inline(always)]
    pub fn number(&mut self, text: &[u8]) -> usize {
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = self.hasher.hash_one(text) as u32;
        let is_it =
            |&(other, index): &(u32, u32)| other == hash && self.texts.get(index as usize) == text;
        if let Some(&(_, index)) = self.table.find(widen(hash), is_it) {
            return index as usize;
        }
        let index = self.texts.len();
        self.table.insert_unique(widen(hash), (hash, index as u32), |&(hash, _)| widen(hash));
        self.texts.push(text);
        index
    }

    pub fn clear(&mut self) {
        self.table.clear();
        self.texts.bytes.clear();
        self.texts.ends.clear();
    }
}
