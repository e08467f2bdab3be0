//! A bounded map that forgets its oldest entries.

use std::hash::Hash;

use hashbrown::HashMap;

/// Keeps at least the last `capacity` keys written and at most twice as many. What it forgets
/// depends only on the order of writes, not on how keys hash.
#[derive(Clone)]
pub struct Recent<K, V> {
    newer: HashMap<K, V>,
    older: HashMap<K, V>,
    capacity: usize,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { newer: HashMap::new(), older: HashMap::new(), capacity }
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let older = self.older.remove(key);
        self.newer.remove(key).or(older)
    }

    pub fn insert(&mut self, key: K, value: V) {
        if self.newer.len() >= self.capacity {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.insert(key, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forgets_only_the_oldest() {
        let mut recent = Recent::new(10);
        for key in 0..105 {
            recent.insert(key, key);
        }
        assert!((95..105).all(|key| recent.get(&key) == Some(&key)));
        assert!((0..85).all(|key| recent.get(&key).is_none()));
    }
}
