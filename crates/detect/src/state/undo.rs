//! Takes back what was added to a map, at a cost that grows with the change and not with the map.

use std::hash::Hash;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// For a map whose entries are added or changed, and never removed.
#[derive(Clone, Debug)]
pub struct Undo<V> {
    length: usize,
    originals: HashMap<usize, V>,
}

impl<V: Clone> Undo<V> {
    pub fn begin<K>(map: &IndexMap<K, V, RandomState>) -> Self {
        Self { length: map.len(), originals: HashMap::default() }
    }

    /// To be called before the entry changes.
    pub fn note<K: Hash + Eq>(&mut self, map: &IndexMap<K, V, RandomState>, key: &K) {
        if let Some((index, _, value)) = map.get_full(key).filter(|entry| entry.0 < self.length) {
            self.originals.entry(index).or_insert_with(|| value.clone());
        }
    }

    pub fn restore<K>(self, map: &mut IndexMap<K, V, RandomState>) {
        map.truncate(self.length);
        self.originals.into_iter().for_each(|(index, value)| map[index] = value);
    }
}
